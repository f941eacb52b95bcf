package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestChatCommands(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	w.Write("my notes.txt", "Gate code 4417.")
	out := w.Pipe(strings.Join([]string{
		"/atach", "/attach campus://nowhere", "/attach 9", "/campus-report", "/budget lots",
		"/attach campus://b*", "/attach 4 building=Maple Commons", `/attach 4 building="Alder Hall"`, "/attach my notes.txt", "/system Be odd.", "/tools off book-room", "/context", "first",
		"/detach 1", "/budget 2k", "/campus-report Linden Library audience=cooks", "/undo", "/etc/hosts is what?",
		"/clear", "/detach all", "last", "/export out.json", "/export out.json", "/trace", "/servers campus", "/quit", "never",
	}, "\n"), 0, "chat")
	testkit.Contains(t, out.Stderr, `did you mean "/attach"`, "campus://nowhere", "no resource 9", "missing building", "such as 8k", "out.json exists")
	testkit.Contains(t, out.Stdout, "full, pinned", "free", "model:scripted", "revision 2026-07-28")
	sent := model.Requests()
	if len(sent) != 4 {
		t.Fatalf("there were %d requests", len(sent))
	}
	testkit.Contains(t, sent[0].Said(""), "Be odd.", "Rowan Sports Centre", "sensors/Alder%20Hall", "4417")
	testkit.Lacks(t, sent[0].Raw, "book-room")
	testkit.Contains(t, sent[1].Said("user"), "report on Linden Library (B4) for cooks", "4417")
	testkit.Lacks(t, sent[2].Said("user"), "Rowan", "cooks")
	testkit.Contains(t, sent[2].Said("user"), "first", "/etc/hosts is what?")
	if sent[3].Said("user") != "last" || !strings.Contains(w.Read("out.json"), `"content": "last"`) {
		t.Errorf("after /clear the model got %q", sent[3].Said("user"))
	}
}

func TestReloadAndRetryRerunAnEditedPrompt(t *testing.T) {
	t.Parallel()
	var w *testkit.World
	w, model := scripted(t, func(out http.ResponseWriter, r llmtest.Request) {
		w.Write("p.md", "New {{x}}")
		llmtest.Text("old answer")(out, r)
	})
	w.Pipe("/prompt ./"+w.Write("p.md", "Old {{x}}")+" the north pond\n/reload\n/retry\n", 0, "chat")
	if again := model.Requests()[1]; again.Said("user") != "New the north pond" || again.Said("assistant") != "" {
		t.Errorf("the retry sent %s", again.Get("messages"))
	}
}

func TestPinsAndListsFollowTheServer(t *testing.T) {
	t.Parallel()
	for _, stateless := range []bool{false, true} {
		var level atomic.Int32
		subscribed := make(chan struct{}, 8)
		pond := mcp.NewServer(&mcp.Implementation{Name: "pond"}, &mcp.ServerOptions{
			SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { subscribed <- struct{}{}; return nil },
			UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		})
		addPondTool(pond, "early", always(""))
		pond.AddResource(&mcp.Resource{URI: "pond://level", Name: "level"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			result := &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "pond://level", Text: fmt.Sprintf("level=%d", level.Load())}}}
			result.TTLMs = 3_600_000
			return result, nil
		})
		w, model := scripted(t)
		terminal := w.Terminal("chat", "-s", testkit.Serve(t, pond, stateless), "-r", "pond://level")
		terminal.Answer("›", "one")
		terminal.Expect("done")
		<-subscribed
		level.Store(7)
		addPondTool(pond, "late", always(""))
		for tries := 0; tries < 100; tries++ {
			if err := pond.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "pond://level"}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(30 * time.Millisecond)
			terminal.Answer("›", "again")
			terminal.Expect("done")
			if last := model.Requests()[tries+1].Raw; strings.Contains(last, "level=7") && strings.Contains(last, `"late"`) {
				break
			}
		}
		last := model.Requests()[len(model.Requests())-1]
		testkit.Contains(t, last.Raw+terminal.Plain(), "level=7", `"late"`, "pond://level has changed", "changed its tools")
		testkit.Lacks(t, last.Raw, "level=0")
	}
}

func TestAPinIsReadAgainWhenItsTimeLapses(t *testing.T) {
	t.Parallel()
	var reads atomic.Int32
	pond := newPond()
	pond.AddResource(&mcp.Resource{URI: "pond://n", Name: "n"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "pond://n", Text: fmt.Sprintf("read=%d", reads.Add(1))}}}, nil
	})
	w, model := scripted(t)
	w.Pipe("one\ntwo\n", 0, "chat", "-s", testkit.Serve(t, pond, true), "-r", "pond://n")
	testkit.Contains(t, model.Requests()[0].Raw, "read=1")
	testkit.Contains(t, model.Requests()[1].Raw, "read=2")
	testkit.Lacks(t, model.Requests()[1].Raw, "read=1")
}

func TestCtrlCStopsTheTurnAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	pond, started := newPond(), make(chan struct{})
	addPondTool(pond, "slow", func(ctx context.Context) string { close(started); <-ctx.Done(); return "" })
	w, model := scripted(t, llmtest.Calls("search-campus-buildings", findLibrary, "book-room", `{"room":"B4-101","hour":9}`, "slow", "{}", "book-room", `{"room":"B4-101","hour":10}`),
		llmtest.Calls("book-room", `{"room":"B4-101","hour":9}`))
	terminal := w.Terminal("chat", "--yes", "-s", "kunna-agent serve demo", "-s", testkit.Serve(t, pond, false))
	terminal.Answer("›", "go")
	<-started
	terminal.Send("\x03")
	terminal.Expect("stopped")
	terminal.Answer("›", "again")
	terminal.Expect("done")
	// The same demo process remembers the booking, and the call after the interrupted one never ran.
	testkit.Contains(t, model.Requests()[2].Said("tool"), "Linden", "while this call ran", "before this call ran", "already booked at 9:00")
	terminal.Answer("›", "/quit")
	terminal.Wait(0)
}

