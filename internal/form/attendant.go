package form

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// An Attendant puts a turn's questions to the person at the terminal, one at a time.
type Attendant struct {
	Console *term.Console
	Printer *render.Printer
	// Interrupt, if set, stops the turn when a question is left with Ctrl-C.
	Interrupt func()

	mu sync.Mutex
}

// User returns the attendant as a conversation's user, or nobody if there is no terminal.
func (a *Attendant) User() chat.User {
	if !a.Console.Interactive {
		return chat.User{}
	}
	return chat.User{Approve: a.approve, Elicit: a.elicit, AllowSampling: a.allowSampling}
}

// Hold takes the terminal for a question, until release is called.
func (a *Attendant) Hold() (release func()) {
	a.mu.Lock()
	resume := a.Printer.Suspend()
	return func() {
		resume()
		a.mu.Unlock()
	}
}

func (a *Attendant) approve(ctx context.Context, approval toolbridge.Approval) toolbridge.Decision {
	defer a.Hold()()
	out := a.Console.Out
	out.Raw(out.Paint(render.Yellow, "? ") + out.Paint(render.Bold, render.Exact(words.Clip(approval.Server+":"+approval.Tool.Name, 200))) +
		out.Paint(render.Dim, " ("+Annotations(approval.Tool)+")") + "\n")
	if approval.Changed {
		out.Linef(render.Yellow, "  Its definition has changed since you allowed it.")
	}
	var decision toolbridge.Decision
	for arguments := approval.Arguments; ; {
		out.Linef(render.Plain, "  %s", strings.ReplaceAll(render.Exact(jsonx.Indent(arguments.String())), "\n", "\n  "))
		answer, err := Choose(ctx, a.Console, "Run it?", "", "yes", "always", "edit", "no")
		if err == nil && answer == "no" {
			decision.Reason, err = Ask(ctx, a.Console, "Tell the model why (optional):", nil)
		}
		if errors.Is(err, ErrCancelled) && a.Interrupt != nil {
			a.Interrupt()
		}
		if err != nil || answer != "edit" {
			decision.Run, decision.Always = err == nil && answer != "no", answer == "always"
			return decision
		}
		if edited, err := a.editArguments(ctx, arguments, approval.Validate); err != nil {
			out.Error(err)
		} else {
			arguments, decision.Arguments = edited, edited
		}
	}
}

func (a *Attendant) editArguments(ctx context.Context, arguments *jsonx.Value, validate func(*jsonx.Value) error) (*jsonx.Value, error) {
	text, err := Ask(ctx, a.Console, "New arguments as JSON (empty opens your editor):", nil)
	if err == nil && text == "" {
		text, err = a.Console.Edit(ctx, jsonx.Indent(arguments.String()), ".json")
	}
	if err != nil {
		return nil, err
	}
	edited, err := jsonx.Parse(text)
	if err != nil || !edited.Is(jsonx.Object) {
		return nil, errors.New("that is not a JSON object; the arguments are unchanged")
	}
	return edited, validate(edited)
}

// Annotations puts a tool's hints in words.
func Annotations(tool servers.Tool) string {
	hints := []string{"writes"}
	if tool.ReadOnly {
		hints[0] = "read-only"
	} else if tool.Destructive {
		hints[0] = "writes, may destroy"
	}
	if tool.Idempotent && !tool.ReadOnly {
		hints = append(hints, "idempotent")
	}
	if tool.OpenWorld {
		return strings.Join(append(hints, "open world"), ", ")
	}
	return strings.Join(append(hints, "closed world"), ", ")
}

func (a *Attendant) elicit(ctx context.Context, question servers.Elicitation) servers.Answer {
	defer a.Hold()()
	out := a.Console.Out
	out.Linef(render.Yellow, "? %s asks:", question.Server)
	out.Linef(render.Plain, "  %s", strings.ReplaceAll(question.Message, "\n", "\n  "))
	next := "Answer it?"
	if question.URL != "" {
		target, err := url.Parse(question.URL)
		if err != nil || (target.Scheme != "https" && target.Scheme != "http") {
			out.Warnf("declined, since its link is not a web address")
			return servers.Answer{Action: servers.Decline}
		}
		out.Linef(render.Plain, "  Open this page on %s yourself, if you trust it:\n  %s", render.Exact(target.Hostname()), render.Exact(question.URL))
		next = "Go on?"
	}
	answer, err := Choose(ctx, a.Console, next, "", "yes", "no")
	content := jsonx.NewObject()
	if err == nil && answer == "yes" && question.URL == "" {
		content, err = Object(ctx, a.Console, question.Schema, nil)
	}
	switch {
	case err != nil:
		return servers.Answer{Action: servers.Cancel}
	case answer == "no":
		return servers.Answer{Action: servers.Decline}
	}
	return servers.Answer{Action: servers.Accept, Content: content.String()}
}

func (a *Attendant) allowSampling(ctx context.Context, request servers.Sampling) bool {
	defer a.Hold()()
	a.Console.Out.Linef(render.Yellow, "? %s asks to use your model, for up to %s:", request.Server, words.Count(request.Options.MaxTokens, "token"))
	if request.System != "" {
		a.Console.Out.Messages([]llm.Message{llm.NewText(llm.System, request.System)})
	}
	a.Console.Out.Messages(request.Messages)
	return Confirm(ctx, a.Console, "Send this, and give the server the reply?")
}
