//go:build !windows

package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	xterm "golang.org/x/term"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// pacedReply sends each delta that arrives on a channel, and finishes when that is closed.
func pacedReply(t *testing.T) (chan<- string, llmtest.Reply) {
	t.Helper()
	deltas := make(chan string, 10)
	return deltas, func(w http.ResponseWriter, r llmtest.Request) {
		for {
			select {
			case <-t.Context().Done():
				return
			case delta, more := <-deltas:
				if !more {
					llmtest.Events(llmtest.Finish("stop"), "[DONE]")(w, r)
					return
				}
				llmtest.Events(llmtest.Delta(delta))(w, r)
				w.(http.Flusher).Flush()
			}
		}
	}
}

func contentDelta(text string) string { return `"content":` + jsonx.Quote(text) }

// soundingServer has a read-only tool that reports progress many times, and then waits for release.
func soundingServer(t *testing.T, release <-chan struct{}) string {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "lake"}, &mcp.ServerOptions{
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			values := []string{"north pond"}
			if r.Params.Context != nil {
				values = []string{r.Params.Argument.Name + "-of-" + r.Params.Context.Arguments["pond"]}
			}
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: values}}, nil
		},
	})
	const input = `{"type":"object","properties":{"pond":{"type":"string"},"unit":{"enum":["metres","long feet"]},"twice":{"type":"boolean"}}}`
	hints := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	server.AddTool(&mcp.Tool{Name: "sound", InputSchema: json.RawMessage(input), Annotations: hints}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		for done := range 50 {
			_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: float64(done + 1), Total: 100, Message: "lowering"})
		}
		select {
		case <-release:
		case <-ctx.Done():
		case <-t.Context().Done():
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "3 m"}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "survey", Arguments: []*mcp.PromptArgument{{Name: "pond", Required: true}, {Name: "depth", Required: true}}}, nil)
	server.AddResource(&mcp.Resource{Name: "map", URI: "lake://map"}, nil)
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "fish", URITemplate: "lake://ponds/{pond}/{fish}"}, nil)
	return "--server=lake=" + testkit.Serve(t, server, false)
}

func TestTerminalStreamsMarkdown(t *testing.T) {
	t.Parallel()
	deltas, reply := pacedReply(t)
	w, _ := scripted(t, reply)
	w.Env = append(w.Env, "OPENAI_API_KEY=sk-terminal-secret")
	chat := w.TerminalOf(60)
	chat.Answer("›", "Où est l'étang 池?")
	chat.ExpectScreen("waiting for the model")
	deltas <- `"reasoning_content":"Let me\nponder"`
	chat.ExpectScreen("thinking · Let me ponder")
	deltas <- contentDelta("# Ponds\r")
	deltas <- contentDelta("\nA Vec<T> is **dee")
	chat.ExpectScreen("\nPonds\nA Vec<T> is dee‸")
	deltas <- contentDelta("p** \x1b]0;x\a and the key is sk-term")
	deltas <- contentDelta("inal-secret, to be sure.\n\n| 池 | m |\n|-|-:|\n| é | 30 |\n")
	close(deltas)
	chat.ExpectScreen("\nA Vec<T> is deep \\x1b]0;x\\x07 and the key is [redacted], to\nbe sure.\n\n池 │  m\n───┼───\né  │ 30\n")
	chat.ExpectScreen("% › ‸")
	testkit.Contains(t, chat.Screen(), "Où est l'étang 池?\nthought for ")
	testkit.Lacks(t, chat.Screen(), "ponder", "waiting", "**")
	testkit.Contains(t, chat.Raw(), "\x1b[1mdeep")
	testkit.Lacks(t, chat.Raw(), "\x1b]", "sk-term")
}

func TestTerminalShowsCallsAtOnce(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w, _ := scripted(t, llmtest.Calls("sound", `{"pond":"北"}`, "sound", `{"pond":"`+strings.Repeat("south", 30)+`"}`))
	chat := w.TerminalOf(60, soundingServer(t, release))
	chat.Answer("›", "How deep?")
	chat.ExpectScreen(` lake:sound {"pond":"北"} · 50% lowering`)
	chat.ExpectScreen("… · 50% lowering")
	close(release)
	chat.ExpectScreen("% › ‸")
	if !regexp.MustCompile(`How deep\?\n(✓ lake:sound .* · [\d.]+ m?s\n){2}done\n`).MatchString(chat.Screen()) {
		t.Errorf("each call must leave one line:\n%s", chat.Screen())
	}
}

func TestPipeGetsNoEscapesAndLittleProgress(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	close(release)
	w, _ := scripted(t, llmtest.Calls("sound", "{}"), llmtest.Text("# **Deep**"))
	result := w.Run(0, "run", soundingServer(t, release), "How deep?")
	testkit.Lacks(t, result.Stderr, "\x1b")
	if result.Stdout != "# **Deep**\n" || strings.Count(result.Stderr, "lowering") > 5 {
		t.Errorf("got %+v", result)
	}
}