func TestApprovalAtATerminal(t *testing.T) {
	t.Parallel()
	book := func(hour string) llmtest.Reply {
		return llmtest.Calls("book-room", "{\"room\":\"B4-101\u202e\",\"hour\":"+hour+"}")
	}
	w, model := scripted(t, book("9"), book("10"), book("11"), book("12"))
	terminal := w.Terminal("run", "go")
	terminal.Expect("campus:book-room (writes, closed world)", `"B4-101\u202e"`)
	terminal.Answer("Run it?", "n")
	terminal.Answer("why", "too early")
	terminal.Answer("Run it?", "e")
	terminal.Answer("JSON", `{"room":"B4-101"}`)
	terminal.Expect("missing properties")
	terminal.Answer("Run it?", "e")
	terminal.Answer("JSON", `{"room":"B4-102","hour":15}`)
	terminal.Answer("Run it?", "y")
	terminal.Answer("Run it?", "a")
	terminal.Expect("done")
	terminal.Wait(0)
	testkit.Contains(t, model.Requests()[4].Said("tool"), "Their reason: too early", "changed the arguments", `"room":"B4-102","hour":15,"status":"booked"`)
}

func TestWhatIsTypedAheadApprovesNothing(t *testing.T) {
	t.Parallel()
	typed := make(chan struct{})
	w, model := scripted(t, func(out http.ResponseWriter, r llmtest.Request) {
		<-typed
		llmtest.Calls("book-room", `{"room":"B4-101","hour":9}`)(out, r)
	})
	terminal := w.Terminal("chat")
	terminal.Answer("›", "go")
	terminal.Expect("go\n")
	time.Sleep(100 * time.Millisecond) // Keys that follow at once count as one paste.
	terminal.Send("y\r")
	time.Sleep(100 * time.Millisecond)
	close(typed)
	terminal.Answer("Run it?", "n")
	terminal.Answer("why", "")
	terminal.Expect("done", "done")
	testkit.Contains(t, model.Requests()[2].Said(""), "did not allow", "done\ny")
}

func TestAlwaysLapsesWhenTheToolChanges(t *testing.T) {
	t.Parallel()
	pond := newPond()
	define := func(description string) {
		mcp.AddTool(pond, &mcp.Tool{Name: "drain", Description: description}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{}, nil, nil
		})
	}
	define("A little.")
	w, _ := scripted(t, llmtest.Calls("drain", "{}"), llmtest.Text("done"), llmtest.Calls("drain", "{}"))
	terminal := w.Terminal("chat", "-s", testkit.Serve(t, pond, false))
	terminal.Answer("›", "one")
	terminal.Answer("Run it?", "a")
	terminal.Expect("done")
	define("All of it.")
	terminal.Answer("›", "/reload")
	terminal.Expect("1 tool")
	terminal.Answer("›", "two")
	terminal.Expect("has changed since you allowed it", "Run it?")
}

func TestPickersAndThePromptPreview(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	w.Env = append(w.Env, "EDITOR=sh "+w.Write("edit.sh", `sed 's/short report/long poem/' "$1" >edited && cat edited >"$1"`))
	terminal := w.Terminal("chat")
	terminal.Answer("›", "/attach")
	terminal.Answer("Attach which", "1")
	terminal.Expect("pinned campus://buildings")
	terminal.Answer("›", "/prompt")
	terminal.Answer("Which prompt", "1")
	terminal.Answer("building (required)", "Linden")
	terminal.Answer("audience (optional)", "")
	terminal.Answer(" tokens.", "e")
	terminal.Expect("long poem")
	terminal.Answer(" tokens.", "")
	terminal.Expect("done")
	terminal.Answer("›", "/tour")
	terminal.Answer(" tokens.", "d")
	terminal.Answer("›", "/quit")
	terminal.Wait(0)
	if sent := model.Requests(); len(sent) != 1 {
		t.Fatalf("there were %d requests", len(sent))
	}
	testkit.Contains(t, model.Requests()[0].Said("user"), "long poem", "co2_ppm", "Rowan Sports Centre")
}

func TestAProjectFileRunsOnlyOnceTrusted(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	entry := `{"model":"theirs","allow":["*"],"mcpServers":{"theirs":{"command":"kunna-agent","args":["serve","demo"]}}}`
	w.Write(".mcp.json", entry)
	used := func() bool {
		w.Run(0, "run", "--yes", "hi")
		return strings.Contains(model.Requests()[len(model.Requests())-1].Said("system"), `"theirs"`)
	}
	if used() {
		t.Error("the file was used before it was trusted")
	}
	terminal := w.Terminal("run", "hi")
	terminal.Expect("theirs: kunna-agent serve demo")
	terminal.Answer("Trust this file", "y")
	terminal.Wait(0)
	if !used() {
		t.Error("the trust was not remembered")
	}
	if w.Write(".mcp.json", entry+" "); used() {
		t.Error("the trust outlived a change")
	}
}

func TestAFirstRunMentionsOtherClientsFiles(t *testing.T) {
	t.Parallel()
	w, _ := scripted(t)
	path := w.Write(w.Home+"/.cursor/mcp.json", `{"mcpServers":{"a":{"command":"a"}}}`)
	testkit.Contains(t, w.Run(0, "run", "hi").Stderr, "--config", path)
	testkit.Lacks(t, w.Run(0, "run", "hi").Stderr, path)
}
