package cli

import "github.com/spf13/cobra"

func (a *app) trialCommand() *cobra.Command {
	flags := suiteFlags{trial: true}
	command := &cobra.Command{
		Use:               "trial FILE",
		Short:             "Compare prompt variants and models on the same cases",
		Example:           "  kunna-agent trial trial.yaml --repeat 5 --html trial.html",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSuites,
		RunE: func(command *cobra.Command, paths []string) error {
			return a.runSuites(command.Context(), paths, flags)
		},
	}
	a.addSuiteFlags(command, &flags)
	return command
}
