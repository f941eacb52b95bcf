package budget

import (
	"fmt"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// A Plan is a request that fits, and an account of it.
type Plan struct {
	Request llm.Request
	// State goes to the next Fit.
	State   State
	Budget  int
	Trimmed Trimmed

	layout      *layout
	size, bytes int
}

// Trimmed counts what a plan gave up that the one before still held.
type Trimmed struct {
	// Stubbed is old results and attachments, and Turns is whole turns.
	Stubbed, Turns int
	// Tools is how many the request leaves out, whatever the one before did.
	Tools int
}

// Size counts the request. It loads the tokenizer, which making the plan may not have needed.
func (p *Plan) Size() int {
	if p.size == 0 {
		p.size = size(p.Request, p.layout.count)
	}
	return p.size
}

// Bytes measures the request as Size does, at a token a byte.
func (p *Plan) Bytes() int {
	if p.bytes == 0 {
		p.bytes = byteSize(p.Request)
	}
	return p.bytes
}

// A TooLargeError says that what must be sent does not fit.
type TooLargeError struct {
	Budget int
	// Limit is the budget by our count, where the endpoint counts higher.
	Limit                 int
	System, Turn, Notices int
}

func (l *layout) tooLarge() error {
	err := &TooLargeError{Budget: l.in.Budget, Limit: l.in.Scale.limit(l.in.Budget, l.count), System: messageTokens + l.counter.Count(l.system)}
	for _, message := range l.in.Turns[l.current] {
		err.Turn += messageTokens + l.counter.Estimate(message.OwnText())
		for _, call := range message.Calls {
			err.Turn += l.counter.Count(call.Name + l.sendable(call.Arguments))
		}
	}
	for _, s := range l.where(func(s *slot) bool { return s.turn == l.current || s.isPin() }) {
		err.Notices += l.leastCost(s)
	}
	return err
}

func (e *TooLargeError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "what must be sent does not fit the budget of %d tokens", e.Budget)
	if e.Limit < e.Budget {
		fmt.Fprintf(&text, " (%d by our count, since the endpoint counts higher)", max(e.Limit, 0))
	}
	fmt.Fprintf(&text, ": this turn's own text takes %d, the system prompt %d", e.Turn, e.System)
	if e.Notices > 0 {
		fmt.Fprintf(&text, ", and naming its resources and results %d", e.Notices)
	}
	return text.String() + ". Raise --budget, or attach long text with -f so that it can be excerpted"
}
