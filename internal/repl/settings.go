package repl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// context shows the last request or, if something has changed since, what the next would hold.
func (s *session) context(ctx context.Context, rest string) error {
	if rest != "" && rest != "full" {
		return errors.New("/context takes only the word full")
	}
	plan, reported, title := s.last.Plan, s.last.Reported, "The last request:"
	if plan == nil || s.changed {
		var err error
		if plan, err = s.Conversation.Preview(ctx, chat.Input{}); err != nil {
			return err
		}
		reported, title = 0, "The next request, before its question:"
	}
	s.notes.Linef(render.Dim, "%s", title)
	if rest == "full" {
		s.Out.Linef(render.Plain, "%s", jsonx.Indent(string(provider.RequestJSON(ctx, s.Conversation.Model, plan.Request))))
		return nil
	}
	s.Out.Ledger(plan.Ledger(reported))
	return nil
}

func (s *session) budget(ctx context.Context, rest string) error {
	settings := &s.Conversation.Agent.Settings
	limits := []int{settings.Budget, settings.ResourceBudget}
	for i, word := range strings.Fields(rest) {
		limit, err := config.ParseCount(word)
		if i >= len(limits) || (err != nil && word != "auto") {
			return errors.New("give a budget such as 8k or auto, and after it a budget for resources if you want one")
		}
		limits[i], s.changed = limit, true
	}
	if rest != "" {
		s.Conversation.Agent.SetBudgets(limits[0], limits[1])
	}
	line := "The budget is " + words.Count(s.Conversation.Agent.EffectiveBudget(ctx), "token")
	if settings.ResourceBudget > 0 {
		line += ", at most " + words.Number(settings.ResourceBudget) + " for resources"
	}
	if window := s.Conversation.Model.Info(ctx).Window; window > 0 {
		line += "; the model's window is " + words.Number(window)
	}
	s.Out.Linef(render.Plain, "%s.", line)
	return nil
}

func (s *session) modelNames(ctx context.Context) []string {
	names := slices.Sorted(maps.Keys(s.Conversation.Settings.Models))
	if current, ok := s.Conversation.Model.(*provider.Model); ok {
		if names = append(names, current.Siblings(ctx)...); !slices.Contains(names, current.Name()) {
			names = append(names, current.Name())
		}
	}
	return names
}

func (s *session) model(ctx context.Context, name string) error {
	current := s.Conversation.Model.Info(ctx).Name
	if name == "" {
		var rows [][]render.Cell
		for i, each := range s.modelNames(ctx) {
			if rows = append(rows, []render.Cell{render.NumberCell(i + 1), {Text: each, Style: render.Cyan}, {}}); each == current {
				rows[i][2].Text = "in use"
			}
		}
		s.Out.Table(rows)
		s.notes.Linef(render.Dim, "/model NUMBER or /model PROVIDER/NAME switches")
		return nil
	}
	if number, err := strconv.Atoi(name); err == nil {
		names := s.modelNames(ctx)
		if number < 1 || number > len(names) {
			return fmt.Errorf("there is no model %d; /model numbers %d", number, len(names))
		}
		name = names[number-1]
	}
	model, err := s.OpenModel(ctx, name)
	if err != nil {
		return err
	}
	if old, ok := s.Conversation.Model.(*provider.Model); ok {
		old.Close()
	}
	s.Conversation.Use(model)
	s.changed = true
	s.notes.Linef(render.Dim, "now using %s, with a budget of %s", model.Name(), words.Count(s.Conversation.Agent.EffectiveBudget(ctx), "token"))
	return nil
}

func (s *session) system(_ context.Context, rest string) error {
	if rest == "" {
		s.Out.Linef(render.Plain, "%s", s.Conversation.SystemPrompt())
		return nil
	}
	text, err := config.TextOrFile(rest, ".", s.Env)
	if err != nil {
		return err
	}
	if rest == "default" {
		text = ""
	}
	s.Conversation.SetSystem(text)
	s.changed = true
	s.notes.Linef(render.Dim, "the system prompt is set")
	return nil
}
