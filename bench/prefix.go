package main

import (
	"context"
	"fmt"
	"reflect"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// A watcher is a model that counts the requests that start with the whole of the one before.
type watcher struct {
	llm.Absent
	last     llm.Request
	extended int
}

func (w *watcher) Stream(_ context.Context, request llm.Request, _ func(llm.Delta)) (llm.Reply, error) {
	if n := len(w.last.Messages); n > 0 && n <= len(request.Messages) &&
		reflect.DeepEqual(w.last.Messages, request.Messages[:n]) && reflect.DeepEqual(w.last.Tools, request.Tools) {
		w.extended++
	}
	w.last = request
	return llm.Reply{Message: llm.NewText(llm.Assistant, "It weighs what it did yesterday, to within a gram or two, as far as I can tell.")}, nil
}

func prefix(ctx context.Context, _ options) error {
	const turns = 300
	model := &watcher{}
	conversation := newConversation(config.Settings{Budget: 3000}, nil, model, tokens.NewCounters())
	conversation.Pin(pinned("The scale reads two grams high."))
	for _, text := range questions(turns) {
		if _, err := conversation.Send(ctx, chat.Input{Text: text}); err != nil {
			return err
		}
	}
	fmt.Printf("\nOver %d turns in 3,000 tokens, %s requests extend the one before\n", turns, share(model.extended, turns-1))
	return nil
}
