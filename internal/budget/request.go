package budget

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/prompts"
)

const longArguments = 300

// sendable returns arguments as a request may repeat them: providers refuse anything but an object.
func (l *layout) sendable(arguments string) string {
	switch {
	case !strings.HasPrefix(strings.TrimSpace(arguments), "{") || jsonx.Check(arguments) != nil:
		return "{}"
	case l.terse && len(arguments) > longArguments:
		return prompts.ArgumentsCut.String()
	}
	return arguments
}

// echoed returns a message with the provider data that may go back with it.
func (l *layout) echoed(message llm.Message) llm.Message {
	if l.terse && message.EchoedText() != "" {
		message.Echo = nil
	}
	return message
}

// plan writes the layout out.
func (l *layout) plan() *Plan {
	cut := slices.ContainsFunc(l.slots, func(s *slot) bool { return s.view.state != Full && s.part.Doc != nil })
	readMore := l.in.Tools.ReadMore != nil && (cut || l.prior.readMore) && len(l.tools) < MaxTools
	plan := &Plan{State: l.state(readMore), Budget: l.in.Budget, Trimmed: l.trimmed, layout: l}
	if readMore {
		l.tools = append(l.tools, *l.in.Tools.ReadMore)
	}
	for _, tool := range l.tools {
		plan.Request.Tools = append(plan.Request.Tools, tool.Tool)
	}
	w := writer{dialect: l.in.Model.Dialect, messages: make([]llm.Message, 0, 2*(l.current-l.firstTurn)+8)}
	if l.system != "" {
		w.add(llm.NewText(llm.System, l.system))
	}
	for turn := l.firstTurn; turn <= l.current; turn++ {
		for m, message := range l.in.Turns[turn] {
			w.add(l.flatten(l.echoed(message), place{turn: turn, message: m}, plan.State.views))
		}
	}
	plan.Request.Messages = w.finish()
	return plan
}

// flatten replaces a message's documents with their views, and puts its pins first.
func (l *layout) flatten(message llm.Message, at place, views map[place]*view) llm.Message {
	var parts []llm.Part
	var unnamed []string
	show := func(v *view, doc *llm.Document) {
		if parts = append(parts, llm.Part{Text: v.text, Image: v.image}); v.text == "" && v.state == Omitted {
			unnamed = append(unnamed, doc.Ref)
		}
	}
	for _, pin := range l.in.Pins {
		if v := views[place{at.turn, at.message, -1, pin.Ref}]; v != nil {
			show(v, pin)
		}
	}
	if len(parts) > 0 || slices.ContainsFunc(message.Parts, func(p llm.Part) bool { return p.Doc != nil || p.Image != nil }) {
		for p, part := range message.Parts {
			if at.part = p; part.Doc != nil || part.Image != nil {
				show(views[at], part.Doc)
			} else {
				parts = append(parts, part)
			}
		}
		if n := len(unnamed); n > 0 {
			parts = slices.Insert(parts, 0, llm.Part{Text: prompts.ManyOmitted.With("count", strconv.Itoa(n), "first", unnamed[0], "last", unnamed[n-1])})
		}
		message.Parts = parts
	}
	message.Found = nil
	message.Calls = slices.Clone(message.Calls)
	for i := range message.Calls {
		message.Calls[i].Arguments = l.sendable(message.Calls[i].Arguments)
	}
	return message
}

// A writer puts messages in the order that every provider accepts: one system message, then the
// user, then alternating roles, with results straight after their calls and their images after that.
type writer struct {
	dialect  llm.Dialect
	messages []llm.Message
	images   []llm.Part
}

func (w *writer) add(message llm.Message) {
	if message.Role == llm.System && len(w.messages) > 0 {
		message.Role = llm.User // The program's own remark within a turn, which is not its question.
	}
	if message.Role != llm.Result {
		w.flushImages()
		w.push(message)
		return
	}
	for i, part := range message.Parts {
		if part.Image != nil {
			w.images = append(w.images, llm.Part{Image: part.Image})
			message.Parts[i] = llm.Part{Text: prompts.ImageFollows.With("mime", part.Image.MIME)}
		}
	}
	w.messages = append(w.messages, message)
}

func (w *writer) flushImages() {
	if len(w.images) > 0 {
		w.push(llm.Message{Role: llm.User, Parts: append([]llm.Part{{Text: prompts.ImagesOfResult.String()}}, w.images...)})
		w.images = nil
	}
}

func (w *writer) lastRole() llm.Role {
	if len(w.messages) == 0 {
		return llm.System
	}
	return w.messages[len(w.messages)-1].Role
}

func (w *writer) push(message llm.Message) {
	empty := !slices.ContainsFunc(message.Parts, func(p llm.Part) bool { return p.Image != nil || strings.TrimSpace(p.Text) != "" })
	switch before := w.lastRole(); {
	case empty && len(message.Calls) == 0:
		return
	case message.Role == before && before != llm.System:
		last := &w.messages[len(w.messages)-1]
		message.Parts = slices.Concat(last.Parts, message.Parts)
		*last = message
		return
	case message.Role == llm.Assistant && before == llm.System:
		w.push(llm.NewText(llm.User, prompts.Begin.String()))
	case message.Role == llm.User && before == llm.Result && w.dialect.NoUserAfterTool:
		w.push(llm.NewText(llm.Assistant, prompts.Acknowledge.String()))
	}
	w.messages = append(w.messages, message)
}

// finish makes sure that the model has something to answer.
func (w *writer) finish() []llm.Message {
	w.flushImages()
	if role := w.lastRole(); role == llm.Assistant || role == llm.System {
		w.push(llm.NewText(llm.User, prompts.Continue.String()))
	}
	return w.messages
}
