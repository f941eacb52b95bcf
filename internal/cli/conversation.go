package cli

import (
	"context"
	"errors"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/store"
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
		a.stderr.Linef(render.Dim, "going on with %s, after %s", saved.ID, words.Count(len(saved.Turns), "turn"))
	}
	conversation.SaveTo(journal)
	a.onExit(func() { conversation.SaveTo(nil) })
	return conversation, a.pin(ctx, conversation)
}

// newJournal returns a journal for a new conversation, or nil under --no-save.
func (a *app) newJournal() *store.Journal {
	if a.flags.noSave {
		return nil
	}
	return a.store.NewJournal()
}

func (a *app) openJournal() (*store.Journal, *store.Saved, error) {
	switch {
	case a.flags.continueLast && a.flags.resume != "":
		return nil, nil, fault.Usage.Errorf("--continue and --resume each name a conversation; keep one")
	case !a.flags.continueLast && a.flags.resume == "":
		return a.newJournal(), nil, nil
	case a.flags.noSave:
		saved, err := a.store.Load(a.flags.resume)
		return nil, saved, err
	}
	journal, saved, err := a.store.Resume(a.flags.resume)
	if err != nil {
		return nil, nil, err
	}
	a.onExit(func() { _ = journal.Close() }) // For a start that fails. Otherwise the conversation has closed it.
	if journal.ID != saved.ID {
		a.stderr.Warnf("%s is open in another process, so this goes on as a copy, %s", saved.ID, journal.ID)
	}
	return journal, saved, nil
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
