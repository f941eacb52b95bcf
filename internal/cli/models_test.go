package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

const findLibrary = `{"query":"library"}`

func TestAModelIsFoundOrTheWayToOneIsGiven(t *testing.T) {
	t.Parallel()
	w, model := testkit.New(t), llmtest.NewEndpoint(t)
	testkit.Contains(t, w.Run(3, "run", "hi").Stderr, "OPENAI_API_KEY", "ollama run", "-m local/")
	testkit.Contains(t, w.Pipe("/tools\nhi\n", 0, "chat").Stdout, "book-room")
	testkit.Contains(t, w.Run(2, "run", "-m", "olama/x", "hi").Stderr, `"ollama"`)
	testkit.Contains(t, w.Run(3, "run", "-m", "groq/x", "hi").Stderr, "GROQ_API_KEY")
	testkit.Contains(t, w.Run(2, "run", "-m", "local/none.gguf", "hi").Stderr, "none.gguf")
	w.Env = append(w.Env, "LMSTUDIO_BASE_URL="+model.URL)
	testkit.Contains(t, w.Run(0, "run", "hi").Stderr, "using lmstudio/scripted")
}

func TestAKeyGoesOnlyToItsProvider(t *testing.T) {
	t.Parallel()
	w, model := testkit.New(t), llmtest.NewEndpoint(t)
	w.Env = append(w.Env, "OPENAI_API_KEY=for-openai", "MISTRAL_API_KEY=for-mistral", "MINE=for-mine", "OLLAMA_HOST="+model.URL)
	config := w.Write("c.yaml", fmt.Sprintf("models:\n  bare: {base_url: %[1]q}\n  mine:\n    base_url: %[1]q\n    model: m1\n    api_key: ${MINE}\n    headers: {X-Team: blue}\n    body: {top_k: 5, stream_options: null}\n", model.URL))
	for i, c := range [][]string{
		{"Bearer for-openai", "--base-url", model.URL, "-m", "x"},
		{"Bearer for-mistral", "--base-url", model.URL, "-m", "x", "--provider", "mistral", "--seed", "4"},
		{"", "-m", "ollama/x"},
		{"", "-m", "bare"},
		{"Bearer for-mine", "-m", "mine"},
	} {
		w.Run(0, append([]string{"run", "hi", "-c", config}, c[1:]...)...)
		if got := model.Requests()[i].Header.Get("Authorization"); got != c[0] {
			t.Errorf("%q sent the key %q", c[1:], got)
		}
	}
	mistral, mine := model.Requests()[1], model.Requests()[4]
	testkit.Contains(t, mistral.Raw+mine.Raw+mine.Header.Get("X-Team"), `"random_seed":4`, `"model":"m1"`, `"top_k":5`, "blue")
	testkit.Lacks(t, mistral.Raw+mine.Raw, "stream_options")
}

func TestResponsesIsTheDefaultForOpenAIAlone(t *testing.T) {
	t.Parallel()
	done := llmtest.Events(`{"type":"response.completed","response":{"status":"completed","output":[{"type":"message","content":[{"text":"ok"}]}]}}`)
	w, model := testkit.New(t), llmtest.NewEndpoint(t, done, done)
	w.Env = append(w.Env, "OPENAI_BASE_URL="+model.URL)
	for i, c := range [][]string{{"responses", "-m", "openai/x"}, {"responses", "-m", "x", "--api", "responses"}, {"completions", "-m", "openai/x", "--api", "chat"}, {"completions", "-m", "x"}} {
		if out := w.Run(0, append([]string{"run", "hi"}, c[1:]...)...); out.Stdout == "" || !strings.HasSuffix(model.Requests()[i].Path, c[0]) {
			t.Errorf("%q went to %s, and gave %q", c[1:], model.Requests()[i].Path, out.Stdout)
		}
	}
}

func TestTheServedWindowSetsTheBudget(t *testing.T) {
	t.Parallel()
	for _, routes := range []map[string]string{
		{"/v1/models": `{"data":[{"id":"other","context_length":9},{"id":"scripted","context_window":2000}]}`},
		{"/props": `{"default_generation_settings":{"n_ctx":2000}}`, "/v1/models": `{"data":[{"id":"scripted","meta":{"n_ctx_train":32768}}]}`},
		{"/api/ps": `{"models":[{"name":"scripted:latest","context_length":2000}]}`},
		{"/api/v0/models": `{"data":[{"id":"scripted","max_context_length":32768,"loaded_context_length":2000}]}`},
	} {
		w, model := scripted(t)
		model.Route("/v1/models", "")
		for path, body := range routes {
			model.Route(path, body)
		}
		if got := w.Run(0, "run", "--json", "hi").JSON("context.budget").Int(); got != 1500 {
			t.Errorf("%v gave a budget of %d", routes, got)
		}
	}
}

