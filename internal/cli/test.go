package cli

import "github.com/spf13/cobra"

func (a *app) suiteCommands() []*cobra.Command { return nil }
