package mcpctx

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/template"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// A Prompt is a server's prompt or a template. Server is nil for a template.
type Prompt struct {
	Name, Description string
	// Source is the server's name, "bundled" or "file". ID finds the prompt again.
	Source, ID string
	Arguments  []template.Argument
	Server     *servers.Server

	template *template.Template
}

// A Library is every prompt within reach.
type Library struct {
	Pool *servers.Pool
	// Folder holds the user's own templates. It may be "" or missing.
	Folder string
}

const bundled = "bundled"

// FromServer returns a prompt that a server lists.
func FromServer(server *servers.Server, listed servers.Prompt) Prompt {
	prompt := Prompt{Name: listed.Name, Description: listed.Description, Source: server.Config.Name, ID: server.Config.Name + ":" + listed.Name, Server: server}
	for _, argument := range listed.Arguments {
		prompt.Arguments = append(prompt.Arguments, template.Argument{Name: argument.Name, Description: argument.Description, Required: argument.Required})
	}
	return prompt
}

func fromTemplate(t *template.Template, source, id string) Prompt {
	return Prompt{Name: t.Name, Description: t.Description, Source: source, ID: id, Arguments: t.Arguments, template: t}
}

// All returns the servers' prompts, then the user's templates, then the bundled ones. A template
// that cannot be read is left out, and Find says why.
func (l Library) All() []Prompt {
	var all []Prompt
	for _, server := range l.Pool.All() {
		for _, listed := range server.Catalog().Prompts {
			all = append(all, FromServer(server, listed))
		}
	}
	entries, _ := os.ReadDir(l.Folder) // Most users have no such folder.
	for _, entry := range entries {
		if path := filepath.Join(l.Folder, entry.Name()); filepath.Ext(path) == ".md" {
			if t, err := template.Load(path); err == nil {
				all = append(all, fromTemplate(t, "file", path))
			}
		}
	}
	entries, _ = fs.ReadDir(prompts.Templates(), ".") // These are compiled in, and tested.
	for _, entry := range entries {
		text, _ := fs.ReadFile(prompts.Templates(), entry.Name())
		if t, err := template.Parse(entry.Name(), string(text)); err == nil {
			all = append(all, fromTemplate(t, bundled, bundled+":"+t.Name))
		}
	}
	return all
}

// IsPath reports whether a prompt's name is written as a file's.
func IsPath(name string) bool {
	return strings.ContainsAny(name, `/\`) || slices.Contains([]string{".md", ".markdown", ".txt", ".prompt"}, strings.ToLower(filepath.Ext(name)))
}

// Find resolves [SERVER:]NAME, a template's name, or the path of a template file.
func (l Library) Find(name string) (Prompt, error) {
	server, listed, err := l.Pool.Prompt(name)
	if err == nil {
		return FromServer(server, listed), nil
	} else if !errors.Is(err, servers.ErrNotListed) {
		return Prompt{}, err
	}
	path := name
	if !IsPath(name) {
		path = filepath.Join(l.Folder, name+".md")
	}
	if _, err := os.Stat(path); IsPath(name) || (err == nil && l.Folder != "") {
		t, err := template.Load(path)
		if err != nil {
			return Prompt{}, err
		}
		return fromTemplate(t, "file", path), nil
	}
	var names []string
	for _, prompt := range l.All() {
		if prompt.Name == name || prompt.ID == name {
			return prompt, nil
		}
		names = append(names, prompt.Name)
	}
	const shown = 12
	return Prompt{}, fault.Usage.Errorf("unknown prompt %q%s; the prompts include %s", name, suggest.Hint(name, names), strings.Join(names[:min(len(names), shown)], ", "))
}

// ArgumentNames returns the names of the prompt's arguments, in order.
func (p Prompt) ArgumentNames() []string {
	names := make([]string, len(p.Arguments))
	for i, argument := range p.Arguments {
		names[i] = argument.Name
	}
	return names
}

// Check names every required argument that is missing, and any that the prompt does not take.
func (p Prompt) Check(values map[string]string) error {
	names := p.ArgumentNames()
	for _, given := range slices.Sorted(maps.Keys(values)) {
		// A server may take arguments without declaring any.
		if !slices.Contains(names, given) && (p.Server == nil || len(names) > 0) {
			return fault.Usage.Errorf("the prompt %s has no argument %q%s; it takes [%s]", p.Name, given, suggest.Hint(given, names), strings.Join(names, ", "))
		}
	}
	var missing []string
	for _, argument := range p.Arguments {
		if _, given := values[argument.Name]; argument.Required && !given {
			missing = append(missing, argument.Name)
		}
	}
	if len(missing) > 0 {
		return fault.Usage.Errorf("the prompt %s is missing %s; give it as %s=VALUE", p.Name, strings.Join(missing, " and "), missing[0])
	}
	return nil
}

// Render checks the arguments and returns the prompt's messages.
func (p Prompt) Render(ctx context.Context, values map[string]string) ([]llm.Message, error) {
	if err := p.Check(values); err != nil {
		return nil, err
	}
	if p.Server == nil {
		return p.template.Render(values), nil
	}
	result, err := p.Server.GetPrompt(ctx, p.Name, values)
	if err != nil {
		return nil, fmt.Errorf("cannot get the prompt %s: %w", p.ID, err)
	}
	messages := PromptMessages(result)
	if len(messages) == 0 {
		return nil, fmt.Errorf("the prompt %s has no messages", p.ID)
	}
	return messages, nil
}
