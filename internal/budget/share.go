package budget

import (
	"cmp"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/rank"
)

// Up to this many fresh slots share equally. More are too many for that to leave each anything.
const manySlots = 6

// weigh gives each fresh slot its weight: among many, by how well its text matches the question.
func (l *layout) weigh() {
	const bestWeight, sample = 200, 256 << 10
	fresh := l.where(func(s *slot) bool { return s.view == nil })
	for _, s := range fresh {
		s.weight = 1
	}
	if len(fresh) <= manySlots {
		return
	}
	scores := rank.Rank(l.question(l.current), len(fresh), func(i int, fields []rank.Field) []rank.Field {
		if doc := fresh[i].part.Doc; doc != nil {
			fields = append(fields, rank.Field{Text: doc.Name, Weight: 2}, rank.Field{Text: doc.Text[:min(len(doc.Text), sample)], Weight: 1})
		}
		return fields
	}).Scores
	for i, score := range scores {
		if best := slices.Max(scores); best > 0 {
			fresh[i].weight += int(bestWeight * (score / best) * (score / best))
		}
	}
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
			claims[0].want = min(claims[0].want, l.besideWholePins(resourceShare))
		}
		if claims[1].want > free {
			claims[1].want = min(l.percent(resultShare), maxResultExcerpt)
		}
		claims[2].want = min(claims[2].want, l.percent(resultClaim))
	}
	members := make([][]claim, len(groups))
	for g, group := range groups {
		for _, s := range group {
			member := claim{weight: s.weight, least: l.leastCost(s), want: l.wholeCost([]*slot{s})}
			members[g], claims[g].least = append(members[g], member), claims[g].least+member.least
		}
	}
	var allowed []int
	for g, granted := range share(free, claims) {
		allowed = append(allowed, share(granted, members[g])...)
	}
	fresh := slices.Concat(groups...)
	// A share that is no use to its slot, as half a picture is not, goes to the others. The least wanted gives up first.
	var starved *slot
	for i, s := range fresh {
		if allowed[i] < s.whole && s.least < s.whole && (s.isPicture() || allowed[i] < minExcerpt) && (starved == nil || s.weight < starved.weight) {
			starved = s
		}
	}
	if starved != nil {
		starved.view = l.stubView(starved)
		l.fill()
		return
	}
	for i, s := range fresh {
		s.view = l.viewWithin(s, allowed[i])
	}
}

// A claim asks for want, and gets least whatever happens.
type claim struct{ weight, least, want int }

// share divides total by weight. Small claims are met in full, and large ones split the rest.
func share(total int, claims []claim) []int {
	granted, order, weights := make([]int, len(claims)), make([]int, len(claims)), 0
	for i, c := range claims {
		granted[i], order[i] = c.least, i
		total -= c.least
		weights += c.weight
	}
	extra := func(i int) int { return max(0, claims[i].want-claims[i].least) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(extra(a)*claims[b].weight, extra(b)*claims[a].weight) })
	for _, i := range order {
		given := min(extra(i), max(0, total)*claims[i].weight/weights)
		granted[i] += given
		total -= given
		weights -= claims[i].weight
	}
	return granted
}
