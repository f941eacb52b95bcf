package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/repl"
)

func (a *app) chatCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "chat",
		Short: "Open the chat; with piped input, each line is a turn",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return a.chat(command.Context()) },
	}
	a.flags.addConversationFlags(command.Flags())
	return command
}

func (a *app) chat(ctx context.Context) error {
	first, err := a.promptInput()
	if err == nil {
		err = a.openTrace(true)
	}
	if err != nil {
		return err
	}
	attendant := a.attend()
	attendant.Printer = render.NewPrinter(a.stdout, a.stderr)
	if attendant.Console.Interactive {
		defer attendant.Console.HoldKeys(a.stdout)()
		go a.counters.For("").Load()
	}
	conversation, err := a.openConversation(ctx, attendant.Printer.Emit, tolerance{noModel: true, noServers: attendant.Console.Interactive})
	if err != nil {
		return err
	}
	return repl.Run(a.lifetime, repl.Options{ //nolint:contextcheck // Ctrl-C ends a turn, not the chat.
		Conversation: conversation, Attendant: attendant, Out: a.stdout, Env: a.Env, Trace: a.trace, First: first, ResumeFlags: a.flags.forResume(),
		Interruptible: a.Interruptible, NewJournal: a.newJournal, Settings: a.settings,
		OpenModel: func(ctx context.Context, name string) (*provider.Model, error) {
			settings := conversation.Settings
			// A name without a provider is another model at the same endpoint.
			if _, named := settings.Models[name]; named || (provider.HasPrefix(name) && !offeredAsTyped(ctx, conversation.Model, name)) {
				settings.BaseURL, settings.Provider, settings.API = "", "", ""
			}
			settings.Model = name
			return a.openModel(ctx, settings)
		},
		ParseServer: func(spec string, taken []config.Server) (config.Server, error) {
			l, err := a.readLayers()
			if err != nil {
				return config.Server{}, err
			}
			// The headers of --header are for the URLs of --server alone.
			return a.parseServer(spec, nil, taken, config.MergeServers(l.named.Servers, l.user.Servers))
		},
	})
}

// offeredAsTyped reports whether the endpoint in use lists a name, as a router lists openai/gpt-5.
func offeredAsTyped(ctx context.Context, model llm.Model, name string) bool {
	current, ok := model.(*provider.Model)
	return ok && slices.Contains(current.Siblings(ctx), name)
}
