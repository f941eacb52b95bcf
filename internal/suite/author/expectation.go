package author

import (
	"context"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
)

// restoredCalls finds the calls of a resumed turn, of which the outcome is not kept.
func restoredCalls(ctx context.Context, c *chat.Conversation, turn []llm.Message) (calls []event.Call) {
	for _, message := range turn {
		for _, call := range message.Calls {
			for _, f := range c.Bridge.Functions(c.Model.Info(ctx).Dialect) {
				if f.Name == call.Name && f.Server != nil && jsonx.Check(call.Arguments) == nil {
					calls = append(calls, event.Call{Server: f.Group(), Tool: f.Own.Name, Arguments: []byte(call.Arguments)})
				}
			}
		}
	}
	return calls
}

// expectation asks for the calls that ran. The answer's wording is left free, since no model repeats it.
func (t *Target) expectation(c *chat.Conversation, calls []event.Call) *jsonx.Value {
	var expected []*jsonx.Value
	for _, call := range calls {
		status, ran := map[event.Status]string{event.OK: "", event.Error: "error", "": "any"}[call.Status]
		if call.Builtin || !ran {
			continue
		}
		tool := call.Tool
		if _, _, err := c.Pool.Tool(tool); err != nil {
			tool = call.Name()
		}
		args, _ := jsonx.Parse(string(call.Arguments)) // It has been checked.
		if slices.Contains(call.Repairs, event.EditedByUser) {
			// Nobody edits in a test, and what the model's own arguments lead to is not known.
			args, status = object(), "any"
		}
		expected = append(expected, object(member("tool", text(tool)), member("args", filled(t.matcherFor(args))), member("status", text(status))))
	}
	e := object(member("calls", list(expected)), member("resources", texts(slices.Compact(expect.ResourcesRead(calls)))))
	if !slices.ContainsFunc(calls, func(call event.Call) bool { return !call.Builtin }) {
		e.Set("calls", jsonx.NewArray())
	}
	if len(e.Members) == 0 {
		return anyAnswer()
	}
	return e
}

// matcherFor turns arguments into the expectation of them, in which a secret need only be present.
func (t *Target) matcherFor(value *jsonx.Value) *jsonx.Value {
	if value.Is(jsonx.String) && t.Secrets.Redact(value.Text) != value.Text {
		return given()
	}
	for i, item := range value.Items {
		value.Items[i] = t.matcherFor(item)
	}
	for i, m := range value.Members {
		value.Members[i] = member(escapeKey(m.Key), t.matcherFor(m.Value))
	}
	return value
}
