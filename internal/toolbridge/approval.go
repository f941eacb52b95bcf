package toolbridge

import (
	"context"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/words"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// A Policy decides which calls run. Its patterns are globs over [SERVER:]TOOL, and Deny wins.
type Policy struct {
	Allow, Deny []string
	// Ask puts a call to the user. Without it, a call that needs approval is denied.
	Ask func(context.Context, Approval) Decision
}

// An Approval is a call that waits for the user.
type Approval struct {
	Server    string
	Tool      servers.Tool
	Arguments *jsonx.Value
	// Changed means that the user had allowed the tool always, and its definition has changed since.
	Changed bool
	// Validate checks edited arguments.
	Validate func(*jsonx.Value) error
}

// A Decision is the user's answer. The zero value is no.
type Decision struct {
	Run, Always bool
	// Arguments, if set, replace the model's.
	Arguments *jsonx.Value
	// Reason goes to the model with a no.
	Reason string
}

// DeniedBy reports whether a deny pattern stops the function. A built-in is stopped only by its exact name.
func (f *Function) DeniedBy(pattern string) bool {
	if f.Server == nil {
		return pattern == f.Own.Name
	}
	return f.Matches(pattern)
}

// approve settles a call as denied or cancelled, unless it may run.
func (b *Bridge) approve(ctx context.Context, c *call, emit event.Sink) {
	f, name := c.function, c.Name()
	_, stubbed := lookUp(b.Stubs, f)
	approved, wasAlways := b.always[name]
	switch {
	case slices.ContainsFunc(b.Policy.Deny, f.DeniedBy):
		emit.Warnf("%s was not run: it matches --deny", name)
		c.settle(event.Denied, prompts.Denied.String())
	case f.Server == nil || stubbed || slices.ContainsFunc(b.Policy.Allow, f.Matches) || (f.Own.ReadOnly && !f.Own.OpenWorld) || approved == f.Own.Raw:
	case b.Policy.Ask == nil:
		emit.Warnf("%s was not run: it needs approval, and there is no terminal to ask in. Pass --allow %s to let it run", name, words.Join([]string{name}))
		c.settle(event.Denied, prompts.Denied.String())
	default:
		b.apply(ctx, c, b.Policy.Ask(ctx, Approval{f.Group(), f.Own, c.arguments, wasAlways, f.validator.Validate}))
	}
}

func (b *Bridge) apply(ctx context.Context, c *call, decision Decision) {
	switch {
	case ctx.Err() != nil:
		c.settle(event.Cancelled, prompts.NotRun.String())
	case !decision.Run && decision.Reason != "":
		c.settle(event.Denied, prompts.DeniedBecause.With("reason", decision.Reason))
	case !decision.Run:
		c.settle(event.Denied, prompts.Denied.String())
	case decision.Always:
		b.always[c.Name()] = c.function.Own.Raw
	}
	if decision.Run && decision.Arguments != nil {
		c.setArguments(decision.Arguments, event.EditedByUser)
		c.preface = prompts.Edited.With("arguments", decision.Arguments.String())
	}
}
