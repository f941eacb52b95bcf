package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestChatStopsWhenNothingReadsIt(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil || reader.Close() != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	w, model := scripted(t)
	chat := w.Command("chat")
	chat.Stdin, chat.Stdout = strings.NewReader(strings.Repeat("hello\n", 20)), writer
	if err := chat.Run(); err != nil || len(model.Requests()) != 1 {
		t.Errorf("got %v after %d requests", err, len(model.Requests()))
	}
}

func TestAnAnswerLostToAFullDiskIsAFailure(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	w, _ := scripted(t)
	var notes strings.Builder
	run := w.Command("run", "hello")
	run.Stdout, run.Stderr = full, &notes
	if err := run.Run(); run.ProcessState.ExitCode() != 1 {
		t.Errorf("got %v", err)
	}
	testkit.Contains(t, notes.String(), "the output is incomplete", "no space left")
}
