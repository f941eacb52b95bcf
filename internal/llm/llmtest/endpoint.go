// Package llmtest is a scripted Chat Completions endpoint for tests. The program never uses it.
package llmtest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// A Request is a request's JSON, with its headers.
type Request struct {
	gjson.Result
	Header http.Header
	Path   string
}

// Said returns the text of the messages in a role, or of all for "".
func (r Request) Said(role string) string {
	var texts []string
	for _, message := range r.Get("messages").Array() {
		if role == "" || message.Get("role").Str == role {
			texts = append(texts, message.Get("content").Str+message.Get("content.0.text").Str)
		}
	}
	return strings.Join(texts, "\n")
}

// Tools returns the names of the tools offered.
func (r Request) Tools() []string {
	var names []string
	for _, name := range r.Get("tools.#.function.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

// A Reply answers one request.
type Reply func(http.ResponseWriter, Request)

// Events streams each string as one event's data.
func Events(events ...string) Reply {
	return func(w http.ResponseWriter, _ Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}
}

// Delta returns a chunk with the given members in its delta.
func Delta(members string) string { return `{"choices":[{"index":0,"delta":{` + members + `}}]}` }

// Finish returns a chunk that ends a reply, and counts 5 output tokens and no input.
func Finish(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}],"usage":{"prompt_tokens":0,"completion_tokens":5}}`
}

// Text answers with text.
func Text(text string) Reply {
	return Events(Delta(`"content":`+jsonx.Quote(text)), Finish("stop"), "[DONE]")
}

// Calls answers with calls, given as a name and its arguments in turn.
func Calls(namesAndArguments ...string) Reply {
	var events []string
	for call := range slices.Chunk(namesAndArguments, 2) {
		events = append(events, Delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"name":%s,"arguments":%s}}]`, len(events), jsonx.Quote(call[0]), jsonx.Quote(call[1]))))
	}
	return Events(append(events, Finish("tool_calls"), "[DONE]")...)
}

// Status refuses with an error message.
func Status(code int, message string) Reply {
	return func(w http.ResponseWriter, _ Request) {
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"error":{"message":%s}}`, jsonx.Quote(message))
	}
}

// An Endpoint plays its replies in order, and then "done". It fails the test on a history that a provider would refuse.
type Endpoint struct {
	// URL is the base URL.
	URL string

	mu        sync.Mutex
	replies   []Reply
	requests  []Request
	otherwise Reply
	routes    map[string]string
}

// NewEndpoint starts an endpoint whose one model, "scripted", has a window of 128,000 tokens.
func NewEndpoint(tb testing.TB, replies ...Reply) *Endpoint {
	tb.Helper()
	e := &Endpoint{replies: replies, otherwise: Text("done"), routes: map[string]string{"/v1/models": `{"data":[{"id":"scripted","max_model_len":128000}]}`}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		e.mu.Lock()
		route := e.routes[r.URL.Path]
		e.mu.Unlock()
		if route != "" {
			fmt.Fprint(w, route)
			return
		}
		if err != nil || (!strings.HasSuffix(r.URL.Path, "/chat/completions") && !strings.HasSuffix(r.URL.Path, "/responses")) {
			http.NotFound(w, r)
			return
		}
		request := Request{gjson.ParseBytes(body), r.Header, r.URL.Path}
		if err := CheckHistory(request.Get("messages")); err != nil {
			tb.Errorf("the endpoint got an invalid history: %v", err)
		}
		e.next(request)(w, request)
	}))
	tb.Cleanup(server.Close)
	e.URL = server.URL + "/v1"
	return e
}

// Otherwise sets the reply that follows the scripted ones.
func (e *Endpoint) Otherwise(reply Reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.otherwise = reply
}

// Route serves JSON at another path, or with "" nothing.
func (e *Endpoint) Route(path, body string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.routes[path] = body
}

func (e *Endpoint) next(request Request) Reply {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.requests = append(e.requests, request); len(e.requests) <= len(e.replies) {
		return e.replies[len(e.requests)-1]
	}
	return e.otherwise
}

// Requests returns the requests so far.
func (e *Endpoint) Requests() []Request {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

// Flags returns the flags that select the endpoint.
func (e *Endpoint) Flags() []string { return []string{"--base-url", e.URL, "--model", "scripted"} }

// CheckHistory reports the first thing in a messages array that providers refuse.
func CheckHistory(messages gjson.Result) error {
	var waiting []string
	before := ""
	for i, message := range messages.Array() {
		role, id := message.Get("role").Str, message.Get("tool_call_id").Str
		switch {
		case role == "tool" && (!slices.Contains(waiting, id) || message.Get("content").Type != gjson.String):
			return fmt.Errorf("message %d is a result without a call, or without content", i)
		case role == "tool":
			waiting = slices.DeleteFunc(waiting, func(open string) bool { return open == id })
		case len(waiting) > 0:
			return fmt.Errorf("message %d follows a call without its result", i)
		case role == before || (role == "system" && i > 0) || (role == "assistant" && (before == "" || before == "system")):
			return fmt.Errorf("message %d has the role %q after %q", i, role, before)
		}
		for _, call := range message.Get("tool_calls").Array() {
			if id := call.Get("id").Str; id == "" || slices.Contains(waiting, id) || !gjson.Valid(call.Get("function.arguments").Str) {
				return fmt.Errorf("message %d has a call with a bad id or arguments", i)
			}
			waiting = append(waiting, call.Get("id").Str)
		}
		before = role
	}
	if len(waiting) > 0 {
		return fmt.Errorf("the calls %v have no results", waiting)
	}
	return nil
}
