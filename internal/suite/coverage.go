package suite

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
)

// A Confusion counts the runs in which one tool was called in place of another.
type Confusion struct {
	Expected string `json:"expected"`
	Called   string `json:"called"`
	Runs     int    `json:"runs"`
}

// Coverage returns the tools that no run called, and which tools were mistaken for which, commonest first.
func Coverage(results []*Result) (unexercised []string, confusions []Confusion) {
	called, mistaken := map[string]bool{}, map[Confusion]int{}
	unexercised, confusions = []string{}, []Confusion{}
	for _, r := range results {
		unexercised = append(unexercised, r.Tools...)
		for a := range r.Arms {
			for _, run := range r.Column(a) {
				for _, call := range run.Calls {
					called[call.Name()] = called[call.Name()] || call.Status == event.OK || call.Status == event.Error
				}
				for _, failure := range run.Failures {
					if failure.Fault == expect.WrongTool {
						mistaken[Confusion{Expected: failure.Wanted, Called: failure.Used}]++
					}
				}
			}
		}
	}
	slices.Sort(unexercised)
	for pair := range maps.Keys(mistaken) {
		confusions = append(confusions, Confusion{pair.Expected, pair.Called, mistaken[pair]})
	}
	slices.SortFunc(confusions, func(a, b Confusion) int {
		return cmp.Or(b.Runs-a.Runs, strings.Compare(a.Expected, b.Expected), strings.Compare(a.Called, b.Called))
	})
	return slices.DeleteFunc(slices.Compact(unexercised), func(tool string) bool { return called[tool] }), confusions
}
