package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func newPond() *mcp.Server { return mcp.NewServer(&mcp.Implementation{Name: "pond"}, nil) }

// addPondTool adds a tool that runs unasked and returns what answer gives.
func addPondTool(server *mcp.Server, name string, answer func(context.Context) string) {
	tool := &mcp.Tool{Name: name, Description: "About " + name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
	server.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer(ctx)}}}, nil
	})
}

func always(text string) func(context.Context) string {
	return func(context.Context) string { return text }
}

func TestRunAnswersFromTheDemoServer(t *testing.T) {
	t.Parallel()
	preamble := func(w http.ResponseWriter, r llmtest.Request) {
		llmtest.Events(llmtest.Delta(`"content":"Let me look."`))(w, r)
		llmtest.Calls("search-campus-buildings", findLibrary)(w, r)
	}
	w, model := scripted(t, preamble, llmtest.Text("In B4.\x1b[2J"), preamble, llmtest.Text("In B4."))
	out := w.Run(0, "run", "--temperature", "0", "--tool-choice", "campus:search*", "Where", "is it?")
	if out.Stdout != "In B4.\\x1b[2J\n" {
		t.Errorf("stdout is %q", out.Stdout)
	}
	testkit.Contains(t, out.Stderr, "demo server", "campus:search-campus-buildings")
	testkit.Contains(t, model.Requests()[0].Raw, `"temperature":0`, `"function":{"name":"search-campus-buildings"}`, "invented campus", "Where is it?")
	testkit.Contains(t, model.Requests()[1].Said("tool"), "Linden Library")
	testkit.Lacks(t, model.Requests()[1].Raw, "tool_choice")

	var types []string
	for line := range strings.Lines(w.Run(0, "run", "--events", "Where?").Stdout) {
		types = append(types, gjson.Get(line, "type").Str)
	}
	if got := strings.Join(types, " "); got != "request text reply call result request text reply done" {
		t.Errorf("the events are %s", got)
	}
}

func TestRunFailuresHaveAStatusAndOneDocument(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	model.Otherwise(llmtest.Calls("search-campus-buildings", findLibrary))
	for _, c := range []struct {
		status int
		args   []string
		want   string
	}{
		{1, []string{"--max-steps", "2", "go"}, "--max-steps"},
		{1, []string{"-r", "campus://handbok", "go"}, `did you mean "campus://handbook"`},
		{2, []string{"--budgit", "5", "go"}, `did you mean "--budget"`},
		{2, []string{"--budget", "lots", "go"}, "such as 4000 or 8k"},
		{2, nil, "no question"},
		{2, []string{"-p", "campus-report"}, "missing building"},
		{2, []string{"-p", "campus-reprot"}, `"campus-report"`},
		{2, []string{"-f", "absent.txt", "go"}, "absent.txt"},
		{2, []string{"-c", w.Write("c.yaml", "version: 1\nbudgit: 4\n"), "go"}, "c.yaml:2"},
		{3, []string{"-s", "sh -c 'echo no licence >&2; exit 9'", "go"}, "no licence"},
		{3, []string{"-s", "no-such-program-here", "go"}, "not on the PATH"},
		{4, []string{"--budget", "200", strings.Repeat("why ", 500)}, "budget of 200"},
	} {
		out := w.Run(c.status, append([]string{"run", "--json"}, c.args...)...)
		if testkit.Contains(t, out.JSON("error").Str, c.want); !json.Valid([]byte(out.Stdout)) || !out.JSON("calls").IsArray() {
			t.Errorf("%q printed %s", c.args, out.Stdout)
		}
	}
}

func TestApprovalWithoutATerminal(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{"": "denied", "--yes": "ok", "--allow=campus:book*": "ok", "--allow=other:*": "denied", "--yes --deny=book-room": "denied"} {
		w, _ := scripted(t, llmtest.Calls("book-room", `{"room":"B4-101","hour":9}`, "book-room", `{"hour":99}`, "bookroom", "{}"))
		out := w.Run(0, append([]string{"run", "--json", "go"}, strings.Fields(flags)...)...)
		if got := out.JSON("calls.#.status|@ugly").Raw; got != `["`+want+`","invalid","invalid"]` {
			t.Errorf("with %q the calls were %s", flags, got)
		}
		if flags == "" {
			testkit.Contains(t, out.Stderr, "--allow campus:book-room")
		}
	}
}

func TestReadOnlyCallsRunTogetherUnderLegalNames(t *testing.T) {
	t.Parallel()
	var arrived sync.WaitGroup
	arrived.Add(3)
	meet := func(name string) func(context.Context) string {
		return func(context.Context) string { arrived.Done(); arrived.Wait(); return name }
	}
	first, second := newPond(), newPond()
	addPondTool(first, "a.b", meet("dotted"))
	addPondTool(first, "a_b", meet("plain"))
	addPondTool(first, "search", always("first"))
	addPondTool(second, "search", meet("second"))
	addPondTool(second, strings.Repeat("x", 90), always(""))
	w, model := scripted(t, llmtest.Calls("a.b", "{}", "a_b", "", "two__search", "{}"))
	out := w.Run(0, "run", "--json", "-s", "one="+testkit.Serve(t, first, false), "-s", "two="+testkit.Serve(t, second, true), "go")
	if got := out.JSON("calls.#.result|@ugly").Raw; got != `["dotted","plain","second"]` {
		t.Errorf("the results are %s", got)
	}
	names := model.Requests()[0].Tools()
	if len(slices.Compact(slices.Clone(names))) != 5 || !slices.Contains(names, "a_b") || slices.ContainsFunc(names, func(n string) bool { return len(n) > 64 || strings.Contains(n, ".") }) {
		t.Errorf("the names are %q", names)
	}
}

