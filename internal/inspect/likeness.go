package inspect

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
)

// Descriptions are nearly identical if they share this much of all their words.
const alike = 0.8

// A likeness compares tools' descriptions as sets of words, each word known by a number.
type likeness struct {
	functions []*toolbridge.Function
	sets      [][]int
}

func newLikeness(functions []*toolbridge.Function) likeness {
	l, numbers := likeness{functions, make([][]int, len(functions))}, map[string]int{}
	for i, f := range functions {
		var set []int
		for word, rest, state := "", strings.ToLower(f.Own.Description), -1; rest != ""; {
			word, rest, state = uniseg.FirstWordInString(rest, state)
			if !strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number) }) {
				continue
			}
			if word = strings.TrimSuffix(word, "s"); numbers[word] == 0 {
				numbers[word] = len(numbers) + 1
			}
			set = append(set, numbers[word])
		}
		slices.Sort(set)
		l.sets[i] = slices.Compact(set)
	}
	l.dropBoilerplate()
	return l
}

// dropBoilerplate leaves out the words that nearly all of many tools share, such as a generated
// list of errors. A description with no other words stays whole.
func (l likeness) dropBoilerplate() {
	const many = 8
	uses := map[int]int{}
	for _, set := range l.sets {
		for _, word := range set {
			uses[word]++
		}
	}
	common := func(word int) bool { return uses[word] >= many && float64(uses[word]) >= alike*float64(len(l.sets)) }
	for i, set := range l.sets {
		if own := slices.DeleteFunc(slices.Clone(set), common); len(own) > 0 {
			l.sets[i] = own
		}
	}
}

// twinOf returns another tool whose description is nearly f's, or nil.
func (l likeness) twinOf(f *toolbridge.Function) *toolbridge.Function {
	own := l.sets[slices.Index(l.functions, f)]
	for i, other := range l.sets {
		if l.functions[i] != f && len(own) > 0 && overlap(own, other) >= alike {
			return l.functions[i]
		}
	}
	return nil
}

// overlap is the Jaccard index of two sorted sets.
func overlap(a, b []int) float64 {
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch {
		case a[i] < b[j]:
			i++
		case a[i] > b[j]:
			j++
		default:
			shared, i, j = shared+1, i+1, j+1
		}
	}
	return float64(shared) / float64(len(a)+len(b)-shared)
}
