package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/inspect"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

func (a *app) readCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "read URI [K=V...]",
		Short:   "Read a resource, listed or not; K=V fills in a URI template",
		Example: "  kunna-agent read campus://handbook\n  kunna-agent read 'campus://sensors/{building}' building=B4",
	}
	return a.byHand(command, "resource", func(ctx context.Context, pool *servers.Pool, name string, values map[string]string) (inspect.Result, error) {
		return inspect.Read(ctx, pool, a.attend().Console, name, values)
	})
}
