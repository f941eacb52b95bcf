package budget

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// A place is where a document or image stands in the transcript. A pin has part -1 and its ref.
type place struct {
	turn, message, part int
	pin                 string
}

// A slot is a place that the budget may fill more or less. It is fresh while it has no view.
type slot struct {
	place
	part llm.Part
	role llm.Role
	view *view
	// whole and least remember the costs of the fullest and the smallest view.
	whole, least int
	// weight is its claim to room beside the others of its group.
	weight int
}

func (s *slot) isResource() bool { return s.role != llm.Result }
func (s *slot) isPicture() bool  { return s.part.Doc == nil || s.part.Doc.Image != nil }
func (s *slot) isPin() bool      { return s.pin != "" }

// A layout is one request in the making.
type layout struct {
	*Fitter
	in    Input
	prior State
	limit int

	system             string
	firstTurn, current int
	slots              []*slot
	tools              []Tool
	// room is the limit less the system prompt and the tools. turnCosts is each turn's text outside slots.
	room      int
	turnCosts []int
	// terse leaves out long arguments and returned reasoning, as a last resort.
	terse bool
	// crowded means that there are too many resources to name each that is omitted.
	crowded bool
	trimmed Trimmed
}

func (f *Fitter) newLayout(in Input, prior State, limit int) *layout {
	current := len(in.Turns) - 1
	l := &layout{Fitter: f, in: in, prior: prior, limit: limit, current: current, firstTurn: min(prior.firstTurn, current)}
	if l.system = in.System; in.Instructions != nil {
		l.system += llm.Separator + in.Instructions.Text
	}
	for turn := l.firstTurn; turn <= current; turn++ {
		for _, pin := range in.Pins {
			if s := l.pinSlot(pin, turn); prior.views[s.place] != nil {
				s.view = prior.views[s.place]
				l.slots = append(l.slots, s)
			}
		}
		for m, message := range in.Turns[turn] {
			for p, part := range message.Parts {
				if part.Doc != nil || part.Image != nil {
					at := place{turn: turn, message: m, part: p}
					l.slots = append(l.slots, &slot{place: at, part: part, role: message.Role, view: prior.views[at]})
				}
			}
		}
	}
	l.placePins()
	return l
}

// pinSlot is the place of a pin in a turn: the start of the message that asks the question.
func (l *layout) pinSlot(pin *llm.Document, turn int) *slot {
	at := place{turn: turn, message: questionAt(l.in.Turns[turn]), part: -1, pin: pin.Ref}
	return &slot{place: at, part: llm.Part{Doc: pin}, role: llm.User}
}

// placePins gives the current turn a fresh slot for each pin that it lacks and no turn holds whole.
func (l *layout) placePins() {
	for _, pin := range l.in.Pins {
		held := func(s *slot) bool {
			return s.pin == pin.Ref && (s.turn == l.current || (s.view != nil && s.view.state == Full))
		}
		if !slices.ContainsFunc(l.slots, held) {
			l.slots = append(l.slots, l.pinSlot(pin, l.current))
		}
	}
}

// questionAt finds the last user message before the first call of a turn.
func questionAt(turn Turn) int {
	at := 0
	for i, message := range turn {
		if len(message.Calls) > 0 {
			break
		}
		if message.Role == llm.User {
			at = i
		}
	}
	return at
}

func (l *layout) isCut(doc *llm.Document) bool {
	return slices.ContainsFunc(l.slots, func(s *slot) bool { return s.part.Doc == doc && s.view != nil && s.view.state != Full })
}

func (l *layout) where(wanted func(*slot) bool) []*slot {
	var found []*slot
	for _, s := range l.slots {
		if wanted(s) {
			found = append(found, s)
		}
	}
	return found
}

// turnCost counts a turn's text outside its slots. It stops at some number over the limit.
func (l *layout) turnCost(turn int) int {
	cost := &l.turnCosts[turn-l.keptBefore()]
	if *cost > 0 {
		return *cost
	}
	for _, message := range l.in.Turns[turn] {
		if text := message.OwnText(); len(text) > l.limit*maxTokenBytes {
			*cost += l.counter.CountUpTo(text, l.limit)
		} else {
			*cost += l.count(text)
		}
		*cost += messageTokens + l.count(l.echoed(message).EchoedText())
		for _, call := range message.Calls {
			*cost += l.count(call.Name) + l.count(l.sendable(call.Arguments))
		}
	}
	return *cost
}

// keptBefore is the oldest turn that the request before still held.
func (l *layout) keptBefore() int { return min(l.prior.firstTurn, l.current) }

// spendsResourceBudget leaves out the stubs of earlier turns, which are history.
func (l *layout) spendsResourceBudget(s *slot) bool {
	return s.isResource() && (s.turn == l.current || s.view.state != Omitted)
}

// free is the room that the kept turns and the settled slots leave.
func (l *layout) free() int {
	free := l.room
	for turn := l.firstTurn; turn <= l.current; turn++ {
		free -= l.turnCost(turn)
	}
	return free - l.held(func(*slot) bool { return true })
}

// held counts the settled slots of one sort.
func (l *layout) held(wanted func(*slot) bool) int {
	total := 0
	for _, s := range l.slots {
		if s.view != nil && wanted(s) {
			total += s.view.cost(l.counter)
		}
	}
	return total
}

func (l *layout) percent(share int) int { return l.room * share / 100 }

func (l *layout) state(readMore bool) State {
	state := State{firstTurn: l.firstTurn, views: make(map[place]*view, len(l.slots)), readMore: readMore}
	for _, s := range l.slots {
		state.views[s.place] = s.view
	}
	for _, tool := range l.tools {
		state.tools = append(state.tools, tool.Name)
	}
	return state
}
