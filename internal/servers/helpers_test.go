package servers_test

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func newPool(t *testing.T, options servers.Options) *servers.Pool {
	t.Helper()
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	pool := servers.NewPool(options)
	t.Cleanup(pool.Close)
	return pool
}

// start connects one server, and requires that it works.
func start(t *testing.T, options servers.Options, entry config.Server) (*servers.Pool, *servers.Server) {
	t.Helper()
	pool := newPool(t, options)
	server := pool.Connect(t.Context(), []config.Server{entry})[0]
	if err := server.Err(); err != nil {
		t.Fatal(err)
	}
	return pool, server
}

func call(ctx context.Context, t *testing.T, server *servers.Server, tool, arguments string) servers.Result {
	t.Helper()
	result, err := server.CallTool(ctx, tool, arguments, nil)
	if err != nil {
		t.Fatalf("calling %s: %v", tool, err)
	}
	return result
}

func failsWith(t *testing.T, err error, wanted ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", wanted)
	}
	testkit.Contains(t, err.Error(), wanted...)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func toolNames(server *servers.Server) string {
	var names []string
	for _, tool := range server.Catalog().Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func serveHTTP(t *testing.T, handler http.Handler) *httptest.Server {
	t.Helper()
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web
}

func streamable(server *mcp.Server, stateless bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
}

// everyWay runs a test against sdkServer on each transport and in each era.
func everyWay(t *testing.T, test func(t *testing.T, entry config.Server, revision string)) {
	t.Helper()
	for _, way := range []struct{ name, revision string }{
		{"stdio", "2026-07-28"}, {"pinned stdio", "2025-06-18"}, {"stateless", "2026-07-28"}, {"session", "2025-11-25"}, {"sse", "2025-11-25"},
	} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			entry, server := config.Server{Name: "rogue"}, sdkServer()
			switch way.name {
			case "stdio":
				entry = rogueEntry(t, "sdk")
			case "pinned stdio":
				entry = rogueEntry(t, "sdk")
				entry.Protocol = way.revision
			case "sse":
				entry.URL = serveHTTP(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)).URL
			default:
				entry.URL = serveHTTP(t, streamable(server, way.name == "stateless")).URL
			}
			test(t, entry, way.revision)
		})
	}
}

const pondForm = `{"type":"object","properties":{"where":{"type":"string"},"depth":{"type":"integer"}}}`

// sdkServer is a well-behaved server that uses every feature.
func sdkServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "pond", Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Argument.Value + "th"}}}, nil
		},
	})
	text := func(value any) *mcp.TextContent {
		data, _ := json.Marshal(value) // It came from JSON.
		return &mcp.TextContent{Text: string(data)}
	}
	tool := func(name string, run func(context.Context, *mcp.CallToolRequest) error) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{text("ok")}}, run(ctx, r)
		})
	}
	tool("work", func(ctx context.Context, r *mcp.CallToolRequest) error {
		if err := r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "warning", Data: "low water"}); err != nil || r.Params.GetProgressToken() == nil { //nolint:staticcheck // Deprecated, and servers still use it.
			return err
		}
		return r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 2, Message: "half"})
	})
	tool("touch", func(ctx context.Context, _ *mcp.CallToolRequest) error {
		return server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "pond://level"})
	})
	grown := ""
	tool("grow", func(context.Context, *mcp.CallToolRequest) error {
		grown += "n"
		tool("new-"+grown, nil)
		return nil
	})
	form := mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: "Which pond?", RequestedSchema: json.RawMessage(pondForm)}}
	for name, questions := range map[string]mcp.InputRequestMap{
		"form":   form,
		"visit":  {"q": &mcp.ElicitParams{Mode: "url", Message: "Pay", URL: "https://pond.example/pay", ElicitationID: "1"}},
		"roots":  {"q": &mcp.ListRootsParams{}},                                                                                                                   //nolint:staticcheck // Deprecated, and servers still use it.
		"sample": {"q": &mcp.CreateMessageParams{MaxTokens: 9, Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Name a fish"}}}}}, //nolint:staticcheck // Deprecated, and servers still use it.
	} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if len(r.Params.InputResponses) == 0 {
				return &mcp.CallToolResult{InputRequests: questions}, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{text(r.Params.InputResponses["q"])}}, nil
		})
	}
	server.AddPrompt(&mcp.Prompt{Name: "survey"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		if len(r.Params.InputResponses) == 0 {
			return &mcp.GetPromptResult{InputRequests: form}, nil
		}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: text(r.Params.InputResponses["q"])}}}, nil
	})
	server.AddResource(&mcp.Resource{Name: "level", URI: "pond://level"}, func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		if len(r.Params.InputResponses) == 0 {
			return &mcp.ReadResourceResult{InputRequests: form}, nil
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: text(r.Params.InputResponses["q"]).Text}}}, nil
	})
	return server
}
