package repl

import (
	"context"

	"github.com/kunna-agent/kunna-agent/internal/term"
)

func (s *session) completer(context.Context) term.Completer { return nil }
