//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func fromWithModel(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set; run these tests with `make e2e`", variable)
	}
	return os.Getenv(variable)
}

func realModelWorld(t *testing.T) *testkit.World {
	t.Helper()
	w := testkit.New(t)
	w.Timeout, w.Flags = 15*time.Minute, []string{"--temperature", "0", "--json", "--stall-timeout", "15m"}
	w.Env = append(w.Env, "OLLAMA_HOST="+fromWithModel(t, "OLLAMA_HOST"))
	return w
}

func TestRealModel(t *testing.T) {
	w := realModelWorld(t)
	w.Flags = append(w.Flags, "-m", fromWithModel(t, "KUNNA_MODEL"), "--no-builtins", "--max-output", "120")
	t.Run("calls a tool and answers from it", func(t *testing.T) {
		out := w.Run(0, "run", "Which street is the library on?")
		t.Log(out.JSON("calls.0.arguments"), out.JSON("answer"))
		testkit.Contains(t, out.JSON(`calls.#(status=="ok").result`).Str, "Linden Library")
		// So small a model muddles details. Either of these can only have come from the result.
		if answer := out.JSON("answer").Str; !strings.Contains(answer, "Linden") && !strings.Contains(answer, "Quad") {
			t.Errorf("the answer is %q", answer)
		}
	})
	t.Run("answers from an excerpt of a resource", func(t *testing.T) {
		out := w.Run(0, "run", "--tool-choice", "none", "--resource-budget", "300", "-r", "campus://handbook", "How many lanes does the swimming pool have?")
		t.Log(out.JSON("answer"))
		if answer := out.JSON("answer").Str; !strings.Contains(strings.ToLower(answer), "six") && !strings.Contains(answer, "6") {
			t.Errorf("the answer is %q", answer)
		}
		testkit.Contains(t, out.JSON(`context.items.#(kind=="resource").state`).Str, "excerpt")
	})
}

// catalogues sends each real server's whole list of tools. None is called.
func catalogues(t *testing.T, w *testkit.World) {
	t.Helper()
	for _, server := range []string{"mcp-server-everything stdio", "mcp-server-filesystem .", "notion-mcp-server", "playwright-mcp"} {
		out := w.Run(0, "run", "-s", "real="+server, "--system", "Say hello.", "--deny", "*", "--max-output", "4", "Hello")
		tools := out.JSON(`context.items.#(name=="real")`)
		t.Logf("%s: %s, %s tokens by the endpoint's count", server, tools.Get("note"), out.JSON("usage.input_tokens"))
		if tools.Get("state").Str != "full" || out.JSON("usage.input_tokens").Int() < tools.Get("tokens").Int()*3/4 {
			t.Errorf("%s: the endpoint did not get every tool: %s", server, out.Stdout)
		}
		testkit.Lacks(t, out.Stderr, "set aside", "does not support", "too large", "trying again")
	}
}

// llamaWorld has the weights that a variable names as local/model.gguf, with a chat template that takes tools.
func llamaWorld(t *testing.T, variable string) *testkit.World {
	t.Helper()
	w := realModelWorld(t)
	template, err := os.ReadFile("testdata/tools.jinja")
	if err == nil {
		err = os.Symlink(fromWithModel(t, variable), w.Dir+"/model.gguf")
	}
	if err != nil {
		t.Fatal(err)
	}
	w.Write("model.jinja", string(template))
	w.Flags = append(w.Flags, "-m", "local/model.gguf")
	return w
}

func TestRealOllamaTakesRealCatalogues(t *testing.T) {
	port := freePort(t)
	listen(t, port, []string{"OLLAMA_HOST=127.0.0.1:" + port, "OLLAMA_CONTEXT_LENGTH=16384"}, "ollama", "serve")
	w := realModelWorld(t)
	w.Env = append(w.Env, "OLLAMA_HOST=127.0.0.1:"+port)
	w.Flags = append(w.Flags, "-m", "ollama/smollm2:135m")
	catalogues(t, w)
}

func TestRealLlamaCppTakesRealCatalogues(t *testing.T) {
	w := llamaWorld(t, "KUNNA_TINY_GGUF")
	w.Env = append(w.Env, "LLAMA_ARG_CTX_SIZE=16384")
	catalogues(t, w)
}

func TestRealLlamaCppMakesACallAndStopsWithTheProgram(t *testing.T) {
	w := llamaWorld(t, "KUNNA_GGUF")
	out := w.Run(1, "run", "--no-builtins", "--system", "Call the tool, and write nothing else.", "--tool-choice", "search-campus-buildings",
		"--max-steps", "1", "--max-output", "100", "Find the library")
	testkit.Contains(t, out.JSON(`calls.#(status=="ok").result`).Str, "Linden Library")
	if left, _ := exec.CommandContext(t.Context(), "ps", "-eo", "args").Output(); len(left) == 0 || strings.Contains(string(left), "--model model.gguf") {
		t.Errorf("llama-server outlived the program:\n%s", left)
	}
}
