package render

import (
	"slices"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/event"
)

// Where progress cannot be redrawn, a call gets a few lines of it, and then one now and then.
const (
	freeProgressLines = 3
	progressInterval  = 5 * time.Second
)

// A Printer shows a turn's events: the model's text on one output, and all else on another.
// It is safe for concurrent use.
type Printer struct {
	notes *Output

	mu       sync.Mutex
	answer   *answer
	activity activity
	// spinning is set while the activity is on the screen, and draws it again.
	spinning *time.Timer
	reported map[string]progressLines
}

type progressLines struct {
	count int
	last  time.Time
}

// NewPrinter returns a printer. Answers may be nil, to leave the model's text out. On a terminal
// text streams; elsewhere a reply is written once it is whole, so that a retry repeats nothing.
func NewPrinter(answers, notes *Output) *Printer {
	p := &Printer{notes: notes, reported: map[string]progressLines{}}
	if answers != nil {
		p.answer = &answer{out: answers}
	}
	return p
}

// Emit is an event.Sink.
func (p *Printer) Emit(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Type {
	case event.Request:
		p.activity.asked = time.Now()
	case event.Reasoning:
		p.addReasoning(e.Text)
	case event.Text:
		p.addText(e.Text)
	case event.Retry:
		if p.answer != nil {
			p.answer.held.Reset()
		}
		p.endReply()
		p.notes.Warnf("%s", e.Text)
		p.activity.asked = time.Now()
	case event.Reply:
		p.answer.correct(e.Text)
		p.endReply()
	case event.CallStart:
		if p.notes.Cursor {
			p.activity.calls = append(p.activity.calls, &runningCall{id: e.Call.ID, title: p.notes.callTitle(*e.Call), began: time.Now()})
			p.spin()
		}
	case event.Progress:
		p.addProgress(*e.Call, e.Text)
	case event.CallResult:
		p.endCall(*e.Call)
	case event.Notice:
		p.note(func() { p.notes.Linef(Dim, "%s", e.Text) })
	case event.Warning:
		p.note(func() { p.notes.Warnf("%s", e.Text) })
	}
	if p.spinning == nil {
		p.spin()
	}
}

// EndTurn finishes whatever is still open, however the turn ended.
func (p *Printer) EndTurn() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity.calls = nil
	p.endReply()
}

// Suspend gives the terminal to a question for the user, until resume is called.
func (p *Printer) Suspend() (resume func()) {
	p.mu.Lock()
	p.show("", nil)
	resumeAnswer := p.answerAside()
	return func() {
		defer p.mu.Unlock()
		resumeAnswer()
		p.spin()
	}
}

// spin draws the activity, unless the answer has the cursor.
func (p *Printer) spin() { p.spinBelow("") }

func (p *Printer) spinBelow(finished string) {
	if !p.notes.Cursor || (p.answer != nil && len(p.answer.open) > 0) {
		p.show(finished, nil)
	} else {
		p.show(finished, p.activity.lines(p.notes))
	}
}

// show writes finished lines, and puts live ones in the place of the last.
func (p *Printer) show(finished string, live []string) {
	if p.spinning == nil && len(live) == 0 {
		p.notes.Raw(finished) // Any frame there is a prompt's.
		return
	}
	if p.spinning != nil {
		p.spinning.Stop()
		p.spinning = nil
	}
	if p.notes.Draw(finished, Frame{Lines: live}); len(live) > 0 {
		p.spinning = time.AfterFunc(spinnerStep, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.spin()
		})
	}
}

func (p *Printer) answerAside() (resume func()) {
	if p.answer == nil || !p.notes.Terminal {
		return func() {}
	}
	return p.answer.stepAside()
}

// note has write add to the notes without breaking into the answer.
func (p *Printer) note(write func()) {
	defer p.answerAside()()
	write()
}

func (p *Printer) addReasoning(piece string) {
	if p.activity.thinking.IsZero() {
		if p.activity.thinking = time.Now(); p.notes.Terminal && !p.notes.Cursor {
			p.note(func() { p.notes.Linef(Dim, "thinking…") })
		}
	}
	p.activity.think(p.notes, piece)
}

// endThinking folds the reasoning into one line.
func (p *Printer) endThinking() {
	began := p.activity.thinking
	p.activity.thinking, p.activity.thought, p.activity.heldThought = time.Time{}, "", ""
	if !began.IsZero() && p.notes.Cursor {
		p.note(func() { p.spinBelow(p.notes.Paint(Dim, "thought for "+Duration(time.Since(began))) + "\n") })
	}
}

func (p *Printer) addText(piece string) {
	if p.answer != nil && p.answer.out.Terminal {
		p.activity.asked = time.Time{}
		p.show("", nil)
	}
	if p.endThinking(); p.answer != nil {
		p.answer.add(piece)
	}
}

func (p *Printer) endReply() {
	p.activity.asked = time.Time{}
	p.endThinking()
	if p.show("", nil); p.answer != nil {
		p.answer.end()
	}
}

func (p *Printer) addProgress(call event.Call, text string) {
	if at := p.activity.find(call.ID); at >= 0 {
		p.activity.calls[at].progress = " · " + p.notes.oneLine(text, 80)
	} else if lines := p.reported[call.ID]; lines.count < freeProgressLines || time.Since(lines.last) >= progressInterval {
		p.reported[call.ID] = progressLines{lines.count + 1, time.Now()}
		p.note(func() { p.notes.Linef(Dim, "  %s: %s", call.Name(), p.notes.oneLine(text, 80)) })
	}
}

func (p *Printer) endCall(call event.Call) {
	if at := p.activity.find(call.ID); at >= 0 {
		p.activity.calls = slices.Delete(p.activity.calls, at, at+1)
	}
	delete(p.reported, call.ID)
	p.note(func() { p.spinBelow(p.notes.callOutcome(call)) })
}
