//go:build !linux

package proc

import "os"

// Unread is false, since only Linux tells a pipe's writer whether its input has been taken.
func Unread(*os.File) bool { return false }
