package cli

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// A runReport is what run --json prints, and the last line of --events.
type runReport struct {
	Type         string         `json:"type,omitempty"`
	Answer       string         `json:"answer"`
	Stop         string         `json:"stop"`
	Conversation *string        `json:"conversation"`
	Error        *string        `json:"error"`
	Calls        []event.Call   `json:"calls"`
	Usage        llm.Usage      `json:"usage"`
	Context      *budget.Ledger `json:"context"`
	// Request is set by --dry-run.
	Request json.RawMessage `json:"request,omitempty"`
}

func failedRun(err error) runReport {
	report := runReport{Stop: agent.Failed, Error: new(describe(err)), Calls: []event.Call{}}
	if fault.KindOf(err) == fault.Interrupted {
		report.Stop = agent.Cancelled
	}
	return report
}

func (a *app) runCommand() *cobra.Command {
	var events, dryRun bool
	command := &cobra.Command{
		Use:   "run [QUESTION]",
		Short: "Run one turn, and print the answer",
		Long:  "Run one turn. The answer goes to stdout, and all else to stderr.\nPiped input is attached as a resource, or is the question if none is given.",
		RunE: func(command *cobra.Command, words []string) error {
			question := strings.Join(words, " ")
			switch {
			case events && (a.flags.json || dryRun):
				return fault.Usage.Errorf("--events cannot go with --json or --dry-run; its last line holds what --json would print")
			case dryRun:
				return a.dryRun(command.Context(), question)
			case events:
				return a.runWithEvents(command.Context(), question)
			}
			return a.run(command.Context(), question)
		},
	}
	a.flags.addConversationFlags(command.Flags())
	a.flags.addJSONFlag(command.Flags())
	command.Flags().BoolVar(&events, "events", false, "print one JSON event a line, as it happens")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "print the first request and its ledger, and send nothing")
	return command
}

// streams reports whether the turn is shown as it happens.
func (a *app) streams() bool { return a.stdout.Terminal && !a.flags.json }

func (a *app) run(ctx context.Context, question string) error {
	if a.streams() {
		a.attend().Printer = render.NewPrinter(a.stdout, a.stderr)
	}
	report, err := a.turn(ctx, question, a.attend().Printer.Emit, a.flags.json)
	if a.flags.json {
		if failed := a.writeJSON(report); err == nil {
			return failed
		}
	} else if err == nil && !a.streams() && report.Answer != "" {
		a.stdout.Linef(render.Plain, "%s", report.Answer)
	}
	return err
}

func (a *app) runWithEvents(ctx context.Context, question string) error {
	var (
		mu   sync.Mutex
		held = map[event.Type]string{}
	)
	// Live lines would be torn by the events, where both go to one terminal.
	notes := &render.Output{Writer: a.Stderr, Secrets: a.secrets, Terminal: a.stderr.Terminal, Colour: a.stderr.Colour}
	a.attend().Printer = render.NewPrinter(nil, notes)
	write := func(e event.Event) { _ = a.stdout.JSONLine(e) } // The last line's error is returned.
	report, err := a.turn(ctx, question, func(e event.Event) {
		a.attend().Printer.Emit(e)
		mu.Lock()
		defer mu.Unlock()
		// A secret may be split between pieces.
		for _, kind := range []event.Type{event.Reasoning, event.Text} {
			if e.Type == kind {
				e.Text, held[kind] = a.secrets.Stream(held[kind] + e.Text)
			} else if held[kind] != "" {
				write(event.Event{Type: kind, Text: held[kind]})
				delete(held, kind)
			}
		}
		if e.Text != "" || (e.Type != event.Text && e.Type != event.Reasoning) {
			write(e)
		}
	}, true)
	report.Type = "done"
	if failed := a.stdout.JSONLine(report); err == nil {
		return failed
	}
	return err
}

// turn runs the one turn. The ledger needs the tokenizer, so it is made only if asked for.
func (a *app) turn(ctx context.Context, question string, emit event.Sink, withLedger bool) (runReport, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a.attend().Interrupt = stop
	conversation, input, err := a.prepareTurn(ctx, question, emit, tolerance{})
	if err != nil {
		return failedRun(err), err
	}
	if a.streams() {
		defer a.attend().Console.HoldKeys(a.stdout)()
	}
	began := time.Now()
	outcome, err := conversation.Send(ctx, input)
	a.attend().Printer.EndTurn()
	report := runReport{Answer: outcome.Answer, Stop: outcome.Stop, Calls: append([]event.Call{}, outcome.Calls...), Usage: outcome.Usage}
	if id := conversation.ID(); id != "" {
		report.Conversation = &id
	}
	if err != nil {
		report.Error = new(describe(err))
	}
	if outcome.Plan != nil && withLedger {
		report.Context = new(outcome.Plan.Ledger(outcome.Reported))
	}
	if err == nil && a.stderr.Terminal {
		a.stderr.TurnSummary(outcome.Usage, outcome.Used(), outcome.Plan.Budget, time.Since(began))
	}
	return report, err
}

func (a *app) prepareTurn(ctx context.Context, question string, emit event.Sink, tolerate tolerance) (*chat.Conversation, chat.Input, error) {
	input, err := a.promptInput()
	if err != nil {
		return nil, input, err
	}
	piped, err := a.readPiped(ctx)
	if err != nil {
		return nil, input, err
	}
	if input.Text = strings.TrimSpace(question); input.Text == "" && input.Prompt == "" {
		text, isText := textfile.Decode(piped)
		if input.Text, piped = strings.TrimSpace(text), nil; input.Text == "" || !isText {
			return nil, input, fault.Usage.Errorf("there is no question; give one as an argument, pipe one in, or name a prompt with --prompt")
		}
	}
	conversation, err := a.openConversation(ctx, emit, tolerate)
	if err != nil {
		return nil, input, err
	}
	if len(piped) > 0 {
		input.Attached = []llm.Part{{Doc: mcpctx.Binary("stdin", "", piped)}}
	}
	if input.Prompt != "" && a.attend().Console.Interactive {
		if prompt, err := conversation.Library.Find(input.Prompt); err == nil && prompt.Check(input.Args) != nil {
			return conversation, input, form.PromptArguments(ctx, a.attend().Console, prompt, input.Args)
		}
	}
	return conversation, input, nil
}

func (a *app) readPiped(ctx context.Context) ([]byte, error) {
	if term.IsTerminal(a.Stdin) {
		return nil, nil
	}
	var (
		data []byte
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		data, err = textfile.ReadAll(a.Stdin, "the piped input", mcpctx.MaxFile)
	}()
	for slow := time.After(3 * time.Second); ; {
		select {
		case <-done:
			return data, fault.Usage.Wrap(err)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-slow:
			a.stderr.Linef(render.Dim, "waiting for piped input to end; add </dev/null if there is none")
		}
	}
}

func (a *app) dryRun(ctx context.Context, question string) error {
	a.flags.noSave = true
	conversation, input, err := a.prepareTurn(ctx, question, a.attend().Printer.Emit, tolerance{noModel: true})
	if err != nil {
		return err
	}
	plan, err := conversation.Preview(ctx, input)
	if err != nil {
		return err
	}
	request := provider.RequestJSON(ctx, conversation.Model, plan.Request)
	if a.flags.json {
		return a.writeJSON(runReport{Stop: agent.Done, Calls: []event.Call{}, Context: new(plan.Ledger(0)), Request: request})
	}
	a.stdout.Linef(render.Plain, "%s", jsonx.Indent(string(request)))
	a.stdout.Ledger(plan.Ledger(0))
	return nil
}
