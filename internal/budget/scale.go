package budget

import (
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

const (
	// What a report holds beyond this ratio is taken as a fixed overhead, such as a hidden prompt.
	maxRatio = 3
	// A request is too small for its count to matter while this many times its bytes would fit.
	byteSafety = 2
)

// A Scale relates our count to the endpoint's, where that is higher. The zero value trusts ours.
// It holds reports uncounted until a request comes near the budget.
type Scale struct {
	reports []*report
}

type report struct {
	request         llm.Request
	bytes, reported int
	counted         int
}

// With returns the scale after the endpoint counted a request as reported tokens. It keeps the
// largest request and the latest, since a small one overstates the ratio of a large one.
func (s Scale) With(request llm.Request, reported int) Scale {
	if reported <= 0 {
		return s
	}
	latest := &report{request: request, reported: reported, bytes: byteSize(request)}
	if len(s.reports) == 0 || latest.bytes >= s.reports[0].bytes {
		return Scale{[]*report{latest}}
	}
	if latest.bytes*2 < s.reports[0].bytes {
		return Scale{s.reports[:1]}
	}
	return Scale{[]*report{s.reports[0], latest}}
}

// byteLimit is a size in bytes that surely fits the budget.
func (s Scale) byteLimit(budget int) int {
	limit := budget
	for _, r := range s.reports {
		limit = min(limit, budget/byteSafety, budget*r.bytes/(r.reported*byteSafety))
	}
	return limit
}

// lenientLimit takes the excess of requests under half of needed as a fixed overhead. It is 0 if a
// larger one has been reported, or none. Limit must have been called.
func (s Scale) lenientLimit(budget, needed int) int {
	if len(s.reports) == 0 || s.reports[0].counted*2 > needed {
		return 0
	}
	return budget - max(0, s.reports[0].reported-s.reports[0].counted)
}

// limit is the size by our count that the endpoint will count as budget.
func (s Scale) limit(budget int, count func(string) int) int {
	limit := budget
	for _, r := range s.reports {
		if r.counted == 0 {
			r.counted = max(1, size(r.request, count))
		}
		if r.reported > r.counted {
			overhead := max(0, r.reported-maxRatio*r.counted)
			// The ratio shifts a little with the mix of text.
			limit = min(limit, (budget-overhead)*r.counted/(r.reported-overhead)*99/100)
		}
	}
	return limit
}
