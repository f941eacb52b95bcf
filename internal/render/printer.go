package render

import (
	"strings"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Printer shows a turn's events: the model's text on one output, and all else on another.
// It is safe for concurrent use.
type Printer struct {
	answers, notes *Output

	mu sync.Mutex
	// text is the reply so far where it is not streamed, and otherwise the end that may begin a secret.
	text     string
	midLine  bool
	thinking bool
}

// NewPrinter returns a printer. Answers may be nil, to leave the model's text out. On a terminal
// text streams; elsewhere a reply is written once it is whole, so that a retry repeats nothing.
func NewPrinter(answers, notes *Output) *Printer { return &Printer{answers: answers, notes: notes} }

// Emit is an event.Sink.
func (p *Printer) Emit(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Type {
	case event.Text:
		p.addText(e.Text)
	case event.Reasoning:
		if !p.thinking && p.notes.Terminal {
			p.thinking = true
			p.notes.Linef(Dim, "thinking…")
		}
	case event.Retry:
		p.text = ""
		p.endText()
		p.notes.Warnf("%s", e.Text)
	case event.Reply:
		p.endText()
	case event.CallResult:
		p.showCall(*e.Call)
	case event.Progress:
		p.notes.Linef(Dim, "  %s: %s", e.Call.Name(), words.Clip(e.Text, 80))
	case event.Notice:
		p.notes.Linef(Dim, "%s", e.Text)
	case event.Warning:
		p.notes.Warnf("%s", e.Text)
	case event.Request, event.CallStart:
	}
}

// EndTurn finishes whatever is still open, however the turn ended.
func (p *Printer) EndTurn() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endText()
}

// Suspend gives the terminal to a question for the user, until resume is called.
func (p *Printer) Suspend() (resume func()) {
	p.mu.Lock()
	return p.mu.Unlock
}

func (p *Printer) addText(piece string) {
	if p.answers == nil {
		return
	}
	if p.text += piece; p.answers.Terminal {
		var ready string
		ready, p.text = p.answers.Secrets.Stream(p.text)
		p.write(ready)
	}
}

func (p *Printer) write(text string) {
	if text != "" {
		p.answers.Raw(p.answers.Paint(Plain, text))
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

func (p *Printer) endText() {
	if p.write(p.text); p.midLine {
		p.write("\n")
	}
	p.text, p.thinking = "", false
}

func (p *Printer) showCall(call event.Call) {
	mark, style := "✓", Green
	outcome := Duration(time.Duration(call.Millis) * time.Millisecond)
	if call.Status != event.OK {
		mark, style, outcome = "✗", Red, string(call.Status)
	}
	line := Safe(p.notes.Secrets.Redact(call.Name() + " " + words.Clip(p.notes.Secrets.Redact(string(call.Arguments)), 400)))
	p.notes.Raw(p.notes.Paint(style, mark) + " " + Fit(line, p.notes.Width()-len(outcome)-6) + p.notes.Paint(Dim, " · "+outcome) + "\n")
	if call.Status == event.Error || call.Status == event.Invalid {
		p.notes.Linef(Dim, "  %s", words.Clip(p.notes.Secrets.Redact(call.Result), 300))
	}
	if call.Sent != "" {
		p.notes.Linef(Yellow, "  the model sent %s", words.Clip(p.notes.Secrets.Redact(call.Sent), 300))
	}
	for _, repair := range call.Repairs {
		p.notes.Linef(Yellow, "  repaired: %s", repair)
	}
}
