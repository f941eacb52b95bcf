package servers_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

// peek returns a request's message, and leaves it to be read again.
func peek(r *http.Request) gjson.Result {
	body, _ := io.ReadAll(r.Body) // What arrived is what the next reader gets.
	r.Body = io.NopCloser(bytes.NewReader(body))
	return gjson.ParseBytes(body)
}

// intercepted connects to sdkServer in a session. The requests for which intercept returns true never reach it.
func intercepted(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request, message gjson.Result) bool) (*servers.Pool, *servers.Server) {
	t.Helper()
	handler := streamable(sdkServer(), false)
	web := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r, peek(r)) {
			handler.ServeHTTP(w, r)
		}
	}))
	return start(t, servers.Options{}, config.Server{Name: "pond", URL: web.URL, Headers: map[string]string{"X-Key": "k"}})
}

func TestACallThatGot404IsSentToTheRestartedServer(t *testing.T) {
	t.Parallel()
	var current atomic.Value
	current.Store(streamable(sdkServer(), false))
	_, server := intercepted(t, func(w http.ResponseWriter, r *http.Request, _ gjson.Result) bool {
		equal(t, "the header", r.Header.Get("X-Key"), "k")
		current.Load().(http.Handler).ServeHTTP(w, r)
		return true
	})
	current.Store(streamable(sdkServer(), false))
	call(t.Context(), t, server, "work", `{}`)
}

func TestACallWhoseOutcomeIsUnknownIsNotSentAgain(t *testing.T) {
	t.Parallel()
	stream := func(text string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, text)
		}
	}
	for name, fail := range map[string]func(http.ResponseWriter){
		"reset":         func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"bad gateway":   func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"empty stream":  stream(""),
		"failed resume": stream("id: 1\nretry: 1\ndata:\n\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			_, server := intercepted(t, func(w http.ResponseWriter, r *http.Request, message gjson.Result) bool {
				switch {
				case r.Header.Get("Last-Event-ID") != "":
					http.NotFound(w, r)
				case message.Get("params.name").Str == "write":
					calls.Add(1)
					fail(w)
				default:
					return false
				}
				return true
			})
			_, err := server.CallTool(t.Context(), "write", `{}`, nil)
			failsWith(t, err, "the outcome is unknown")
			equal(t, "calls", calls.Load(), 1)
			call(t.Context(), t, server, "work", `{}`)
		})
	}
}

func TestNothingFollowsARedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := serveHTTP(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other origin got %s", r.Method) }))
	for name, handler := range map[string]http.HandlerFunc{
		"redirect": http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"sse endpoint": func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
			_ = http.NewResponseController(w).Flush() // The client's failure shows it.
			<-r.Context().Done()
		},
	} {
		entry := config.Server{Name: name, URL: serveHTTP(t, handler).URL, Headers: map[string]string{"X-Key": "k"}}
		failsWith(t, newPool(t, servers.Options{}).Connect(t.Context(), []config.Server{entry})[0].Err(), "another origin", other.URL)
	}
}

func TestARedirectWithinTheOriginIsFollowed(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", streamable(sdkServer(), false))
	_, server := start(t, servers.Options{}, config.Server{Name: "pond", URL: serveHTTP(t, mux).URL + "/mcp"})
	call(t.Context(), t, server, "work", `{}`)
}

func TestRefusalsAtTheStartAreExplained(t *testing.T) {
	t.Parallel()
	for status, wanted := range map[int]string{http.StatusNotFound: "not an MCP endpoint", http.StatusUnauthorized: "check its Authorization header"} {
		web := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		failsWith(t, newPool(t, servers.Options{}).Connect(t.Context(), []config.Server{{Name: "pond", URL: web.URL}})[0].Err(), wanted)
	}
}

func TestTooLargeAResponseIsRefusedUnread(t *testing.T) {
	t.Parallel()
	_, server := intercepted(t, func(w http.ResponseWriter, _ *http.Request, message gjson.Result) bool {
		huge := message.Get("params.name").Str == "huge"
		if huge {
			w.Header().Set("Content-Length", strconv.Itoa(servers.MaxMessage+1))
			fmt.Fprint(w, strings.Repeat(" ", 1<<16))
		}
		return huge
	})
	_, err := server.CallTool(t.Context(), "huge", `{}`, nil)
	failsWith(t, err, "larger than the limit")
	call(t.Context(), t, server, "work", `{}`)
}

func TestADroppedListenStreamIsReopened(t *testing.T) {
	t.Parallel()
	var listens atomic.Int32
	handler := streamable(sdkServer(), true)
	web := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if peek(r).Get("method").Str == "subscriptions/listen" && listens.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	pool, server := start(t, servers.Options{}, config.Server{Name: "pond", URL: web.URL})
	call(t.Context(), t, server, "grow", `{}`)
	eventually(t, "a second stream, and the change that was missed", func() bool {
		pool.Refresh(t.Context())
		return listens.Load() == 2 && strings.Contains(toolNames(server), "new-n")
	})
}

func TestAnAnswerIsReadWhateverItsWrapping(t *testing.T) {
	t.Parallel()
	for kind, format := range map[string]string{"text/event-stream": "\ufeffdata: %s\r\n\r\n", "application/json": "\ufeff%s", "text/plain": "%s"} {
		_, server := intercepted(t, func(w http.ResponseWriter, _ *http.Request, message gjson.Result) bool {
			if message.Get("method").Str != "tools/call" {
				return false
			}
			w.Header().Set("Content-Type", kind)
			fmt.Fprintf(w, format, `{"jsonrpc":"2.0","id":`+message.Get("id").Raw+`,"result":{"depth":3}}`)
			return true
		})
		equal(t, kind, call(t.Context(), t, server, "work", `{}`), `{"depth":3}`)
	}
}

func TestAWebPageIsCalledOne(t *testing.T) {
	t.Parallel()
	web := serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") }))
	server := newPool(t, servers.Options{}).Connect(t.Context(), []config.Server{{Name: "pond", URL: web.URL}})[0]
	failsWith(t, server.Err(), "is a web page", "/mcp")
}
