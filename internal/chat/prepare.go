package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// prepare applies what has changed since the last turn: lists, pins and instructions.
func (c *Conversation) prepare(ctx context.Context) error {
	c.Refresh(ctx)
	// What was read for the first turn is fresh, even with a ttlMs of 0.
	c.refreshPins(ctx, len(c.exchanges) > 0)
	info := c.Agent.Info(ctx)
	if c.modelName = info.Name; info.NoTools && !c.toldNoTools {
		c.toldNoTools = true
		c.Emit.Warnf("%s", agent.NoToolsNotice)
	}
	c.Agent.System = cmp.Or(c.Settings.System, prompts.System.String())
	if text := c.instructions(); text == "" {
		c.Agent.Instructions = nil
	} else if c.Agent.Instructions == nil || c.Agent.Instructions.Text != text {
		c.Agent.Instructions = &llm.Document{Ref: "notes", Name: "instructions", Text: text}
		c.Agent.Shelf.Add(c.Agent.Instructions)
	}
	return c.resolveToolChoice(info)
}

// Refresh lists again the servers whose lists have changed, and says what is different.
func (c *Conversation) Refresh(ctx context.Context) {
	before := map[*servers.Server]*servers.Catalog{}
	for _, server := range c.Pool.All() {
		before[server] = server.Catalog()
	}
	for _, server := range c.Pool.Refresh(ctx) {
		if err := server.Err(); err != nil && ctx.Err() == nil {
			c.Emit.Warnf("server %s: %v", server.Config.Name, err)
		} else if old := before[server]; old != nil && !slices.Equal(old.Tools, server.Catalog().Tools) {
			c.Emit.Noticef("%s has changed its tools; it now has %d", server.Config.Name, len(server.Catalog().Tools))
		}
	}
}

// SystemPrompt returns the user's system prompt or the default, with the servers' instructions.
func (c *Conversation) SystemPrompt() string {
	return strings.TrimSpace(cmp.Or(c.Settings.System, prompts.System.String()) + llm.Separator + c.instructions())
}

func (c *Conversation) instructions() string {
	var parts []string
	for _, server := range c.Pool.All() {
		if text := strings.TrimSpace(server.Catalog().Instructions); text != "" {
			parts = append(parts, prompts.ServerInstructions.With("server", server.Config.Name, "text", text))
		}
	}
	return strings.Join(parts, llm.Separator)
}

// resolveToolChoice turns a choice of [SERVER:]TOOL into the name that the model knows.
func (c *Conversation) resolveToolChoice(info llm.Info) error {
	choice := c.Settings.ToolChoice
	if c.Agent.Options.ToolChoice = choice; slices.Contains([]string{"", "auto", "none", "required"}, choice) {
		return nil
	}
	for _, f := range c.Bridge.Functions(info.Dialect) {
		if f.Name == choice || f.Matches(choice) {
			c.Agent.Options.ToolChoice = f.Name
			return nil
		}
	}
	return fault.Usage.Errorf("--tool-choice is auto, none, required or a tool's name, and there is no tool %q", choice)
}
