package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func (a *app) logCommand() *cobra.Command {
	limit := 50
	command := &cobra.Command{
		Use:   "log [ID]",
		Short: "List saved conversations, or show one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listConversations(limit)
			}
			saved, err := a.store.Load(args[0])
			if err != nil {
				return err
			}
			if a.flags.json {
				return a.writeJSON(chat.NewExport(saved.ID, saved.Model, saved.Turns, saved.Pins))
			}
			a.stdout.Linef(render.Plain, "%s", render.AsMarkdown(slices.Concat(saved.Turns...)))
			return nil
		},
	}
	command.Flags().Var(count(&limit), "limit", "the most conversations to list (default 50)")
	a.flags.addJSONFlag(command.Flags())
	return command
}

type logEntry struct {
	ID      string    `json:"id"`
	Updated time.Time `json:"updated"`
	Model   string    `json:"model"`
	Turns   int       `json:"turns"`
	Title   string    `json:"title"`
	Error   string    `json:"error,omitempty"`
}

func (a *app) listConversations(limit int) error {
	all, err := a.store.Conversations()
	if err != nil {
		return err
	}
	entries := []logEntry{}
	var rows [][]render.Cell
	for _, each := range all[:min(len(all), limit)] {
		entry := logEntry{ID: each.ID, Updated: each.Updated}
		if saved, err := a.store.Load(each.ID); err != nil {
			entry.Error = err.Error()
		} else if entry.Model, entry.Turns = saved.Model, len(saved.Turns); entry.Turns > 0 {
			entry.Title = words.Clip(saved.Turns[0][0].OwnText(), 100)
		}
		entries = append(entries, entry)
		rows = append(rows, []render.Cell{{Text: entry.ID, Style: render.Cyan}, {Text: words.Count(entry.Turns, "turn"), Style: render.Dim}, {Text: entry.Title + entry.Error}})
	}
	if a.flags.json {
		return a.writeJSON(struct {
			Conversations []logEntry `json:"conversations"`
		}{entries})
	}
	a.stdout.Table(rows)
	if len(all) == 0 {
		a.stderr.Linef(render.Dim, "no conversation has been saved yet")
	} else if len(all) > limit {
		a.stderr.Linef(render.Dim, "and %d older; raise --limit to see them", len(all)-limit)
	}
	return nil
}
