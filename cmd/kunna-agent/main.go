// Command kunna-agent chats with a language model over MCP servers, tests its tool calls, and trials prompts.
package main

import (
	"os"

	"github.com/kunna-agent/kunna-agent/internal/cli"
)

func main() { os.Exit(cli.Main()) }
