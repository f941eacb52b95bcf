package budget

import (
	"cmp"
	"slices"
)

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
