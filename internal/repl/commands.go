package repl

import (
	"context"
	"fmt"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

// A Command is a slash command.
type Command struct {
	Name, Arguments, Summary string
	run                      func(s *session, ctx context.Context, rest string) error
}

// Commands returns the slash commands, in the order of the help.
func Commands() []Command {
	return slices.Concat([]Command{
		{"help", "", "List these commands", (*session).help},
		{"servers", "[NAME]", "List the servers, or show one with its log", (*session).servers},
		{"connect", "[NAME=]COMMAND|URL", "Add a server", (*session).connect},
		{"reload", "", "Read the config again, and restart local servers", (*session).reload},
		{"tools", "[NAME | on|off PATTERN]", "List tools and their costs, show one, or switch some", (*session).tools},
		{"prompts", "", "List the prompts", (*session).prompts},
		{"prompt", "[NAME] [K=V...]", "Fill in a prompt, preview it and send it; also /NAME", (*session).prompt},
		{"resources", "[PATTERN]", "List the resources and templates", (*session).resources},
		{"attach", "[NUMBER|URI|GLOB|FILE...]", "Pin resources; @URI in a message attaches one once", (*session).attach},
		{"detach", "[NUMBER|URI|GLOB|all]", "Unpin resources", (*session).detach},
	}, inspectorCommands(), []Command{
		{"context", "[full]", "Show where the tokens go, or the exact request", (*session).context},
		{"budget", "[N|auto] [RESOURCES]", "Show or set the budget", (*session).budget},
		{"model", "[NAME]", "List the models, or switch to one", (*session).model},
		{"system", "[TEXT|@FILE|default]", "Show or set the system prompt", (*session).system},
		{"edit", "[TEXT]", "Write a message in $EDITOR", (*session).edit},
		{"retry", "", "Ask the last turn again, or go on with one that failed", (*session).retry},
		{"undo", "", "Remove the last turn", (*session).undo},
		{"clear", "", "Start a new conversation, with the same pins", (*session).clear},
	}, suiteCommands(), []Command{
		{"export", "[FILE.md|FILE.json]", "Write the conversation out", (*session).export},
		{"trace", "[N]", "Show the latest MCP and model traffic", (*session).trace},
		{"quit", "", "Leave; so does Ctrl-D", func(*session, context.Context, string) error { return errQuit }},
	})
}

func (s *session) command(ctx context.Context, name, rest string) error {
	switch name {
	case "exit", "q":
		name = "quit"
	case "", "?":
		name = "help"
	}
	var names []string
	for _, command := range Commands() {
		if command.Name == name {
			return command.run(s, ctx, rest)
		}
		names = append(names, "/"+command.Name)
	}
	for _, prompt := range s.Conversation.Library.All() {
		if prompt.Name == name || prompt.ID == name {
			return s.usePrompt(ctx, name, rest, nil)
		}
		names = append(names, "/"+prompt.Name)
	}
	return fmt.Errorf("unknown command /%s%s; /help lists them, and // sends a line that starts with a slash", name, suggest.Hint("/"+name, names))
}

func (s *session) help(context.Context, string) error {
	const narrow = 90
	var rows [][]render.Cell
	for _, command := range Commands() {
		if s.Out.Width() < narrow {
			s.Out.Raw(s.Out.Paint(render.Cyan, "/"+command.Name) + " " + s.Out.Paint(render.Dim, command.Arguments) + "\n  " + command.Summary + "\n")
			continue
		}
		rows = append(rows, []render.Cell{{Text: "/" + command.Name, Style: render.Cyan}, {Text: command.Arguments, Style: render.Dim}, {Text: command.Summary}})
	}
	s.Out.Table(rows)
	return nil
}
