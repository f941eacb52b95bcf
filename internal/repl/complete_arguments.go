package repl

import (
	"context"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// completePair completes K=V: one of the names that others has not set, or a value for the name that was typed.
func completePair(names []string, others, word string, values func(name, typed string, given map[string]string) []string) (string, []string) {
	given, _ := words.Assign(others, nil, names...) // Loose words set nothing.
	if name, typed, named := strings.Cut(word, "="); named && slices.Contains(names, name) {
		return typed, quoted(values(name, strings.Trim(typed, `"`), given))
	}
	var open []string
	for _, name := range names {
		if _, set := given[name]; !set {
			open = append(open, name+"=")
		}
	}
	return word, matching(word, open)
}

func (s *session) completeToolArgument(name, others, word string) (string, []string) {
	_, tool, err := s.Conversation.Pool.Tool(name)
	if err != nil {
		return word, nil
	}
	root := schema.Root(tool.Schema)
	return completePair(root.Names(), others, word, func(name, typed string, _ map[string]string) (values []string) {
		for _, choice := range root.Property(name).Choices() {
			values = append(values, choice.Value.Plain())
		}
		if slices.Contains(root.Property(name).Types(), "boolean") {
			values = append(values, "true", "false")
		}
		return matching(typed, values)
	})
}

func (s *session) completePromptArgument(ctx context.Context, name, others, word string) (string, []string) {
	prompt, err := s.Conversation.Library.Find(s.Env.ExpandHome(name))
	if err != nil {
		return word, nil
	}
	suggest := func(name, typed string, given map[string]string) []string {
		if prompt.Server == nil {
			return nil
		}
		return prompt.Server.Complete(ctx, servers.Completion{Prompt: prompt.Name, Argument: name, Typed: typed, Others: given})
	}
	typed, candidates := completePair(prompt.ArgumentNames(), others, word, suggest)
	if len(candidates) > 0 || word == "" || strings.Contains(word, "=") {
		return typed, candidates
	}
	if name, given := looseArgument(prompt, others); name != "" {
		candidates = quoted(suggest(name, strings.Trim(word, `"`), given))
	}
	return word, candidates
}

// looseArgument returns the argument that a word without a name would set after others, and what those set.
func looseArgument(prompt mcpctx.Prompt, others string) (string, map[string]string) {
	const marker = "\x00"
	given, _ := assign(prompt, others+" "+marker) // A line that cannot be read sets nothing.
	for name, value := range given {
		if value == marker {
			delete(given, name)
			return name, given
		}
	}
	return "", nil
}