func TestTerminalWithoutColourOrCursor(t *testing.T) {
	t.Parallel()
	for variable, forbidden := range map[string]string{"NO_COLOR=1": `\x1b\[[0-9;]*m`, "TERM=dumb": `\x1b`} {
		w, _ := scripted(t, llmtest.Calls("search-campus-buildings", `{"query":"lab"}`), llmtest.Text("# A\n**b** `c`"))
		w.Env = append(w.Env, variable)
		chat := w.TerminalOf(60)
		chat.Answer("›", "héllo 世界")
		chat.ExpectScreen("\n# A\n**b** `c`\n")
		chat.ExpectScreen("% › ‸")
		chat.Send("\x04")
		chat.Wait(0)
		if regexp.MustCompile(forbidden).MatchString(chat.Raw()) {
			t.Errorf("with %s it wrote %q", variable, chat.Raw())
		}
	}
}

func TestTerminalResize(t *testing.T) {
	t.Parallel()
	w, _ := scripted(t, llmtest.Text(strings.Repeat("water ", 12)))
	chat := w.Terminal()
	chat.Expect("›")
	chat.Send(strings.Repeat("x", 70))
	chat.ExpectScreen("x‸")
	chat.Resize(40)
	chat.ExpectScreen("\nscripted › " + strings.Repeat("x", 28) + "\n" + strings.Repeat("x", 39) + "\nxxx‸")
	chat.Send("\r")
	chat.ExpectScreen("xxx\nwater water water water water water\nwater")
	if count := strings.Count(chat.Screen(), "› x"); count != 1 {
		t.Errorf("the prompt is there %d times:\n%s", count, chat.Screen())
	}
}

func TestTerminalPasteAndEditor(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	w.Env = append(w.Env, "EDITOR=sh "+w.Write("editor.sh", `echo editing; read typed; echo "$typed" > "$1"`))
	chat, pasted := w.Terminal(), strings.Repeat("a\tline of a long pasted log\n", 7500)+"end"
	chat.Answer("›", "\x1b[200~"+pasted+"\x1b[201~")
	chat.Expect("[pasted 7,501 lines", "done")
	chat.Answer("›", "/edit")
	chat.Answer("editing", "keys for the editor")
	chat.Expect("done")
	if requests := model.Requests(); len(requests) != 2 || requests[1].Said("user") != pasted+"\nkeys for the editor" {
		t.Errorf("got %d requests, or the wrong text", len(requests))
	}
}

func TestTerminalKeepsWhatIsTypedDuringAnAnswer(t *testing.T) {
	t.Parallel()
	deltas, reply := pacedReply(t)
	w, model := scripted(t, reply)
	chat, pasted := w.Terminal(), strings.Repeat("a pasted line\n", 200)+strings.Repeat("long ", 1000)+"end"
	chat.Answer("›", "hello")
	deltas <- contentDelta("half an ")
	chat.Answer("half an", "mores\x7f \x1b[200~"+pasted+"\x1b[201~")
	deltas <- contentDelta("answer")
	close(deltas)
	chat.ExpectScreen("hello\nhalf an answer\n")
	chat.Expect("done")
	if said := model.Requests()[1].Said("user"); said != "hello\nmore "+pasted {
		t.Errorf("the model got %d bytes: %.40q", len(said), said)
	}
}

func TestTerminalKeepsAPasteDuringACommand(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	w, model := scripted(t)
	chat, pasted := w.Terminal(soundingServer(t, release)), "one\ntwo\n"+strings.Repeat("long ", 1000)+"end"
	chat.Answer("›", "/call --add sound pond=north")
	chat.Expect("lowering")
	chat.Send("\x1b[200~" + pasted[:3])
	typed := make(chan error)
	go func() { // The terminal takes only 4 KiB until the next prompt reads.
		_, err := chat.PTY.WriteString(pasted[3:] + "\x1b[201~\r")
		typed <- err
	}()
	close(release)
	if err := <-typed; err != nil {
		t.Fatal(err)
	}
	chat.Expect("done")
	if said := model.Requests()[0].Said("user"); !strings.HasSuffix(said, pasted) {
		t.Errorf("the model got %d bytes: %.40q", len(said), said)
	}
	testkit.Lacks(t, chat.Raw(), "\x1b[?2004l", "200~")
}

