package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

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

// announceResume says what is different from when the conversation was saved.
func (a *app) announceResume(ctx context.Context, conversation *chat.Conversation, saved *store.Saved) {
	a.stderr.Linef(render.Dim, "going on with %s, after %s", saved.ID, words.Count(len(saved.Turns), "turn"))
	info := conversation.Model.Info(ctx)
	if saved.Model != "" && saved.Model != info.Name {
		a.stderr.Linef(render.Dim, "it was last answered by %s; to use that again: --model %s", saved.Model, words.Join([]string{saved.Model}))
	}
	offered := map[string]bool{}
	for _, f := range conversation.Bridge.Functions(info.Dialect) {
		offered[f.Name] = true
	}
	var gone []string
	for _, turn := range saved.Turns {
		for _, message := range turn {
			for _, call := range message.Calls {
				if !offered[call.Name] && !slices.Contains(gone, call.Name) {
					gone = append(gone, call.Name)
				}
			}
		}
	}
	if len(gone) > 0 {
		a.stderr.Warnf("the conversation called %s, which no server now offers; if one is missing, add it with --server or --config", words.Clip(strings.Join(gone, ", "), 200))
	}
}

// forResume returns the flags that choose the servers, the model and what may not run. A header's value is left out.
func (f *flags) forResume() (args []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	add("-c", f.configs...)
	add("-s", f.servers...)
	for _, header := range f.headers {
		name, _, _ := strings.Cut(header, ":")
		add("-H", name+": "+secret.Mask)
	}
	add("--root", f.roots...)
	add("-m", f.settings.Model)
	add("--base-url", f.settings.BaseURL)
	add("--provider", f.settings.Provider)
	add("--api", f.settings.API)
	add("--deny", f.settings.Deny...)
	return args
}
