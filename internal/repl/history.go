package repl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

var errEmptyEdit = errors.New("the editor left nothing to send")

func (s *session) edit(ctx context.Context, draft string) error {
	text, err := s.console.Edit(ctx, draft, ".md")
	if err != nil {
		return err
	}
	if text == "" {
		return errEmptyEdit
	}
	s.notes.Linef(render.Dim, "%s", text)
	return s.send(ctx, chat.Input{Text: text})
}

func (s *session) retry(ctx context.Context, _ string) error {
	return s.turn(func() (agent.Outcome, error) { return s.Conversation.Retry(ctx) })
}

func (s *session) undo(context.Context, string) error {
	if !s.Conversation.Undo() {
		return errors.New("there is nothing to undo")
	}
	s.last = agent.Outcome{}
	s.notes.Linef(render.Dim, "removed the last turn; what its calls did stays done")
	return nil
}

func (s *session) clear(context.Context, string) error {
	s.Conversation.Clear(s.NewJournal())
	s.last = agent.Outcome{}
	s.notes.Linef(render.Dim, "started a new conversation")
	return nil
}

// export writes JSON to a .json file, and Markdown to any other or to the screen.
func (s *session) export(ctx context.Context, path string) error {
	c := s.Conversation
	if len(c.Agent.Turns()) == 0 {
		return errors.New("there is nothing to export yet")
	}
	var text strings.Builder
	out := &render.Output{Writer: &text, Secrets: s.Out.Secrets}
	if path = s.Env.ExpandHome(strings.Trim(path, `"'`)); strings.EqualFold(filepath.Ext(path), ".json") {
		if err := out.JSON(chat.NewExport(c.ID(), c.Model.Info(ctx).Name, c.Agent.Turns(), c.Pins())); err != nil {
			return err
		}
	} else {
		out.Linef(render.Plain, "%s", render.AsMarkdown(slices.Concat(c.Agent.Turns()...)))
	}
	if path == "" {
		s.Out.Raw(text.String())
		return nil
	}
	if textfile.IsFile(path) && (!s.console.Interactive || !form.Confirm(ctx, s.console, "Replace "+path+"?")) {
		return fmt.Errorf("%s exists, and was left as it is; name another file", path)
	}
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		return fmt.Errorf("cannot export: %w", err)
	}
	s.notes.Linef(render.Dim, "wrote %s", path)
	return nil
}
