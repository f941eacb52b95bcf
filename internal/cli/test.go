package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suite/author"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func (a *app) suiteCommands() []*cobra.Command {
	return []*cobra.Command{a.testCommand(), a.trialCommand()}
}

func (a *app) testCommand() *cobra.Command {
	var (
		flags   suiteFlags
		starter bool
	)
	command := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run suites of tool-calling cases, and fail if any falls short",
		Example: "  kunna-agent test --init suite.yaml -s 'python server.py'\n" +
			"  kunna-agent test suite.yaml --record recordings\n" +
			"  kunna-agent test suite.yaml --replay recordings --junit report.xml",
		ValidArgsFunction: completeSuites,
		RunE: func(command *cobra.Command, paths []string) error {
			switch {
			case starter && len(paths) > 1:
				return fault.Usage.Errorf("--init writes one file")
			case starter:
				return a.writeStarter(command.Context(), strings.Join(paths, ""))
			case len(paths) == 0:
				return fault.Usage.Errorf("name a suite to run; `kunna-agent test --init suite.yaml` writes one to start from")
			}
			return a.runSuites(command.Context(), paths, flags)
		},
	}
	a.addSuiteFlags(command, &flags)
	command.Flags().BoolVar(&starter, "init", false, "write a starting suite from the servers' tools, to FILE or to stdout")
	return command
}

func (a *app) writeStarter(ctx context.Context, path string) error {
	settings, err := a.settings(ctx)
	if err != nil {
		return err
	}
	pool, err := a.newPool(settings)
	if err == nil {
		err = a.connect(ctx, pool, settings)
	}
	if err != nil {
		return err
	}
	target := author.Target{Path: cmp.Or(a.Env.ExpandHome(path), "suite.yaml"), Env: a.Env, Secrets: a.secrets}
	content, cases, err := target.Starter(pool, a.flags.settings.Model)
	if err == nil && path != "" {
		err = target.Create(content)
	}
	if err != nil {
		return err
	}
	if len(target.Unset) > 0 {
		a.stderr.Warnf("secrets were left out of the suite; export %s before you run it", strings.Join(target.Unset, " and "))
	}
	switch {
	case a.flags.json:
		return a.writeJSON(struct {
			OK    bool   `json:"ok"`
			Suite string `json:"suite"`
		}{true, content})
	case path == "":
		a.stdout.Linef(render.Plain, "%s", content)
	default:
		a.stderr.Linef(render.Dim, "wrote %s to %s; reword their questions, then run it", words.Count(cases, "case"), path)
	}
	return nil
}
