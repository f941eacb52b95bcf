package servers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// MaxMessage is the largest message accepted from a server.
const MaxMessage = 128 << 20

var errTooLarge = fmt.Errorf("it sent a message larger than the limit of %d MiB; ask it for less", MaxMessage>>20)

// A fate is what became of an operation.
type fate struct {
	// sent means that a request may have reached the server.
	sent bool
	// result is the last result, exactly as it arrived, and status the last HTTP status.
	result string
	status int
	// failure is why the connection gave up, and refusal why this request alone did, in better words than the SDK's.
	failure, refusal error
}

// A refusedError is a failure to authorize or to follow a redirect, which no other way of connecting would mend.
type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

// An exchange follows one operation below the SDK, whose types lose what they do not know.
// It travels in the operation's context. Its link's wire guards it.
type exchange struct {
	fate
	finished bool
	// cancelled is closed once the server has been told to stop.
	cancelled chan struct{}
	once      sync.Once
}

type exchangeKey struct{}

func withExchange(ctx context.Context) (context.Context, *exchange) {
	e := &exchange{cancelled: make(chan struct{})}
	return context.WithValue(ctx, exchangeKey{}, e), e
}

type pendingRequest struct {
	method   string
	exchange *exchange
}

// A wire sees every message of one connection, on any transport.
type wire struct {
	peer string
	log  *trace.Log
	// heard is told of the server's notifications and questions, before any result that follows them.
	heard func(method string, params gjson.Result)

	mu      sync.Mutex
	pending map[string]pendingRequest
}

// sending notes a message on its way out, and returns what to call once it has gone.
func (w *wire) sending(ctx context.Context, message string) (sent func()) {
	w.log.Record(w.peer, trace.Sent, message)
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	id, method := gjson.Get(message, "id").Raw, gjson.Get(message, "method").Str
	switch {
	case e != nil && method == "notifications/cancelled":
		return func() { e.once.Do(func() { close(e.cancelled) }) }
	case e != nil && id != "" && method != "":
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pending[id], e.sent = pendingRequest{method, e}, true
	}
	return func() {}
}

// note changes the exchange in ctx, if it has one.
func (w *wire) note(ctx context.Context, change func(*exchange)) {
	if e, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		change(e)
	}
}

// finish stops following an exchange, and returns what became of it.
func (w *wire) finish(e *exchange) fate {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, request := range w.pending {
		if request.exchange == e {
			delete(w.pending, id)
		}
	}
	e.finished = true
	return e.fate
}

// refuse gives the operation in ctx its reason for failing, and returns it.
func (w *wire) refuse(ctx context.Context, reason error) error {
	w.note(ctx, func(e *exchange) { e.refusal = refusedError{reason} })
	return reason
}

// failAll gives every operation in flight a reason for the failure that is coming.
func (w *wire) failAll(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, request := range w.pending {
		request.exchange.failure = err
	}
}

var errNotMessage = errors.New("not a JSON-RPC message")

// received takes a message from the server, and returns the one that the SDK should see. A result
// that an exchange waits for is kept there, and the SDK gets only what it needs of it.
func (w *wire) received(message string) (string, error) {
	invalid := jsonx.Check(message)
	if invalid != nil && !errors.Is(invalid, jsonx.ErrTooDeep) {
		return "", errNotMessage
	}
	var id, result, refusal, method, params gjson.Result
	isRPC := false
	for key, value := range gjson.Parse(message).ForEach {
		switch key.Str {
		case "jsonrpc":
			isRPC = value.Str == "2.0"
		case "id":
			id = value
		case "result":
			result = value
		case "error":
			refusal = value
		case "method":
			method = value
		case "params":
			params = value
		}
	}
	if !isRPC || (!method.Exists() && !id.Exists()) || (method.Exists() && invalid != nil) {
		return "", errNotMessage
	}
	w.log.Record(w.peer, trace.Received, message)
	if method.Exists() {
		w.heard(method.Str, params)
		return message, nil
	}
	reply := `{"jsonrpc":"2.0","id":` + id.Raw
	if invalid != nil {
		return reply + `,"error":{"code":-32603,"message":"the result is refused: ` + invalid.Error() + `"}}`, nil //nolint:nilerr // It goes to the caller that waits.
	} else if refusal.Type != gjson.Null {
		return reply + `,"error":` + soundError(refusal) + "}", nil
	}
	w.mu.Lock()
	request, awaited := w.pending[id.Raw]
	if awaited {
		request.exchange.result = result.Raw
	}
	w.mu.Unlock()
	if !awaited {
		return message, nil
	}
	kept := reduced(request.method, result)
	for _, question := range gjson.Get(kept, "inputRequests").ForEach {
		w.heard(question.Get("method").Str, question.Get("params"))
	}
	return reply + `,"result":` + kept + "}", nil
}

// soundError gives an error the types that the SDK insists on. It would drop any other, and wait on.
func soundError(refusal gjson.Result) string {
	code := int64(jsonrpc.CodeInternalError)
	if given := refusal.Get("code"); given.Type == gjson.Number {
		code = given.Int()
	}
	text := cmp.Or(refusal.Get("message").String(), refusal.String())
	return fmt.Sprintf(`{"code":%d,"message":%s,"data":%s}`, code, jsonx.Quote(text), cmp.Or(refusal.Get("data").Raw, "null"))
}

// reduced is the least of a result that keeps the SDK working.
func reduced(method string, result gjson.Result) string {
	switch method {
	case "tools/list":
		// The SDK copies arguments marked x-mcp-header into headers, so it needs those tools.
		var marked []string
		if strings.Contains(result.Raw, headerMark) {
			for _, tool := range result.Get("tools").ForEach {
				if strings.Contains(tool.Raw, headerMark) && json.Unmarshal([]byte(tool.Raw), new(mcp.Tool)) == nil {
					marked = append(marked, tool.Raw)
				}
			}
		}
		return `{"tools":[` + strings.Join(marked, ",") + "]}"
	case "tools/call", "prompts/get", "resources/read":
		if kind := result.Get("resultType").Str; kind == "input_required" || (kind == "" && result.Get("inputRequests").Exists()) {
			return result.Raw
		}
		return "{}"
	case "prompts/list", "resources/list", "resources/templates/list", "completion/complete":
		return "{}"
	case "initialize":
		return `{"protocolVersion":` + jsonx.Quote(result.Get("protocolVersion").Str) + `,"capabilities":{}}`
	}
	return result.Raw
}

const headerMark = `"x-mcp-header"`
