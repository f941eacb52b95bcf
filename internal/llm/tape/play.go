package tape

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// A DivergenceError is the first way in which a request differs from the recorded one.
type DivergenceError struct {
	// Request counts from 1. What says which part changed.
	Request    int
	What, Diff string
}

func (e *DivergenceError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("request %d: %s\n%s", e.Request, e.What, e.Diff))
}

// A Player is a model that answers from a track.
type Player struct {
	deck     *Deck
	wording  map[string]string
	steps    []step
	requests []request

	mu       sync.Mutex
	info     llm.Info
	played   []bool
	diverged *DivergenceError
}

// Play returns the model of one track. If the recording has no such track, any request diverges.
func (d *Deck) Play(recording *Recording, name string) *Player {
	track := cmp.Or(recording.Tracks[name], &Track{})
	p := &Player{deck: d, wording: recording.Wording, steps: track.Steps, info: track.Model, played: make([]bool, len(track.Steps))}
	var last request
	for _, s := range track.Steps {
		if last.messages = slices.Concat(last.messages[:s.Keep], s.Messages); s.Tools != nil {
			last.tools = *s.Tools
		}
		p.requests = append(p.requests, last)
	}
	return p
}

// Info implements llm.Model.
func (p *Player) Info(context.Context) llm.Info {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.info
}

// Diverged returns the first divergence, or nil. A server that asked for sampling may have swallowed the error.
func (p *Player) Diverged() *DivergenceError {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.diverged
}

// Stream implements llm.Model. Any unplayed step will do, since parallel calls may ask for sampling in any order.
func (p *Player) Stream(_ context.Context, live llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	sent := p.deck.snapshot(live)
	p.mu.Lock()
	defer p.mu.Unlock()
	var first *DivergenceError
	for i, s := range p.steps {
		if p.played[i] || p.diverged != nil {
			continue
		}
		if what, diff := p.compare(p.requests[i], sent); what != "" {
			first = cmp.Or(first, &DivergenceError{i + 1, what, diff})
			continue
		}
		if p.played[i] = true; s.Model != nil {
			p.info = *s.Model
		}
		return s.play(emit)
	}
	p.diverged = cmp.Or(p.diverged, first, &DivergenceError{len(p.steps) + 1, "the recording has no such request", diff("", flatten(sent.messages[len(sent.messages)-1]))})
	return llm.Reply{}, p.diverged
}

func (s step) play(emit func(llm.Delta)) (llm.Reply, error) {
	reply := llm.Reply{Message: llm.Message{Role: llm.Assistant, Reasoning: string(s.Reasoning)}, Usage: s.Usage, Truncated: s.Truncated}
	if r := s.Refusal; r != nil {
		refused := &llm.RefusalError{Message: r.Message, Window: r.Window, Counted: r.Counted, Tool: r.Tool}
		for cause, name := range causes() {
			if name == r.Cause {
				refused.Cause = cause
			}
		}
		return reply, refused
	}
	if s.Reply.Text != "" {
		reply.Message.Parts = []llm.Part{{Text: string(s.Reply.Text)}}
		emit(llm.Delta{Text: string(s.Reply.Text)})
	}
	for _, c := range s.Reply.Calls {
		reply.Message.Calls = append(reply.Message.Calls, llm.Call{ID: c.ID, Name: c.Name, Arguments: c.Arguments})
	}
	if s.Echoed { // Reasoning that goes back to the model takes room in later requests.
		reply.Message.Echo = &llm.Echo{Fields: map[string]json.RawMessage{"reasoning_content": json.RawMessage(jsonx.Quote(string(s.Reasoning)))}}
	}
	return reply, nil
}

