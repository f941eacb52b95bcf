package compat_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/compat"
	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

type responder func(*http.Request) *http.Response

// A script answers each request with its next response, and repeats the last.
type script struct {
	responses []responder
	bodies    []string
}

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	s.bodies = append(s.bodies, string(body))
	return s.responses[min(len(s.bodies), len(s.responses))-1](request), err
}

func respond(status int, body string, header ...string) responder {
	return func(*http.Request) *http.Response {
		response := &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
		if len(header) > 0 {
			response.Header.Set(header[0], header[1])
		}
		return response
	}
}

func newClient(api string, responses ...responder) (*compat.Client, *script) {
	s := &script{responses: responses}
	return compat.New(compat.Endpoint{BaseURL: "http://model.invalid/v1", Model: "m", API: api, KeyVariable: "THE_KEY", HTTP: &http.Client{Transport: s}}), s
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func piece(head, name, arguments string) string {
	return llmtest.Delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%s}}]`, head, name, arguments))
}

func question() llm.Request {
	return llm.Request{Messages: []llm.Message{llm.NewText(llm.User, "hi")}, Tools: []llm.Tool{{Name: "a", Schema: "{}"}, {Name: "b", Schema: "{}"}}}
}

func describe(reply llm.Reply) string {
	text := reply.Message.Reasoning + "|" + reply.Message.Text()
	for _, call := range reply.Message.Calls {
		text += "|" + call.Name + call.Arguments
	}
	return text
}

func streams() map[string][2]string {
	stop, one, two := llmtest.Finish("stop"), `"{\"n\":1}"`, `"{\"n\":2}"`
	const both = `||f{"n":1}|f{"n":2}`
	return map[string][2]string{
		"no index":               {sse(piece(`"id":"x",`, "f", one), piece(`"id":"y",`, "f", two), stop), both},
		"one index, one id":      {sse(piece(`"index":0,"id":"x",`, "f", one), piece(`"index":0,"id":"x",`, "f", two), stop), both},
		"no index or id":         {sse(piece("", "f", one), piece("", "f", two), stop), both},
		"interleaved":            {sse(piece(`"index":0,`, "f", `"{\"n\""`), piece(`"index":1,`, "f", `"{\"n\""`), piece(`"index":0,`, "", `":1}"`), piece(`"index":1,`, "", `":2}"`), stop), both},
		"name and new id always": {sse(piece(`"index":0,"id":"x",`, "f", `""`), piece(`"index":0,"id":"y",`, "f", `"{\"n\""`), piece(`"index":0,"id":"z",`, "f", `":1}"`), stop), `||f{"n":1}`},
		"an empty head and tail": {sse(piece(`"index":0,"id":"x",`, "f", `""`), piece(`"index":0,"id":"y",`, "f", one), piece(`"index":0,"id":"z",`, "f", `""`), stop), `||f{"n":1}`},
		"names, then arguments":  {sse(piece("", "f", `""`), piece("", "", one), piece("", "f", `""`), piece("", "", two), stop), both},
		"two tools, no ids":      {sse(piece("", "a", `""`), piece("", "b", one), stop), `||a|b{"n":1}`},
		"the first cut short":    {sse(piece(`"id":"x",`, "f", `"{\"n\":1"`), piece(`"id":"y",`, "f", two), stop), `||f{"n":1|f{"n":2}`},
		"out of tokens":          {sse(piece("", "f", `""`), llmtest.Finish("length")), "||f{"},
		"two thoughts":           {sse(llmtest.Delta(`"content":"\r\n<think>h</think>\n<think>m</think>ok"`), stop), "hm|ok"},
		"the call twice":         {sse(piece(`"index":0,"id":"x",`, "f", one), piece(`"index":0,"id":"x",`, "f", one), stop), `||f{"n":1}`},
		"two without arguments":  {sse(piece(`"id":"x",`, "f", `""`), piece(`"id":"y",`, "g", `""`), stop), "||f|g"},
		"object arguments":       {sse(piece("", "f", `{"n":1}`), `{"choices":[]}`, `{"choices":[{}]}`, stop), `||f{"n":1}`},
		"comments":               {strings.Repeat(": ping\n\n", 400) + sse(llmtest.Delta(`"content":"ok"`), stop), "|ok"},
		"multi-line data":        {"data: {\"choices\":[{\"delta\":\r\ndata: {\"content\":\"ok\"}}]}\r\n\r\n" + sse(stop), "|ok"},
		"content in parts":       {sse(llmtest.Delta(`"content":[{"type":"thinking","thinking":[{"text":"hm"}]},{"type":"text","text":"ok"}]`), stop), "hm|ok"},
		"plain JSON":             {"{\n\"choices\":[{\"message\":{\"content\":\"ok\"},\n\"finish_reason\":\"stop\"}]\n}", "|ok"},
		"split think tags":       {sse(llmtest.Delta(`"content":"<thi"`), llmtest.Delta(`"content":"nk>hm</th"`), llmtest.Delta(`"content":"ink>\n\nuse <think>"`), stop), "hm|use <think>"},
		"only a closing tag":     {sse(llmtest.Delta(`"content":"hm\n</think>\n\nok"`), stop), "hm|ok"},
	}
}

func TestStreamsAssemble(t *testing.T) {
	t.Parallel()
	for name, c := range streams() {
		client, _ := newClient(compat.Chat, respond(200, c[0]))
		if reply, err := client.Stream(t.Context(), question(), llm.Dialect{}, func(llm.Delta) {}); err != nil || describe(reply) != c[1] {
			t.Errorf("%s: got %s, %v; want %s", name, describe(reply), err, c[1])
		}
	}
}

// Whatever an endpoint sends, a reply that is accepted can be sent back.
func FuzzStream(f *testing.F) {
	for _, c := range streams() {
		f.Add(c[0], false)
	}
	f.Add(responsesStream, true)
	f.Fuzz(func(t *testing.T, stream string, responses bool) {
		synctest.Test(t, func(t *testing.T) {
			client, _ := newClient(map[bool]string{false: compat.Chat, true: compat.Responses}[responses], respond(200, stream))
			reply, err := client.Stream(t.Context(), question(), llm.Dialect{}, func(llm.Delta) {})
			if err != nil {
				return
			}
			seen := map[string]bool{"": true}
			for _, call := range reply.Message.Calls {
				if seen[call.ID] {
					t.Fatalf("the id %q is missing or repeated", call.ID)
				}
				seen[call.ID] = true
			}
			if body := client.RequestJSON(llm.Request{Messages: []llm.Message{reply.Message}}, llm.Dialect{}); !json.Valid(body) {
				t.Fatalf("the reply goes back as %s", body)
			}
		})
	})
}

func TestFailuresAreRetriedWithinBounds(t *testing.T) {
	t.Parallel()
	silent := func(request *http.Request) *http.Response {
		reader, writer := io.Pipe()
		context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
		return &http.Response{StatusCode: http.StatusOK, Body: reader}
	}
	for _, c := range []struct {
		response responder
		requests int
		wait     time.Duration
		want     string
	}{
		{respond(429, `{"error":{"message":"slow down"}}`, "Retry-After", "7"), 5, 28 * time.Second, "slow down"},
		{respond(429, "{}", "Retry-After", "3600"), 1, 0, "a wait of 1h"},
		{respond(429, `{"error":{"code":"insufficient_quota","message":"pay"}}`), 1, 0, "pay"},
		{respond(503, `[{"error":{"message":"busy"}}]`), 5, 6 * time.Second, "busy"},
		{respond(400, `{"error":{"code":"tool_use_failed","message":"bad call"}}`), 3, 0, "bad call"},
		{respond(400, `{"error":{"message":"Provider error","metadata":{"raw":"{\"error\":{\"message\":\"the cause\"}}"}}}`), 1, 0, "the cause"},
		{respond(401, "no"), 1, 0, "Check THE_KEY"},
		{respond(200, sse(llmtest.Delta(`"content":"Half"`), "[DONE]")), 3, 0, "before it was finished"},
		{respond(200, ": hi\n\n"+sse(`{"id":"1","error":{"message":"out of credit"}}`)), 1, 0, "out of credit"},
		{respond(200, "<html>\n\n</html>"), 1, 0, "a web page"},
		{silent, 2, 10 * time.Minute, "--stall-timeout"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, s := newClient(compat.Chat, c.response)
			began, announced := time.Now(), 0
			_, err := client.Stream(t.Context(), question(), llm.Dialect{}, func(delta llm.Delta) {
				if delta.Retry != nil {
					announced++
				}
			})
			if testkit.Contains(t, fmt.Sprint(err), c.want); len(s.bodies) != c.requests || announced != c.requests-1 || time.Since(began) < c.wait {
				t.Errorf("%s: %d requests and %d notices in %s", c.want, len(s.bodies), announced, time.Since(began))
			}
		})
	}
}

func TestRefusalsAreRecognised(t *testing.T) {
	t.Parallel()
	overflow := func(window, counted int) llm.RefusalError {
		return llm.RefusalError{Cause: llm.Overflow, Window: window, Counted: counted}
	}
	for message, want := range map[string]llm.RefusalError{
		"This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.": overflow(8192, 9000),
		"Please reduce the length of the messages or completion.":                                             overflow(0, 0),
		"Prompt contains 40000 tokens, too large for model with 32768 maximum context length":                 overflow(32768, 40000),
		"prompt is too long: 210000 tokens > 200000 maximum":                                                  overflow(200000, 210000),
		"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).":             overflow(1048576, 1200000),
		"request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it":           overflow(4096, 0),
		"tokens to keep from the initial prompt is greater than the context length (n_keep: 5, n_ctx: 4096)":  overflow(4096, 0),
		"Request too large for model on tokens per minute (TPM): Limit 6000, Requested 9000":                  overflow(6000, 0),
		"Invalid schema at tools[1].function.parameters":                                                      {Cause: llm.BadTool, Tool: "b"},
		"tools[0].function_declarations[1].parameters: unknown name":                                          {Cause: llm.BadTool, Tool: "b"},
		"tools.0.custom.input_schema is invalid":                                                              {Cause: llm.BadTool, Tool: "a"},
		"gemma:2b does not support tools":                                                                     {Cause: llm.NoTools},
	} {
		client, _ := newClient(compat.Chat, respond(400, fmt.Sprintf(`{"error":{"message":%q}}`, message)))
		_, err := client.Stream(t.Context(), question(), llm.Dialect{}, func(llm.Delta) {})
		got, ok := errors.AsType[*llm.RefusalError](err)
		if !ok || (llm.RefusalError{Cause: got.Cause, Window: got.Window, Counted: got.Counted, Tool: got.Tool}) != want {
			t.Errorf("%s: got %#v", message, got)
		}
	}
}

const responsesStream = `data: {"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"c2ln"}}

data: {"type":"response.reasoning_summary_text.delta","delta":"hm"}

event: response.output_text.delta
data: {"type":"response.output_text.delta","delta":"ok"}

data: {"type":"response.output_item.done","item":{"type":"function_call","call_id":"call_1","name":"a","arguments":"{}"}}

data: {"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":9,"output_tokens":4,"input_tokens_details":{"cached_tokens":3}}}}

