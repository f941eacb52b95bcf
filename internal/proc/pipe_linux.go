package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// Unread reports whether a pipe holds input that its reader has not yet taken.
func Unread(pipe *os.File) (unread bool) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // A closed pipe holds nothing.
			count, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
			unread = err == nil && count > 0
		})
	}
	return unread
}
