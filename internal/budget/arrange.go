package budget

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// arrange settles every slot within the limit. Each step gives up something more precious than
// the one before, and runs only if there is still too little room.
func (l *layout) arrange() error {
	l.turnCosts = make([]int, l.current+1-l.keptBefore())
	l.cutInstructions()
	if err := l.settleTools(); err != nil {
		return err
	}
	l.reuseExcerpts()
	l.obeyResourceBudget()
	if want, _ := l.demand(); l.free() < want {
		l.stubOld(want + l.percent(trimSlack))
	}
	if _, claim := l.demand(); l.free() < claim {
		l.reopen(func(s *slot) bool { return s.isPin() && s.view.cost(l.counter) > l.percent(resourceShare) })
		l.dropTurns()
	}
	if _, claim := l.demand(); l.free() < claim {
		l.reopen(func(*slot) bool { return true })
	}
	l.weigh()
	l.fill()
	if l.free() < 0 {
		return l.tooLarge()
	}
	return nil
}

// cutInstructions keeps the start of instructions that would take more than their share.
func (l *layout) cutInstructions() {
	doc, allowed := l.in.Instructions, l.limit*instructionShare/100
	if doc != nil && l.counter.CountUpTo(doc.Text, allowed) > allowed {
		l.system = l.in.System + llm.Separator + l.viewWithin(&slot{part: llm.Part{Doc: doc, Focus: &llm.Focus{}}}, allowed).text
	}
}

// settleTools chooses the tools, leaving room for the least that the current turn can be.
func (l *layout) settleTools() error {
	base := l.limit - messageTokens - l.count(l.system)
	needed := l.where(func(s *slot) bool { return s.turn == l.current || s.isPin() })
	stubs := func() (total int) {
		for _, s := range needed {
			total += l.leastCost(s)
		}
		return total
	}
	if len(needed) > manySlots && stubs() > l.limit*stubShare/100 {
		l.crowded = true
		for _, s := range needed {
			s.least = 0
		}
	}
	spare := func() int { return base - l.turnCost(l.current) - stubs() }
	if spare() < base*trimSlack/100 {
		l.terse = true
		clear(l.turnCosts)
	}
	if l.room = base; spare() < 0 {
		return l.tooLarge()
	}
	l.room -= l.chooseTools(spare())
	return nil
}

// reuseExcerpts drops a pin's fresh slot if an earlier turn already shows what this question needs.
func (l *layout) reuseExcerpts() {
	for _, fresh := range l.where(func(s *slot) bool { return s.isPin() && s.view == nil }) {
		shown := l.where(func(s *slot) bool { return s.pin == fresh.pin && s.view != nil && s.view.state == Excerpt })
		if len(shown) == 0 {
			continue
		}
		last := shown[len(shown)-1].view
		if last.excerpt.Covers(l.cutView(fresh, last.allowed).excerpt) {
			l.slots = slices.DeleteFunc(l.slots, func(s *slot) bool { return s == fresh })
		}
	}
}

// obeyResourceBudget makes room for fresh resources within an explicit resource budget.
func (l *layout) obeyResourceBudget() {
	over := func() bool {
		fresh := l.where(func(s *slot) bool { return s.view == nil && s.isResource() })
		return l.in.ResourceBudget > 0 && l.held(l.spendsResourceBudget)+l.wholeCost(fresh) > l.in.ResourceBudget
	}
	for _, s := range l.where(func(s *slot) bool { return s.isResource() && l.isStale(s) }) {
		if over() {
			l.stub(s)
		}
	}
	// Resources that are already settled share with new ones.
	fresh := l.where(func(s *slot) bool { return s.view == nil && s.isResource() })
	if over() && l.held(l.spendsResourceBudget) > l.in.ResourceBudget/(len(fresh)+1) {
		l.reopen(func(s *slot) bool { return s.isResource() })
	}
}

