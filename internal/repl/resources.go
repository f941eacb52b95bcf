package repl

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// One glob attaches at most this many resources.
const maxGlobMatches = 200

// A listed resource or template is known by its position in listedResources, from 1.
type listed struct {
	servers.Resource
	server     *servers.Server
	isTemplate bool
}

func (l listed) id() string { return l.server.Config.Name + ":" + l.URI }

func (l listed) matches(pattern string) bool {
	return words.Glob(pattern, l.URI) || words.Glob(pattern, l.id()) || words.Glob(pattern, l.Name)
}

func (s *session) listedResources() []listed {
	var all []listed
	for _, server := range s.Conversation.Pool.All() {
		catalog := server.Catalog()
		for i, resource := range slices.Concat(catalog.Resources, catalog.Templates) {
			all = append(all, listed{resource, server, i >= len(catalog.Resources)})
		}
	}
	return all
}

func (s *session) resources(_ context.Context, pattern string) error {
	pins := slices.Clone(s.Conversation.Pins())
	var rows [][]render.Cell
	for i, item := range s.listedResources() {
		if pattern != "" && !item.matches("*"+pattern+"*") {
			continue
		}
		about := item.Description
		if about == "" && item.Name != item.URI {
			about = item.Name
		}
		if len(s.Conversation.Pool.All()) > 1 {
			about = "(" + item.server.Config.Name + ") " + about
		}
		before := len(pins)
		if pins = slices.DeleteFunc(pins, mcpctx.Attachment{Server: item.server.Config.Name, URI: item.URI}.Same); len(pins) < before {
			about = "pinned · " + about
		}
		rows = append(rows, []render.Cell{render.NumberCell(i + 1), {Text: item.URI, Style: render.Cyan}, {Text: about, Style: render.Dim}})
	}
	for _, pin := range pins {
		if pattern == "" {
			rows = append(rows, []render.Cell{{}, {Text: pin.URI, Style: render.Cyan}, {Text: "pinned", Style: render.Dim}})
		}
	}
	if s.Out.Table(rows); len(rows) == 0 {
		s.notes.Linef(render.Dim, "no resources are listed; /attach still takes any URI or file")
	}
	return nil
}

// selection splits what was typed into items, with lists and ranges of numbers written out. A URI passes untouched.
func selection(typed string) []string {
	items := strings.Fields(typed)
	if split, err := words.Split(typed); err == nil && (strings.Contains(" "+typed, ` "`) || strings.Contains(" "+typed, " '")) {
		items = split
	}
	var expanded []string
	for _, item := range items {
		if strings.Trim(item, "0123456789,-") != "" {
			expanded = append(expanded, strings.TrimPrefix(item, "@"))
			continue
		}
		for span := range strings.FieldsFuncSeq(item, func(r rune) bool { return r == ',' }) {
			from, to, _ := strings.Cut(span, "-")
			first, _ := strconv.Atoi(from) // What is no number is 0, which is reported as out of range.
			last, _ := strconv.Atoi(to)
			for n := first; n <= min(max(first, last), first+maxGlobMatches); n++ {
				expanded = append(expanded, strconv.Itoa(n))
			}
		}
	}
	return expanded
}