`

func TestExtrasThatAreRefusedAreLeftOut(t *testing.T) {
	t.Parallel()
	client, s := newClient(compat.Responses, respond(400, "Encrypted content is not supported with this model."),
		respond(400, `{"error":{"param":"reasoning.summary"}}`), respond(200, responsesStream))
	request := question()
	request.Options.Reasoning = "low"
	if _, err := client.Stream(t.Context(), request, llm.Dialect{}, func(llm.Delta) {}); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, s.bodies[0], "include", "summary")
	testkit.Contains(t, s.bodies[2], `"reasoning":{"effort":"low"}`)
	testkit.Lacks(t, s.bodies[2], "include")
}

func TestProviderDataGoesBackOnlyToItsEndpoint(t *testing.T) {
	t.Parallel()
	chatStream := sse(
		llmtest.Delta(`"reasoning_content":"h","reasoning_details":[{"type":"reasoning.text","index":0,"text":"h"}]`),
		llmtest.Delta(`"reasoning_content":"m","reasoning_details":[{"type":"reasoning.text","index":0,"text":"m","signature":"c2ln"}]`),
		llmtest.Delta(`"content":"ok"`), piece(`"id":"call_1","extra_content":{"google":{"thought_signature":"c2ln"}},`, "a", `"{}"`), llmtest.Finish("stop"))
	for api, c := range map[string][]string{
		compat.Chat:      {chatStream, `"reasoning_content":"hm"`, `"text":"hm","signature":"c2ln"`, `"extra_content":{"google":{"thought_signature":"c2ln"}}`},
		compat.Responses: {responsesStream, `"store":false`, `"encrypted_content":"c2ln"`, `{"type":"function_call_output","call_id":"call_1","output":""}`, `"strict":false`},
	} {
		client, _ := newClient(api, respond(200, c[0]))
		request := question()
		reply, err := client.Stream(t.Context(), request, llm.Dialect{}, func(llm.Delta) {})
		if err != nil || describe(reply) != "hm|ok|a{}" {
			t.Fatalf("%s: got %s, %v", api, describe(reply), err)
		}
		request.Messages = append(request.Messages, reply.Message, llm.Message{Role: llm.Result, CallID: "call_1"})
		testkit.Contains(t, string(client.RequestJSON(request, llm.Dialect{})), c[1:]...)
		client.Model = "another"
		testkit.Lacks(t, string(client.RequestJSON(request, llm.Dialect{})), "c2ln", "hm")
	}
}