func TestRefusalsChangeTheRequest(t *testing.T) {
	t.Parallel()
	w, model := scripted(t,
		llmtest.Status(400, "maximum context length is 2000 tokens"),
		llmtest.Status(400, "Invalid schema: tools[0].function.parameters"),
		llmtest.Status(400, "scripted does not support tools"))
	out := w.Run(0, "run", "--json", "-r", "campus://handbook", "Parking?")
	testkit.Contains(t, out.Stderr, "fitting it to 1,500 tokens", "book-room is set aside", "does not support tools")
	sent := model.Requests()
	if len(sent[1].Raw) > len(sent[0].Raw)/2 || sent[2].Tools()[0] == "book-room" || len(sent[3].Tools()) > 0 {
		t.Errorf("the requests did not change: %v", sent[2].Tools())
	}
	testkit.Contains(t, sent[len(sent)-1].Raw, "parking permit")
}

func TestAModelThatRefusesImagesIsToldOfThem(t *testing.T) {
	t.Parallel()
	w, model := scripted(t, llmtest.Status(500, "image input is not supported"))
	w.Run(0, "run", "-f", w.Write("p.png", "\x89PNG\r\n\x1a\n\x00"), "What is it?")
	testkit.Contains(t, model.Requests()[0].Raw, "data:image/png;base64,")
	testkit.Contains(t, model.Requests()[1].Said("user"), "A picture: image/png")
	testkit.Lacks(t, model.Requests()[1].Raw, "base64")
}

func TestSilentTruncationIsExplained(t *testing.T) {
	t.Parallel()
	w, _ := scripted(t, llmtest.Events(llmtest.Delta(`"content":"ok"`), `{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":2048}}`))
	testkit.Contains(t, w.Run(0, "run", "--provider", "ollama", "--budget", "16k", "-r", "campus://handbook", "hi").Stderr, "truncated", "OLLAMA_CONTEXT_LENGTH")
}

func TestARequestThatFilledOllamasWindowIsSentAgainSmaller(t *testing.T) {
	t.Parallel()
	w, model := scripted(t, llmtest.Events(llmtest.Delta(`"content":"garbled"`), `{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":4096}}`))
	model.Route("/api/ps", `{"models":[{"name":"scripted","context_length":4096}]}`)
	out := w.Run(0, "run", "--provider", "ollama", "-r", "campus://handbook", "hi")
	if sent := model.Requests(); out.Stdout != "done\n" || len(sent[1].Raw) > len(sent[0].Raw)*3/4 {
		t.Errorf("got %q, and %s", out.Stdout, out.Stderr)
	}
}

func TestACallWrittenAsTextIsAskedForOnce(t *testing.T) {
	t.Parallel()
	written := `<tool_call>{"name":"search-campus-buildings","arguments":{"query":"x"}}</tool_call>`
	w, model := scripted(t, llmtest.Text(written), llmtest.Calls("search-campus-buildings", findLibrary), llmtest.Text("You could send "+written))
	out := w.Run(0, "run", "--json", "go")
	if sent := model.Requests(); len(sent) != 3 || out.JSON("calls.#").Int() != 1 || strings.Contains(sent[2].Raw, "as text") {
		t.Errorf("%d requests gave %s", len(sent), out.Stdout)
	}
	testkit.Contains(t, out.Stderr+model.Requests()[1].Said("user"), "wrote a tool call as text", "did not run")
}

func TestRetryNeverRunsACallTwice(t *testing.T) {
	t.Parallel()
	hangUp := func(http.ResponseWriter, llmtest.Request) { panic(http.ErrAbortHandler) }
	w, model := scripted(t, llmtest.Calls("book-room", `{"room":"B4-101","hour":"9"}`), hangUp, llmtest.Status(402, "no credit"), llmtest.Text("Booked it."))
	out := w.Pipe("Book\n/retry\n", 0, "chat", "--yes")
	testkit.Contains(t, out.Stderr, "trying again", "no credit", "/retry", `the model sent {"room":"B4-101","hour":"9"}`, "hour: decoded number")
	if last := model.Requests()[3]; out.Stdout != "Booked it.\n" || strings.Count(last.Said("tool"), "booked") != 1 || last.Said("user") != "Book" {
		t.Errorf("got %q after %s", out.Stdout, last.Get("messages"))
	}
}

func TestSwitchingModelsKeepsTheConversation(t *testing.T) {
	t.Parallel()
	w, _ := scripted(t, llmtest.Calls("search-campus-buildings", findLibrary), llmtest.Status(400, "no"))
	other := llmtest.NewEndpoint(t)
	config := w.Write("c.yaml", fmt.Sprintf("models:\n  other: {base_url: %q, provider: mistral}\n", other.URL))
	testkit.Contains(t, w.Pipe("Find it\n/model\n/model other\nAnd?\n/tools list-rooms\n", 0, "chat", "-c", config).Stdout, "other", "in use", "The model's: list-rooms")
	messages := other.Requests()[0].Get("messages")
	if roles := messages.Get("#.role").Raw; roles != `["system","user","assistant","tool","assistant","user"]` || len(messages.Get("3.tool_call_id").Str) != 9 {
		t.Errorf("the other model got %s", messages)
	}
}
