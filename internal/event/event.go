// Package event defines what a turn reports as it runs. Its JSON is a public format.
package event

import (
	"encoding/json"
	"fmt"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// A Type says what happened.
type Type string

// The types.
const (
	// Request: a request to the model is on its way.
	Request Type = "request"
	// Text and Reasoning carry the next piece of the reply.
	Text      Type = "text"
	Reasoning Type = "reasoning"
	// Retry: the request is sent again, and its pieces so far are void.
	Retry Type = "retry"
	// Reply: the model has finished one reply.
	Reply      Type = "reply"
	CallStart  Type = "call"
	Progress   Type = "progress"
	CallResult Type = "result"
	// Notice and Warning are for the user, not the model.
	Notice  Type = "notice"
	Warning Type = "warning"
)

// An Event is one thing that happened.
type Event struct {
	Type  Type       `json:"type"`
	Step  int        `json:"step,omitempty"`
	Text  string     `json:"text,omitempty"`
	Call  *Call      `json:"call,omitempty"`
	Usage *llm.Usage `json:"usage,omitempty"`
}

// A Sink takes events. It may be called from several goroutines at once.
type Sink func(Event)

// Noticef sends a notice.
func (s Sink) Noticef(format string, args ...any) {
	s(Event{Type: Notice, Text: fmt.Sprintf(format, args...)})
}

// Warnf sends a warning.
func (s Sink) Warnf(format string, args ...any) {
	s(Event{Type: Warning, Text: fmt.Sprintf(format, args...)})
}

// A Status is how a call ended.
type Status string

// The statuses.
const (
	OK        Status = "ok"
	Error     Status = "error"
	Invalid   Status = "invalid"
	Denied    Status = "denied"
	Cancelled Status = "cancelled"
)

// EditedByUser is among a call's repairs if the user changed its arguments before it ran.
const EditedByUser = "edited by the user"

// A Call is a tool call as people see it.
type Call struct {
	ID string `json:"id"`
	// Server is empty for a built-in or unknown tool. Tool is the server's own name for it.
	Server string `json:"server"`
	Tool   string `json:"tool"`
	// Arguments is the object that was, or would have been, passed to the tool.
	Arguments json.RawMessage `json:"arguments"`
	// Sent is what the model sent, where Repairs changed it or it was not a JSON object.
	Sent    string   `json:"sent_arguments,omitempty"`
	Repairs []string `json:"repairs,omitempty"`
	Status  Status   `json:"status,omitempty"`
	Result  string   `json:"result"`
	Builtin bool     `json:"builtin,omitempty"`
	Millis  int64    `json:"duration_ms"`
}

// Name returns SERVER:TOOL, or the bare name of a tool without a server.
func (c Call) Name() string {
	if c.Server == "" {
		return c.Tool
	}
	return c.Server + ":" + c.Tool
}
