// Package chat joins servers, a model and the loop into a conversation. The REPL, run, test and
// trial all use it, so they send identical requests.
package chat

import (
	"context"
	"errors"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
)

// A User answers what a conversation cannot decide alone. A nil function means that nobody can be asked.
type User struct {
	Approve func(context.Context, toolbridge.Approval) toolbridge.Decision
	Elicit  func(context.Context, servers.Elicitation) servers.Answer
	// AllowSampling is asked before a server may use the model.
	AllowSampling func(context.Context, servers.Sampling) bool
}

// Options set a conversation up. Pool, Model, Counters and Emit are required, and may be shared.
type Options struct {
	Settings config.Settings
	Pool     *servers.Pool
	Model    llm.Model
	Counters *tokens.Counters
	Emit     event.Sink
	User     User
	// Templates is the folder of the user's own templates.
	Templates string
	// Stubs and Descriptions are keyed by [SERVER:]TOOL.
	Stubs        map[string]toolbridge.Stub
	Descriptions map[string]string
}

// A Conversation is not safe for concurrent use.
type Conversation struct {
	Options
	Agent   *agent.Agent
	Bridge  *toolbridge.Bridge
	Library mcpctx.Library

	pins      []mcpctx.Attachment
	exchanges []Exchange
	journal   *store.Journal
	modelName string
	asked     askedLog
	// unsaved means that the user has been told that saving fails.
	unsaved, toldNoTools bool
}

// An Exchange is one turn: what was asked, and what came of it. A restored turn has only Input.Messages, and
// the pins that were saved last.
type Exchange struct {
	Input   Input
	Pins    []mcpctx.Attachment
	Asked   Asked
	Outcome agent.Outcome
}

// New returns an empty conversation.
func New(options Options) *Conversation {
	settings, shelf := options.Settings, &llm.Shelf{}
	c := &Conversation{Options: options, Library: mcpctx.Library{Pool: options.Pool, Folder: options.Templates}}
	c.Bridge = toolbridge.New(toolbridge.Options{
		Pool: options.Pool, Shelf: shelf, NoBuiltins: settings.NoBuiltins, Stubs: options.Stubs, Descriptions: options.Descriptions,
		Policy: toolbridge.Policy{Allow: settings.Allow, Deny: settings.Deny, Ask: options.User.Approve},
	})
	c.Agent = &agent.Agent{Tools: c.Bridge, Shelf: shelf, Emit: options.Emit, Record: c.record, Settings: agent.Settings{
		Budget: settings.Budget, ResourceBudget: settings.ResourceBudget, MaxSteps: settings.MaxSteps,
		Options: llm.Options{Temperature: settings.Temperature, Seed: settings.Seed, Reasoning: settings.Reasoning, MaxTokens: settings.MaxOutput},
	}}
	c.Agent.AfterCalls = func(ctx context.Context) { c.refreshPins(ctx, false) }
	c.Use(options.Model)
	return c
}

// Use changes the model, and keeps the conversation.
func (c *Conversation) Use(model llm.Model) {
	c.Model, c.toldNoTools = model, false
	c.Agent.Use(model, c.Counters)
}

// Counter returns the counter for the model's encoding.
func (c *Conversation) Counter(ctx context.Context) *tokens.Counter {
	return c.Counters.For(c.Model.Info(ctx).Encoding)
}

// Exchanges returns the turns so far.
func (c *Conversation) Exchanges() []Exchange { return c.exchanges }

// Send runs one turn. If the input cannot be resolved or cannot fit, nothing changes.
func (c *Conversation) Send(ctx context.Context, input Input) (agent.Outcome, error) {
	ctx = c.Context(ctx)
	messages, err := c.begin(ctx, input)
	if err != nil {
		return failed(err), err
	}
	return c.turn(ctx, input, messages)
}

func failed(err error) agent.Outcome {
	if errors.Is(err, context.Canceled) {
		return agent.Outcome{Stop: agent.Cancelled}
	}
	return agent.Outcome{Stop: agent.Failed}
}

func (c *Conversation) begin(ctx context.Context, input Input) ([]llm.Message, error) {
	if absent, ok := c.Model.(llm.Absent); ok {
		return nil, absent.Err
	}
	c.asked.swap(Asked{})
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	return c.Compose(ctx, input)
}

func (c *Conversation) turn(ctx context.Context, input Input, messages []llm.Message) (agent.Outcome, error) {
	outcome, err := c.Agent.Turn(ctx, messages)
	if input.Rendered = nil; len(c.Agent.Turns()) > len(c.exchanges) {
		c.exchanges = append(c.exchanges, Exchange{input, slices.Clone(c.pins), c.asked.swap(Asked{}), outcome})
		c.forgetOldPlan()
	}
	return outcome, err
}

// forgetOldPlan keeps a long conversation from holding every request that it ever made.
func (c *Conversation) forgetOldPlan() {
	if n := len(c.exchanges); n > 1 {
		c.exchanges[n-2].Outcome.Plan = nil
	}
}

// Preview returns the first request that input would lead to, and sends nothing.
func (c *Conversation) Preview(ctx context.Context, input Input) (*budget.Plan, error) {
	ctx = c.Context(ctx)
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	messages, err := c.Compose(ctx, input)
	if err != nil {
		return nil, err
	}
	return c.Agent.Preview(ctx, messages)
}

// Retry goes on with a turn that did not finish, without running its calls again. A turn that did
// finish, or got nowhere, is asked afresh, with its prompt rendered again.
func (c *Conversation) Retry(ctx context.Context) (agent.Outcome, error) {
	if len(c.exchanges) == 0 {
		return agent.Outcome{}, fault.Usage.Errorf("there is nothing to retry yet")
	}
	ctx = c.Context(ctx)
	last, turns := &c.exchanges[len(c.exchanges)-1], c.Agent.Turns()
	input, turn := last.Input, turns[len(turns)-1]
	if turn[len(turn)-1].Role != llm.Result {
		messages, err := c.begin(ctx, input)
		if err != nil {
			return failed(err), err
		}
		before := *last
		c.Undo()
		outcome, err := c.turn(ctx, input, messages)
		if len(c.exchanges) < len(turns) {
			c.Agent.Append(true, turn...)
			c.exchanges = append(c.exchanges, before)
		}
		return outcome, err
	}
	if err := c.prepare(ctx); err != nil {
		return failed(err), err
	}
	c.asked.swap(last.Asked)
	outcome, err := c.Agent.Resume(ctx)
	earlier := last.Outcome.Calls
	last.Outcome, last.Asked = outcome, c.asked.swap(Asked{})
	last.Outcome.Calls = slices.Concat(earlier, outcome.Calls)
	return outcome, err
}

// Undo removes the last turn, and reports whether there was one. What its calls did stays done.
func (c *Conversation) Undo() bool {
	if len(c.exchanges) == 0 {
		return false
	}
	c.exchanges = c.exchanges[:len(c.exchanges)-1]
	c.Agent.Rewind(len(c.exchanges))
	c.save(func(j *store.Journal) error { return j.Rewind(len(c.exchanges)) })
	return true
}

// Clear forgets every turn and every "always". Pins stay. From here on it is saved to next, which may be nil.
func (c *Conversation) Clear(next *store.Journal) {
	c.exchanges = nil
	c.Agent.Rewind(0)
	c.Agent.Recut()
	c.Bridge.Forget()
	c.SaveTo(next)
}

// SetSystem replaces the system prompt; "" restores the default.
func (c *Conversation) SetSystem(text string) {
	c.Settings.System = text
	c.save(func(j *store.Journal) error { return j.System(text) })
}
