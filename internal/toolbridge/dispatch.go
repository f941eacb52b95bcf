package toolbridge

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/prompts"
)

const maxParallel = 32

// A call is on its way to a result. It is settled once it has a status.
type call struct {
	event.Call
	sent      string
	function  *Function
	arguments *jsonx.Value
	preface   string
	result    llm.Message
}

func (c *call) settle(status event.Status, text string) {
	c.Status, c.result = status, resultOf(c.Tool, text)
}

func (c *call) setArguments(arguments *jsonx.Value, repairs ...string) {
	c.arguments, c.Arguments = arguments, json.RawMessage(arguments.String())
	if c.Repairs = append(c.Repairs, repairs...); len(c.Repairs) > 0 {
		c.Sent = c.sent
	}
}

// Run validates, approves and runs the calls of one reply, and returns a result for each, whatever
// happens. Neighbouring read-only calls run side by side, and others in order.
func (b *Bridge) Run(ctx context.Context, requested []llm.Call, emit event.Sink) ([]llm.Message, []event.Call) {
	calls := make([]*call, len(requested))
	for i, each := range requested {
		calls[i] = b.prepare(each)
	}
	writes := func(c *call) bool { return c.Status == "" && !c.function.Own.ReadOnly }
	for rest := calls; len(rest) > 0; {
		size := slices.IndexFunc(rest, writes)
		if size < 0 {
			size = len(rest)
		}
		b.runTogether(ctx, rest[:max(size, 1)], emit)
		rest = rest[max(size, 1):]
	}
	results, records := make([]llm.Message, len(calls)), make([]event.Call, len(calls))
	for i, c := range calls {
		results[i], records[i] = c.result, c.Call
		results[i].Role, results[i].CallID = llm.Result, c.ID
	}
	return results, records
}

func (b *Bridge) runTogether(ctx context.Context, calls []*call, emit event.Sink) {
	for _, c := range calls {
		if c.Status == "" && ctx.Err() == nil {
			b.approve(ctx, c, emit)
		}
	}
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for _, c := range calls {
		emit(event.Event{Type: event.CallStart, Call: &event.Call{ID: c.ID, Server: c.Server, Tool: c.Tool, Arguments: c.Arguments, Builtin: c.Builtin}})
		group.Go(func() error {
			if c.Status == "" {
				began := time.Now()
				b.execute(ctx, c, emit)
				c.Millis = time.Since(began).Milliseconds()
			}
			c.Result = summary(c.result)
			emit(event.Event{Type: event.CallResult, Call: new(c.Call)})
			return nil
		})
	}
	_ = group.Wait() // Failures are results.
}

// summary is a result's text for people. A pointer into a document is not the whole document.
func summary(result llm.Message) string {
	if len(result.Parts) == 1 && result.Parts[0].Focus != nil {
		return "more of " + result.Parts[0].Doc.Name
	}
	return result.Text()
}

// prepare finds the function, and decodes and validates the arguments.
func (b *Bridge) prepare(requested llm.Call) *call {
	c := &call{Call: event.Call{ID: requested.ID, Tool: requested.Name, Arguments: json.RawMessage("{}")}, sent: requested.Arguments}
	var adapted schema.Adapted
	var place schema.Place
	if c.function = b.table.find(requested.Name); c.function != nil {
		adapted, place = c.function.Adapted, schema.Root(c.function.Own.Schema)
		if c.Tool, c.Builtin = c.function.Own.Name, c.function.Server == nil; !c.Builtin {
			c.Server = c.function.Group()
		}
	}
	arguments, repairs, err := adapted.Decode(place, requested.Arguments)
	if err != nil {
		c.Sent = requested.Arguments
	} else {
		c.setArguments(arguments, repairs...)
	}
	switch {
	case c.function == nil:
		hint := suggest.Hint(requested.Name, slices.Sorted(maps.Keys(b.table.byName)))
		c.settle(event.Invalid, prompts.UnknownTool.With("name", requested.Name, "hint", hint))
	case err != nil:
		c.settle(event.Invalid, prompts.BrokenJSON.String())
	default:
		if err := c.function.validator.Validate(arguments); err != nil {
			c.settle(event.Invalid, prompts.InvalidCall.With("cause", err.Error()))
		}
	}
	return c
}

// find also takes a renamed tool by its server's name for it, which instructions and results may use.
func (t *table) find(name string) *Function {
	if f := t.byName[name]; f != nil {
		return f
	}
	named := slices.DeleteFunc(slices.Clone(t.offered), func(f *Function) bool { return f.Own.Name != name })
	if len(named) != 1 {
		return nil
	}
	return named[0]
}

func (b *Bridge) execute(ctx context.Context, c *call, emit event.Sink) {
	if ctx.Err() != nil {
		c.settle(event.Cancelled, prompts.NotRun.String())
		return
	}
	var (
		isError bool
		err     error
	)
	if stub, stubbed := lookUp(b.Stubs, c.function); stubbed {
		c.result, isError = resultOf(c.Tool, stub.Text), stub.IsError
	} else if c.Builtin {
		c.result, err = c.function.builtin(ctx, b, c.arguments)
	} else {
		var result servers.Result
		running := &event.Call{ID: c.ID, Server: c.Server, Tool: c.Tool, Arguments: c.Arguments}
		result, err = c.function.Server.CallTool(ctx, c.Tool, c.arguments.String(), func(progress servers.Progress) {
			emit(event.Event{Type: event.Progress, Call: running, Text: DescribeProgress(progress)})
		})
		c.result.Parts, isError = mcpctx.ToolResult(c.Tool, result)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		c.settle(event.Cancelled, prompts.Interrupted.String())
	case err != nil:
		c.settle(event.Error, prompts.Failed.With("cause", b.Pool.Redact(err.Error())))
	case isError:
		c.Status = event.Error
		// Providers have no flag for a failed call, so the text must say it.
		if text := c.result.Text(); !strings.Contains(strings.ToLower(text[:min(len(text), 40)]), "error") {
			c.result.Parts = slices.Insert(c.result.Parts, 0, llm.Part{Text: prompts.ToolError.String()})
		}
	default:
		c.Status = event.OK
	}
	if c.preface != "" {
		c.result.Parts = slices.Insert(c.result.Parts, 0, llm.Part{Text: c.preface})
	}
}

// DescribeProgress puts a server's progress report in a few words.
func DescribeProgress(progress servers.Progress) string {
	text := fmt.Sprintf("%g", progress.Done)
	if progress.Total > 0 {
		text = fmt.Sprintf("%.0f%%", 100*progress.Done/progress.Total)
	}
	return strings.TrimSpace(text + " " + progress.Message)
}
