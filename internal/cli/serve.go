package cli

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/serve"
	"github.com/kunna-agent/kunna-agent/internal/serve/demo"
)

func (a *app) serveCommand() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a built-in MCP server, on stdio or HTTP",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.Usage.Errorf("name a server: `serve demo` or `serve skills DIR`")
		},
	}
	command.PersistentFlags().StringVar(&address, "http", "", "serve Streamable HTTP at `ADDR`, path /mcp; a bare port binds loopback")
	command.AddCommand(&cobra.Command{
		Use:   "demo",
		Short: "Serve an invented campus: buildings, rooms, sensors and a handbook",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			server := demo.New(version())
			return a.serve(command.Context(), address, func(*http.Request) *mcp.Server { return server })
		},
	})
	return command
}

// serve runs until the input ends or the process is stopped. On stdio, server gets no request.
func (a *app) serve(ctx context.Context, address string, server func(*http.Request) *mcp.Server) error {
	if address == "" {
		return serve.Stdio(ctx, server(nil), a.Stdin, a.Stdout)
	}
	return serve.HTTP(ctx, address, server, func(url string) { a.stderr.Linef(render.Plain, "serving at %s", url) })
}
