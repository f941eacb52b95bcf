// Package testkit runs the built program in tests, in an empty home and folder.
package testkit

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const binaryVariable = "KUNNA_AGENT"

// Main builds the program, unless $KUNNA_AGENT names one, and runs a package's tests. Call it from TestMain.
func Main(m *testing.M) int {
	if os.Getenv(binaryVariable) != "" {
		return m.Run()
	}
	folder, err := os.MkdirTemp("", "kunna-test-")
	if err == nil {
		defer os.RemoveAll(folder)
		build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", folder, "github.com/kunna-agent/kunna-agent/cmd/kunna-agent")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err == nil {
		err = os.Setenv(binaryVariable, filepath.Join(folder, "kunna-agent"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the program:", err)
		return 1
	}
	return m.Run()
}

// Binary returns the path of the program under test.
func Binary() string { return os.Getenv(binaryVariable) }

// A World is where the program runs.
type World struct {
	Home, Dir string
	// Env is the whole environment. Flags follow the arguments of every command.
	Env, Flags []string
	// Timeout limits one run, or one wait in a terminal.
	Timeout time.Duration

	tb testing.TB
}

// New returns an empty world. Model discovery there reaches only a server that has nothing.
func New(tb testing.TB) *World {
	tb.Helper()
	nothing := httptest.NewServer(http.NotFoundHandler())
	tb.Cleanup(nothing.Close)
	w := &World{tb: tb, Home: tb.TempDir(), Dir: tb.TempDir(), Timeout: 90 * time.Second}
	w.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.Home, "LANG=C.UTF-8", "TERM=xterm-256color",
		"OLLAMA_HOST=" + nothing.URL, "LMSTUDIO_BASE_URL=" + nothing.URL, "LLAMA_BASE_URL=" + nothing.URL,
	}
	return w
}

// Write creates a file under Dir, or at an absolute path, and returns the name that it was given.
func (w *World) Write(name, content string) string {
	w.tb.Helper()
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o700); err != nil {
		w.tb.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), []byte(content), 0o600); err != nil {
		w.tb.Fatal(err)
	}
	return name
}

// Read returns the content of a file under Dir, or at an absolute path.
func (w *World) Read(name string) string {
	w.tb.Helper()
	data, err := os.ReadFile(w.path(name))
	if err != nil {
		w.tb.Fatal(err)
	}
	return string(data)
}

func (w *World) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, name)
}

// Serve serves an MCP server over HTTP until the test ends, and returns its URL. A stateless
// server speaks the newest revision, and any other the one before.
func Serve(tb testing.TB, server *mcp.Server, stateless bool) string {
	tb.Helper()
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	tb.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web.URL
}

// Command returns the program, ready to start. It is killed when the test ends, or after Timeout.
func (w *World) Command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.tb.Context(), w.Timeout)
	w.tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, Binary(), append(args[:len(args):len(args)], w.Flags...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.Dir, w.Env, time.Second
	return cmd
}

// A Result is what a run left.
type Result struct{ Stdout, Stderr string }

// JSON returns a field of the JSON on stdout.
func (r Result) JSON(path string) gjson.Result { return gjson.Get(r.Stdout, path) }

// Run runs the program without input, and requires an exit status.
func (w *World) Run(status int, args ...string) Result {
	w.tb.Helper()
	return w.Pipe("", status, args...)
}

// Pipe runs the program with piped input, and requires an exit status.
func (w *World) Pipe(input string, status int, args ...string) Result {
	w.tb.Helper()
	var stdout, stderr strings.Builder
	cmd := w.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		w.tb.Fatalf("%q ended with %v, want status %d\nstdout: %s\nstderr: %s", args, err, status, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String()}
}

// Contains requires that text holds each of wanted.
func Contains(tb testing.TB, text string, wanted ...string) {
	tb.Helper()
	for _, each := range wanted {
		if !strings.Contains(text, each) {
			tb.Errorf("missing %q in:\n%s", each, text[:min(len(text), 6000)])
		}
	}
}

// Lacks requires that text holds none of unwanted.
func Lacks(tb testing.TB, text string, unwanted ...string) {
	tb.Helper()
	for _, each := range unwanted {
		if strings.Contains(text, each) {
			tb.Errorf("found %q in:\n%s", each, text[:min(len(text), 6000)])
		}
	}
}