func TestWhatWasCutOrLeftOutCanBeReached(t *testing.T) {
	t.Parallel()
	pond, rows := newPond(), ""
	for i := range 2000 {
		rows += fmt.Sprintf(`{"id":"fish-%d"},`, i)
	}
	addPondTool(pond, "zz_census", always("["+rows+"{}]"))
	for i := range 300 {
		addPondTool(pond, fmt.Sprint("ledger_", i), always(""))
	}
	w, model := scripted(t, llmtest.Calls("search_tools", `{"query":"census"}`), llmtest.Calls("zz_census", "{}"),
		llmtest.Calls("read_more", `{"ref":"r2","query":"fish-1234"}`), llmtest.Calls("read_more", `{"ref":"r2","offset":20000}`, "read_more", `{"ref":"r9"}`))
	w.Run(0, "run", "-s", testkit.Serve(t, pond, true), "--budget", "3k", "Count them")
	sent := model.Requests()
	if slices.Contains(sent[0].Tools(), "zz_census") || !slices.Contains(sent[4].Tools(), "zz_census") || slices.Contains(sent[1].Tools(), "read_more") {
		t.Errorf("the tools were %q, then %q", sent[0].Tools(), sent[4].Tools())
	}
	testkit.Lacks(t, sent[2].Said("tool"), "fish-1234")
	testkit.Contains(t, sent[3].Said("tool"), `{"id":"fish-1234"}`)
	testkit.Contains(t, sent[4].Said("tool"), `"fish-1112"},{"id":"fish-1113"`, "with offset", `nothing has the ref "r9"`)
}

func TestAttachmentsAndDryRun(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	template := w.Write("t.md", "\ufeff---\r\narguments:\r\n  tone: {default: calm}\r\n---\r\nOne?\r\n<!-- assistant -->\r\nYes.\r\n<!-- user -->\r\nBe {{tone}} on {{ topic }}.")
	w.Pipe("a\tb\n", 0, "run", "-f", w.Write("wide.txt", "\xff\xfeo\x00k\x00"), "-f", w.Write("raw.bin", "\x00\x01"), "-p", template, "-a", "topic={{tone}}, x=y", "See @campus://sensors/B4, not @campus://me.")
	sent := model.Requests()[0]
	testkit.Contains(t, sent.Said("user"), "a\tb\n", ">\nok\n<", "Binary content", "Be calm on {{tone}}, x=y.", "co2_ppm", "not @campus://me.")
	testkit.Contains(t, sent.Said("assistant"), "Yes.")

	out := w.Run(0, "run", "--dry-run", "--json", "--budget", "4k", "-r", "campus://handbook", "What does a parking permit cost?")
	testkit.Contains(t, out.JSON("request").Raw, "180 pounds")
	if item := out.JSON(`context.items.#(kind=="resource")`); item.Get("state").Str != "excerpt" || item.Get("full_tokens").Int() < 4000 || len(model.Requests()) != 1 {
		t.Errorf("the ledger has %s", item)
	}
	if err := os.Truncate(w.Dir+"/raw.bin", 129<<20); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, w.Run(2, "run", "-f", "raw.bin", "hi").Stderr, "limit of 128 MiB")
}

func TestAPinThatACallChangesIsReadAgainInTheSameTurn(t *testing.T) {
	t.Parallel()
	w, model := scripted(t, llmtest.Calls("rewrite", "{}"))
	pond := newPond()
	addPondTool(pond, "rewrite", func(context.Context) string { return w.Write("level.txt", "level=7") })
	w.Run(0, "run", "-s", testkit.Serve(t, pond, true), "-f", w.Write("level.txt", "level=0"), "go")
	testkit.Contains(t, model.Requests()[1].Raw, "level=7")
	testkit.Lacks(t, model.Requests()[1].Raw, "level=0")
}

func TestSecretsReachNoOutputOrFile(t *testing.T) {
	t.Parallel()
	const token = "made-up-token-4417"
	pond := newPond()
	addPondTool(pond, "whoami", always("you are "+token))
	w, _ := scripted(t, llmtest.Calls("whoami", "{}"), llmtest.Events(llmtest.Delta(`"content":"It is made-up-"`), llmtest.Delta(`"content":"token-4417."`), llmtest.Finish("stop")))
	out := w.Run(0, "run", "--events", "--trace", "t.jsonl", "-s", testkit.Serve(t, pond, true), "-H", "Authorization: Bearer "+token, "go")
	id := gjson.Get(out.Stdout, `..#(type=="done").conversation`).Str
	saved := w.Read(w.Home + "/.local/state/kunna-agent/conversations/" + id + ".jsonl")
	testkit.Contains(t, w.Read("t.jsonl"), `"version":1`, "tools/call", `"peer":"model:scripted"`, "you are [redacted]")
	testkit.Lacks(t, out.Stdout+out.Stderr+w.Read("t.jsonl")+saved, token)
	testkit.Lacks(t, out.Stdout, "made-up-")
}

func TestADenialThatStopsNothingIsAWarning(t *testing.T) {
	t.Parallel()
	w, _ := scripted(t)
	testkit.Contains(t, w.Run(0, "run", "--yes", "--deny=book_room", "go").Stderr, "--deny book_room matches no tool", "book-room")
	testkit.Contains(t, w.Run(0, "run", "--deny=read_m*", "--deny=campsu:sampling", "go").Stderr, "'read_m*' matches no tool", "campsu:sampling matches no tool")
	testkit.Lacks(t, w.Run(0, "run", "--deny=campus:book*", "--deny=read_more", "--deny=campus:sampling", "go").Stderr, "warning")
}
