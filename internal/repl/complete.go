package repl

import (
	"context"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/term"
)

func (s *session) completer(ctx context.Context) term.Completer {
	return func(line string) (int, []string) {
		command, isCommand := strings.CutPrefix(strings.TrimLeft(line, " "), "/")
		name, _ := cutWord(command)
		switch {
		case !isCommand || strings.HasPrefix(command, "/"):
			return s.completeMention(ctx, line)
		case name == command:
			return len(line) - len(name) - 1, matching("/"+name, s.commandNames())
		}
		rest := strings.TrimLeft(command[len(name):], " \t\n")
		start := lastWordStart(rest)
		typed, candidates := s.completeArgument(ctx, name, rest[:start], rest[start:])
		return len(line) - len(typed), candidates
	}
}

// lastWordStart returns where the word being typed starts. A space inside double quotes is part of it.
func lastWordStart(text string) (start int) {
	quoted := false
	for at, r := range text {
		if quoted = quoted != (r == '"'); !quoted && strings.ContainsRune(" \t\n", r) {
			start = at + 1
		}
	}
	return start
}

func (s *session) completeMention(ctx context.Context, line string) (int, []string) {
	word := strings.TrimLeft(line[strings.LastIndexAny(line, " \t\n")+1:], `(["'`)
	if typed, isMention := strings.CutPrefix(word, "@"); isMention {
		return len(line) - len(typed), s.resourceNames(ctx, typed)
	}
	return 0, nil
}

// completeArgument returns the end of the line that is to be replaced, and its candidates. Word is
// being typed, and before is the command's arguments up to it.
func (s *session) completeArgument(ctx context.Context, command, before, word string) (string, []string) {
	first, others := cutWord(strings.TrimPrefix(before, "--add "))
	whole := before + word
	if _, file, saving := strings.Cut(" "+whole, " -o "); saving && file == word && (command == "call" || command == "read") {
		return word, quoted(s.fileNames(strings.Trim(word, `"`)))
	}
	switch command {
	case "call":
		if first == "" {
			return word, s.toolNames(word)
		}
		return s.completeToolArgument(first, others, word)
	case "prompt":
		if first == "" {
			return word, s.promptNames(word)
		}
		return s.completePromptArgument(ctx, first, others, word)
	case "attach", "read":
		return s.completeResource(ctx, command, first, others, word)
	case "detach":
		names := []string{"all"}
		for _, pin := range s.Conversation.Pins() {
			names = append(names, pin.URI)
		}
		return word, quoted(matching(strings.Trim(word, `"@`), names))
	case "tools", "inspect":
		return word, s.subjectNames(command, first, word)
	case "servers", "connect":
		return whole, matching(whole, servers.Names(s.Conversation.Pool.All()))
	case "resources":
		return whole, s.resourceNames(ctx, whole)
	case "model":
		return whole, matching(whole, s.modelNames(ctx))
	case "export", "save-test":
		return whole, s.fileNames(whole)
	case "system":
		if path, isFile := strings.CutPrefix(whole, "@"); isFile {
			return path, s.fileNames(path)
		}
		return whole, matching(whole, []string{"default"})
	case "context":
		return whole, matching(whole, []string{"full"})
	case "budget":
		return word, matching(word, []string{"auto"})
	}
	if slices.ContainsFunc(Commands(), func(c Command) bool { return c.Name == command }) {
		return word, nil
	}
	return s.completePromptArgument(ctx, command, before, word)
}

func (s *session) commandNames() []string {
	var names []string
	for _, command := range Commands() {
		names = append(names, "/"+command.Name)
	}
	for _, name := range s.promptNames("") {
		names = append(names, "/"+name)
	}
	return names
}

func (s *session) promptNames(typed string) []string {
	if strings.ContainsAny(typed, `/\`) || typed == "." || typed == "~" {
		return s.fileNames(typed)
	}
	var offers []offer
	for _, prompt := range s.Conversation.Library.All() {
		if prompt.Server != nil || !slices.ContainsFunc(offers, func(o offer) bool { return o.name == prompt.Name }) {
			offers = append(offers, offer{prompt.Source, prompt.Name})
		}
	}
	return matchingOffers(typed, offers)
}

func (s *session) toolNames(typed string) []string {
	var offers []offer
	for _, server := range s.Conversation.Pool.All() {
		for _, tool := range server.Catalog().Tools {
			offers = append(offers, offer{server.Config.Name, tool.Name})
		}
	}
	return matchingOffers(typed, offers)
}

// subjectNames returns what /tools or /inspect can be asked about.
func (s *session) subjectNames(command, first, typed string) []string {
	names := slices.Concat(servers.Names(s.Conversation.Pool.All()), s.toolNames(""))
	if command == "inspect" {
		for _, server := range s.Conversation.Pool.All() {
			for _, prompt := range server.Catalog().Prompts {
				names = append(names, prompt.Name)
			}
		}
		for _, item := range s.listedResources() {
			names = append(names, item.URI)
		}
		names = append(names, "--check")
	} else if first == "" {
		names = append(names, "on", "off")
	}
	if found := matching(typed, names); len(found) > 0 {
		return found
	}
	return s.toolNames(typed)
}
