package repl

import (
	"context"
	"fmt"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func (s *session) functions(ctx context.Context) []*toolbridge.Function {
	return s.Conversation.Bridge.Functions(s.Conversation.Model.Info(ctx).Dialect)
}

func (s *session) tools(ctx context.Context, rest string) error {
	verb, pattern := cutWord(rest)
	if pattern == "on" || pattern == "off" {
		verb, pattern = pattern, verb
	}
	if (verb == "on" || verb == "off") && pattern != "" {
		count := s.Conversation.Bridge.Switch(pattern, verb == "on")
		if s.changed = true; count == 0 {
			return fmt.Errorf("no tool or server matches %q; /tools lists them", pattern)
		}
		s.notes.Linef(render.Dim, "switched %s %s", verb, words.Count(count, "tool"))
		return nil
	}
	var names []string
	var shown []*toolbridge.Function
	for _, f := range s.functions(ctx) {
		if names = append(names, f.Own.Name); rest == "" || f.Name == rest || f.Group() == rest || f.Matches(rest) {
			shown = append(shown, f)
		}
	}
	switch {
	case len(shown) == 0 && rest != "":
		return fmt.Errorf("no tool matches %q%s", rest, suggest.Hint(rest, names))
	case len(shown) == 1 && rest != "" && shown[0].Group() != rest:
		f := shown[0]
		s.Out.Raw(s.Out.Paint(render.Bold, f.Group()+":"+f.Own.Name) + s.Out.Paint(render.Dim, " ("+form.Annotations(f.Own)+")") + "\n")
		s.Out.Function(f)
	default:
		s.listTools(ctx, shown)
	}
	return nil
}

func (s *session) listTools(ctx context.Context, functions []*toolbridge.Function) {
	counter := s.Conversation.Counter(ctx)
	var groups []string
	for _, server := range s.Conversation.Pool.All() {
		groups = append(groups, server.Config.Name)
	}
	for _, group := range append(groups, toolbridge.BuiltinGroup) {
		var rows [][]render.Cell
		total := 0
		for _, f := range slices.DeleteFunc(slices.Clone(functions), func(f *toolbridge.Function) bool { return f.Group() != group }) {
			cost := counter.Count(string(f.AppendJSON(nil)))
			row := []render.Cell{{Text: f.Own.Name, Style: render.Cyan}, render.NumberCell(cost), {Text: f.Description, Style: render.Dim}}
			if f.Off {
				row[0].Style, row[1] = render.Dim, render.Cell{Text: "off", Right: true}
			} else {
				total += cost
			}
			rows = append(rows, row)
		}
		if len(rows) > 0 {
			s.Out.Linef(render.Bold, "%s: %s, %s", group, words.Count(len(rows), "tool"), words.Count(total, "token"))
			s.Out.Table(rows)
		}
	}
}
