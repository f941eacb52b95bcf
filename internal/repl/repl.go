// Package repl is the chat: it reads lines, and runs each as a turn or a slash command.
package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/trace"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Options are what the chat needs from the program around it.
type Options struct {
	Conversation *chat.Conversation
	Attendant    *form.Attendant
	// Out gets answers and what commands show. Notes and errors go to the console's output.
	Out   *render.Output
	Env   config.Env
	Trace *trace.Log
	// First, if it names a prompt, opens the chat.
	First chat.Input
	// ResumeFlags would bring back this chat's servers and model.
	ResumeFlags []string

	Interruptible func(context.Context) (context.Context, context.CancelFunc)
	NewJournal    func() *store.Journal
	// Settings reads the flags and config files again.
	Settings    func(context.Context) (config.Settings, error)
	OpenModel   func(ctx context.Context, name string) (*provider.Model, error)
	ParseServer func(spec string, taken []config.Server) (config.Server, error)
}

type session struct {
	Options
	console *term.Console
	notes   *render.Output
	// last is the latest turn that made a request. changed means that the next would differ by more than a question.
	last    agent.Outcome
	changed bool
	// connected are the servers added by /connect, which /reload keeps.
	connected []config.Server
	// configuredSystem is the system prompt as the flags and config last gave it.
	configuredSystem string
}

var errQuit = errors.New("quit")

// Run chats until the input ends or the output fails. Nothing that is typed, and no failed turn, ends it.
func Run(ctx context.Context, options Options) error {
	s := &session{Options: options, console: options.Attendant.Console, notes: options.Attendant.Console.Out}
	s.configuredSystem = s.Conversation.Settings.System
	s.greet(ctx)
	if s.First.Prompt != "" {
		s.attempt(ctx, func(ctx context.Context) error { return s.usePrompt(ctx, s.First.Prompt, "", s.First.Args) })
	}
	for s.Out.Err() == nil {
		line, err := s.readLine(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, io.EOF):
			s.partWith()
			return nil
		case s.console.Interactive && (errors.Is(err, term.ErrInterrupted) || errors.Is(err, context.Canceled)):
			s.notes.Linef(render.Dim, "Ctrl-D or /quit leaves")
		case err != nil:
			return err
		case strings.TrimSpace(line) != "" && !s.attempt(ctx, func(ctx context.Context) error { return s.handle(ctx, line) }):
			s.partWith()
			return nil
		}
	}
	return ctx.Err()
}

func (s *session) readLine(ctx context.Context) (string, error) {
	ctx, stop := s.Interruptible(ctx)
	defer stop()
	prompt := term.Prompt{Message: true}
	if s.console.Interactive {
		prompt.Text, prompt.Complete = s.promptText(ctx), s.completer(ctx)
	}
	return s.console.ReadLine(ctx, prompt)
}

func (s *session) promptText(ctx context.Context) string {
	status := render.Fit(render.Safe(words.Clip(s.Conversation.Model.Info(ctx).Name, 80)), s.notes.Width()/3)
	if s.last.Plan != nil {
		status += fmt.Sprintf(" %d%%", render.Percent(s.last.Used(), s.last.Plan.Budget))
	}
	return s.notes.Paint(render.Dim, status) + s.notes.Paint(render.Cyan, " › ")
}

// attempt runs one action that Ctrl-C can stop, shows its error, and reports whether to go on.
func (s *session) attempt(ctx context.Context, action func(context.Context) error) bool {
	ctx, stop := s.Interruptible(ctx)
	defer stop()
	ctx, cancel := context.WithCancel(s.Conversation.Context(ctx))
	defer cancel()
	s.Attendant.Interrupt = cancel
	switch err := action(ctx); {
	case errors.Is(err, errQuit):
		return false
	case errors.Is(err, form.ErrCancelled) || (err != nil && ctx.Err() != nil):
		s.notes.Linef(render.Dim, "stopped")
	case err != nil:
		s.notes.Error(err)
	}
	return true
}

func (s *session) greet(ctx context.Context) {
	if absent, ok := s.Conversation.Model.(llm.Absent); ok {
		s.notes.Warnf("%v", absent.Err)
	}
	if s.console.Interactive {
		s.listServers()
		s.notes.Linef(render.Dim, "The budget is %s. /help lists the commands.", words.Count(s.Conversation.Agent.EffectiveBudget(ctx), "token"))
	}
}

func (s *session) partWith() {
	if id := s.Conversation.ID(); id != "" && s.console.Interactive {
		s.notes.Linef(render.Dim, "To go on with this: %s", words.Join(append([]string{config.Program, "--resume", id}, s.ResumeFlags...)))
	}
}

// handle runs a command, or sends the line. A path such as /etc/hosts is text, and // starts text with a slash.
func (s *session) handle(ctx context.Context, line string) error {
	trimmed := strings.TrimSpace(line)
	name, rest := cutWord(strings.TrimPrefix(trimmed, "/"))
	if strings.HasPrefix(trimmed, "//") {
		return s.send(ctx, chat.Input{Text: trimmed[1:]})
	}
	if _, _, err := s.Conversation.Pool.Prompt(name); !strings.HasPrefix(trimmed, "/") || (strings.Contains(name, "/") && err != nil) {
		return s.send(ctx, chat.Input{Text: strings.TrimRight(line, " \t\r\n")})
	}
	s.Conversation.Refresh(ctx)
	return s.command(ctx, name, rest)
}

// cutWord splits off the first word.
func cutWord(text string) (word, rest string) {
	if at := strings.IndexAny(text, " \t\n"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

func (s *session) send(ctx context.Context, input chat.Input) error {
	return s.turn(func() (agent.Outcome, error) { return s.Conversation.Send(ctx, input) })
}

func (s *session) turn(run func() (agent.Outcome, error)) error {
	began := time.Now()
	outcome, err := run()
	s.Attendant.Printer.EndTurn()
	if outcome.Plan == nil {
		return err
	}
	s.last, s.changed = outcome, false
	if outcome.Steps > 0 {
		s.notes.TurnSummary(outcome.Usage, outcome.Used(), outcome.Plan.Budget, time.Since(began))
	}
	if fault.KindOf(err) == fault.Unreachable || outcome.Stop == agent.MaxSteps {
		return fmt.Errorf("%w\n/retry goes on from here", err)
	}
	return err
}