// isStale reports whether a slot belongs to an earlier turn, and is not how a pin is now shown.
func (l *layout) isStale(s *slot) bool {
	return s.turn < l.current && s.view != nil &&
		(!s.isPin() || slices.ContainsFunc(l.slots, func(later *slot) bool { return later.pin == s.pin && later.turn > s.turn }))
}

func (l *layout) stub(s *slot) (freed int) {
	before := s.view.cost(l.counter)
	if s.isPin() {
		l.slots = slices.DeleteFunc(l.slots, func(other *slot) bool { return other == s })
		return before
	}
	if stub := l.stubView(s); stub.cost(l.counter) < before {
		s.view = stub
		l.trimmed.Stubbed++
	}
	return before - s.view.cost(l.counter)
}

// stubOld replaces earlier turns' results and attachments with stubs, oldest first, until target is free.
func (l *layout) stubOld(target int) {
	free := l.free()
	for _, s := range l.where(l.isStale) {
		if free < target {
			free += l.stub(s)
		}
	}
}

// dropTurns drops the oldest turns until well more than the fresh slots' claim is free.
func (l *layout) dropTurns() {
	for l.firstTurn < l.current {
		// The last exchange is what a follow-up refers to, so it goes only if it must.
		slack := l.percent(trimSlack)
		if l.firstTurn == l.current-1 {
			slack = 0
		}
		if _, claim := l.demand(); l.free() >= claim+slack {
			return
		}
		l.slots = slices.DeleteFunc(l.slots, func(s *slot) bool { return s.turn == l.firstTurn })
		l.firstTurn++
		l.trimmed.Turns++
		l.placePins()
	}
}

// reopen makes settled slots of the current turn, and pins, fresh again, to be cut anew.
func (l *layout) reopen(wanted func(*slot) bool) {
	for _, s := range l.where(func(s *slot) bool { return s.view != nil && (s.turn == l.current || s.isPin()) && wanted(s) }) {
		if s.view = nil; s.turn < l.current {
			l.slots = slices.DeleteFunc(l.slots, func(other *slot) bool { return other == s })
		}
	}
	l.placePins()
}

// freshGroups sorts the fresh slots: resources, the newest step's results, and earlier results.
func (l *layout) freshGroups() (resources, newest, earlier []*slot) {
	lastCall := 0
	for i, message := range l.in.Turns[l.current] {
		if message.Role == llm.Assistant {
			lastCall = i
		}
	}
	for _, s := range l.slots {
		switch {
		case s.view != nil:
		case s.turn == l.current && s.isResource():
			resources = append(resources, s)
		case s.turn == l.current && s.message > lastCall:
			newest = append(newest, s)
		default:
			earlier = append(earlier, s)
		}
	}
	return resources, newest, earlier
}

// demand is what the fresh slots would like, and the part of that for which old turns make way.
func (l *layout) demand() (want, claim int) {
	resources, newest, earlier := l.freshGroups()
	attached, results := min(l.wholeCost(resources), l.resourceCap()), l.wholeCost(newest)
	if attached > l.percent(resourceShare) {
		want, claim = l.besideWholePins(resourceShare), l.besideWholePins(resourceClaim)
	} else {
		want, claim = attached, attached
	}
	if results > l.percent(resultShare) {
		results = min(l.percent(resultShare), maxResultExcerpt)
	}
	least := 0
	for _, s := range slices.Concat(resources, newest, earlier) {
		least += l.leastCost(s)
	}
	return max(want+results+l.wholeCost(earlier), least), max(claim+min(results, l.percent(resultClaim)), least)
}

// besideWholePins is what is left of a share of the room once the pins that are held whole have had theirs.
func (l *layout) besideWholePins(share int) int {
	const leastShare = 20
	return max(l.percent(share)-l.held(func(s *slot) bool { return s.isPin() && s.view.state == Full }), l.percent(leastShare))
}

// resourceCap is what an explicit resource budget leaves for fresh resources.
func (l *layout) resourceCap() int {
	if l.in.ResourceBudget == 0 {
		return l.room
	}
	return max(0, l.in.ResourceBudget-l.held(l.spendsResourceBudget))
}
