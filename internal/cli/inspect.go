package cli

import "github.com/spf13/cobra"

func (a *app) inspectorCommands() []*cobra.Command { return nil }
