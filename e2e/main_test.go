//go:build e2e

// Package e2e drives the built program against real servers and real models. `make e2e` installs them.
package e2e

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/proc"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Main(m)) }

// freePort returns a loopback port that nothing listens on.
func freePort(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// listen starts a program that serves on a loopback port, waits for it, and stops it when the test ends.
func listen(t *testing.T, port string, env []string, argv ...string) {
	t.Helper()
	var output proc.Tail
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &output, &output
	child, err := proc.Start(cmd)
	if err != nil {
		t.Fatalf("%v; run these tests with `make e2e`", err)
	}
	t.Cleanup(func() { child.Stop(0) })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && child.Status() == ""; time.Sleep(50 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+port); err == nil {
			defer conn.Close()
			return
		}
	}
	t.Fatalf("%s never listened:\n%s", argv[0], output.Lines(20))
}
