package chat

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Sampling is the name under which --allow and --deny know a server's use of the model.
const Sampling = "sampling"

// Asked is how servers' questions were answered during one turn.
type Asked struct {
	Answers []servers.Answer
	// Sampled means that a server was allowed to use the model.
	Sampled bool
}

// An askedLog is written by calls that run side by side.
type askedLog struct {
	mu sync.Mutex
	Asked
}

func (l *askedLog) swap(next Asked) (was Asked) {
	l.update(func(a *Asked) { was, *a = *a, next })
	return was
}

func (l *askedLog) update(change func(*Asked)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.Asked)
}

// Context returns a context under which servers' questions come to this conversation.
func (c *Conversation) Context(ctx context.Context) context.Context {
	return servers.WithAsker(ctx, servers.Asker{Elicit: c.elicit, Sample: c.sample})
}

func (c *Conversation) elicit(ctx context.Context, question servers.Elicitation) servers.Answer {
	if c.User.Elicit == nil {
		c.Emit.Warnf("%s asked %q, and was declined since there is nobody to ask", question.Server, words.Clip(question.Message, 200))
		return servers.Answer{Action: servers.Decline}
	}
	answer := c.User.Elicit(ctx, question)
	c.asked.update(func(a *Asked) { a.Answers = append(a.Answers, answer) })
	return answer
}

// sample answers in a conversation of its own, under the same budget. The server sees nothing of the user's.
func (c *Conversation) sample(ctx context.Context, request servers.Sampling) (llm.Reply, string, error) {
	if !c.allowsSampling(ctx, request) {
		return llm.Reply{}, "", errors.New("the user declined the sampling request")
	}
	c.asked.update(func(a *Asked) { a.Sampled = true })
	options := request.Options
	if options.Seed = c.Settings.Seed; options.Temperature == nil {
		options.Temperature = c.Settings.Temperature
	}
	inner := &agent.Agent{
		Settings: agent.Settings{System: request.System, Budget: c.Agent.EffectiveBudget(ctx), MaxSteps: 1, Options: options},
		Tools:    toolbridge.New(toolbridge.Options{Pool: servers.NewPool(servers.Options{}), NoBuiltins: true}),
		Shelf:    &llm.Shelf{}, Emit: func(event.Event) {},
	}
	inner.Use(c.Model, c.Counters)
	// A server's long text is cut like any other that it sends.
	const longText = 2000
	messages := append(slices.Clone(request.Messages), llm.Message{Role: llm.User})
	for i, message := range request.Messages {
		if text := message.Text(); len(text) > longText {
			messages[i].Parts = []llm.Part{{Doc: &llm.Document{Name: Sampling, Text: text}}}
		}
	}
	outcome, err := inner.Turn(ctx, messages[:max(1, len(messages)-1)])
	if err != nil {
		c.Emit.Warnf("%s could not use the model: %v", request.Server, err)
		return llm.Reply{}, "", err
	}
	c.Emit.Noticef("%s used the model: %d tokens in, %d out", request.Server, outcome.Usage.Input, outcome.Usage.Output)
	truncated := options.MaxTokens > 0 && outcome.Usage.Output >= options.MaxTokens
	return llm.Reply{Message: llm.NewText(llm.Assistant, outcome.Answer), Usage: outcome.Usage, Truncated: truncated}, c.Model.Info(ctx).Name, nil
}

// namesSampling goes by name, not by glob: allowing all of a server's tools does not lend it the model.
func namesSampling(pattern, server string) bool {
	return pattern == Sampling || pattern == "*:"+Sampling || pattern == server+":"+Sampling
}

// DeniesSampling reports whether a deny pattern keeps a server from using the model.
func DeniesSampling(pattern, server string) bool {
	return namesSampling(pattern, server) || words.Glob(pattern, server+":"+Sampling)
}

func (c *Conversation) allowsSampling(ctx context.Context, request servers.Sampling) bool {
	name := request.Server + ":" + Sampling
	switch {
	case slices.ContainsFunc(c.Settings.Deny, func(pattern string) bool { return DeniesSampling(pattern, request.Server) }):
		return false
	case slices.ContainsFunc(c.Settings.Allow, func(pattern string) bool { return namesSampling(pattern, request.Server) }):
		return true
	case c.User.AllowSampling == nil:
		c.Emit.Warnf("%s asked to use the model, and was declined since there is nobody to ask. Pass --allow %s to let it", request.Server, words.Join([]string{name}))
		return false
	}
	return c.User.AllowSampling(ctx, request)
}
