package term

import (
	"os"

	"github.com/kunna-agent/kunna-agent/internal/render"
)

// pasteOn has a terminal mark the start and end of each paste, until pasteOff.
const (
	pasteOn  = "\x1b[?2004h"
	pasteOff = "\x1b[?2004l"
)

// A hold keeps what is typed or pasted between prompts off the screen, and whole, for the next prompt to read.
type hold struct {
	screen *render.Output
	// restore is set while the keys are held.
	restore func()
}

// HoldKeys keeps typing from breaking into the output until release is called. It acts only if screen is
// the terminal, since a pager at the end of a pipe has modes of its own.
func (c *Console) HoldKeys(screen *render.Output) (release func()) {
	c.hold.screen = screen
	c.hold.begin()
	return c.hold.end
}

// begin leaves the terminal alone while the job is in the background, where changing it would stop the job.
func (h *hold) begin() {
	file, isFile := h.screen.Writer.(*os.File)
	if !isFile || !h.screen.Cursor || !inForeground(file) {
		return
	}
	restore, err := makeQuiet(file)
	if err != nil {
		return
	}
	h.screen.Raw(pasteOn)
	h.restore = func() {
		if inForeground(file) {
			h.screen.Raw(pasteOff)
			restore()
		}
	}
}

func (h *hold) active() bool { return h.restore != nil }

func (h *hold) end() {
	if h.active() {
		h.restore()
		h.restore = nil
	}
}

// renew holds the keys again, since a shell resets the terminal when the job is stopped between prompts.
func (h *hold) renew() {
	if !h.active() {
		return
	}
	if file, isFile := h.screen.Writer.(*os.File); isFile {
		_, _ = makeQuiet(file) // The first restore still stands.
	}
}

// lend gives another program the terminal as it was found, until takeBack is called.
func (h *hold) lend() (takeBack func()) {
	if !h.active() {
		return func() {}
	}
	h.end()
	return h.begin
}
