package servers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// MaxMessage is the largest message accepted from a server.
const MaxMessage = 128 << 20

var errTooLarge = fmt.Errorf("it sent a message larger than the limit of %d MiB; ask it for less", MaxMessage>>20)

// An exchange follows one operation below the SDK, whose types lose what they do not know.
// It travels in the operation's context. Its link's wire guards it.
type exchange struct {
	// sent means that a request may have reached the server.
	sent bool
	// result is the last result, exactly as it arrived.
	result string
	// failure is why the transport gave up, in better words than the SDK's.
	failure error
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
func (w *wire) finish(e *exchange) (result string, sent bool, failure error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, request := range w.pending {
		if request.exchange == e {
			delete(w.pending, id)
		}
	}
	return e.result, e.sent, e.failure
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
	var id, result gjson.Result
	var isRPC, isError, hasMethod bool
	for key, value := range gjson.Parse(message).ForEach {
		switch key.Str {
		case "jsonrpc":
			isRPC = value.Str == "2.0"
		case "id":
			id = value
		case "result":
			result = value
		case "error":
			isError = value.IsObject()
		case "method":
			hasMethod = true
		}
	}
	if !isRPC || (!hasMethod && !id.Exists()) {
		return "", errNotMessage
	}
	w.log.Record(w.peer, trace.Received, message)
	w.mu.Lock()
	defer w.mu.Unlock()
	request, awaited := w.pending[id.Raw]
	if awaited = awaited && !hasMethod; !awaited && invalid != nil {
		return "", errNotMessage
	}
	if !awaited || isError {
		return message, nil
	}
	reply := `{"jsonrpc":"2.0","id":` + id.Raw
	if invalid != nil {
		return reply + `,"error":{"code":-32603,"message":"the result is refused: ` + invalid.Error() + `"}}`, nil
	}
	request.exchange.result = result.Raw
	return reply + `,"result":` + reduced(request.method, result) + "}", nil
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
	case "prompts/list", "resources/list", "resources/templates/list":
		return "{}"
	case "initialize":
		return `{"protocolVersion":` + jsonx.Quote(result.Get("protocolVersion").Str) + `,"capabilities":{}}`
	}
	return result.Raw
}

const headerMark = `"x-mcp-header"`
