// Package budget fits a whole conversation into one request of at most a given size.
// It is the only code that cuts for tokens, and it never changes the transcript.
package budget

import (
	"errors"
	"maps"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/budget/excerpt"
	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// Shares of the room, in percent. The room is the budget less the system prompt and the tools.
const (
	toolShare = 50 // of the whole budget
	// An excerpted resource takes up to resourceShare, and old turns make way for resourceClaim.
	resourceShare, resourceClaim = 65, 45
	// Likewise for the results of one step.
	resultShare, resultClaim = 50, 25
	// Trimming frees this much more than is needed, so that it happens rarely.
	trimSlack = 35
	// Of the whole budget, servers' instructions take at most this, and so do stubs before they become one notice.
	instructionShare, stubShare = 25, 20
)

const (
	messageTokens = 4
	// imageTokens is a typical charge. Providers differ, and their own count corrects it.
	imageTokens = 800
	// A result that must be cut anyway gets no more than this, however large the window.
	maxResultExcerpt = 16_000
	// Less than this holds no useful passage beside the words around it.
	minExcerpt = 90
)

// A Turn is what the user sent, and every message that followed from it.
type Turn []llm.Message

// Input is everything that a request could hold.
type Input struct {
	Budget int
	// ResourceBudget caps the attached resources; 0 leaves them their usual share.
	ResourceBudget int
	// Scale makes the budget hold by the endpoint's own count.
	Scale  Scale
	Model  llm.Info
	System string
	// Instructions, if any, end the system prompt. Unlike the rest of it, they may be cut.
	Instructions *llm.Document
	Tools        Toolset
	// Pins are in every request, before the question that they were first sent with.
	Pins []*llm.Document
	// Turns ends with the current one.
	Turns []Turn
}

// State is the cuts that earlier requests made. Keeping to them keeps the prefix cacheable.
// The zero value has made none. A State is never changed once returned.
type State struct {
	// firstTurn is the oldest turn still sent.
	firstTurn int
	views     map[place]*view
	// tools is the last selection from a catalogue too large to send whole.
	tools    []string
	readMore bool
	// counted means that the conversation has outgrown fitWhole.
	counted bool
}

// Rewound returns the state for a transcript that has been cut back to its first turns.
func (s State) Rewound(turns int) State {
	s.firstTurn = min(s.firstTurn, turns)
	s.views = maps.Clone(s.views)
	maps.DeleteFunc(s.views, func(at place, _ *view) bool { return at.turn >= turns })
	return s
}

// A Fitter holds what is costly to work out again. It serves one conversation at a time.
type Fitter struct {
	counter *tokens.Counter
	sources map[*llm.Document]*excerpt.Source
	ranked  rankedTools
	// counts remembers messages' texts, which each request repeats.
	counts map[string]int
}

// NewFitter returns a fitter that counts with counter.
func NewFitter(counter *tokens.Counter) *Fitter {
	return &Fitter{counter: counter, sources: map[*llm.Document]*excerpt.Source{}, counts: map[string]int{}}
}

// Fit makes one request, and a plan of what it holds. Its result depends only on its arguments.
// If what must be sent is too large, the error is a *TooLargeError.
func (f *Fitter) Fit(in Input, prior State) (*Plan, error) {
	if plan := f.fitWhole(in, prior); plan != nil {
		return plan, nil
	}
	plan, err := f.fitWithin(in, prior, in.Scale.limit(in.Budget, f.count))
	// A ratio from a far smaller request may be a fixed overhead. That doubt cuts, but does not refuse.
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
		if limit := in.Scale.lenientLimit(in.Budget, tooLarge.Turn); limit > tooLarge.Limit {
			return f.fitWithin(in, prior, limit)
		}
	}
	return plan, err
}

func (f *Fitter) fitWithin(in Input, prior State, limit int) (*Plan, error) {
	// The parts' counts do not quite add up to the whole's, so the whole is checked.
	for margin := 0; ; {
		l := f.newLayout(in, prior, limit-margin)
		if err := l.arrange(); err != nil {
			return nil, err
		}
		plan := l.plan()
		over := plan.Size() - limit
		if over <= 0 {
			f.forgetUnused(l)
			plan.State.counted = true
			return plan, nil
		}
		margin += over + margin/2 + 4
	}
}

// fitWhole sends everything new uncut if that fits even at a token a byte, and so needs no tokenizer.
func (f *Fitter) fitWhole(in Input, prior State) *Plan {
	if prior.counted {
		return nil
	}
	limit := in.Scale.byteLimit(in.Budget)
	l := f.newLayout(in, prior, limit)
	fresh, resources := 0, 0
	for _, s := range l.slots {
		if s.view == nil && s.part.Doc != nil {
			if fresh += len(s.part.Doc.Text); fresh > limit || s.part.Focus != nil || l.isCut(s.part.Doc) {
				return nil
			}
		}
		if s.view == nil {
			s.view = l.wholeView(s)
		}
		if l.spendsResourceBudget(s) {
			resources += len(s.view.text)
		}
	}
	l.tools = in.Tools.all()
	if len(l.tools)+1 > MaxTools || toolBytes(l.tools) > limit*toolShare/100 || (in.ResourceBudget > 0 && resources > in.ResourceBudget) {
		return nil
	}
	if plan := l.plan(); plan.Bytes() <= limit {
		return plan
	}
	return nil
}

func (f *Fitter) count(text string) int {
	const maxRemembered, longest = 1 << 15, 8 << 10
	count, known := f.counts[text]
	if !known {
		if count = f.counter.Count(text); len(f.counts) == maxRemembered {
			clear(f.counts)
		}
		if len(text) <= longest {
			f.counts[text] = count
		}
	}
	return count
}

func (f *Fitter) source(doc *llm.Document) *excerpt.Source {
	if f.sources[doc] == nil {
		f.sources[doc] = excerpt.NewSource(doc.Text, doc.Name, doc.MIME, f.counter)
	}
	return f.sources[doc]
}

// forgetUnused frees the passages of documents that the current turn does not use.
func (f *Fitter) forgetUnused(l *layout) {
	maps.DeleteFunc(f.sources, func(doc *llm.Document, _ *excerpt.Source) bool {
		return !slices.Contains(l.in.Pins, doc) &&
			!slices.ContainsFunc(l.slots, func(s *slot) bool { return s.part.Doc == doc && s.turn == l.current })
	})
}

func byteSize(request llm.Request) int {
	return size(request, func(text string) int { return len(text) })
}

// size measures a request as the budget defines it.
func size(request llm.Request, count func(string) int) int {
	total := 0
	if len(request.Tools) > 0 {
		total = count(string(llm.ToolsJSON(request.Tools)))
	}
	for _, message := range request.Messages {
		total += messageTokens + count(message.Text()) + count(message.EchoedText()) + imageTokens*len(message.Images())
		for _, call := range message.Calls {
			total += count(call.Name) + count(call.Arguments)
		}
	}
	return total
}
