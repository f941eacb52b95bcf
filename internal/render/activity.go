package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const spinnerStep = 100 * time.Millisecond

// An activity is what a turn is waiting for: the model, or calls.
type activity struct {
	// asked is when the request left, and thinking when its reasoning began. Each is zero once that is over.
	asked, thinking time.Time
	// thought is the end of the reasoning, redacted, and heldThought what follows it and may begin a secret.
	thought, heldThought string
	calls                []*runningCall
}

type runningCall struct {
	id, title, progress string
	began               time.Time
}

func (a *activity) find(id string) int {
	return slices.IndexFunc(a.calls, func(c *runningCall) bool { return c.id == id })
}

func (a *activity) think(out *Output, piece string) {
	const kept = 400
	ready, held := out.Secrets.Stream(a.heldThought + piece)
	a.thought, a.heldThought = a.thought+ready, held
	a.thought = a.thought[max(0, len(a.thought)-kept):]
}

// lines returns one line for each thing that is awaited, as many as fit.
func (a *activity) lines(out *Output) []string {
	width, height := out.Size()
	var lines []string
	if !a.thinking.IsZero() {
		label := "thinking" + seconds(a.thinking) + " · "
		thought := tail(out.oneLine(a.thought, len(a.thought)+1), width-3-uniseg.StringWidth(label))
		lines = append(lines, spinner(out, a.thinking)+out.Paint(Dim, Fit(strings.TrimSuffix(label+thought, " · "), width-3)))
	} else if !a.asked.IsZero() {
		lines = append(lines, spinner(out, a.asked)+out.Paint(Dim, Fit("waiting for the model"+seconds(a.asked), width-3)))
	}
	for i, call := range a.calls {
		if i >= height/2 && i < len(a.calls)-1 {
			return append(lines, out.Paint(Dim, Fit(fmt.Sprintf("  and %d more", len(a.calls)-i), width-1)))
		}
		state := Fit(call.progress, width/2) + seconds(call.began)
		lines = append(lines, spinner(out, call.began)+Fit(call.title, width-3-uniseg.StringWidth(state))+out.Paint(Dim, state))
	}
	return lines
}

func spinner(out *Output, since time.Time) string {
	shapes := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return out.Paint(Cyan, string(shapes[int(time.Since(since)/spinnerStep)%len(shapes)])) + " "
}

// seconds says how long a wait has been, once it is long.
func seconds(since time.Time) string {
	if count := int(time.Since(since).Seconds()); count >= 2 {
		return fmt.Sprintf(" · %d s", count)
	}
	return ""
}

// tail keeps the last columns of one line of safe text.
func tail(text string, columns int) string {
	excess := uniseg.StringWidth(text) - columns
	for cell, size := range Cells(text) {
		if excess <= 0 {
			break
		}
		text, excess = text[len(cell):], excess-size
	}
	return text
}

// oneLine returns foreign text safe, redacted and on one line of at most limit characters.
func (o *Output) oneLine(text string, limit int) string {
	return o.Paint(Plain, words.Clip(o.Secrets.Redact(text), limit))
}

func (o *Output) callTitle(call event.Call) string {
	return o.oneLine(call.Name(), 200) + " " + o.oneLine(string(call.Arguments), 400)
}

// callOutcome returns the lines that a finished call leaves.
func (o *Output) callOutcome(call event.Call) string {
	mark, style := "✓", Green
	outcome := Duration(time.Duration(call.Millis) * time.Millisecond)
	if call.Status != event.OK {
		took := outcome
		if mark, style, outcome = "✗", Red, string(call.Status); o.Terminal && call.Millis > 0 {
			outcome += " · " + took
		}
	}
	text := o.Paint(style, mark) + " " + Fit(o.callTitle(call), o.Width()-uniseg.StringWidth(outcome)-6) + o.Paint(Dim, " · "+outcome) + "\n"
	if call.Status == event.Error || call.Status == event.Invalid {
		text += o.Paint(Dim, "  "+o.oneLine(call.Result, 300)) + "\n"
	}
	if call.Sent != "" {
		text += o.Paint(Yellow, "  the model sent "+o.oneLine(call.Sent, 300)) + "\n"
	}
	for _, repair := range call.Repairs {
		text += o.Paint(Yellow, "  repaired: "+repair) + "\n"
	}
	return text
}
