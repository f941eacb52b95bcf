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
	seen int
}

// Terminal starts the program in a terminal of 100 columns.
func (w *World) Terminal(args ...string) *Terminal {
	w.tb.Helper()
	t := &Terminal{tb: w.tb, Cmd: w.Command(args...), timeout: w.Timeout / 3, changed: make(chan struct{}, 1)}
	var err error
	if t.PTY, err = pty.StartWithSize(t.Cmd, &pty.Winsize{Rows: 40, Cols: 100}); err != nil {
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

// Plain is Raw without control sequences and carriage returns.
func (t *Terminal) Plain() string {
	return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z~]?|\r`).ReplaceAllString(t.Raw(), "")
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
