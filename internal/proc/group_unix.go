//go:build unix

package proc

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
}

// Signalling fails only for a group that has already gone.
func terminate(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }
func kill(leader *os.Process)      { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// guard has a shell join the group and kill it once this program has gone, even by SIGKILL: the
// shell waits on a pipe that only this program holds. The leader must not have been waited for.
func guard(leader *os.Process) (release func()) {
	const script = `trap '' TERM; read -r _; kill -s KILL -- "-$1"`
	shell := exec.CommandContext(context.Background(), "/bin/sh", "-c", script, "kunna-agent-guard", strconv.Itoa(leader.Pid))
	shell.Env, shell.Dir = []string{}, "/"
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Pid}
	lifeline, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {} // Without a shell, every ordinary exit still stops the group.
	}
	return func() {
		_ = lifeline.Close()
		_ = shell.Wait() // It is killed with its group.
	}
}
