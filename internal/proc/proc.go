// Package proc runs child processes so that neither they nor their children outlive the program.
package proc

import (
	"os/exec"
	"sync"
	"time"
)

// A Child is a running process in a group of its own, out of reach of the terminal's Ctrl-C.
type Child struct {
	cmd    *exec.Cmd
	exited chan struct{}
	stop   sync.Once
}

// Start starts cmd. When it exits, whatever it left running is killed.
func Start(cmd *exec.Cmd) (*Child, error) {
	isolate(cmd)
	// A grandchild may hold the output pipes open.
	cmd.WaitDelay = 200 * time.Millisecond
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	child := &Child{cmd: cmd, exited: make(chan struct{})}
	go func() {
		release := guard(cmd.Process)
		_ = cmd.Wait() // Status reports how it ended.
		kill(cmd.Process)
		release()
		close(child.exited)
	}()
	return child, nil
}

// Exited is closed once the process has ended and its output has been read.
func (c *Child) Exited() <-chan struct{} { return c.exited }

// Status says how the process ended, or "" while it runs.
func (c *Child) Status() string {
	select {
	case <-c.exited:
		return c.cmd.ProcessState.String()
	default:
		return ""
	}
}

// Stop gives the process grace to end by itself, then asks it to, then kills its group.
func (c *Child) Stop(grace time.Duration) {
	c.stop.Do(func() {
		if c.endsWithin(grace) {
			return
		}
		terminate(c.cmd.Process)
		if !c.endsWithin(time.Second) {
			kill(c.cmd.Process)
		}
	})
	<-c.exited
}

func (c *Child) endsWithin(wait time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(wait):
		return false
	}
}
