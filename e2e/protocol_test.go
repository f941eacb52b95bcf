//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// On stdio, since its HTTP transports bind every interface.
const everythingOnStdio = "everything=mcp-server-everything stdio"

// protocolWorld has one server, all of whose tools are allowed, and a scripted model.
func protocolWorld(t *testing.T, server string, replies ...llmtest.Reply) (*testkit.World, *llmtest.Endpoint) {
	t.Helper()
	w, model := testkit.New(t), llmtest.NewEndpoint(t, replies...)
	w.Flags = append(model.Flags(), "--server", server, "--yes")
	return w, model
}

func TestProtocolElicitation(t *testing.T) {
	ask := llmtest.Calls("trigger-elicitation-request", "{}")
	w, model := protocolWorld(t, everythingOnStdio, ask, llmtest.Text("Declined."), ask, llmtest.Text("Noted."))
	unattended := w.Run(0, "run", "ask me", "--json")
	testkit.Contains(t, unattended.JSON("calls.0.result").Str, "declined")
	testkit.Contains(t, unattended.Stderr, "nobody to ask")

	terminal := w.Terminal("run", "ask me")
	terminal.Answer("Answer it?", "y")
	terminal.Answer("name (required)", "Tench")
	terminal.Answer("check (optional", "yes")
	// The fields come in the server's order, and an empty answer takes the default.
	for _, field := range strings.Fields("firstLine email homepage birthdate") {
		terminal.Answer(field+" (optional", "")
	}
	terminal.Answer("integer (optional", "101")
	terminal.Expect("100")
	terminal.Answer("integer (optional", "7")
	for _, field := range strings.Fields("number untitledSingleSelectEnum untitledMultipleSelectEnum titledSingleSelectEnum titledMultipleSelectEnum legacyTitledEnum") {
		terminal.Answer(field+" (optional", "")
	}
	terminal.Expect("Noted.")
	terminal.Wait(0)
	testkit.Contains(t, model.Requests()[3].Said("tool"), `"name": "Tench"`, `"check": true`, `"integer": 7`, `"number": 3.14`)
}

func TestProtocolSampling(t *testing.T) {
	sample := llmtest.Calls("trigger-sampling-request", `{"prompt":"Name a fish","maxTokens":20}`)
	w, _ := protocolWorld(t, everythingOnStdio, sample)
	declined := w.Run(0, "run", "go", "--json")
	testkit.Contains(t, declined.Stderr, "--allow everything:sampling")
	testkit.Contains(t, declined.JSON("calls.0.result").Str, "declined")

	w, model := protocolWorld(t, everythingOnStdio, sample, llmtest.Text("A tench."))
	allowed := w.Run(0, "run", "a private question", "--json", "--allow", "everything:sampling")
	testkit.Contains(t, allowed.JSON("calls.0.result").Str, "A tench.")
	testkit.Contains(t, model.Requests()[1].Said("user"), "Name a fish")
	testkit.Lacks(t, model.Requests()[1].Raw, "a private question")

	w, model = protocolWorld(t, everythingOnStdio, sample, llmtest.Text("A roach."))
	terminal := w.Terminal("run", "go")
	terminal.Expect("asks to use your model", "Name a fish")
	terminal.Answer("Send this", "y")
	terminal.Wait(0)
	testkit.Contains(t, model.Requests()[2].Said("tool"), "A roach.")
}

func TestProtocolProgress(t *testing.T) {
	w, _ := protocolWorld(t, everythingOnStdio, llmtest.Calls("trigger-long-running-operation", `{"duration":1,"steps":4}`))
	testkit.Contains(t, w.Run(0, "run", "go", "--events").Stdout, `"progress"`, "25%", "50%", "75%", "100%")
}

func TestProtocolSubscriptions(t *testing.T) {
	const uri = "demo://resource/dynamic/text/1"
	reads := func(replies ...llmtest.Reply) int {
		w, _ := protocolWorld(t, everythingOnStdio, replies...)
		output := w.Pipe("one\ntwo\n/servers everything\n", 0, "--resource", uri, "--trace", "trace.jsonl")
		testkit.Contains(t, output.Stdout+output.Stderr, "Received Subscribe Resource request")
		return strings.Count(w.Read("trace.jsonl"), "resources/read")
	}
	if quiet, updated := reads(), reads(llmtest.Calls("toggle-subscriber-updates", "{}")); quiet != 1 || updated != 2 {
		t.Errorf("it was read %d times without an update and %d with one, want 1 and 2", quiet, updated)
	}
}

func TestProtocolPythonOnTheStatelessRevision(t *testing.T) {
	script, err := filepath.Abs("testdata/pond.py")
	if err != nil {
		t.Fatal(err)
	}
	port := freePort(t)
	listen(t, port, nil, "python", script, port)
	for name, server := range map[string]string{
		"http":       "http://127.0.0.1:" + port + "/mcp",
		"stdio":      words.Join([]string{"python", script}),
		"slow stdio": words.Join([]string{"sh", "-c", `sleep 2.5; exec python "$0"`, script}),
	} {
		t.Run(name, func(t *testing.T) {
			w, model := protocolWorld(t, "pond="+server, llmtest.Calls("book", "{}", "stock", "{}", "fill", "{}"), llmtest.Text("rudd"), llmtest.Text("All done."), llmtest.Text("It is full."))
			terminal := w.Terminal("--resource", "pond://level", "--allow", "pond:sampling")
			terminal.Answer("/help", "/servers pond")
			terminal.Expect("2026-07-28")
			terminal.Send("go\r")
			terminal.Expect("Who is visiting?")
			terminal.Answer("Answer it?", "y")
			terminal.Answer("visitor (required", "Heron")
			terminal.Answer("days (required", "3")
			terminal.Expect("pumping", "All done.")
			terminal.Send("and now?\r")
			terminal.Expect("It is full.")
			requests := model.Requests()
			testkit.Contains(t, requests[0].Said("user"), "40 cm")
			testkit.Contains(t, requests[2].Said("tool"), "booked Heron for 3 days", "stocked with rudd")
			testkit.Contains(t, requests[3].Said("user"), "95 cm")
			testkit.Contains(t, strings.Join(requests[3].Tools(), " "), "drain")
		})
	}
}
