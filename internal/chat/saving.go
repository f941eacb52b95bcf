package chat

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/store"
)

// SaveTo closes the journal in use, and saves what follows to another, which may be nil.
func (c *Conversation) SaveTo(journal *store.Journal) {
	c.save((*store.Journal).Close)
	c.journal = journal
	if c.Settings.System != "" {
		c.SetSystem(c.Settings.System)
	}
	if len(c.pins) > 0 {
		c.pinsChanged()
	}
}

// ID returns the saved conversation's ID, or "" if nothing has been saved.
func (c *Conversation) ID() string {
	if c.journal == nil || !c.journal.Saved() {
		return ""
	}
	return c.journal.ID
}

// Restore fills an empty conversation from a saved one. Its pins are read again where their source is at hand.
func (c *Conversation) Restore(saved *store.Saved) {
	for _, doc := range saved.Documents {
		c.Agent.Shelf.Add(doc)
	}
	for _, turn := range saved.Turns {
		c.Agent.Append(true, turn...)
		end := slices.IndexFunc(turn, func(m llm.Message) bool { return len(m.Calls) > 0 })
		if end < 0 {
			end = len(turn)
		}
		for end > 1 && turn[end-1].Role != llm.User {
			end--
		}
		c.exchanges = append(c.exchanges, Exchange{Input: Input{Messages: turn[:end]}, Pins: saved.Pins})
	}
	if c.Settings.System == "" {
		c.Settings.System = saved.System
	}
	c.pins = slices.Clone(saved.Pins)
	c.pinsChanged()
	c.Reread()
}

func (c *Conversation) record(opensTurn bool, messages []llm.Message) {
	c.save(func(j *store.Journal) error { return j.Messages(opensTurn, c.modelName, messages) })
}

// save warns once for each spell of failures.
func (c *Conversation) save(write func(*store.Journal) error) {
	if c.journal == nil {
		return
	}
	err := write(c.journal)
	if err != nil && !c.unsaved {
		c.Emit.Warnf("%v", err)
	}
	c.unsaved = err != nil
}
