package serve_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/serve"
	"github.com/kunna-agent/kunna-agent/internal/serve/demo"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`

func TestHTTPBindsLoopbackAndChecksHostAndOrigin(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	urls, ended := make(chan string), make(chan error)
	endpoint := serve.Endpoint{Address: "0", Hosts: []string{"Proxy.test"}, Listening: func(url string, public bool) {
		if public || !strings.HasPrefix(url, "http://127.0.0.1:") {
			t.Errorf("a bare port is served at %s", url)
		}
		urls <- url
	}}
	go func() {
		ended <- serve.HTTP(ctx, endpoint, func(r *http.Request) (*mcp.Server, error) {
			if r.URL.RawQuery != "" {
				return nil, errors.New("no query")
			}
			return demo.New("1"), nil
		})
	}()
	var url string
	select {
	case url = <-urls:
	case err := <-ended:
		t.Fatal(err)
	}
	for _, c := range []struct {
		method, query, host, origin string
		want                        int
	}{
		{want: http.StatusOK},
		{host: "localhost:80", origin: "http://localhost:6274", want: http.StatusOK},
		{host: "proxy.test", origin: "https://proxy.test", want: http.StatusOK},
		{host: "other.test", want: http.StatusForbidden},
		{host: "localhost.other.test", origin: "http://localhost.other.test", want: http.StatusForbidden},
		{origin: "https://other.test", want: http.StatusForbidden},
		{origin: "null", want: http.StatusForbidden},
		{method: http.MethodGet, origin: "https://other.test", want: http.StatusForbidden},
		{query: "?x", want: http.StatusBadRequest},
	} {
		request, err := http.NewRequestWithContext(ctx, cmp.Or(c.method, http.MethodPost), url+c.query, strings.NewReader(initialize))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if request.Host = c.host; c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if err := response.Body.Close(); err != nil || response.StatusCode != c.want {
			t.Errorf("%+v got %s, %v", c, response.Status, err)
		}
	}
	_, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url + "?x"}, nil)
	if err == nil || !strings.Contains(err.Error(), "no query") {
		t.Errorf("a refused client is told: %v", err)
	}
	if stop(); !errors.Is(<-ended, context.Canceled) {
		t.Error("it did not end with its context")
	}
}
