package cli_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestPinsAndCutContentSurviveAResume(t *testing.T) {
	t.Parallel()
	w, model := scripted(t, llmtest.Calls("read_resource", `{"uri":"campus://handbook"}`), llmtest.Text("Read."), llmtest.Text("Other."),
		llmtest.Calls("read_more", `{"ref":"r2","query":"lost property"}`))
	id := w.Run(0, "run", "--json", "--budget", "2k", "-f", w.Write("key.txt", "Code 4417."), "Parking?").JSON("conversation").Str
	w.Run(0, "run", "Unrelated")
	w.Run(0, "run", "--resume", id, "--budget", "2k", "-s", testkit.Serve(t, newPond(), true), "More?")
	last := model.Requests()[4]
	testkit.Contains(t, last.Said(""), "Code 4417.", "Parking?", "kept at Alder Hall for 60 days")
	testkit.Lacks(t, last.Raw, "Unrelated")

	w.Run(0, "run", "--no-save", "A private matter")
	w.Flags = nil
	testkit.Contains(t, w.Run(0, "log", id).Stdout, "## User", "Parking?", "More?")
	if list := w.Run(0, "log", "--json"); list.JSON("conversations.#").Int() != 2 || list.JSON("conversations.0.id").Str != id {
		t.Errorf("the log is %s", list.Stdout)
	}
	testkit.Contains(t, w.Run(2, "log", "nope").Stderr, "nope")
}

func TestAKillLosesNoFinishedStep(t *testing.T) {
	t.Parallel()
	pond, started := newPond(), make(chan struct{})
	addPondTool(pond, "depth", always("3 metres"))
	addPondTool(pond, "slow", func(context.Context) string { close(started); <-t.Context().Done(); return "" })
	w, model := scripted(t, llmtest.Calls("depth", "{}"), llmtest.Calls("slow", "{}"))
	cmd := w.Command("run", "-s", testkit.Serve(t, pond, true), "How deep?")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-started
	if err := cmd.Process.Kill(); err != nil || cmd.Wait() == nil {
		t.Fatalf("the program was not killed: %v", err)
	}
	w.Pipe("/retry\n", 0, "chat", "--continue")
	testkit.Contains(t, model.Requests()[2].Said(""), "How deep?", "3 metres")
}

func TestAFullDiskIsAWarningAndKeepsEarlierSteps(t *testing.T) {
	t.Parallel()
	w, model := scripted(t, llmtest.Text("Short."), llmtest.Text(strings.Repeat("long ", 2000)))
	// A limit on file size fails a write halfway, as a full disk does.
	limited := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -f 4; exec "$@"`, "sh", testkit.Binary(), "chat"}, w.Flags...)...)
	limited.Env, limited.Dir, limited.Stdin = w.Env, w.Dir, strings.NewReader("one\ntwo\nthree\n")
	output, err := limited.CombinedOutput()
	if testkit.Contains(t, string(output), "cannot save the conversation", "done"); err != nil {
		t.Fatal(err)
	}
	w.Run(0, "run", "--continue", "four")
	testkit.Contains(t, model.Requests()[3].Said(""), "one", "Short.", "two", "four")
}

func TestAResumeIsGivenItsFlagsAndSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	pond := newPond()
	addPondTool(pond, "depth", always("3 metres"))
	w, _ := scripted(t, llmtest.Calls("depth", "{}"))
	address := testkit.Serve(t, pond, true)
	terminal := w.TerminalOf(300, "chat", "-s", "pond="+address+"?token=hunter2-secret", "-H", "X-Pass: 1234")
	terminal.Answer("›", "How deep?")
	terminal.Expect("done")
	terminal.Answer("›", "/quit")
	terminal.Expect("--resume", "-s 'pond="+address+"?token=[redacted]' -H 'X-Pass: [redacted]' -m scripted --base-url")
	terminal.Wait(0)

	testkit.Lacks(t, w.Run(0, "run", "--continue", "-s", address, "Sure?").Stderr, "warning", "last answered")
	w.Flags = append(w.Flags, "-m", "other")
	testkit.Contains(t, w.Run(0, "run", "--continue", "Sure?").Stderr, "called depth, which no server now offers", "--model scripted")
}
