//go:build !windows

package term_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	xterm "golang.org/x/term"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

const (
	up, down, right, left = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
	deskColumns           = 40
)

// A desk is a console on a pseudo-terminal, and the person at it.
type desk struct {
	*term.Console
	t         *testing.T
	keys, tty *os.File
	mu        sync.Mutex
	output    strings.Builder
}

type answer struct {
	line string
	err  error
}

func newDesk(t *testing.T, history string, env ...string) *desk {
	t.Helper()
	keys, tty, err := pty.Open()
	if err == nil {
		err = pty.Setsize(keys, &pty.Winsize{Rows: 20, Cols: deskColumns})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = tty.Close(), keys.Close() })
	d := &desk{t: t, keys: keys, tty: tty}
	d.Console = term.New(tty, render.NewOutput(tty, config.Env(env), &secret.Redactor{}), env, history)
	go func() { _, _ = io.Copy(d, keys) }()
	return d
}

func (d *desk) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.Write(data)
}

func (d *desk) raw() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.output.String()
}

func (d *desk) screen() string { return testkit.Screen(d.raw(), deskColumns) }

func (d *desk) sees(text string) {
	d.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !strings.Contains(d.screen(), text); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("never saw:\n%s\nThe screen is:\n%s", text, d.screen())
		}
	}
}

func (d *desk) types(keys string) {
	d.t.Helper()
	if _, err := d.keys.WriteString(keys); err != nil {
		d.t.Fatal(err)
	}
}

// open shows a prompt, and returns where its answer will arrive.
func (d *desk) open(ctx context.Context, complete term.Completer) <-chan answer {
	d.t.Helper()
	answered := make(chan answer, 1)
	var reading sync.WaitGroup
	d.t.Cleanup(reading.Wait)
	reading.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		line, err := d.ReadLine(ctx, term.Prompt{Text: "> ", Message: true, Complete: complete})
		answered <- answer{line, err}
	})
	d.sees("> ‸")
	return answered
}

func (d *desk) enters(keys, want string) {
	d.t.Helper()
	answered := d.open(d.t.Context(), nil)
	d.types(keys)
	if got := <-answered; got != (answer{line: want}) {
		d.t.Errorf("%.80q gave %.80q, %v; want %.80q", keys, got.line, got.err, want)
	}
	d.sees("\n‸")
}

func TestKeys(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ keys, want string }{
		"Delete on an empty line":    {"\x1b[3~a\r", "a"},
		"Ctrl-Space":                 {"a\x00b\r", "ab"},
		"Home and End":               {"b\x1b[1~a\x1b[4~c\x1bOH<\x1b[F>\r", "<abc>"},
		"unknown sequences":          {"a\x1b[15~\x1b[<0;1;2M\x1b[[A\x1bOPb\r", "ab"},
		"Alt-Enter":                  {"a\x1b\rb\r", "a\nb"},
		"Shift-Enter":                {"a\x1b[13;2ub\r", "a\nb"},
		"a backslash":                {"a\\\rb\r", "a\nb"},
		"Up inside a message":        {"ab\x1b\rcd" + left + up + "-" + down + "+\r", "a-b\ncd+"},
		"an accent goes with its e":  {"cafe\u0301\x7f\r", "caf"},
		"a joined emoji is one":      {"a👩‍👩‍👧b" + left + left + "\x04\r", "ab"},
		"words have accents":         {"très naïve\x1bb<\x1bf>\r", "très <naïve>"},
		"cut and bring back":         {"one two\x17\x01\x19 \r", "two one "},
		"cut to either end":          {"abcd" + left + left + "\x0b\x15x\x19\r", "xab"},
		"swap":                       {"\x14ab\x14\r", "ba"},
		"keys at the ends":           {left + "\x7f" + right + up + down + "\x17\x0b\x15\x12\x07x\r", "x"},
		"bytes that are not UTF-8":   {"a\xffb\r", "a\ufffdb"},
		"a paste keeps tabs and all": {"\x1b[200~a\tb\r\nc\r\x03\x1b[201~!\r", "a\tb\nc\n\x03!"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newDesk(t, "").enters(c.keys, c.want)
		})
	}
}

func TestLargePasteIsOneMessage(t *testing.T) {
	t.Parallel()
	d, text := newDesk(t, ""), strings.Repeat("a line\tof 世界 to paste\n", 8000)
	d.enters("see \x1b[200~"+strings.ReplaceAll(text, "\n", "\r")+"\x1b[201~ ok\r", "see "+text+" ok")
	d.sees("[pasted 8,000 lines, 203.1 KiB]")
	d.enters(up+"\r", "see "+text+" ok")
	d.enters("\x1b[200~"+text+"\x1b[201~\x7fgone\r", "gone")
	d.enters(strings.Repeat("x", 200_000)+"\r", strings.Repeat("x", 200_000))
}

