package cli

import (
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/config"
)

func (a *app) loginCommands() []*cobra.Command { return nil }

func (a *app) authorizer(config.Server, func() func()) auth.OAuthHandler { return nil }
