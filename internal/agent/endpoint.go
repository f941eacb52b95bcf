package agent

import (
	"cmp"
	"context"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const (
	// unknownWindow is assumed until the endpoint refuses a request as too large.
	unknownWindow = 32_000
	// A quarter of the window is left for the reply, up to this.
	maxReplyRoom = 16_000
)

// An endpoint is a model, and what its replies and refusals have taught.
type endpoint struct {
	model    llm.Model
	counters *tokens.Counters
	fitter   *budget.Fitter

	scale budget.Scale
	// ceiling is a budget learned from an overflow, or 0.
	ceiling                                    int
	noTools, blind, warnedOfShort, toldOfTools bool
	// density is the most bytes a reported token in any request that proved to be whole.
	density float64
}

func (e *endpoint) fitterFor(info llm.Info) *budget.Fitter {
	if e.fitter == nil {
		e.fitter = budget.NewFitter(e.counters.For(info.Encoding))
	}
	return e.fitter
}

// Use sets the model, at any point in a conversation. It must be called before the first turn.
func (a *Agent) Use(model llm.Model, counters *tokens.Counters) {
	a.endpoint = &endpoint{model: model, counters: counters}
	a.Recut()
}

// Info describes the model, with what has been learned of it.
func (a *Agent) Info(ctx context.Context) llm.Info {
	info := a.endpoint.model.Info(ctx)
	info.NoTools, info.Vision = info.NoTools || a.endpoint.noTools, info.Vision && !a.endpoint.blind
	return info
}

func (a *Agent) budgetWithin(window int) int {
	room := min(window/4, maxReplyRoom)
	if a.Options.MaxTokens > 0 {
		// Some room stays for the endpoint's own template, which the first request cannot know.
		room = min(max(a.Options.MaxTokens, room/2), window/2)
	}
	return window - room
}

// EffectiveBudget is the budget that was asked for or, failing that, the window less room for the
// reply. It is never more than the endpoint is known to take.
func (a *Agent) EffectiveBudget(ctx context.Context) int {
	info := a.endpoint.model.Info(ctx)
	limit := cmp.Or(a.Budget, a.budgetWithin(cmp.Or(info.Window, unknownWindow)))
	if info.Window > 0 && !info.Assumed && limit >= info.Window {
		limit = a.budgetWithin(info.Window)
	}
	return min(limit, cmp.Or(a.endpoint.ceiling, limit))
}

// adapt changes what the next request will be, so that it is not refused for the same cause.
func (a *Agent) adapt(ctx context.Context, refusal *llm.RefusalError, plan *budget.Plan) {
	e := a.endpoint
	var text string
	switch refusal.Cause {
	case llm.Overflow:
		e.scale = e.scale.With(plan.Request, refusal.Counted)
		if fits := a.budgetWithin(refusal.Window); refusal.Window > 0 && (fits < plan.Size() || (refusal.Counted > fits && fits < plan.Budget)) {
			e.ceiling = fits
		} else {
			e.ceiling = max(1, min(plan.Budget, max(plan.Size(), refusal.Counted))*2/3)
		}
		text = "the request was too large for the model; fitting it to " + words.Count(a.EffectiveBudget(ctx), "token")
	case llm.BadTool:
		a.Tools.SetAside(refusal.Tool)
		text = "the tool " + refusal.Tool + " is set aside, since " + refusal.Message
	case llm.NoTools:
		e.noTools, text = true, NoToolsNotice
	case llm.NoImages:
		e.blind, text = true, "the model refused images, so it is only told of them"
		a.Recut()
	}
	a.Emit(event.Event{Type: event.Retry, Text: text})
}

// NoToolsNotice tells the user what a model without tool support can still do.
const NoToolsNotice = "this model does not support tools; the chat goes on with resources and prompts only"

// overfilled reports whether an endpoint that cuts silently has counted a whole window of input.
func (a *Agent) overfilled(ctx context.Context, reported int) bool {
	const slack = 8
	info := a.Info(ctx)
	return info.Dialect.Truncates && info.Window > 0 && reported >= info.Window-slack && (!info.Assumed || reported <= info.Window)
}

// observe learns from the endpoint's count of a request.
func (a *Agent) observe(ctx context.Context, plan *budget.Plan, reported int) {
	e := a.endpoint
	e.scale = e.scale.With(plan.Request, reported)
	if reported == 0 || e.warnedOfShort || (!a.overfilled(ctx, reported) && !e.fellShort(plan, reported)) {
		return
	}
	e.warnedOfShort = true
	advice := "Lower --budget to its real window."
	if a.Info(ctx).Dialect.Truncates {
		advice = "Ollama drops what does not fit its window without saying so: raise OLLAMA_CONTEXT_LENGTH, or lower --budget."
	}
	a.Emit.Warnf("the endpoint counted %s input tokens of about %s sent, so the request was probably truncated. %s", words.Number(reported), words.Number(plan.Size()), advice)
}

// fellShort reports whether the endpoint counted far less than was sent. It counts for itself only
// when a request is large enough to be cut, and has more bytes a token than any before.
func (e *endpoint) fellShort(plan *budget.Plan, reported int) bool {
	const smallRequest = 8 << 10
	bytes := plan.Bytes()
	density := float64(bytes) / float64(reported)
	if bytes < smallRequest || density < e.density*1.2 {
		return false
	}
	e.density = density
	return reported <= plan.Size()*2/3
}
