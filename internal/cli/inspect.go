package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/inspect"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

func (a *app) inspectorCommands() []*cobra.Command {
	return []*cobra.Command{a.inspectCommand(), a.callCommand(), a.promptCommand(), a.readCommand()}
}

func (a *app) inspectCommand() *cobra.Command {
	var check bool
	var providerName string
	command := &cobra.Command{
		Use:   "inspect [NAME]",
		Short: "Show what servers offer and what it costs in tokens, or check it",
		Long: "Show what servers offer and what it costs in tokens, or check it.\n\n" +
			"NAME is a server, a [SERVER:]TOOL, a prompt, a URI, or a glob over those.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.inspect(command.Context(), strings.Join(args, ""), providerName, check)
		},
	}
	a.flags.addServerFlags(command.Flags())
	a.flags.addJSONFlag(command.Flags())
	command.Flags().BoolVar(&check, "check", false, "report what will go wrong with models, and exit 1 on errors")
	command.Flags().StringVar(&providerName, "provider", "", "show and check tools for the provider `NAME` alone, such as gemini or ollama")
	return command
}

func (a *app) inspect(ctx context.Context, name, providerName string, check bool) error {
	providers, dialect, err := providersNamed(providerName)
	if err != nil {
		return err
	}
	counter := a.counters.For("")
	go counter.Load()
	pool, unreachable := a.connectFor(ctx, name)
	if pool == nil || ctx.Err() != nil || (unreachable != nil && !a.flags.json) {
		return unreachable
	} else if unreachable != nil {
		name = ""
	}
	survey, err := inspect.NewSurvey(pool, dialect, counter, name)
	switch {
	case err != nil:
	case check:
		err = a.showCheck(survey.Check(providers))
	case a.flags.json:
		err = a.writeJSON(survey.Listing())
	default:
		survey.Show(a.stdout)
	}
	if unreachable != nil {
		return unreachable
	}
	return err
}

func (a *app) showCheck(report inspect.Report) error {
	if !a.flags.json {
		report.Show(a.stdout)
	} else if err := a.writeJSON(report); err != nil {
		return err
	}
	if !report.OK {
		return errReported
	}
	return nil
}

// providersNamed returns one provider with its dialect, or for "" all of them with the common one.
func providersNamed(name string) ([]provider.Row, llm.Dialect, error) {
	if name == "" {
		return provider.Rows(), llm.Dialect{}, nil
	}
	var names []string
	for _, row := range provider.Rows() {
		if names = append(names, row.Name); slices.Contains(append(row.Aliases, row.Name), strings.ToLower(name)) {
			return []provider.Row{row}, row.Dialect, nil
		}
	}
	return nil, llm.Dialect{}, fault.Usage.Errorf("--provider: unknown provider %q%s; the providers are %s", name, suggest.Hint(name, names), strings.Join(names, ", "))
}
