//go:build !windows

package render

import (
	"os"

	"golang.org/x/sys/unix"
)

// holdKeys keeps what is typed or pasted off the screen, and whole, for the next prompt to read. It leaves
// the terminal alone while the job is in the background, where changing it would stop the job.
func (o *Output) holdKeys() (release func()) {
	file, isFile := o.Writer.(*os.File)
	if !isFile {
		return func() {}
	}
	fd := int(file.Fd())
	inForeground := func() bool {
		group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		own, _ := unix.Getpgid(0) // A process always has a group.
		return err == nil && group == own
	}
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil || !inForeground() {
		return func() {}
	}
	quiet := *before
	quiet.Lflag &^= unix.ECHO | unix.ICANON
	if unix.IoctlSetTermios(fd, setTermios, &quiet) != nil {
		return func() {}
	}
	o.Raw(PasteOn)
	return func() {
		if inForeground() {
			o.Raw(PasteOff)
			_ = unix.IoctlSetTermios(fd, setTermios, before) // It fails only when the terminal is gone.
		}
	}
}

func enableEscapes(*os.File) bool { return true }