func TestCursorOverWideCharacters(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.Out.Raw("unfinished")
	d.open(t.Context(), nil)
	d.types(strings.Repeat("世", 18) + "界，🙂e\u0301" + left + left)
	d.sees("unfinished\n> " + strings.Repeat("世", 18) + "\n界，‸🙂e\u0301\n")
	d.Out.Linef(render.Plain, "news")
	d.types("\x7f\x7f\x7f")
	d.sees("unfinished\nnews\n> " + strings.Repeat("世", 17) + "‸🙂e\u0301\n")
}

func TestCancelRestoresAndStopsReading(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"xterm", "dumb"} {
		d := newDesk(t, "", "TERM="+kind)
		before, _ := xterm.GetState(int(d.tty.Fd()))
		ctx, cancel := context.WithCancel(t.Context())
		answered := d.open(ctx, nil)
		cancel()
		if got := <-answered; !errors.Is(got.err, context.Canceled) {
			t.Fatalf("%s: got %v", kind, got)
		}
		if after, _ := xterm.GetState(int(d.tty.Fd())); !reflect.DeepEqual(before, after) {
			t.Errorf("%s: the terminal was not restored", kind)
		}
		d.types("for another\r")
		d.sees("for another\n")
		read := make([]byte, 100)
		if n, _ := d.tty.Read(read); string(read[:n]) != "for another\n" {
			t.Errorf("%s: another reader got %q", kind, read[:n])
		}
		d.enters("a\\\rb\r", "a\nb")
		if escapes := strings.Contains(d.raw(), "\x1b"); escapes != (kind == "xterm") {
			t.Errorf("%s: wrote %q", kind, d.raw())
		}
	}
}

func TestTypedAheadIsKept(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.types("one\rtwo\r\x04")
	d.sees("two\n")
	for _, want := range []answer{{line: "one"}, {line: "two"}, {err: io.EOF}} {
		if line, err := d.ReadLine(t.Context(), term.Prompt{Text: "> "}); (answer{line, err}) != want {
			t.Errorf("got %q, %v; want %v", line, err, want)
		}
	}
}

func TestHistory(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "state", "history.jsonl")
	d := newDesk(t, path)
	d.Out.Secrets.Add("sk-known-secret")
	for _, line := range []string{"First Pond\nsecond line", "key sk-known-secret", " private", "/connect a=http://localhost/?token=in-a-url", "/connect env API_KEY=in-a-pair run --token after-a-flag", "last pond"} {
		d.enters(strings.ReplaceAll(line, "\n", "\x1b\r")+"\r", line)
	}
	saved, _ := os.ReadFile(path)
	testkit.Lacks(t, string(saved), "sk-known", "private", "in-a-url", "in-a-pair", "after-a-flag")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	if err := os.WriteFile(path, append(saved, `{"version":1,"te`...), 0o600); err != nil {
		t.Fatal(err)
	}
	d = newDesk(t, path)
	d.enters("draft"+up+up+down+down+"\r", "draft")
	d.enters("\x12POND\x12\r", "First Pond\nsecond line")
	d.enters("kept\x12pond\x07\r", "kept")
	newDesk(t, path).enters(up+up+up+up+"\r", "draft")
}

func TestNewerHistoryIsLeftAlone(t *testing.T) {
	t.Parallel()
	path, content := filepath.Join(t.TempDir(), "history.jsonl"), `{"version":2,"text":{}}`+"\n"
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	d := newDesk(t, path)
	d.enters("hello\r", "hello")
	testkit.Contains(t, d.raw(), "history.jsonl has format version 2")
	if saved, _ := os.ReadFile(path); string(saved) != content {
		t.Errorf("the file became %s", saved)
	}
}

func TestMenuIsBoundedAndSafe(t *testing.T) {
	t.Parallel()
	d, candidates := newDesk(t, ""), []string{"item\x1b]0;x\a"}
	for i := range 300 {
		candidates = append(candidates, fmt.Sprintf("item-%03d", i))
	}
	answered := d.open(t.Context(), func(string) (int, []string) { return len("é "), candidates })
	d.types("é i\t")
	d.sees("1 to 16 of 301")
	d.sees("> é item‸\nitem\\x1b]0;x\\x07  item-000\n")
	d.types("\t\t\t\x1b[Z\r")
	if got := <-answered; got.line != "é item-000" {
		t.Errorf("got %v", got)
	}
	d.sees("> é item-000\n‸\n")
	testkit.Lacks(t, d.screen(), "item-001")
	testkit.Lacks(t, d.raw(), "\x1b]")
}
