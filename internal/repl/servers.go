package repl

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/trace"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func (s *session) listServers() {
	var rows [][]render.Cell
	for _, server := range s.Conversation.Pool.All() {
		state := render.Cell{Text: render.Counts(server.Catalog())}
		if err := server.Err(); err != nil {
			state = render.Cell{Text: "failed: " + err.Error(), Style: render.Red}
		}
		rows = append(rows, []render.Cell{{Text: server.Config.Name, Style: render.Bold}, state})
	}
	s.Out.Table(rows)
}

func (s *session) servers(_ context.Context, name string) error {
	if name == "" {
		s.listServers()
		return nil
	}
	server, err := s.Conversation.Pool.Named(name)
	if err != nil {
		return err
	}
	s.Out.Server(server)
	const logLines = 40
	if output := server.Output(logLines); output != "" {
		s.Out.Linef(render.Bold, "Its log:")
		s.Out.Linef(render.Dim, "  %s", strings.ReplaceAll(output, "\n", "\n  "))
	}
	return nil
}

func (s *session) connect(ctx context.Context, spec string) error {
	if spec == "" {
		return errors.New("name a server, as in /connect time=uvx mcp-server-time")
	}
	pool := s.Conversation.Pool
	var working []config.Server
	for _, server := range pool.All() {
		if server.Err() == nil {
			working = append(working, server.Config)
		}
	}
	entry, err := s.ParseServer(spec, working)
	if known, missing := pool.Named(spec); missing == nil {
		entry, err = known.Config, nil
	} else if err == nil {
		s.connected = config.MergeServers([]config.Server{entry}, s.connected)
	}
	if err != nil {
		return err
	}
	return s.started(ctx, pool.Connect(ctx, []config.Server{entry}))
}

func (s *session) started(ctx context.Context, started []*servers.Server) error {
	if s.changed = true; ctx.Err() == nil {
		s.notes.ServerProblems(started)
		s.listServers()
	}
	return ctx.Err()
}

func (s *session) reload(ctx context.Context, _ string) error {
	settings, err := s.Settings(ctx)
	if err != nil {
		return err
	}
	// A system prompt that the user has not changed since the start follows its file.
	if s.configuredSystem == s.Conversation.Settings.System && settings.System != "" {
		s.configuredSystem = settings.System
		s.Conversation.SetSystem(settings.System)
	}
	s.Conversation.Settings.Models, s.Conversation.Settings.Allow, s.Conversation.Settings.Deny = settings.Models, settings.Allow, settings.Deny
	s.Conversation.Bridge.Policy.Allow, s.Conversation.Bridge.Policy.Deny = settings.Allow, settings.Deny
	s.Conversation.Reread()
	return s.started(ctx, s.Conversation.Pool.Reload(ctx, config.MergeServers(settings.Servers, s.connected)))
}

func (s *session) trace(_ context.Context, rest string) error {
	count := 20
	if rest != "" {
		var err error
		if count, err = strconv.Atoi(rest); err != nil || count < 1 {
			return errors.New("/trace takes a number of messages; --trace FILE keeps them all")
		}
	}
	// The pieces of one streamed reply would crowd out all else.
	entries := slices.CompactFunc(s.Trace.Recent(), func(a, b trace.Entry) bool {
		return strings.HasPrefix(a.Peer, "model:") && a.Peer == b.Peer && a.Direction == trace.Received && b.Direction == trace.Received
	})
	arrows := map[trace.Direction]string{trace.Sent: "→", trace.Received: "←", trace.Stderr: "!"}
	for _, entry := range entries[max(0, len(entries)-count):] {
		s.Out.Raw(s.Out.Paint(render.Dim, entry.Time.Format("15:04:05.000 ")) + s.Out.Paint(render.Cyan, arrows[entry.Direction]+" "+entry.Peer+" ") +
			s.Out.Paint(render.Plain, words.Clip(entry.Data, 300)) + "\n")
	}
	return nil
}