func TestTerminalPasteInFlightAnswersNoApproval(t *testing.T) {
	t.Parallel()
	deltas, reply := pacedReply(t)
	w, model := scripted(t, reply)
	chat := w.Terminal()
	chat.Answer("›", "book")
	chat.Expect("waiting")
	chat.Send("\x1b[200~first\r")
	deltas <- `"tool_calls":[{"index":0,"id":"a","function":{"name":"book-room","arguments":` + jsonx.Quote(`{"room":"B4-101","hour":9}`) + `}}]`
	close(deltas)
	chat.Expect("? campus:book-room")
	chat.Send("y\rlast\x1b[201~")
	chat.Answer("Run it?", "n")
	chat.Answer("why", "")
	chat.ExpectScreen("› first\n")
	chat.Send("\r")
	chat.Expect("done", "done")
	testkit.Contains(t, model.Requests()[2].Said("user"), "first\ny\nlast")
}

func TestTerminalIsRestored(t *testing.T) {
	t.Parallel()
	fresh, other, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer fresh.Close()
	defer other.Close()
	cooked, _ := xterm.GetState(int(fresh.Fd()))
	for signal, atPrompt := range map[syscall.Signal]bool{syscall.SIGTERM: true, syscall.SIGHUP: false, syscall.SIGQUIT: false} {
		deltas, reply := pacedReply(t)
		w, _ := scripted(t, reply)
		chat := w.Terminal()
		chat.Answer("›", "hello")
		deltas <- contentDelta("half an ans")
		chat.Expect("half an ans")
		if atPrompt {
			chat.Send("\x03")
			chat.Expect("stopped", "›")
		}
		raw, _ := xterm.GetState(int(chat.PTY.Fd()))
		if err := chat.Cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		chat.Expect("interrupted")
		if after, _ := xterm.GetState(int(chat.PTY.Fd())); !reflect.DeepEqual(after, cooked) || reflect.DeepEqual(raw, cooked) {
			t.Errorf("after %v the terminal is %v, want %v", signal, after, cooked)
		}
		if output := chat.Raw(); strings.LastIndex(output, "\x1b[?2004l") < strings.LastIndex(output, "\x1b[?2004h") {
			t.Errorf("after %v bracketed paste is still on", signal)
		}
		testkit.Contains(t, chat.Screen(), "hello\nhalf an ans")
		chat.Wait(130)
	}
}

func TestTerminalIsHeldAgainAfterAShellResetsIt(t *testing.T) {
	t.Parallel()
	first, slow := pacedReply(t)
	_, stuck := pacedReply(t)
	w, _ := scripted(t, slow, stuck)
	chat := w.Terminal()
	chat.Answer("›", "hello")
	chat.Expect("waiting")
	held, _ := xterm.GetState(int(chat.PTY.Fd()))
	fresh, other, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer fresh.Close()
	defer other.Close()
	cooked, _ := xterm.GetState(int(fresh.Fd()))
	if err := xterm.Restore(int(chat.PTY.Fd()), cooked); err != nil {
		t.Fatal(err)
	}
	first <- contentDelta("hi")
	close(first)
	chat.Answer("% ›", "again")
	chat.Expect("waiting")
	if now, _ := xterm.GetState(int(chat.PTY.Fd())); !reflect.DeepEqual(now, held) {
		t.Errorf("the terminal is %v, want %v", now, held)
	}
}

func TestTerminalCompletion(t *testing.T) {
	t.Parallel()
	w, _ := scripted(t)
	w.Write("my notes/été.txt", "x")
	chat := w.Terminal(soundingServer(t, nil))
	chat.Answer("›", `/attach "my notes/été.txt"`)
	chat.Expect("pinned")
	for _, c := range [][2]string{
		{"/hel\t", "/help "},
		{"/surv\t", "/survey "},
		{"/servers \t", "/servers lake "},
		{"/model s\t", "/model scripted "},
		{"/tools off so\t", "/tools off sound "},
		{"/inspect sur\t", "/inspect survey "},
		{"/call lake:s\t", "/call lake:sound "},
		{"/call S\tu\tl\ttw\tt\t\t", `/call sound unit="long feet" twice=true pond=`},
		{"/prompt surv\tp\t\t\t\t", `/prompt survey pond="north pond" depth="depth-of-north pond" `},
		{"/survey east x\t", "/survey east depth-of-east "},
		{"é, see (@map\t", "é, see (@lake://map "},
		{"@lake://p\t\t\t", "@lake://ponds/north%20pond/fish-of-north%20pond "},
		{"/read lake://m\t-o m\t", `/read lake://map -o "my notes/`},
		{"/read lake://ponds/{pond}/{fish} f\t", "/read lake://ponds/{pond}/{fish} fish="},
		{"/attach my\t\t", `/attach "my notes/été.txt" `},
		{"/detach été\t", `/detach "my notes/été.txt" `},
		{"/export m\t\t", "/export my notes/été.txt "},
		{"/system @m\t", "/system @my notes/"},
		{"plain\t", "plain"},
	} {
		chat.ExpectScreen("› ‸")
		chat.Send(c[0])
		chat.ExpectScreen(fmt.Sprintf("› %s‸", c[1]))
		chat.Send("\x15")
	}
}
