// Package agent is the loop: fit a request, stream the reply, run its calls, and go round again.
// It knows neither MCP nor the terminal.
package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// DefaultMaxSteps caps the model requests in a turn.
const DefaultMaxSteps = 40

// A Toolbox offers tools and runs calls.
type Toolbox interface {
	Toolset(model llm.Info) budget.Toolset
	// Run returns one result for each call, in order, whatever happens.
	Run(ctx context.Context, calls []llm.Call, emit event.Sink) ([]llm.Message, []event.Call)
	SetAside(name string)
}

// Settings may change between turns. Zero values mean the defaults.
type Settings struct {
	System                           string
	Budget, ResourceBudget, MaxSteps int
	Options                          llm.Options
	Instructions                     *llm.Document
	Pins                             []*llm.Document
}

// An Agent holds one conversation. It is not safe for concurrent use.
type Agent struct {
	Settings
	Tools Toolbox
	Shelf *llm.Shelf
	Emit  event.Sink
	// Record, if set, is told of messages as they join the transcript, and whether they open a turn.
	Record func(opensTurn bool, messages []llm.Message)
	// AfterCalls, if set, may change the pins between one step and the next.
	AfterCalls func(context.Context)

	endpoint *endpoint
	turns    []budget.Turn
	cuts     budget.State
}

// How a turn ends.
const (
	Done      = "done"
	MaxSteps  = "max_steps"
	Cancelled = "cancelled"
	Failed    = "error"
)

// An Outcome is what came of a turn.
type Outcome struct {
	Answer, Stop string
	Calls        []event.Call
	// Usage sums the turn's requests, and Steps counts them.
	Usage llm.Usage
	Steps int
	// Plan is the last request, if there was one, and Reported the endpoint's count of it.
	Plan     *budget.Plan
	Reported int
}

// Used is the size of the last request: the endpoint's count or, without one, ours.
func (o Outcome) Used() int {
	if o.Reported > 0 || o.Plan == nil {
		return o.Reported
	}
	return o.Plan.Size()
}

// Turn sends messages and runs until the model answers. The transcript is valid however it ends,
// and unchanged if the messages cannot fit.
func (a *Agent) Turn(ctx context.Context, messages []llm.Message) (Outcome, error) {
	return a.run(ctx, messages)
}

// Resume goes on with the last turn from where it stopped, so that no call runs twice.
func (a *Agent) Resume(ctx context.Context) (Outcome, error) { return a.run(ctx, nil) }

func (a *Agent) run(ctx context.Context, opening []llm.Message) (Outcome, error) {
	var outcome Outcome
	err := a.loop(ctx, opening, &outcome)
	switch {
	case err == nil:
		outcome.Stop = Done
	case errors.Is(err, errStepCap):
		outcome.Stop = MaxSteps
	case errors.Is(err, context.Canceled):
		outcome.Stop = Cancelled
	default:
		outcome.Stop = Failed
	}
	return outcome, err
}

var errStepCap = errors.New("the model was still calling tools")

func (a *Agent) loop(ctx context.Context, opening []llm.Message, outcome *Outcome) error {
	a.Shelf.AddAll(opening)
	maxSteps := cmp.Or(a.MaxSteps, DefaultMaxSteps)
	for outcome.Steps < maxSteps {
		reply, err := a.step(ctx, opening, outcome)
		if opening = nil; err != nil {
			// What the user saw before stopping it is part of the conversation.
			if text := reply.Text(); ctx.Err() != nil && text != "" {
				outcome.Answer = text
				a.Append(false, llm.NewText(llm.Assistant, text))
			}
			return err
		}
		if len(reply.Calls) == 0 {
			outcome.Answer = reply.Text()
			a.Append(false, reply)
			return nil
		}
		results, calls := a.Tools.Run(ctx, reply.Calls, a.Emit)
		outcome.Calls = append(outcome.Calls, calls...)
		a.Append(false, append([]llm.Message{reply}, results...)...)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if a.AfterCalls != nil {
			a.AfterCalls(ctx)
		}
	}
	return fault.FellShort.Errorf("%w after %d steps; raise --max-steps to let it go on", errStepCap, maxSteps)
}

// Append adds messages to the transcript, as a new turn or to the last.
func (a *Agent) Append(opensTurn bool, messages ...llm.Message) {
	a.Shelf.AddAll(messages)
	if opensTurn {
		a.turns = append(a.turns, nil)
	}
	last := &a.turns[len(a.turns)-1]
	*last = append(slices.Clip(*last), messages...)
	if a.Record != nil {
		a.Record(opensTurn, messages)
	}
}

// Turns returns the transcript, which is not to be changed.
func (a *Agent) Turns() []budget.Turn { return a.turns }

// Rewind keeps only the first turns of the transcript.
func (a *Agent) Rewind(turns int) {
	a.turns, a.cuts = slices.Clone(a.turns[:turns]), a.cuts.Rewound(turns)
}

// Recut forgets how things were cut, so that the next request uses a changed budget to the full.
func (a *Agent) Recut() { a.cuts = budget.State{} }

// SetBudgets changes the limits, and forgets any lower one that an overflow taught.
func (a *Agent) SetBudgets(total, resources int) {
	a.Budget, a.ResourceBudget, a.endpoint.ceiling = total, resources, 0
	a.Recut()
}

// Preview returns the request that messages would lead to, and changes nothing.
func (a *Agent) Preview(ctx context.Context, messages []llm.Message) (*budget.Plan, error) {
	a.Shelf.AddAll(messages)
	return a.fit(ctx, append(slices.Clip(a.turns), messages), true)
}
