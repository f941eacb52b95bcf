package servers

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// An Asker answers the questions that a server asks back. A nil function declines.
type Asker struct {
	Elicit func(context.Context, Elicitation) Answer
	// Sample returns the model's reply, or why there is none.
	Sample func(context.Context, Sampling) (reply llm.Reply, model string, err error)

	// ended is the operation's Done channel: a question ends with the operation that led to it.
	ended <-chan struct{}
	abort context.CancelCauseFunc
	asked *atomic.Int32
}

// An Elicitation asks the user to fill in a form with the JSON Schema Schema, or to visit URL.
type Elicitation struct{ Server, Message, Schema, URL string }

// The actions of an answer.
const (
	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel"
)

// An Answer is the user's reply to an elicitation. Content is the form's JSON object.
type Answer struct{ Action, Content string }

// A Sampling asks for a reply from the model.
type Sampling struct {
	Server, System string
	Messages       []llm.Message
	Options        llm.Options
}

type askerKey struct{}

// WithAsker has asker answer what servers ask during operations under the returned context.
func WithAsker(ctx context.Context, asker Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, asker)
}

// lend makes an operation's asker answer for the server while it runs. Before the stateless
// revision, a server's question does not say which request it belongs to.
func (s *Server) lend(ctx context.Context) (_ context.Context, takeBack func()) {
	asker, ok := ctx.Value(askerKey{}).(Asker)
	if !ok {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	asker.ended, asker.abort, asker.asked = ctx.Done(), cancel, new(atomic.Int32)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askers = append(s.askers, &asker)
	return WithAsker(ctx, asker), func() {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.askers = slices.DeleteFunc(s.askers, func(lent *Asker) bool { return lent == &asker })
	}
}

// maxQuestions limits an operation's elicitations and samplings, since each of them holds its time limit.
const maxQuestions = 100

// ask finds who answers, and the context to answer in. The caller calls done.
func (s *Server) ask(ctx context.Context) (asker Asker, _ context.Context, done func()) {
	asker, direct := ctx.Value(askerKey{}).(Asker)
	s.mu.Lock()
	if !direct && len(s.askers) > 0 {
		asker = *s.askers[len(s.askers)-1]
	}
	s.mu.Unlock()
	if asker.asked != nil && asker.asked.Add(1) > maxQuestions {
		asker.abort(fmt.Errorf("the server asked more than the limit of %d questions in one request", maxQuestions))
		asker = Asker{}
	}
	if asker.Elicit == nil && asker.Sample == nil {
		return asker, ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-asker.ended:
			cancel()
		case <-ctx.Done():
		}
	}()
	resume := s.pause()
	return asker, ctx, func() { cancel(); resume() }
}

func (s *Server) elicit(ctx context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	asker, ctx, done := s.ask(ctx)
	defer done()
	if asker.Elicit == nil {
		return &mcp.ElicitResult{Action: Decline}, nil
	}
	question := Elicitation{Server: s.Config.Name, Message: request.Params.Message, URL: request.Params.URL}
	if question.URL == "" {
		question.Schema = s.asSent(request.Params.RequestedSchema)
	}
	answer := asker.Elicit(ctx, question)
	result := &mcp.ElicitResult{Action: answer.Action}
	if answer.Action == Accept && question.URL == "" {
		return result, json.Unmarshal([]byte(answer.Content), &result.Content)
	}
	return result, nil
}

// asSent finds the JSON of a form's schema. The SDK's copy has lost the order of its fields.
func (s *Server) asSent(schema any) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, raw := range slices.Backward(s.forms) {
		var decoded any
		if json.Unmarshal([]byte(raw), &decoded) == nil && reflect.DeepEqual(decoded, schema) {
			return raw
		}
	}
	sorted, _ := json.Marshal(schema) // It has just been decoded from JSON.
	return string(sorted)
}

// codeURLRequired refuses a request until the user has visited the URLs in its data.
const codeURLRequired = -32042

// visitURLs reports whether err asked for visits, and the user agreed to them all.
func (s *Server) visitURLs(ctx context.Context, err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || refusal.Code != codeURLRequired {
		return false
	}
	asker, ctx, done := s.ask(ctx)
	defer done()
	visits := gjson.GetBytes(refusal.Data, "elicitations").Array()
	for _, visit := range visits {
		question := Elicitation{Server: s.Config.Name, Message: visit.Get("message").Str, URL: visit.Get("url").Str}
		if asker.Elicit == nil || question.URL == "" || asker.Elicit(ctx, question).Action != Accept {
			return false
		}
	}
	return len(visits) > 0
}

// codeRejected is the protocol's code for a sampling request that the user refused.
const codeRejected = -1

func (s *Server) sample(ctx context.Context, request *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) { //nolint:staticcheck // Deprecated, and servers still use it.
	asker, ctx, done := s.ask(ctx)
	defer done()
	if asker.Sample == nil {
		return nil, &jsonrpc.Error{Code: codeRejected, Message: "sampling was declined"}
	}
	params := request.Params
	sampling := Sampling{Server: s.Config.Name, System: params.SystemPrompt, Options: llm.Options{MaxTokens: int(params.MaxTokens), Stop: params.StopSequences}}
	if params.Temperature > 0 {
		sampling.Options.Temperature = &params.Temperature
	}
	for _, message := range params.Messages {
		converted := llm.Message{Role: llm.User}
		if message.Role == "assistant" {
			converted.Role = llm.Assistant
		}
		switch content := message.Content.(type) {
		case *mcp.TextContent:
			converted.Parts = []llm.Part{{Text: content.Text}}
		case *mcp.ImageContent:
			converted.Parts = []llm.Part{{Image: &llm.Image{MIME: content.MIMEType, Data: base64.StdEncoding.EncodeToString(content.Data)}}}
		default:
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "sampling takes only text and images"}
		}
		sampling.Messages = append(sampling.Messages, converted)
	}
	reply, model, err := asker.Sample(ctx, sampling)
	if err != nil {
		return nil, &jsonrpc.Error{Code: codeRejected, Message: s.options.Secrets.Redact(err.Error())}
	}
	result := &mcp.CreateMessageResult{Role: "assistant", Model: model, StopReason: "endTurn", Content: &mcp.TextContent{Text: reply.Message.Text()}} //nolint:staticcheck // Deprecated, and servers still use it.
	if reply.Truncated {
		result.StopReason = "maxTokens"
	}
	return result, nil
}
