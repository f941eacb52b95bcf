//go:build unix

package cli_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestAServersChildrenEndWhenTheProgramIsKilled(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{})
	w, _ := scripted(t, func(http.ResponseWriter, llmtest.Request) { close(asked); <-t.Context().Done() })
	// The grandchild holds a pipe open for as long as it lives.
	alive := filepath.Join(w.Dir, "alive")
	if err := syscall.Mkfifo(alive, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := w.Command("run", "-s", "sh "+w.Write("server.sh", "sleep 60 >alive &\nexec '"+testkit.Binary()+"' serve demo\n"), "go")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.Open(alive)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	<-asked
	if err := cmd.Process.Kill(); err != nil || cmd.Wait() == nil {
		t.Fatalf("the program was not killed: %v", err)
	}
	ended := make(chan error, 1)
	go func() { _, err := io.ReadAll(pipe); ended <- err }()
	select {
	case <-ended:
	case <-time.After(20 * time.Second):
		t.Error("the server's child is still running")
	}
}