func (s *session) attach(ctx context.Context, rest string) error {
	if rest == "" {
		err := s.resources(ctx, "")
		if err == nil && s.console.Interactive {
			rest, err = form.Ask(ctx, s.console, "Attach which (numbers, a glob or a URI)?", nil)
		}
		if err != nil || rest == "" {
			return err
		}
	}
	first, variables := cutWord(rest)
	if key, _, named := strings.Cut(variables, "="); named && !strings.ContainsAny(key, ": /") {
		return s.attachOne(ctx, first, variables)
	}
	items := selection(rest)
	if _, _, err := s.Conversation.Pool.Resource(rest); err == nil || textfile.IsFile(s.Env.ExpandHome(rest)) {
		items = []string{rest}
	}
	var failures []error
	for _, item := range items {
		if err := s.attachOne(ctx, item, ""); ctx.Err() != nil || errors.Is(err, form.ErrCancelled) {
			return err
		} else if err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (s *session) attachOne(ctx context.Context, item, variables string) error {
	names, err := s.resolveResources(ctx, item, variables)
	if err != nil {
		return err
	}
	var files []string
	if path := s.Env.ExpandHome(item); len(names) == 0 && textfile.IsFile(path) {
		files = []string{path}
	} else if len(names) == 0 {
		files, _ = filepath.Glob(path) // A malformed pattern matches nothing.
		files = slices.DeleteFunc(files, func(path string) bool { return !textfile.IsFile(path) })
	}
	switch count := len(names) + len(files); {
	case count > maxGlobMatches:
		return fmt.Errorf("%s matches %d resources, and the limit is %d; narrow it", item, count, maxGlobMatches)
	case count == 0 && (strings.Contains(item, "*") || !strings.Contains(item, ":")):
		return fmt.Errorf("no resource or file matches %s; /resources lists the resources", item)
	case count == 0:
		names = []string{item}
	}
	for i, name := range append(names, files...) {
		var attachment mcpctx.Attachment
		if i < len(names) {
			attachment, err = s.Conversation.PinResource(ctx, name)
		} else {
			attachment, err = s.Conversation.PinFile(name)
		}
		if err != nil {
			return err
		}
		s.changed = true
		size := 0
		for _, doc := range attachment.Docs {
			size += s.Conversation.Counter(ctx).Estimate(doc.Text)
		}
		s.notes.Linef(render.Dim, "pinned %s (%s)", attachment.URI, words.Count(size, "token"))
	}
	return nil
}

// resolveResources returns the [SERVER:]URI of what a number, a template or a glob stands for, or none.
func (s *session) resolveResources(ctx context.Context, item, variables string) ([]string, error) {
	all := s.listedResources()
	if number, err := strconv.Atoi(item); err == nil && (number < 1 || number > len(all)) {
		return nil, fmt.Errorf("there is no resource %d; /resources numbers %d", number, len(all))
	} else if err == nil {
		item = all[number-1].id()
	}
	server, resource, err := s.Conversation.Pool.Resource(item)
	if err != nil && !errors.Is(err, servers.ErrNotListed) {
		return nil, err
	}
	if err == nil && slices.Contains(all, listed{resource, server, true}) {
		values, err := words.Assign(variables, nil)
		if err != nil {
			return nil, err
		}
		uri, err := form.URI(ctx, s.console, server, resource.URI, values)
		return []string{server.Config.Name + ":" + uri}, err
	} else if err == nil {
		return []string{item}, nil
	}
	var names []string
	for _, each := range all {
		if !each.isTemplate && each.matches(item) {
			names = append(names, each.id())
		}
	}
	return names, nil
}

func (s *session) detach(ctx context.Context, rest string) error {
	pins := s.Conversation.Pins()
	if len(pins) == 0 {
		return errors.New("nothing is pinned; /attach pins a resource")
	}
	if rest == "" && len(pins) > 1 && s.console.Interactive {
		err := s.resources(ctx, "")
		if err == nil {
			rest, err = form.Ask(ctx, s.console, "Detach which (numbers, a glob, a URI or all)?", nil)
		}
		if err != nil || rest == "" {
			return err
		}
	}
	all, items := s.listedResources(), append(selection(rest), rest)
	removed := s.Conversation.Unpin(ctx, func(pin mcpctx.Attachment) bool {
		id := pin.Server + ":" + pin.URI
		return slices.ContainsFunc(items, func(item string) bool {
			if number, err := strconv.Atoi(item); err == nil && number >= 1 && number <= len(all) {
				return all[number-1].id() == id
			}
			return item == "" || item == "all" || words.Glob(s.Env.ExpandHome(item), pin.URI) || words.Glob(item, id) ||
				slices.ContainsFunc(all, func(each listed) bool { return each.id() == id && each.Name == item })
		})
	})
	if len(removed) == 0 {
		return fmt.Errorf("no pin matches %s; /resources marks the pins", rest)
	}
	s.changed = true
	for _, pin := range removed {
		s.notes.Linef(render.Dim, "unpinned %s", pin.URI)
	}
	return nil
}
