package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// A step gives up after this many refusals, each of which changed the request.
const maxRefusals = 10

// step gets one reply. Opening, if any, joins the transcript as a new turn once it is known to fit.
func (a *Agent) step(ctx context.Context, opening []llm.Message, outcome *Outcome) (llm.Message, error) {
	var correction []llm.Message
	ceiling := a.endpoint.ceiling
	for refusals := 0; ; {
		turns := a.turns
		if opening != nil {
			turns = append(slices.Clip(turns), opening)
		} else if correction != nil {
			turns = append(slices.Clip(turns[:len(turns)-1]), slices.Concat(turns[len(turns)-1], correction))
		}
		plan, err := a.fit(ctx, turns, outcome.Steps == 0)
		if err != nil {
			a.endpoint.ceiling = ceiling // A limit that leaves room for nothing would spoil every later turn.
			return llm.Message{}, err
		}
		if opening != nil {
			a.Append(true, opening...)
			opening = nil
		}
		a.cuts, outcome.Plan = plan.State, plan
		a.reportTrimming(plan.Trimmed)
		reply, err := a.send(ctx, plan, outcome)
		if refusal, ok := errors.AsType[*llm.RefusalError](err); ok && refusals < maxRefusals {
			refusals++
			a.adapt(ctx, refusal, plan)
			continue
		}
		if err == nil && correction == nil && len(reply.Calls) == 0 && isCallAsText(reply.Text(), plan.Request.Tools) {
			a.Emit(event.Event{Type: event.Retry, Text: "the model wrote a tool call as text; asking it once more"})
			correction = []llm.Message{reply, llm.NewText(llm.System, prompts.CallAsText.String())}
			continue
		}
		if err == nil {
			outcome.Steps++
		}
		return reply, err
	}
}

// fit makes the request for turns. A forced tool choice holds for a turn's first request only,
// or the model could never answer.
func (a *Agent) fit(ctx context.Context, turns []budget.Turn, first bool) (*budget.Plan, error) {
	info := a.Info(ctx)
	in := budget.Input{
		Budget: a.EffectiveBudget(ctx), ResourceBudget: a.ResourceBudget, Scale: a.endpoint.scale, Model: info,
		System: a.System, Instructions: a.Instructions, Tools: a.Tools.Toolset(info), Pins: a.Pins, Turns: turns,
	}
	options := a.Options
	if !first && options.ToolChoice != "none" && options.ToolChoice != "auto" {
		options.ToolChoice = ""
	}
	if options.ToolChoice == "none" && info.Dialect.IgnoresChoice {
		in.Tools = budget.Toolset{}
	}
	in.Tools.Required = options.ToolChoice
	plan, err := a.endpoint.fitterFor(info).Fit(in, a.cuts)
	if err != nil {
		return nil, fault.OverBudget.Wrap(err)
	}
	plan.Request.Options = options
	return plan, ctx.Err()
}

func (a *Agent) send(ctx context.Context, plan *budget.Plan, outcome *Outcome) (llm.Message, error) {
	step := outcome.Steps + 1
	a.Emit(event.Event{Type: event.Request, Step: step})
	reply, err := a.endpoint.model.Stream(ctx, plan.Request, func(delta llm.Delta) {
		switch {
		case delta.Retry != nil:
			a.Emit(event.Event{Type: event.Retry, Text: fmt.Sprintf("%s; trying again in %s", delta.Retry.Cause, delta.Retry.Wait.Round(100*time.Millisecond))})
		case delta.Reasoning != "":
			a.Emit(event.Event{Type: event.Reasoning, Text: delta.Reasoning})
		default:
			a.Emit(event.Event{Type: event.Text, Text: delta.Text})
		}
	})
	outcome.Usage, outcome.Reported = outcome.Usage.Plus(reply.Usage), reply.Usage.Input
	if err != nil {
		return reply.Message, err
	}
	// A budget of our own choosing was too high for this model's tokenizer, so the reply saw part of the request.
	if a.Budget == 0 && a.overfilled(ctx, reply.Usage.Input) {
		return llm.Message{}, fault.Unreachable.Wrap(&llm.RefusalError{Cause: llm.Overflow, Message: "the request was truncated to the model's window; lower --budget"})
	}
	a.Emit(event.Event{Type: event.Reply, Step: step, Text: reply.Message.Text(), Usage: &reply.Usage})
	a.observe(ctx, plan, reply.Usage.Input)
	const longerThanAStop = 8
	switch empty := reply.Message.Text() == "" && len(reply.Message.Calls) == 0; {
	case reply.Truncated:
		a.Emit.Warnf("the reply was cut short: the model ran out of output tokens")
	case empty && reply.Usage.Output > longerThanAStop && reply.Message.Reasoning == "":
		a.Emit.Warnf("the endpoint passed on none of the model's %d tokens; some drop a call that names no offered tool", reply.Usage.Output)
	case empty:
		a.Emit.Warnf("the model sent an empty reply")
	}
	return reply.Message, nil
}

func (a *Agent) reportTrimming(trimmed budget.Trimmed) {
	if trimmed.Tools > 0 && !a.endpoint.toldOfTools {
		a.endpoint.toldOfTools = true
		a.Emit.Noticef("to fit the budget, the request leaves out %s; those that best suit each question are offered", words.Count(trimmed.Tools, "tool"))
	}
	switch {
	case trimmed.Turns > 0:
		a.Emit.Noticef("to fit the budget, the model no longer sees the oldest %s", words.Count(trimmed.Turns, "turn"))
	case trimmed.Stubbed > 0:
		a.Emit.Noticef("to fit the budget, %s became a stub that the model can read again", words.Count(trimmed.Stubbed, "earlier result"))
	}
}
