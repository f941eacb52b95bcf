// Package term reads lines from a person: through a line editor on a terminal, and plainly from a
// pipe or a dumb terminal.
package term

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/render"
)

// ErrInterrupted means that Ctrl-C was pressed at a prompt. The end of input is io.EOF.
var ErrInterrupted = errors.New("interrupted")

// A Completer returns the candidates to replace line[start:], where line ends at the cursor.
// In a message, a space follows the one chosen unless it ends in one of / = :
type Completer func(line string) (start int, candidates []string)

// A Prompt asks for one line.
type Prompt struct {
	// Text is already painted.
	Text     string
	Complete Completer
	// Message means that the line is a message or a command: it may span lines, and joins the history.
	Message bool
	// Consent means that only what is typed after the prompt shows can answer it.
	Consent bool
}

type lineReader interface {
	readLine(ctx context.Context, prompt Prompt) (string, error)
}

// A Console reads from one input, one line at a time.
type Console struct {
	// Out shows prompts and questions.
	Out *render.Output
	// Interactive means that a person is there to answer.
	Interactive bool

	in     io.Reader
	env    config.Env
	reader lineReader
	hold   hold
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(in io.Reader) bool {
	file, isFile := in.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// New returns a console. History is the path of the history file, or "" to keep none. It reads
// nothing until it is asked for a line.
func New(in io.Reader, out *render.Output, env config.Env, history string) *Console {
	c := &Console{Out: out, Interactive: IsTerminal(in) && out.Terminal, in: in, env: env}
	switch file, _ := in.(*os.File); {
	case c.Interactive && out.Cursor:
		c.reader = newEditor(file, out, &c.hold, history)
	case c.Interactive:
		c.reader = cooked{file, out}
	default:
		c.reader = newPlain(in)
	}
	return c
}

// ReadLine returns the next line, without its ending.
func (c *Console) ReadLine(ctx context.Context, prompt Prompt) (string, error) {
	return c.reader.readLine(ctx, prompt)
}
