package servers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

// ErrNotListed means that no server lists a name.
var ErrNotListed = errors.New("no server lists it")

// find resolves [SERVER:]NAME among one kind of descriptor.
func find[T any](p *Pool, kind, text string, list func(*Catalog) []T, nameOf func(T) string) (*Server, T, error) {
	var (
		owners []*Server
		found  T
		names  []string
	)
	only, bare := p.Qualified(text)
	for _, s := range p.All() {
		for _, item := range list(s.Catalog()) {
			name := nameOf(item)
			if names = append(names, name); (s == only && name == bare) || (name == text && only == nil) {
				owners, found = append(owners, s), item
			}
		}
	}
	switch len(owners) {
	case 1:
		return owners[0], found, nil
	case 0:
		return only, found, fault.Usage.Errorf("unknown %s %q: %w%s", kind, text, ErrNotListed, suggest.Hint(bare, names))
	}
	return nil, found, fault.Usage.Errorf("several servers have the %s %q; write %s:%s", kind, text, strings.Join(Names(owners), ":"+text+" or "), text)
}

// Tool resolves [SERVER:]NAME. With ErrNotListed it returns the server, if one was named.
func (p *Pool) Tool(text string) (*Server, Tool, error) {
	return find(p, "tool", text, func(c *Catalog) []Tool { return c.Tools }, func(t Tool) string { return t.Name })
}

// Prompt resolves [SERVER:]NAME. With ErrNotListed it returns the server, if one was named.
func (p *Pool) Prompt(text string) (*Server, Prompt, error) {
	return find(p, "prompt", text, func(c *Catalog) []Prompt { return c.Prompts }, func(p Prompt) string { return p.Name })
}

// Resource resolves [SERVER:]URI among the listed resources and templates.
func (p *Pool) Resource(text string) (*Server, Resource, error) {
	all := func(c *Catalog) []Resource { return slices.Concat(c.Resources, c.Templates) }
	return find(p, "resource", text, all, func(r Resource) string { return r.URI })
}

// Owners returns the servers that may have [SERVER:]URI, likeliest first, and the bare URI. Those
// that list it come first, then those with a matching template, then with its scheme, then the rest.
// Known reports whether anything but the last spoke for them.
func (p *Pool) Owners(text string) (owners []*Server, uri string, known bool) {
	var tiers [4][]*Server
	for _, s := range p.All() {
		if s.Catalog().Has("resources") {
			tier := s.Catalog().closeness(text)
			tiers[tier] = append(tiers[tier], s)
		}
	}
	if only, bare := p.Qualified(text); only != nil && len(tiers[0])+len(tiers[1]) == 0 && (len(tiers[2]) == 0 || strings.Contains(bare, ":")) {
		return []*Server{only}, bare, only.Catalog().closeness(bare) < 3
	}
	// A URI goes to no server that has shown no sign of it, while another has.
	if owners = slices.Concat(tiers[:3]...); len(owners) > 0 {
		return owners, text, true
	}
	return tiers[3], text, false
}

func (c *Catalog) closeness(uri string) int {
	if slices.ContainsFunc(c.Resources, func(r Resource) bool { return r.URI == uri }) {
		return 0
	}
	for _, listed := range c.Templates {
		if template, err := uritemplate.New(listed.URI); err == nil && template.Regexp().MatchString(uri) {
			return 1
		}
	}
	scheme, _, hasScheme := strings.Cut(uri, ":")
	sameScheme := func(r Resource) bool { return strings.HasPrefix(r.URI, scheme+":") }
	if hasScheme && (slices.ContainsFunc(c.Resources, sameScheme) || slices.ContainsFunc(c.Templates, sameScheme)) {
		return 2
	}
	return 3
}

// Read reads [SERVER:]URI from the first of its owners that has it.
func (p *Pool) Read(ctx context.Context, text string) (server *Server, uri string, result Result, err error) {
	if _, _, err := p.Resource(text); err != nil && !errors.Is(err, ErrNotListed) {
		return nil, text, "", err
	}
	owners, uri, _ := p.Owners(text)
	if len(owners) == 0 {
		return nil, uri, "", fmt.Errorf("cannot read %s: no connected server has resources", uri)
	}
	var first error
	for _, s := range owners {
		if result, err = s.ReadResource(ctx, uri); err == nil && len(result.Get("contents.0").Raw) > 0 {
			return s, uri, result, nil
		} else if err == nil {
			err = errors.New("it has no contents")
		}
		if first == nil {
			first = fmt.Errorf("cannot read %s from %s: %w", uri, s.Config.Name, err)
		}
	}
	var listed []string
	for _, s := range owners {
		for _, resource := range s.Catalog().Resources {
			listed = append(listed, resource.URI)
		}
	}
	if slices.Contains(listed, uri) {
		return nil, uri, "", first
	}
	return nil, uri, "", fmt.Errorf("%w%s", first, suggest.Hint(uri, listed))
}
