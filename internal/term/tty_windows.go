package term

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/term"
)

// leastRead takes all that there is, since os.File would keep the rest where readable cannot see it.
const leastRead = chunkSize

// makeRaw has keys arrive as they are pressed, unechoed.
func makeRaw(file *os.File) (restore func(), err error) {
	fd := int(file.Fd())
	state, err := term.MakeRaw(fd)
	return func() { _ = term.Restore(fd, state) }, err // It fails only when the console is gone.
}

// makeQuiet has nothing to do, since a console echoes only while it is being read.
func makeQuiet(*os.File) (restore func(), err error) { return nil, errors.ErrUnsupported }

func inForeground(*os.File) bool { return true }

// inputRecord is an INPUT_RECORD that holds a KEY_EVENT_RECORD.
type inputRecord struct {
	kind, _   uint16
	down      int32
	_         [3]uint16
	character uint16
	_         uint32
}

// readable waits until a character has been typed. It drops other events, on which a read would block.
func readable(file *os.File, patience time.Duration) bool {
	console, kernel := windows.Handle(file.Fd()), windows.NewLazySystemDLL("kernel32.dll")
	var record inputRecord
	var count uint32
	call := func(name string) bool {
		ok, _, _ := kernel.NewProc(name).Call(uintptr(console), uintptr(unsafe.Pointer(&record)), 1, uintptr(unsafe.Pointer(&count)))
		return ok != 0
	}
	for {
		if event, err := windows.WaitForSingleObject(console, uint32(patience.Milliseconds())); event != windows.WAIT_OBJECT_0 {
			return err != nil
		}
		if !call("PeekConsoleInputW") || (record.kind == windows.KEY_EVENT && record.down != 0 && record.character != 0) || !call("ReadConsoleInputW") {
			return true
		}
	}
}

// suspend does nothing, since Windows has no job control.
func suspend() {}
