package llm

import (
	"context"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// A Model answers requests. It is safe for concurrent use.
type Model interface {
	// Info describes the model. It may ask the endpoint, and its answer may improve with use.
	Info(ctx context.Context) Info
	// Stream sends a request, passes on the reply as it arrives, and returns it whole.
	Stream(ctx context.Context, request Request, emit func(Delta)) (Reply, error)
}

// Info is what the rest of the program needs to know of a model.
type Info struct {
	Name string `json:"name"`
	// Window is the context size that the endpoint serves, or 0 if unknown.
	Window int `json:"window,omitempty"`
	// Assumed means that Window is the provider's default, not a figure that the endpoint gave.
	Assumed bool `json:"assumed,omitempty"`
	// Encoding names the tokenizer; "" is o200k_base.
	Encoding string  `json:"encoding,omitempty"`
	Vision   bool    `json:"vision,omitempty"`
	NoTools  bool    `json:"no_tools,omitempty"`
	Dialect  Dialect `json:"dialect"`
}

// A Tool is a function as the model gets it.
type Tool struct {
	Name        string
	Description string
	// Schema is compact JSON.
	Schema string
}

// AppendJSON appends the tool as an element of a Chat Completions tools array.
func (t Tool) AppendJSON(out []byte) []byte {
	out = jsonx.AppendString(append(out, `{"type":"function","function":{"name":`...), t.Name)
	if t.Description != "" {
		out = jsonx.AppendString(append(out, `,"description":`...), t.Description)
	}
	return append(append(append(out, `,"parameters":`...), t.Schema...), "}}"...)
}

// ToolsJSON returns the tools array of a Chat Completions request.
func ToolsJSON(tools []Tool) []byte {
	out := []byte{'['}
	for i, tool := range tools {
		if i > 0 {
			out = append(out, ',')
		}
		out = tool.AppendJSON(out)
	}
	return append(out, ']')
}

// A Request is ready to send: its messages hold only text and images, in an order that providers accept.
type Request struct {
	Messages []Message
	Tools    []Tool
	Options  Options
}

// Options are passed to the model. Zero values are left to the provider.
type Options struct {
	Temperature *float64
	Seed        *int
	Reasoning   string
	// ToolChoice is auto, none, required or a tool's name.
	ToolChoice string
	MaxTokens  int
	Stop       []string
}

// A Delta is one piece of a reply in progress. Exactly one field is set.
type Delta struct {
	Text      string
	Reasoning string
	Retry     *Retry
}

// A Retry announces that the request failed and is sent again. Pieces before it are void.
type Retry struct {
	Cause string
	Wait  time.Duration
}

// A Reply is a finished assistant message.
type Reply struct {
	Message Message
	Usage   Usage
	// Truncated means that the model ran out of output tokens.
	Truncated bool
}

// Usage is the endpoint's own count of tokens.
type Usage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
	Cached int `json:"cached_tokens"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.Input + other.Input, u.Output + other.Output, u.Cached + other.Cached}
}

// Absent stands in where no model could be had, so that everything else still works.
type Absent struct{ Err error }

// Info implements Model.
func (Absent) Info(context.Context) Info { return Info{Name: "no model"} }

// Stream implements Model by returning why there is none.
func (a Absent) Stream(context.Context, Request, func(Delta)) (Reply, error) { return Reply{}, a.Err }
