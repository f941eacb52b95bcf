package budget

import (
	"fmt"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// The kinds of item in a ledger.
const (
	KindSystem   = "system"
	KindTools    = "tools"
	KindResource = "resource"
	KindResult   = "result"
	KindHistory  = "history"
	// KindEndpoint is what the endpoint counted beyond our own count.
	KindEndpoint = "endpoint"
)

// A Ledger says where a request's tokens go. Its items add up to Used.
type Ledger struct {
	Budget int    `json:"budget"`
	Used   int    `json:"used"`
	Items  []Item `json:"items"`
}

// An Item is one line of a ledger. FullTokens is an estimate for a text over 512 KiB.
type Item struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	State      string `json:"state"`
	Tokens     int    `json:"tokens"`
	FullTokens int    `json:"full_tokens"`
	Note       string `json:"note,omitempty"`
}

// Ledger accounts for the request. Reported is the endpoint's count of it; given 0, that
// is estimated from earlier requests.
func (p *Plan) Ledger(reported int) Ledger {
	l := p.layout
	system := messageTokens + l.counter.Count(l.system)
	items := slices.Concat([]Item{{KindSystem, "system prompt", Full, system, system, ""}}, l.toolItems(), l.slotItems())
	history := Item{Kind: KindHistory, Name: "conversation", State: Full, Tokens: p.Size(), Note: words.Count(len(l.in.Turns), "turn")}
	for _, item := range items {
		history.Tokens -= item.Tokens
	}
	history.FullTokens = history.Tokens
	if l.firstTurn > 0 {
		history.State, history.Note = Excerpt, fmt.Sprintf("last %d of %s", len(l.in.Turns)-l.firstTurn, history.Note)
		for _, message := range slices.Concat(l.in.Turns[:l.firstTurn]...) {
			history.FullTokens += messageTokens + l.counter.Estimate(message.OwnText())
		}
	}
	items = append(items, history)
	if reported == 0 {
		reported = p.Size() * p.Budget / max(1, l.in.Scale.limit(p.Budget, l.count))
	}
	if extra := reported - p.Size(); extra > 0 {
		items = append(items, Item{KindEndpoint, "counted by the endpoint", Full, extra, extra, "its own template and tokenizer"})
	}
	return Ledger{Budget: p.Budget, Used: max(p.Size(), reported), Items: items}
}

func (l *layout) toolItems() []Item {
	var items []Item
	offered, listed, position := map[string]int{}, map[string]int{}, map[string]int{}
	all := l.in.Tools.all()
	for _, tool := range l.tools {
		if isExtra := func(extra *Tool) bool { return extra != nil && extra.Name == tool.Name }; isExtra(l.in.Tools.ReadMore) || isExtra(l.in.Tools.Search) {
			all = append(all, tool)
		}
	}
	for _, tool := range all {
		if listed[tool.Group]++; listed[tool.Group] == 1 {
			position[tool.Group], items = len(items), append(items, Item{Kind: KindTools, Name: tool.Group})
		}
		// In the array, each tool shares a token with the one before.
		items[position[tool.Group]].FullTokens += l.toolCost(&tool) - 1
	}
	for _, tool := range l.tools {
		offered[tool.Group]++
		items[position[tool.Group]].Tokens += l.toolCost(&tool) - 1
	}
	for i := range items {
		item, sent := &items[i], offered[items[i].Name]
		item.State, item.Note = Full, words.Count(listed[item.Name], "tool")
		if sent < listed[item.Name] {
			item.State, item.Note = Excerpt, fmt.Sprintf("%d of %s", sent, item.Note)
		}
		if sent == 0 {
			item.State = Omitted
		}
	}
	return items
}

// slotItems has a line for each resource, and for each result that was cut. Whole results count as history.
func (l *layout) slotItems() []Item {
	var items []Item
	position := map[*llm.Document]int{}
	for _, s := range l.slots {
		doc := s.part.Doc
		if doc == nil || (!s.isResource() && s.view.state != Excerpt) {
			continue
		}
		at, known := position[doc]
		if !known {
			at, position[doc] = len(items), len(items)
			items = append(items, Item{Kind: KindResult, Name: doc.Name, State: Omitted, FullTokens: l.counter.Estimate(doc.Text)})
		}
		item := &items[at]
		if item.Tokens += s.view.cost(l.counter) - 1; s.isResource() {
			item.Kind = KindResource
		}
		if s.view.state == Full {
			item.State, item.FullTokens = Full, item.Tokens
		} else if s.view.state == Excerpt && item.State != Full {
			item.State = Excerpt
		}
		if s.isPin() {
			item.Note = "pinned"
		}
	}
	return items
}
