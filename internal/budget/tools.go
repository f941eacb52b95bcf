package budget

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/rank"
)

// MaxTools is the most that providers accept in one request.
const MaxTools = 128

// A selection stands while it holds this many of a new question's best matches.
const stableMatches = 8

// A Tool is a function that a request may offer.
type Tool struct {
	llm.Tool
	// Group is the server that it belongs to.
	Group string
}

// A Toolset is the tools to choose from.
type Toolset struct {
	Tools []Tool
	// ReadMore is offered once something has been cut, and Search while tools are left out. Either may be nil.
	ReadMore, Search *Tool
	// Required names a tool that the request forces, and so must offer.
	Required string
	// Rank scores Tools for a query.
	Rank func(query []rank.Field) rank.Ranking
}

func (t Toolset) all() []Tool { return slices.Clip(t.Tools) }

func toolBytes(tools []Tool) int {
	total := 0
	for _, tool := range tools {
		total += len(tool.Name) + len(tool.Description) + len(tool.Schema) + len(`{"type":"function","function":{"name":"","description":"","parameters":}},`)
	}
	return total
}

func (f *Fitter) toolCost(tool *Tool) int {
	if tool == nil {
		return 0
	}
	return f.counter.Count(string(tool.AppendJSON(nil)))
}

// chooseTools selects the tools within their share and spare, and returns their cost with room for read_more.
func (l *layout) chooseTools(spare int) int {
	set := l.in.Tools
	const brackets = 2
	reserved := brackets + l.toolCost(set.ReadMore)
	if reserved > spare {
		l.in.Tools.ReadMore, reserved = nil, brackets
	}
	allowed := min(l.limit*toolShare/100, spare)
	if len(set.Tools) < MaxTools || (len(set.Tools) == MaxTools && !l.mayCut()) {
		total := reserved
		for i := 0; i < len(set.Tools) && total <= allowed; i++ {
			total += l.toolCost(&set.Tools[i])
		}
		if total <= allowed || len(set.Tools) == 0 {
			l.tools = set.all()
			return total
		}
	}
	if reserved+l.toolCost(set.Search) > spare {
		set.Search = nil
	}
	total := reserved + l.toolCost(set.Search)
	chosen := map[int]bool{}
	urgent, rest := l.toolOrder()
	misses := 0
	for n, i := range append(urgent, rest...) {
		if chosen[i] {
			continue
		}
		// One tool that is needed now may outgrow the share; without it the turn is lost.
		ceiling := allowed
		if n < len(urgent) {
			ceiling = max(allowed, spare*3/4)
		}
		if cost := l.toolCost(&set.Tools[i]); total+cost <= ceiling {
			chosen[i], total = true, total+cost
		} else {
			misses++
		}
		if len(chosen) == MaxTools-2 || misses == 2*stableMatches {
			break
		}
	}
	for i, tool := range set.Tools {
		if chosen[i] {
			l.tools = append(l.tools, tool)
		}
	}
	if l.trimmed.Tools = len(set.Tools) - len(chosen); set.Search != nil && l.trimmed.Tools > 0 {
		l.tools = append(l.tools, *set.Search)
	}
	return total
}

// mayCut reports whether read_more could be needed.
func (l *layout) mayCut() bool {
	return l.in.Tools.ReadMore != nil && (l.prior.readMore || len(l.slots) > 0)
}

// toolOrder lists the tools by their claim to a place. Urgent ones are what this turn last used or
// found, and the question's best match.
func (l *layout) toolOrder() (urgent, rest []int) {
	set := l.in.Tools
	position := make(map[string]int, len(set.Tools))
	for i, tool := range set.Tools {
		position[tool.Name] = i
	}
	positions := func(names []string) (found []int) {
		for _, name := range names {
			if i, known := position[name]; known {
				found = append(found, i)
			}
		}
		return found
	}
	var used, usedNow []int
	for turn := l.current; turn >= 0; turn-- {
		for _, message := range slices.Backward(l.in.Turns[turn]) {
			used = append(used, positions(message.Found)...)
			for _, call := range message.Calls {
				used = append(used, positions([]string{call.Name})...)
			}
		}
		if turn == l.current {
			usedNow = slices.Clip(used)
		}
	}
	best := l.rankTools()
	urgent = slices.Concat(positions([]string{l.in.Tools.Required}), usedNow[:min(len(usedNow), 2)], best[:min(len(best), 1)])
	rest = slices.Concat(usedNow, best[:min(len(best), 3)], used)

	// An earlier selection that holds all of these stands, so that the prefix stays the same.
	before := positions(l.prior.tools)
	needed := slices.Concat(urgent, usedNow, best[:min(len(best), stableMatches, len(before)/2)])
	if !slices.ContainsFunc(needed, func(i int) bool { return !slices.Contains(before, i) }) {
		rest = append(before, rest...)
	}
	rest = append(rest, best...)
	for i := range set.Tools {
		rest = append(rest, i)
	}
	return urgent, rest
}

// rankTools returns the best matches for the current question. Every step of a turn asks, so the answer is kept.
func (l *layout) rankTools() []int {
	query, tools := l.question(l.current), l.in.Tools.Tools
	if last := &l.ranked; len(last.tools) != len(tools) || &last.tools[0] != &tools[0] || !slices.Equal(last.query, query) {
		*last = rankedTools{tools, query, l.in.Tools.Rank(query).Best(MaxTools)}
	}
	return l.ranked.best
}

type rankedTools struct {
	tools []Tool
	query []rank.Field
	best  []int
}
