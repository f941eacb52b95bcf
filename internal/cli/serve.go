package cli

import (
	"context"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/serve"
	"github.com/kunna-agent/kunna-agent/internal/serve/demo"
	"github.com/kunna-agent/kunna-agent/internal/serve/skills"
)

func (a *app) serveCommand() *cobra.Command {
	endpoint := &serve.Endpoint{Listening: func(url string, public bool) {
		if a.stderr.Linef(render.Plain, "serving at %s", url); public {
			a.stderr.Warnf("other machines can reach this address, and it asks for no password")
		}
	}}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a built-in MCP server, on stdio or HTTP",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return fault.Usage.Errorf("name a server: `serve demo` or `serve skills DIR`")
		},
	}
	command.PersistentFlags().StringVar(&endpoint.Address, "http", "", "serve Streamable HTTP at `ADDR`, path /mcp; a bare port binds loopback")
	command.PersistentFlags().StringArrayVar(&endpoint.Hosts, "allow-host", nil, "a further `NAME` to accept as Host and Origin, such as a proxy's (repeatable)")
	command.AddCommand(a.serveSkillsCommand(endpoint), &cobra.Command{
		Use:   "demo",
		Short: "Serve an invented campus: buildings, rooms, sensors and a handbook",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			server := demo.New(version())
			return a.serve(command.Context(), *endpoint, server, func(*http.Request) (*mcp.Server, error) { return server, nil })
		},
	})
	return command
}

func (a *app) serveSkillsCommand(endpoint *serve.Endpoint) *cobra.Command {
	var scope skills.Scope
	var libraries, categories, tags []string
	command := &cobra.Command{
		Use:   "skills DIR",
		Short: "Serve a folder of skills, documents and prompts; each folder in it is a library",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one folder to serve")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			folder, err := skills.Open(a.Env.ExpandHome(args[0]), func(warning string) { a.stderr.Warnf("%s", warning) })
			if err != nil {
				return err
			}
			defer folder.Close()
			scope.Ceilings = []skills.Ceiling{skills.NewCeiling(libraries, categories, tags)}
			if err := folder.Check(scope.Ceilings[0]); err != nil {
				return err
			}
			release := version()
			return a.serve(command.Context(), *endpoint, folder.Server(release, scope), func(request *http.Request) (*mcp.Server, error) {
				narrowed, err := scope.For(request)
				return folder.Server(release, narrowed), err
			})
		},
	}
	set := command.Flags()
	set.StringArrayVar(&libraries, "library", nil, "serve only these libraries, as `A,B`")
	set.StringArrayVar(&categories, "categories", nil, "serve only what has one of the categories `A,B` in its front matter")
	set.StringArrayVar(&tags, "tags", nil, "serve only what has one of the tags `A,B` in its front matter")
	set.Var(parsed[bool]{&scope.NoResources, skills.ParseOff, "on|off"}, "resources", "off lists the tools list_resources and read_resource, for a client without resources")
	set.Var(parsed[bool]{&scope.NoPrompts, skills.ParseOff, "on|off"}, "prompts", "off lists the tools list_prompts and get_prompt, for a client without prompts")
	return command
}

// serve runs until the input ends or the process is stopped.
func (a *app) serve(ctx context.Context, endpoint serve.Endpoint, onStdio *mcp.Server, overHTTP serve.Source) error {
	if endpoint.Address == "" {
		return serve.Stdio(ctx, onStdio, a.Stdin, a.Stdout)
	}
	return serve.HTTP(ctx, endpoint, overHTTP)
}
