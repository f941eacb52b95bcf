// Package compat speaks Chat Completions and Responses to OpenAI and the endpoints that imitate it.
package compat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// The APIs.
const (
	Chat      = "chat"
	Responses = "responses"
)

const (
	defaultStall = 5 * time.Minute
	firstWait    = 400 * time.Millisecond
	// A longer Retry-After is reported, not waited out.
	longestWait = 2 * time.Minute
)

// An Endpoint is one model at one address.
type Endpoint struct {
	// Name is how people know the model, and Model is what the request calls it.
	Name, Model string
	BaseURL     string
	API         string
	// ChatFallback switches to Chat Completions if the endpoint has no Responses API.
	ChatFallback bool
	// KeyVariable is named when the key is refused.
	Key, KeyVariable string
	Headers          map[string]string
	// Body holds extra fields for every request. They win over ours.
	Body *jsonx.Value
	// Stall is how long the endpoint may say nothing.
	Stall time.Duration
	// Advice follows the message when the endpoint cannot be reached.
	Advice string
	HTTP   *http.Client
	Trace  *trace.Log
}

// A Client sends requests to an endpoint, and retries those that may yet succeed.
type Client struct {
	Endpoint
	// These are learned from refusals.
	noStreamOptions, noResponses, noEncrypted, noSummaries atomic.Bool
}

// New returns a client for an endpoint.
func New(endpoint Endpoint) *Client {
	endpoint.Stall = cmp.Or(endpoint.Stall, defaultStall)
	return &Client{Endpoint: endpoint}
}

// id says who may see the provider data that this client's replies carry.
func (c *Client) id() string { return c.API + " " + address(c.BaseURL) + " " + c.Model }

func (c *Client) usesResponses() bool { return c.API == Responses && !c.noResponses.Load() }

// RequestJSON returns the JSON that Stream would send.
func (c *Client) RequestJSON(request llm.Request, dialect llm.Dialect) []byte {
	if c.usesResponses() {
		return c.responsesBody(request)
	}
	return c.chatBody(request, dialect)
}

// Stream implements llm.Model's, in a dialect. A refusal that a changed request can avoid is a
// *llm.RefusalError.
func (c *Client) Stream(ctx context.Context, request llm.Request, dialect llm.Dialect, emit func(llm.Delta)) (llm.Reply, error) {
	for retries := 0; ; {
		reply, err := c.attempt(ctx, request, dialect, emit)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return reply, ctx.Err()
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			failed = connectionFailure(err)
		}
		if c.learn(failed) {
			continue
		}
		if refusal := failed.refusal(request); refusal != nil {
			refusal.Message = c.explain(failed)
			return reply, fault.Unreachable.Wrap(refusal)
		}
		if retries >= failed.retries() || failed.retryAfter > longestWait {
			return reply, fault.Unreachable.Errorf("%s", c.explain(failed))
		}
		wait := max(failed.retryAfter, firstWait<<retries)
		retries++
		emit(llm.Delta{Retry: &llm.Retry{Cause: failed.Error(), Wait: wait}})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
}

// learn adapts to a refusal of something that we added unasked, and reports whether it did.
func (c *Client) learn(failed *failure) bool {
	switch {
	case failed.status == http.StatusNotFound && c.usesResponses() && c.ChatFallback && !failed.mentions("model"):
		return !c.noResponses.Swap(true)
	case failed.status/100 != 4:
		return false
	case failed.mentions("stream_options"):
		return !c.noStreamOptions.Swap(true)
	case failed.mentions("encrypted content is not supported", `"param":"include"`, `"param": "include"`):
		return !c.noEncrypted.Swap(true)
	case failed.mentions("reasoning.summary", "reasoning summaries"):
		return !c.noSummaries.Swap(true)
	}
	return false
}

func (c *Client) attempt(ctx context.Context, request llm.Request, dialect llm.Dialect, emit func(llm.Delta)) (llm.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := &failure{kind: stall, message: fmt.Sprintf("it sent nothing for %s", c.Stall)}
	watchdog := time.AfterFunc(c.Stall, func() { cancel(stalled) })
	defer watchdog.Stop()

	reply := newAssembly(c.id(), request.Tools, emit)
	stream, err := c.open(ctx, c.RequestJSON(request, dialect))
	if err == nil {
		defer stream.Close()
		err = readAll(stream, func(event string) error {
			watchdog.Reset(c.Stall)
			c.Trace.Record("model:"+c.Name, trace.Received, event)
			if c.usesResponses() {
				return reply.addResponsesEvent(event)
			}
			return reply.addChunk(event)
		})
	}
	if err == nil || reply.finished {
		if _, refused := errors.AsType[*failure](err); !refused {
			return reply.result(request)
		}
	}
	if errors.Is(context.Cause(ctx), stalled) {
		err = stalled
	}
	return reply.partial(), err
}
