package render

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

const defaultWidth, defaultHeight = 100, 24

// An Output is a stream that people read. Every method but Raw sanitises and redacts its text.
type Output struct {
	Writer  io.Writer
	Secrets *secret.Redactor
	// Terminal means that a person is watching, Cursor that lines can be redrawn, and Colour that styles show.
	Terminal, Cursor, Colour bool

	mu sync.Mutex
	// frame is what Draw left on the screen, when that had frameWidth columns.
	frame      Frame
	frameWidth int
	err        error
}

// NewOutput works out what a stream can show.
func NewOutput(writer io.Writer, env config.Env, secrets *secret.Redactor) *Output {
	file, isFile := writer.(*os.File)
	o := &Output{Writer: writer, Secrets: secrets, Terminal: isFile && term.IsTerminal(int(file.Fd()))}
	o.Cursor = o.Terminal && env.Get("TERM") != "dumb" && enableEscapes(file)
	o.Colour = o.Cursor && env.Get("NO_COLOR") == ""
	return o
}

// Width returns the columns that the terminal has now.
func (o *Output) Width() int {
	width, _ := o.Size()
	return width
}

// Size returns the columns and rows that the terminal has now.
func (o *Output) Size() (width, height int) {
	if file, isFile := o.Writer.(*os.File); isFile && o.Terminal {
		width, height, _ = term.GetSize(int(file.Fd())) // A size that is not known is 0.
	}
	return cmp.Or(max(width, 0), defaultWidth), cmp.Or(max(height, 0), defaultHeight)
}

// A Style is the parameters of an SGR escape sequence.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Invert Style = "7"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Blue   Style = "34"
	Purple Style = "35"
	Cyan   Style = "36"
)

// Paint returns text made safe, without secrets, and in a style where styles show.
func (o *Output) Paint(style Style, text string) string {
	if text = Safe(o.Secrets.Redact(text)); !o.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Raw writes text that has been painted, or is meant to arrive unchanged, above the frame if there is
// one. Err reports a failure.
func (o *Output) Raw(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.frame.Lines) == 0 {
		o.write(text)
	} else if text != "" {
		o.draw(strings.TrimSuffix(text, "\n")+"\n", o.frame)
	}
}

func (o *Output) write(text string) {
	_, err := io.WriteString(o.Writer, text)
	o.err = cmp.Or(o.err, err)
}

// Err returns the first failure to write text.
func (o *Output) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Linef writes a line in one style.
func (o *Output) Linef(style Style, format string, args ...any) {
	o.Raw(o.Paint(style, strings.TrimSuffix(fmt.Sprintf(format, args...), "\n")) + "\n")
}

// Warnf writes a warning.
func (o *Output) Warnf(format string, args ...any) {
	o.labelled(Yellow, "warning:", fmt.Sprintf(format, args...))
}

// Error writes an error.
func (o *Output) Error(err error) { o.labelled(Red, "error:", err.Error()) }

// labelled indents later lines, so that foreign text cannot pose as a message of ours.
func (o *Output) labelled(style Style, label, text string) {
	o.Raw(o.Paint(style, label) + " " + o.Paint(Plain, strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")) + "\n")
}

// JSON writes a value as one document, laid out for reading.
func (o *Output) JSON(value any) error { return o.writeJSON(value, jsonx.Indent) }

// JSONLine writes a value on one line.
func (o *Output) JSONLine(value any) error {
	return o.writeJSON(value, func(text string) string { return text })
}

func (o *Output) writeJSON(value any, layOut func(string) string) error {
	data, err := jsonx.Marshal(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(o.Writer, SafeJSON(layOut(o.Secrets.RedactJSON(string(data))))+"\n")
	return err
}
