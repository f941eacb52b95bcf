// Package serve runs the built-in MCP servers on stdio or HTTP.
package serve

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// A Source returns the server for a request, or why the request is bad.
type Source func(*http.Request) (*mcp.Server, error)

// An Endpoint is where HTTP serves.
type Endpoint struct {
	// Address is HOST:PORT. Without a host it binds loopback.
	Address string
	// Hosts are further names by which clients may reach it, as through a proxy.
	Hosts []string
	// Listening is told the URL, and whether other machines can reach it.
	Listening func(url string, public bool)
}

// HTTP serves at /mcp until ctx ends.
func HTTP(ctx context.Context, endpoint Endpoint, source Source) error {
	address := endpoint.Address
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fault.Usage.Errorf("--http: %w; give a free PORT or HOST:PORT", err)
	}
	g := guard{public: !isLoopback(hostname(listener.Addr().String())), names: []string{hostname(address)}}
	for _, host := range endpoint.Hosts {
		g.names = append(g.names, hostname(host))
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler(g, source))
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })() // Serve returns once it has closed.
	endpoint.Listening("http://"+listener.Addr().String()+"/mcp", g.public)
	if err := web.Serve(listener); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

func handler(g guard, source Source) http.HandlerFunc {
	type serverKey struct{}
	// The SDK's own check of Host covers only loopback, and knows no other names.
	protocol := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		server, _ := r.Context().Value(serverKey{}).(*mcp.Server)
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true})
	return func(w http.ResponseWriter, r *http.Request) {
		if err := g.check(r); err != nil {
			refuse(w, r, http.StatusForbidden, err)
		} else if server, err := source(r); err != nil {
			refuse(w, r, http.StatusBadRequest, err)
		} else {
			protocol.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), serverKey{}, server)))
		}
	}
}

// refuse answers with a JSON-RPC error, since clients show those and drop other bodies.
func refuse(w http.ResponseWriter, r *http.Request, status int, cause error) {
	head, _ := io.ReadAll(io.LimitReader(r.Body, 64<<10)) // Without it, the answer has no id.
	id, _ := jsonx.Parse(gjson.GetBytes(head, "id").Raw)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, jsonrpc.CodeInvalidRequest, jsonx.Quote(cause.Error()))
}

// A guard keeps web pages out: one on another site sends its Origin, and one whose name has been
// pointed at this machine sends that name as the Host.
type guard struct {
	public bool
	names  []string
}

func (g guard) knows(host string) bool { return isLoopback(host) || slices.Contains(g.names, host) }

func (g guard) check(r *http.Request) error {
	host := hostname(r.Host)
	if _, err := netip.ParseAddr(host); !g.knows(host) && (err != nil || !g.public) {
		return fmt.Errorf("the Host %q is not this server's; start it with --allow-host NAME to serve under another name", r.Host)
	}
	for _, origin := range r.Header.Values("Origin") {
		if page, err := url.Parse(origin); err != nil || page.Host == "" || (!g.knows(hostname(page.Host)) && page.Host != r.Host) {
			return fmt.Errorf("pages from the Origin %q may not use this server", origin)
		}
	}
	return nil
}

func hostname(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && address.IsLoopback())
}
