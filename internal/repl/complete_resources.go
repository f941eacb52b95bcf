package repl

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/kunna-agent/kunna-agent/internal/servers"
)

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
