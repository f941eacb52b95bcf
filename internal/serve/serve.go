// Package serve runs the built-in MCP servers on stdio or HTTP.
package serve

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/fault"
)

type writeCloser struct{ io.Writer }

func (writeCloser) Close() error { return nil }

// Stdio serves one client until its input ends.
func Stdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	err := server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(in), Writer: writeCloser{out}})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// HTTP serves at /mcp until ctx ends. An address without a host binds loopback.
func HTTP(ctx context.Context, address string, server func(*http.Request) *mcp.Server, listening func(url string)) error {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fault.Usage.Errorf("--http: %w; give a free HOST:PORT", err)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.NewCrossOriginProtection().Handler(mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: true})))
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })() // Serve returns once it has closed.
	listening("http://" + listener.Addr().String() + "/mcp")
	if err := web.Serve(listener); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}
