package testkit

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
)

const terminalRows = 40

// A Terminal is the program running in a real pseudo-terminal.
type Terminal struct {
	// PTY is the terminal's own end.
	PTY *os.File
	Cmd *exec.Cmd

	tb      testing.TB
	timeout time.Duration
	changed chan struct{}
	mu      sync.Mutex
	output  strings.Builder
	// seen is how much of the plain output Expect has passed.
	seen    int
	columns int
}

// Terminal starts the program in a terminal of 100 columns.
func (w *World) Terminal(args ...string) *Terminal {
	w.tb.Helper()
	return w.TerminalOf(100, args...)
}

// TerminalOf starts the program in a terminal of some number of columns.
func (w *World) TerminalOf(columns int, args ...string) *Terminal {
	w.tb.Helper()
	t := &Terminal{columns: columns, tb: w.tb, Cmd: w.Command(args...), timeout: w.Timeout / 3, changed: make(chan struct{}, 1)}
	var err error
	if t.PTY, err = pty.StartWithSize(t.Cmd, &pty.Winsize{Rows: terminalRows, Cols: uint16(columns)}); err != nil {
		w.tb.Fatal(err)
	}
	w.tb.Cleanup(func() {
		_ = t.Cmd.Wait() // The test's end has killed it, if Wait has not seen it out.
		_ = t.PTY.Close()
	})
	go t.collect()
	return t
}

func (t *Terminal) collect() {
	defer close(t.changed)
	for buffer := make([]byte, 64<<10); ; {
		n, err := t.PTY.Read(buffer)
		t.mu.Lock()
		t.output.Write(buffer[:n])
		t.mu.Unlock()
		if err != nil {
			return
		}
		select {
		case t.changed <- struct{}{}:
		default:
		}
	}
}

// Raw returns all that the program has written.
func (t *Terminal) Raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// Plain is Raw without control sequences, carriage returns and the padding before a prompt.
// What was drawn twice is there twice; Screen has what a person would see.
func (t *Terminal) Plain() string {
	return regexp.MustCompile(`\x1b\[\?2004h *|\x1b\[[0-9;?]*[A-Za-z~]?|\r`).ReplaceAllString(t.Raw(), "")
}

// Send types keys. Enter is "\r".
func (t *Terminal) Send(keys string) {
	t.tb.Helper()
	if _, err := t.PTY.WriteString(keys); err != nil {
		t.tb.Fatal(err)
	}
}

// Expect waits for each text in turn to appear after the last that was expected.
func (t *Terminal) Expect(texts ...string) {
	t.tb.Helper()
	deadline := time.After(t.timeout)
	for open := true; len(texts) > 0; {
		plain := t.Plain()
		if at := strings.Index(plain[min(t.seen, len(plain)):], texts[0]); at >= 0 {
			t.seen, texts = t.seen+at+len(texts[0]), texts[1:]
			continue
		}
		if !open {
			t.tb.Fatalf("never saw %q; the terminal ends with:\n%s", texts[0], plain[max(0, len(plain)-4000):])
		}
		select {
		case _, open = <-t.changed:
		case <-deadline:
			open = false
		}
	}
}

// Screen returns the rows that the output has left, those scrolled away too, and marks the cursor with ‸.
func (t *Terminal) Screen() string { return Screen(t.Raw(), t.columns) }

// ExpectScreen waits until the screen holds a text.
func (t *Terminal) ExpectScreen(text string) {
	t.tb.Helper()
	deadline := time.After(t.timeout)
	for open := true; !strings.Contains(t.Screen(), text); {
		if !open {
			t.tb.Fatalf("never saw:\n%s\nThe screen is:\n%s", text, t.Screen())
		}
		select {
		case _, open = <-t.changed:
		case <-deadline:
			open = false
		}
	}
}

// Resize changes the width. Screen then shows all the output as if it had always been so.
func (t *Terminal) Resize(columns int) {
	t.tb.Helper()
	t.columns = columns
	if err := pty.Setsize(t.PTY, &pty.Winsize{Rows: terminalRows, Cols: uint16(columns)}); err != nil {
		t.tb.Fatal(err)
	}
}

// Answer waits for a question, and types a line.
func (t *Terminal) Answer(question, line string) {
	t.tb.Helper()
	t.Expect(question)
	t.Send(line + "\r")
}

// Wait requires that the program ends with an exit status.
func (t *Terminal) Wait(status int) {
	t.tb.Helper()
	if err := t.Cmd.Wait(); t.Cmd.ProcessState.ExitCode() != status {
		t.tb.Fatalf("the program ended with %v, want status %d:\n%s", err, status, t.Plain())
	}
}
