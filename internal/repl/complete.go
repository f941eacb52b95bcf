package repl

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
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

// matching returns the names that start with what was typed, in any letter case, or else those that hold it.
func matching(typed string, names []string) []string {
	var starting, holding []string
	typed = strings.ToLower(typed)
	for _, name := range names {
		if at := strings.Index(strings.ToLower(name), typed); at == 0 {
			starting = append(starting, name)
		} else if at > 0 {
			holding = append(holding, name)
		}
	}
	if len(starting) > 0 {
		return starting
	}
	return holding
}

// quoted makes each value one word. A folder's quote stays open, so that its files can follow.
func quoted(values []string) []string {
	for i, value := range values {
		if strings.ContainsAny(value, " \t\"") {
			if values[i] = `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(value); !strings.HasSuffix(value, "/") {
				values[i] += `"`
			}
		}
	}
	return values
}

// An offer is a name, and the server or other source that has it.
type offer struct{ source, name string }

// matchingOffers writes a name as SOURCE:NAME where several sources have it, or where that is being typed.
func matchingOffers(typed string, offers []offer) []string {
	count := map[string]int{}
	for _, o := range offers {
		count[o.name]++
	}
	var bare, full []string
	for _, o := range offers {
		if full = append(full, o.source+":"+o.name); count[o.name] > 1 {
			bare = append(bare, full[len(full)-1])
		} else {
			bare = append(bare, o.name)
		}
	}
	// A URI's scheme may be its server's name too, so a bare name comes first.
	if found := matching(typed, bare); len(found) > 0 {
		return found
	}
	return matching(typed, full)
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

func (s *session) completeResource(ctx context.Context, command, first, others, word string) (string, []string) {
	if server, resource, err := s.Conversation.Pool.Resource(first); err == nil {
		if template, err := uritemplate.New(resource.URI); err == nil && len(template.Varnames()) > 0 {
			return completePair(template.Varnames(), others, word, func(name, typed string, given map[string]string) []string {
				return server.Complete(ctx, servers.Completion{Template: resource.URI, Argument: name, Typed: typed, Others: given})
			})
		}
	}
	word = strings.TrimPrefix(word, "@")
	typed := strings.Trim(word, `"`)
	names := s.resourceNames(ctx, typed)
	if command == "attach" {
		names = append(names, s.fileNames(typed)...)
		if starting := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, typed) }); len(starting) > 0 {
			names = starting
		}
	}
	return word, quoted(names)
}

// resourceNames returns listed URIs, the starts of templates, and the servers' values for the variable being typed.
func (s *session) resourceNames(ctx context.Context, typed string) []string {
	var offers []offer
	var filled []string
	for _, item := range s.listedResources() {
		start, _, _ := strings.Cut(item.URI, "{")
		if !item.isTemplate {
			offers = append(offers, offer{item.server.Config.Name, item.URI})
			continue
		}
		if !strings.HasSuffix(start, "/") {
			start = item.URI // A space would follow its start, so its variables are given as K=V.
		}
		values := fillTemplate(ctx, item, typed)
		if filled = append(filled, values...); len(values) == 0 {
			offers = append(offers, offer{item.server.Config.Name, start})
		}
	}
	return append(matchingOffers(typed, offers), filled...)
}

// fillTemplate follows what was typed along a template, and continues it with the server's values for the variable that it ends in.
func fillTemplate(ctx context.Context, template listed, typed string) (uris []string) {
	literal, pattern, _ := strings.Cut(template.URI, "{")
	rest, follows := strings.CutPrefix(typed, literal)
	if !follows {
		rest, follows = strings.CutPrefix(typed, template.server.Config.Name+":"+literal)
	}
	for given := map[string]string{}; follows && pattern != ""; {
		expression, after, _ := strings.Cut(pattern, "}")
		name := strings.TrimPrefix(expression, "+")
		variable, err := uritemplate.New("{" + expression + "}")
		if err != nil || !slices.Equal(variable.Varnames(), []string{name}) {
			return nil
		}
		literal, pattern, _ = strings.Cut(after, "{")
		if value, next, passed := strings.Cut(rest, literal); passed && literal != "" {
			given[name], rest = unescaped(value), next
			continue
		}
		for _, value := range template.server.Complete(ctx, servers.Completion{Template: template.URI, Argument: name, Typed: unescaped(rest), Others: given}) {
			if escaped, err := variable.Expand(uritemplate.Values{name: uritemplate.String(value)}); err == nil {
				uris = append(uris, strings.TrimSuffix(typed, rest)+escaped+literal)
			}
		}
		break
	}
	return uris
}

func unescaped(value string) string {
	if plain, err := url.PathUnescape(value); err == nil {
		return plain
	}
	return value
}

// fileNames returns the paths that continue what was typed. A folder's ends in a slash, and a hidden file needs its dot.
func (s *session) fileNames(typed string) (paths []string) {
	folder, start := filepath.Split(typed)
	if typed == "~" {
		return []string{"~/"}
	}
	path := filepath.Join(s.Env.ExpandHome(folder), ".")
	entries, _ := os.ReadDir(path) // What cannot be read offers nothing.
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || (start == "" && name[0] == '.') {
			continue
		}
		if info, err := os.Stat(filepath.Join(path, name)); err == nil && info.IsDir() {
			name += "/"
		}
		paths = append(paths, folder+name)
	}
	return paths
}
