package cli

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A tolerance says which failures still leave a conversation worth having.
type tolerance struct{ noModel, noServers bool }

// openConversation starts the servers and the model side by side, then resumes and pins as the flags say.
func (a *app) openConversation(ctx context.Context, emit event.Sink, tolerate tolerance) (*chat.Conversation, error) {
	settings, err := a.settings(ctx)
	if err != nil {
		return nil, err
	}
	journal, saved, err := a.openJournal()
	if err != nil {
		return nil, err
	}
	pool, err := a.newPool(settings)
	if err != nil {
		return nil, err
	}
	if len(a.flags.resources)+len(a.flags.files) > 0 || a.flags.json {
		go a.counters.For("").Load()
	}
	starting, abandon := context.WithCancel(ctx)
	defer abandon()
	var group sync.WaitGroup
	var serversErr error
	group.Go(func() { serversErr = a.connect(starting, pool, settings) })
	var model llm.Model
	if model, err = a.openModel(ctx, settings); err == nil {
		model.Info(ctx)
	} else if tolerate.noModel && errors.Is(err, provider.ErrNoModel) {
		model, err = llm.Absent{Err: err}, nil
	} else {
		abandon()
	}
	if group.Wait(); err != nil {
		return nil, err
	}
	if serversErr != nil && (!tolerate.noServers || ctx.Err() != nil) {
		return nil, serversErr
	} else if serversErr != nil {
		a.stderr.Error(serversErr)
	}
	conversation := chat.New(chat.Options{
		Settings: settings, Pool: pool, Model: model, Counters: a.counters, Emit: emit, User: a.attend().User(), Templates: a.templatesDir(),
	})
	if saved != nil {
		conversation.Restore(saved)
		a.announceResume(ctx, conversation, saved)
	}
	a.checkDenials(ctx, conversation)
	conversation.SaveTo(journal)
	a.onExit(func() { conversation.SaveTo(nil) })
	return conversation, a.pin(ctx, conversation)
}

// checkDenials warns of a --deny that stops nothing, since a slip there lets a tool run.
// Rules in files are spared: they are often written for servers that are not in use.
func (a *app) checkDenials(ctx context.Context, conversation *chat.Conversation) {
	for _, pattern := range a.flags.settings.Deny {
		functions := conversation.Bridge.Functions(conversation.Model.Info(ctx).Dialect)
		if slices.ContainsFunc(functions, func(f *toolbridge.Function) bool { return f.DeniedBy(pattern) }) ||
			slices.ContainsFunc(conversation.Pool.All(), func(s *servers.Server) bool { return chat.DeniesSampling(pattern, s.Config.Name) }) {
			continue
		}
		var names []string
		for _, f := range functions {
			names = append(names, f.Own.Name, f.Group()+":"+f.Own.Name)
		}
		a.stderr.Warnf("--deny %s matches no tool that it could stop%s", words.Join([]string{pattern}), suggest.Hint(pattern, names))
	}
}

func (a *app) pin(ctx context.Context, conversation *chat.Conversation) error {
	for _, path := range a.flags.files {
		if _, err := conversation.PinFile(a.Env.ExpandHome(path)); err != nil {
			return err
		}
	}
	for _, name := range a.flags.resources {
		if _, err := conversation.PinResource(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// promptInput is the input that --prompt and --arg give.
func (a *app) promptInput() (chat.Input, error) {
	values, err := words.Pairs(a.flags.arguments)
	if err == nil && len(values) > 0 && a.flags.prompt == "" {
		err = errors.New("it gives an argument to a prompt; name one with --prompt")
	}
	if err != nil {
		return chat.Input{}, fault.Usage.Errorf("--arg: %w", err)
	}
	return chat.Input{Prompt: a.Env.ExpandHome(a.flags.prompt), Args: values}, nil
}
