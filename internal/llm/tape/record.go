package tape

import (
	"context"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

// A Deck records and plays. It is safe for concurrent use.
type Deck struct {
	Secrets *secret.Redactor
	// Wording is the program's own phrases by name. A change to them does not spoil a recording.
	Wording map[string]string
	// Ignore matches values that may differ from run to run.
	Ignore []*regexp.Regexp
}

type recorder struct {
	deck  *Deck
	model llm.Model

	mu    sync.Mutex
	track *Track
	info  llm.Info
	last  request
}

// Record returns a model that passes requests on, and adds them to a new track of the recording.
func (d *Deck) Record(ctx context.Context, recording *Recording, track string, model llm.Model) llm.Model {
	info := model.Info(ctx)
	recording.Tracks[track] = &Track{Model: info}
	return &recorder{deck: d, model: model, track: recording.Tracks[track], info: info}
}

// Info changes only after a step, so that a replay sees it change at the same point.
func (r *recorder) Info(context.Context) llm.Info {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.info
}

func (r *recorder) Stream(ctx context.Context, live llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	began := time.Now()
	reply, err := r.model.Stream(ctx, live, func(delta llm.Delta) {
		if delta.Retry != nil {
			began = time.Now().Add(delta.Retry.Wait)
		}
		emit(delta)
	})
	s := step{Millis: max(0, time.Since(began).Milliseconds()), Usage: reply.Usage, Truncated: reply.Truncated}
	if refused, ok := errors.AsType[*llm.RefusalError](err); ok {
		s.Refusal = &refusal{causes()[refused.Cause], r.deck.clean(refused.Message), refused.Window, refused.Counted, refused.Tool}
	} else if err != nil {
		return reply, err
	} else {
		s.Reply, s.Reasoning, s.Echoed = new(r.deck.message(reply.Message)), text(r.deck.clean(reply.Message.Reasoning)), reply.Message.EchoedText() != ""
	}
	r.add(s, r.deck.snapshot(live), r.model.Info(ctx))
	return reply, err
}

func (r *recorder) add(s step, sent request, info llm.Info) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.EqualFunc(sent.tools, r.last.tools, tool.same) {
		s.Tools = &sent.tools
	}
	for s.Keep < min(len(sent.messages), len(r.last.messages)) && sent.messages[s.Keep].same(r.last.messages[s.Keep]) {
		s.Keep++
	}
	if s.Messages = sent.messages[s.Keep:]; !reflect.DeepEqual(info, r.info) {
		s.Model = &info
	}
	r.track.Steps, r.last, r.info = append(r.track.Steps, s), sent, info
}

// Encode returns a recording as the content of its file.
func (d *Deck) Encode(recording *Recording) ([]byte, error) {
	var said strings.Builder
	for _, track := range recording.Tracks {
		for _, s := range track.Steps {
			for _, m := range s.Messages {
				said.WriteString(string(m.Text))
			}
			if s.Tools != nil {
				for _, t := range *s.Tools {
					said.WriteString(string(t.Description) + string(t.Schema))
				}
			}
		}
	}
	recording.Wording = map[string]string{}
	for name, phrase := range d.Wording {
		literals, _ := splitPhrase(phrase)
		if !slices.ContainsFunc(literals, func(literal string) bool { return !strings.Contains(said.String(), literal) }) {
			recording.Wording[name] = phrase
		}
	}
	data, err := jsonx.Marshal(recording)
	return []byte(jsonx.Indent(d.Secrets.RedactJSON(string(data))) + "\n"), err
}

// splitPhrase returns a phrase's fixed texts, and the names of the placeholders between them.
func splitPhrase(phrase string) (literals, names []string) {
	for {
		literal, rest, _ := strings.Cut(phrase, "{{")
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return append(literals, phrase), names
		}
		literals, names, phrase = append(literals, literal), append(names, name), after
	}
}
