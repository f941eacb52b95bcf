package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/inspect"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

func (a *app) promptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "prompt NAME [K=V...]",
		Short:   "Render a server's prompt or a template, and send it nowhere",
		Example: "  kunna-agent prompt campus-report building=B4",
	}
	return a.byHand(command, "prompt", func(ctx context.Context, pool *servers.Pool, name string, values map[string]string) (inspect.Result, error) {
		return inspect.Prompt(ctx, mcpctx.Library{Pool: pool, Folder: a.templatesDir()}, a.attend().Console, a.Env.ExpandHome(name), values)
	})
}
