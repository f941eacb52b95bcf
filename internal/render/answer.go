package render

import (
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render/markdown"
)

// Rows that may still change are laid out again for each piece of text, so they are kept few.
const maxOpenRows = 24

// An answer writes a model's replies: as Markdown where lines can be redrawn, as they come on a dumb
// terminal, and elsewhere each once it is whole.
type answer struct {
	out *Output
	// held is the reply so far where it is not streamed, and otherwise the end that may begin a secret.
	held     strings.Builder
	document *markdown.Stream
	// open is the rows of the document that may still change.
	open    []string
	midLine bool
}

func (a *answer) add(piece string) {
	if a.held.WriteString(piece); !a.out.Terminal {
		return
	}
	ready, held := a.out.Secrets.Stream(a.held.String())
	if a.held.Reset(); strings.HasSuffix(ready, "\r") {
		ready, held = ready[:len(ready)-1], "\r"+held
	}
	a.held.WriteString(held)
	a.write(ready)
}

// correct replaces a reply that has not been shown with its final text, from which reasoning may have been taken.
func (a *answer) correct(final string) {
	if a != nil && !a.out.Terminal && final != "" {
		a.held.Reset()
		a.held.WriteString(final)
	}
}

func (a *answer) write(text string) {
	if text == "" {
		return
	}
	if text = a.out.Paint(Plain, text); !a.out.Cursor {
		a.out.Raw(text)
		a.midLine = !strings.HasSuffix(text, "\n")
		return
	}
	if a.document == nil {
		a.document = &markdown.Stream{}
		if a.out.Colour {
			a.document.Paint = func(style, text string) string { return a.out.Paint(Style(style), text) }
		}
	}
	width, height := a.out.Size()
	a.document.Width, a.document.Height = max(1, width-1), max(1, min(height-2, maxOpenRows))
	var finished []string
	finished, a.open = a.document.Write(text)
	a.out.Draw(joinLines(finished), Frame{Lines: a.open})
}

func joinLines(lines []string) string { return strings.Join(append(lines, ""), "\n") }

// stepAside frees the cursor's line for another output on the same terminal, until resume is called.
func (a *answer) stepAside() (resume func()) {
	if a.midLine {
		a.write("\n")
	}
	if len(a.open) == 0 {
		return func() {}
	}
	a.out.Draw("", Frame{})
	return func() { a.out.Draw("", Frame{Lines: a.open}) }
}

func (a *answer) end() {
	if a.write(a.held.String()); a.midLine {
		a.write("\n")
	}
	if a.document != nil {
		a.out.Draw(joinLines(a.document.Close()), Frame{})
	}
	a.held.Reset()
	a.document, a.open = nil, nil
}
