package suite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// An attempt is a run under way.
type attempt struct {
	*Runner
	task         task
	cast         cast
	run          *Run
	conversation *chat.Conversation

	mu sync.Mutex
	// offered holds the functions in any request so far.
	offered map[string]bool
}

// settings lets a variant win over everything, since it is what a trial is about.
func (a *attempt) settings() config.Settings {
	t, own := a.task, a.Flags
	own.Allow, own.Deny = nil, nil // These are in a.Settings already.
	settings := t.variant.Settings.Over(own.Over(t.Settings.Over(a.Settings)))
	for _, e := range t.expectations() {
		for _, call := range e.Calls {
			if call.Required() {
				settings.Allow = append(settings.Allow, call.Tool.Text)
			}
		}
	}
	// Repeats under one seed would be copies, not samples.
	if settings.Seed != nil {
		settings.Seed = new(*settings.Seed + t.repeat)
	}
	return settings
}

func (a *attempt) open(pool *servers.Pool) {
	t := a.task
	var user chat.User
	if len(t.answers) > 0 {
		var asked atomic.Int64
		user.Elicit = func(_ context.Context, question servers.Elicitation) servers.Answer {
			answer := t.answers[min(int(asked.Add(1)), len(t.answers))-1]
			a.note(fmt.Sprintf("%s asked %q, and the case answered: %s %s", question.Server, words.Clip(question.Message, 200), answer.Action, answer.Content))
			return answer
		}
	}
	if t.samples {
		user.AllowSampling = func(context.Context, servers.Sampling) bool { return true }
	}
	a.conversation = chat.New(chat.Options{
		Settings: a.settings(), Pool: pool, Model: watched{a.cast.model, a}, Counters: a.Counters, User: user,
		Templates: a.Templates, Stubs: t.Stubs, Descriptions: t.variant.Descriptions,
		Emit: func(e event.Event) {
			if e.Type == event.Warning || e.Type == event.Notice || e.Type == event.Retry {
				a.note(e.Text)
			}
		},
	})
	// The loop keeps the model that it was given. Sampling asks this one.
	if t.sampled != "" {
		a.conversation.Model = canned{a.cast.model, t.sampled}
	}
}

func (a *attempt) note(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.run.Notes = append(a.run.Notes, strings.TrimSpace(text))
}

// A watched model tells its attempt which tools it is offered.
type watched struct {
	llm.Model
	by *attempt
}

func (w watched) Stream(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	reply, err := w.Model.Stream(ctx, request, emit)
	if err != nil {
		return reply, err
	}
	w.by.mu.Lock()
	defer w.by.mu.Unlock()
	for _, tool := range request.Tools {
		w.by.offered[tool.Name] = true
	}
	return reply, nil
}

// A canned model always gives one reply.
type canned struct {
	llm.Model
	reply string
}

func (c canned) Stream(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
	return llm.Reply{Message: llm.NewText(llm.Assistant, c.reply)}, nil
}

// converse takes every turn and checks it. An error means that the run could not finish.
func (a *attempt) converse(ctx context.Context) error {
	run := a.run
	for i, turn := range a.task.Turns {
		if err := a.pin(ctx, turn); err != nil {
			return fmt.Errorf("%s: %w", turn.At, err)
		}
		outcome, err := a.conversation.Send(ctx, a.task.inputs[i])
		run.Calls, run.Answer = append(run.Calls, outcome.Calls...), outcome.Answer
		run.Steps, run.Usage = run.Steps+outcome.Steps, run.Usage.Plus(outcome.Usage)
		if outcome.Stop == agent.MaxSteps {
			// The case's own limit was passed first, if it has a lower one.
			most := min(outcome.Steps, cmp.Or(turn.Expect.MaxSteps, outcome.Steps), cmp.Or(a.task.Expect.MaxSteps, outcome.Steps))
			limit := expect.Failure{Fault: expect.OverLimit, Expected: "an answer within " + words.Count(most, "step"), Actual: "still calling: " + expect.DescribeAll(outcome.Calls)}
			if len(a.task.Turns) > 1 {
				limit.Turn = i + 1
			}
			run.Failures = append(run.Failures, limit)
			return nil
		}
		if err = cmp.Or(err, a.serverOutage(ctx, outcome.Calls)); err != nil {
			return err
		}
		if err := a.check(ctx, turn.Expect, i+1, outcome); err != nil {
			return err
		}
	}
	return a.check(ctx, a.task.Expect, 0, agent.Outcome{Calls: run.Calls, Answer: run.Answer, Steps: run.Steps, Usage: run.Usage})
}

func (a *attempt) pin(ctx context.Context, turn Turn) error {
	for _, path := range turn.Files {
		attachment, err := mcpctx.ReadFile(path)
		if err != nil {
			return err
		}
		// The model is told the same name from whichever folder the suite is run.
		if relative, err := filepath.Rel(filepath.Dir(a.suite.Path), path); err == nil && filepath.IsLocal(relative) {
			path = relative
		} else {
			path = filepath.Base(path)
		}
		attachment.URI, attachment.Docs[0].Name = filepath.ToSlash(path), filepath.ToSlash(path)
		a.conversation.Pin(attachment)
	}
	for _, name := range turn.Resources {
		if _, err := a.conversation.PinResource(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// serverOutage tells a server that has gone away, and does not come back, from one that answered with an error.
func (a *attempt) serverOutage(ctx context.Context, calls []event.Call) error {
	pool := a.conversation.Pool
	for _, call := range calls {
		server, err := pool.Named(call.Server)
		if err != nil || call.Status != event.Error {
			continue
		}
		if pool.Refresh(ctx); server.Err() != nil {
			return fault.Unreachable.Errorf("server %s: %w", call.Server, server.Err())
		}
	}
	return nil
}

func (a *attempt) check(ctx context.Context, e expect.Expect, turn int, outcome agent.Outcome) error {
	c := a.conversation
	function := func(tool string) *toolbridge.Function {
		functions := c.Bridge.Functions(c.Model.Info(ctx).Dialect)
		if at := slices.IndexFunc(functions, func(f *toolbridge.Function) bool { return isNamed(f, tool) }); at >= 0 {
			return functions[at]
		}
		return &toolbridge.Function{}
	}
	seen := expect.Observed{
		Calls: outcome.Calls, Answer: outcome.Answer, Steps: outcome.Steps, Tokens: outcome.Usage.Input + outcome.Usage.Output,
		Offered: func(tool string) bool { return a.offered[function(tool).Name] },
		StubFails: func(tool string) bool {
			f := function(tool)
			return a.task.Stubs[f.Own.Name].IsError || a.task.Stubs[f.Group()+":"+f.Own.Name].IsError
		},
	}
	if e.MaxTokens > 0 && seen.Tokens == 0 {
		return fault.Unreachable.Errorf("the endpoint reports no token counts, so max_tokens cannot be checked")
	}
	failures := e.Check(seen)
	for _, criterion := range e.Answer.Judge {
		verdict, err := a.askJudge(ctx, criterion, outcome.Answer)
		if err != nil {
			return fmt.Errorf("the judge: %w", err)
		}
		if a.run.Verdicts = append(a.run.Verdicts, verdict); !verdict.Pass {
			failures = append(failures, expect.Failure{Fault: expect.Judged, Expected: criterion, Actual: expect.Excerpt(outcome.Answer), Detail: "reason:   " + verdict.Reason})
		}
	}
	for _, failure := range failures {
		failure.Turn = turn
		a.run.Failures = append(a.run.Failures, failure)
	}
	return nil
}
