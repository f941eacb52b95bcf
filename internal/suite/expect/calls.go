package expect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func names(tool string, call event.Call) bool { return tool == call.Tool || tool == call.Name() }

func arguments(call event.Call) *jsonx.Value {
	value, _ := jsonx.Parse(string(call.Arguments)) // The bridge wrote it.
	return value
}

// Describe puts a call on one line, with what the model really sent if that was repaired.
func Describe(call event.Call) string {
	text := call.Tool + " " + words.Clip(string(call.Arguments), excerptLength)
	if len(call.Repairs) > 0 {
		return fmt.Sprintf("%s (sent as %s; %s)", text, words.Clip(call.Sent, excerptLength), strings.Join(call.Repairs, "; "))
	} else if call.Sent != "" {
		return call.Tool + " " + words.Clip(call.Sent, excerptLength)
	}
	return text
}

// DescribeAll puts calls on one line.
func DescribeAll(calls []event.Call) string {
	var texts []string
	for _, call := range calls {
		texts = append(texts, Describe(call))
	}
	return list(texts, "no call")
}

func (c Call) differences(actual event.Call) []string {
	if len(c.args) == 0 {
		return nil
	}
	return allOf(c.args)("", arguments(actual))
}

// endedWell wants success, unless the case names another status or stubs the tool with an error.
func (c Call) endedWell(actual event.Call, seen Observed) bool {
	if c.status != "" {
		return c.status == anyStatus || c.status == string(actual.Status)
	}
	return actual.Status == event.OK || (actual.Status == event.Error && seen.StubFails(c.Tool.Text))
}

// A pairing gives each expected call an actual call of its own.
type pairing struct {
	// slots holds an index of Expect.Calls for each call that must be made.
	slots []int
	// fits holds, for each of Expect.Calls, the actual calls that would do.
	fits [][]int
	// taken maps an actual call to its slot.
	taken map[int]int
}

// place finds a slot a call, moving others if need be, so that a loose expectation never takes
// the only call that a strict one could have.
func (p *pairing) place(slot int, tried map[int]bool) bool {
	for _, actual := range p.fits[p.slots[slot]] {
		if tried[actual] {
			continue
		}
		tried[actual] = true
		if other, used := p.taken[actual]; !used || p.place(other, tried) {
			p.taken[actual] = slot
			return true
		}
	}
	return false
}

// ordered reports whether the slots can be filled by calls in rising order.
func (p *pairing) ordered() bool {
	next := 0
	for _, want := range p.slots {
		at, _ := slices.BinarySearch(p.fits[want], next)
		if at == len(p.fits[want]) {
			return false
		}
		next = p.fits[want][at] + 1
	}
	return true
}

func (e Expect) checkCalls(seen Observed) []Failure {
	var failures []Failure
	p := pairing{fits: make([][]int, len(e.Calls)), taken: map[int]int{}}
	for i, want := range e.Calls {
		// An upper limit counts attempts, however they ended.
		var attempts []event.Call
		for j, actual := range seen.Calls {
			if !names(want.Tool.Text, actual) || want.differences(actual) != nil {
				continue
			}
			if want.endedWell(actual, seen) {
				p.fits[i] = append(p.fits[i], j)
			} else if want.status != "" {
				continue
			}
			attempts = append(attempts, actual)
		}
		if p.slots = append(p.slots, slices.Repeat([]int{i}, want.min)...); len(attempts) > want.max {
			failures = append(failures, Failure{Fault: WrongCount, Expected: fmt.Sprintf("at most %s of %s", words.Count(want.max, "call"), want), Actual: DescribeAll(attempts)})
		}
	}
	var missing []int
	for slot, want := range p.slots {
		if !p.place(slot, map[int]bool{}) {
			missing = append(missing, want)
		}
	}
	var spare []event.Call
	for j, actual := range seen.Calls {
		_, used := p.taken[j]
		if !used && (!actual.Builtin || slices.ContainsFunc(e.Calls, func(c Call) bool { return names(c.Tool.Text, actual) })) {
			spare = append(spare, actual)
		}
	}
	for _, want := range slices.Compact(missing) {
		failures = append(failures, e.diagnose(e.Calls[want], len(p.fits[want]), spare, seen))
	}
	if len(failures) > 0 {
		return failures
	}
	var wanted []string
	for _, want := range p.slots {
		wanted = append(wanted, e.Calls[want].String())
	}
	switch {
	case e.Order == Exact && len(spare) > 0 && len(wanted) == 0:
		return []Failure{{Fault: UnwantedCall, Expected: "no call", Actual: DescribeAll(spare)}}
	case e.Order == Exact && len(spare) > 0:
		return []Failure{{Fault: UnwantedCall, Expected: "only " + list(wanted, ""), Actual: "also " + DescribeAll(spare)}}
	case (e.Order == Exact || e.Order == InOrder) && !p.ordered():
		return []Failure{{Fault: WrongOrder, Expected: list(wanted, ""), Actual: DescribeAll(seen.Calls)}}
	}
	return nil
}

// diagnose finds the spare call that came closest to one that is missing, and whose fault the gap is.
func (e Expect) diagnose(want Call, fitting int, spare []event.Call, seen Observed) Failure {
	failure := Failure{Expected: want.String()}
	same := slices.DeleteFunc(slices.Clone(spare), func(c event.Call) bool { return !names(want.Tool.Text, c) })
	other := slices.IndexFunc(spare, func(actual event.Call) bool {
		return !slices.ContainsFunc(e.Calls, func(c Call) bool { return names(c.Tool.Text, actual) })
	})
	switch {
	case len(same) > 0:
		closest := slices.MinFunc(same, func(a, b event.Call) int { return len(want.differences(a)) - len(want.differences(b)) })
		differences, result := want.differences(closest), words.Clip(closest.Result, excerptLength)
		switch failure.Actual = Describe(closest); {
		case closest.Status == event.Invalid:
			failure.Fault, failure.Detail = InvalidArguments, result
		case differences != nil:
			failure.Fault, failure.Detail = WrongArguments, strings.Join(differences, "\n")
		case closest.Status == event.Error:
			failure.Fault, failure.Detail = ServerError, result
		case closest.Status == event.Denied:
			failure.Fault, failure.Detail = CallDenied, "the tool matches a deny pattern"
		default:
			failure.Fault, failure.Detail = WrongStatus, "its status was "+string(closest.Status)
		}
	case fitting > 0:
		failure.Fault, failure.Actual = WrongCount, "only "+words.Count(fitting, "such call")
		failure.Detail = "each expected call needs an actual call of its own"
		if want.min > 1 {
			failure.Expected = words.Count(want.min, "call") + " of " + failure.Expected
		}
	case !seen.Offered(want.Tool.Text):
		failure.Fault, failure.Actual = NotOffered, DescribeAll(seen.Calls)
		failure.Detail = "no request held this tool: it did not fit the budget, or the endpoint refused it"
	case other >= 0:
		failure.Fault, failure.Actual, failure.Wanted, failure.Used = WrongTool, Describe(spare[other]), want.Tool.Text, spare[other].Tool
	case len(seen.Calls) > 0:
		failure.Fault, failure.Actual = NoCall, "only "+DescribeAll(seen.Calls)
	default:
		failure.Fault, failure.Actual = NoCall, "the answer "+Excerpt(seen.Answer)
	}
	return failure
}
