package proc

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Windows has no gentler request that reaches a whole tree.
func terminate(leader *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run()
}

func kill(leader *os.Process) { _ = leader.Kill() }

// Windows has no shell to stand guard over a group.
func guard(*os.Process) (release func()) { return func() {} }
