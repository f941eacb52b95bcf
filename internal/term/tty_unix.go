//go:build !windows

package term

import (
	"errors"
	"os"
	"os/signal"
	"time"

	"github.com/chzyer/readline"
	"golang.org/x/sys/unix"
)

// leastRead is one byte, so that what follows a line stays with the terminal for whoever reads next.
const leastRead = 1

// makeRaw has keys arrive as they are pressed, unechoed. A newline that is written still returns the cursor.
func makeRaw(file *os.File) (restore func(), err error) {
	fd := int(file.Fd())
	state, err := readline.MakeRaw(fd)
	return func() { _ = readline.Restore(fd, state) }, err // It fails only when the terminal is gone.
}

// makeQuiet is makeRaw, except that Ctrl-C and Ctrl-Z still signal.
func makeQuiet(file *os.File) (restore func(), err error) {
	fd := int(file.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return nil, err
	}
	quiet := *before
	quiet.Lflag &^= unix.ECHO | unix.ICANON
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, before) }, unix.IoctlSetTermios(fd, setTermios, &quiet) // As in makeRaw.
}

func inForeground(file *os.File) bool {
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // A process always has a group.
	return err == nil && group == own
}

// readable waits until a read would not block. It uses select, since macOS cannot poll a terminal.
func readable(file *os.File, patience time.Duration) bool {
	var set unix.FdSet
	fd := int(file.Fd())
	set.Set(fd)
	count, err := unix.Select(fd+1, &set, nil, nil, new(unix.NsecToTimeval(patience.Nanoseconds())))
	return count > 0 || (err != nil && !errors.Is(err, unix.EINTR))
}

// suspend stops the job, as Ctrl-Z does, and returns when it goes on.
func suspend() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, unix.SIGCONT)
	defer signal.Stop(resumed)
	if unix.Kill(0, unix.SIGTSTP) == nil {
		select {
		case <-resumed:
		case <-time.After(200 * time.Millisecond): // Without a shell to resume it, a job is not stopped.
		}
	}
}