// compare names the first difference. Built-in tools are the program's own, and so are passed over.
func (p *Player) compare(was, now request) (what, difference string) {
	recorded, live := serverTools(was.tools), serverTools(now.tools)
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		if _, offered := live[name]; !offered {
			return "the tool " + name + " is no longer offered", diff(toolNames(recorded), toolNames(live))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		a, b := recorded[name], live[name]
		if a.Name == "" {
			return "the tool " + name + " is new", diff(toolNames(recorded), toolNames(live))
		}
		if d := p.differ(string(a.Description), string(b.Description)); d != "" {
			return "the description of the tool " + name + " changed", d
		}
		if compact(a.Schema) == compact(b.Schema) {
			continue
		}
		if d := p.differ(canonical(a.Schema), canonical(b.Schema)); d != "" {
			return "the schema of the tool " + name + " changed", d
		}
	}
	for i := range max(len(was.messages), len(now.messages)) {
		switch {
		case i >= len(was.messages):
			return "a message was added", diff("", flatten(now.messages[i]))
		case i >= len(now.messages):
			return "a message is gone", diff(flatten(was.messages[i]), "")
		case was.messages[i].Role != now.messages[i].Role:
			return describe(was.messages, i) + " became " + describe(now.messages, i), diff(flatten(was.messages[i]), flatten(now.messages[i]))
		}
		if d := p.differ(flatten(was.messages[i]), flatten(now.messages[i])); d != "" {
			return describe(now.messages, i) + " changed", d
		}
	}
	return "", ""
}

func serverTools(tools []tool) map[string]tool {
	byName := map[string]tool{}
	for _, t := range tools {
		if !t.Builtin {
			byName[t.Name] = t
		}
	}
	return byName
}

func toolNames(tools map[string]tool) string {
	return strings.Join(slices.Sorted(maps.Keys(tools)), "\n")
}

func compact(schema json.RawMessage) string {
	data, _ := json.Marshal(schema) // What is not JSON compares as empty.
	return string(data)
}

// canonical lays a schema out with its keys sorted.
func canonical(schema json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(string(schema)))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return string(schema)
	}
	data, _ := jsonx.Marshal(value) // It has just been decoded.
	return jsonx.Indent(string(data))
}

func flatten(m message) string {
	flat := string(m.Text)
	for _, c := range m.Calls {
		flat += "\n" + c.Name + " " + c.Arguments
	}
	return flat
}

func describe(messages []message, at int) string {
	switch m := messages[at]; m.Role {
	case llm.System:
		return "the system prompt"
	case llm.User:
		return "the prompt or its resources"
	case llm.Result:
		for _, earlier := range slices.Backward(messages[:at]) {
			if i := slices.IndexFunc(earlier.Calls, func(c call) bool { return c.ID == m.CallID }); i >= 0 {
				return "the result of " + earlier.Calls[i].Name
			}
		}
		return "a result"
	default:
		return "an assistant's message"
	}
}

// differ returns a diff, or "" if the texts differ only in what is ignored or in the program's own wording.
func (p *Player) differ(was, now string) string {
	if was == now {
		return ""
	}
	was = p.deck.clean(p.reword(was))
	for _, pattern := range p.deck.Ignore {
		was, now = pattern.ReplaceAllLiteralString(was, "[ignored]"), pattern.ReplaceAllLiteralString(now, "[ignored]")
	}
	if was == now {
		return ""
	}
	return diff(was, now)
}

// reword brings the program's phrases in a recorded text up to date, keeping what filled their placeholders.
func (p *Player) reword(recorded string) string {
	for _, name := range slices.Sorted(maps.Keys(p.wording)) {
		current, kept := p.deck.Wording[name]
		if !kept || current == p.wording[name] || p.wording[name] == "" {
			continue
		}
		literals, names := splitPhrase(p.wording[name])
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		current = strings.ReplaceAll(current, "$", "$$")
		for i, name := range names {
			current = strings.ReplaceAll(current, "{{"+name+"}}", fmt.Sprintf("${%d}", i+1))
		}
		if old, err := regexp.Compile("(?s)" + strings.Join(literals, "(.*?)")); err == nil {
			recorded = old.ReplaceAllString(recorded, current)
		}
	}
	return recorded
}
