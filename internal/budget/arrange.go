package budget

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// arrange settles every slot within the limit. Each step gives up something more precious than
// the one before, and runs only if there is still too little room.
func (l *layout) arrange() error {
	l.turnCosts = map[int]int{}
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
	l.fill()
	if l.free() < 0 {
		return l.tooLarge()
	}
	return nil
}

// settleTools chooses the tools, leaving room for the least that the current turn can be.
func (l *layout) settleTools() error {
	base := l.limit - messageTokens - l.counter.Count(l.in.System)
	spare := func() int {
		least := l.turnCost(l.current)
		for _, s := range l.where(func(s *slot) bool { return s.turn == l.current || s.isPin() }) {
			least += l.leastCost(s)
		}
		return base - least
	}
	if spare() < 0 {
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
		return l.in.ResourceBudget > 0 && l.held((*slot).isResource)+l.wholeCost(fresh) > l.in.ResourceBudget
	}
	for _, s := range l.where(func(s *slot) bool { return s.isResource() && l.isStale(s) }) {
		if over() {
			l.stub(s)
		}
	}
	// Resources that are already settled share with new ones.
	fresh := l.where(func(s *slot) bool { return s.view == nil && s.isResource() })
	if over() && l.held((*slot).isResource) > l.in.ResourceBudget/(len(fresh)+1) {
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
		want, claim = l.percent(resourceShare), l.percent(resourceClaim)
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

// resourceCap is what an explicit resource budget leaves for fresh resources.
func (l *layout) resourceCap() int {
	if l.in.ResourceBudget == 0 {
		return l.room
	}
	return max(0, l.in.ResourceBudget-l.held((*slot).isResource))
}

// fill shares the free room among the fresh slots.
func (l *layout) fill() {
	resources, newest, earlier := l.freshGroups()
	groups := [][]*slot{resources, newest, earlier}
	free := l.free()
	claims := []claim{
		{weight: 2, want: min(l.wholeCost(resources), l.resourceCap())},
		{weight: 2, want: l.wholeCost(newest)},
		{weight: 1, want: l.wholeCost(earlier)},
	}
	if l.wholeCost(resources)+claims[1].want+claims[2].want > free {
		// Something must be cut, so leave room for what the turn brings next.
		if l.in.ResourceBudget == 0 {
			claims[0].want = min(claims[0].want, l.percent(resourceShare))
		}
		if claims[1].want > free {
			claims[1].want = min(l.percent(resultShare), maxResultExcerpt)
		}
		claims[2].want = min(claims[2].want, l.percent(resultClaim))
	}
	members := make([][]claim, len(groups))
	for g, group := range groups {
		for _, s := range group {
			member := claim{weight: 1, least: l.leastCost(s), want: l.wholeCost([]*slot{s})}
			members[g], claims[g].least = append(members[g], member), claims[g].least+member.least
		}
	}
	var allowed []int
	for g, granted := range share(free, claims) {
		allowed = append(allowed, share(granted, members[g])...)
	}
	fresh := slices.Concat(groups...)
	for i, s := range fresh {
		// A share that is no use to its slot, as half a picture is not, goes to the others.
		if allowed[i] < s.whole && allowed[i] > s.least && (s.isPicture() || allowed[i] < minExcerpt) {
			s.view = l.stubView(s)
			l.fill()
			return
		}
	}
	for i, s := range fresh {
		s.view = l.viewWithin(s, allowed[i])
	}
}
