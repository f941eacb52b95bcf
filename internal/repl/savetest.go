package repl

import (
	"context"
	"errors"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suite/author"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func suiteCommands() []Command {
	return []Command{{"save-test", "FILE [NAME]", "Add the conversation to a suite, as a case", (*session).saveTest}}
}

func (s *session) saveTest(ctx context.Context, rest string) error {
	given, err := words.Assign(rest, []string{"file", "name"})
	if err != nil {
		return err
	}
	if given["file"] == "" {
		return errors.New("name the suite to add to, as in /save-test suite.yaml")
	}
	if len(s.Conversation.Exchanges()) == 0 {
		return errors.New("there is nothing to save yet; ask something first")
	}
	target := author.Target{Path: s.Env.ExpandHome(given["file"]), Env: s.Env, Secrets: s.Out.Secrets}
	name, err := target.Append(ctx, s.Conversation, given["name"])
	if err != nil {
		return err
	}
	s.notes.Linef(render.Dim, "added %q; to run it, with its calls made for real: %s", name, words.Join([]string{config.Program, "test", target.Path}))
	if len(target.Unset) > 0 {
		s.notes.Warnf("secrets were left out of the file; export %s first", strings.Join(target.Unset, " and "))
	}
	return nil
}
