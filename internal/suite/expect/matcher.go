package expect

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A matcher lists how a value at a path differs from what is expected. A nil value is absent.
type matcher func(path string, actual *jsonx.Value) []string

// Operators returns the keys that make a mapping a matcher.
func Operators() []string {
	return strings.Fields("$matches $contains $min $max $gt $lt $exists $absent $one_of $not $eq")
}

func isOperator(entry config.Entry) bool {
	return strings.HasPrefix(entry.Key, "$") && !strings.HasPrefix(entry.Key, "$$")
}

func holds(wanted string, test func(*jsonx.Value) bool) matcher {
	return func(path string, actual *jsonx.Value) []string {
		if test(actual) {
			return nil
		}
		found := "missing"
		if actual != nil {
			found = words.Clip(actual.String(), 200)
		}
		return []string{fmt.Sprintf("%s is %s, expected %s", path, found, wanted)}
	}
}

func allOf(matchers []matcher) matcher {
	return func(path string, actual *jsonx.Value) (differences []string) {
		for _, match := range matchers {
			differences = append(differences, match(path, actual)...)
		}
		return differences
	}
}

// readMatcher reads operators, a mapping that must be a subset, a list that must match item by
// item, or a scalar that must be equal.
func readMatcher(r *config.Reader, node config.Node) matcher {
	var parts []matcher
	kind := jsonx.Object
	switch entries := node.Entries(); {
	case slices.ContainsFunc(entries, isOperator):
		for _, entry := range entries {
			parts = append(parts, readOperator(r, entry))
		}
		return allOf(parts)
	case node.IsMap():
		for _, entry := range entries {
			parts = append(parts, property(strings.TrimPrefix(entry.Key, "$"), readMatcher(r, entry.Value)))
		}
	case node.IsList():
		kind = jsonx.Array
		for i, item := range node.Items() {
			match := readMatcher(r, item)
			parts = append(parts, func(path string, actual *jsonx.Value) []string {
				return match(fmt.Sprintf("%s[%d]", path, i), actual.Items[i])
			})
		}
	default:
		return equalTo(node.JSON())
	}
	shape := holds(node.JSON().String(), func(v *jsonx.Value) bool { return v.Is(kind) && (kind == jsonx.Object || len(v.Items) == len(parts)) })
	return func(path string, actual *jsonx.Value) []string {
		if differences := shape(path, actual); differences != nil {
			return differences
		}
		return allOf(parts)(path, actual)
	}
}

func property(name string, match matcher) matcher {
	return func(path string, actual *jsonx.Value) []string {
		return match(strings.TrimPrefix(path+"."+name, "."), actual.Get(name))
	}
}

func equalTo(wanted *jsonx.Value) matcher {
	return holds(wanted.String(), func(v *jsonx.Value) bool { return equal(wanted, v) })
}

func readOperator(r *config.Reader, entry config.Entry) matcher {
	node := entry.Value
	if !node.Exists() && entry.Key != "$eq" && entry.Key != "$not" {
		r.Fail(entry.At, "%s needs a value", entry.Key)
	}
	switch entry.Key {
	case "$eq":
		return equalTo(node.JSON())
	case "$matches":
		pattern := config.ReadWith(r, node, regexp.Compile)
		return holds("a match for "+r.String(node), func(v *jsonx.Value) bool { return v != nil && pattern.MatchString(v.Plain()) })
	case "$contains":
		item, text := readMatcher(r, node), node.JSON().Plain()
		return holds("it to contain "+node.JSON().String(), func(v *jsonx.Value) bool {
			return (v.Is(jsonx.String) && strings.Contains(v.Text, text)) || slices.ContainsFunc(v.List(), func(v *jsonx.Value) bool { return item("", v) == nil })
		})
	case "$min":
		return readBound(r, node, "at least", 0, 1)
	case "$max":
		return readBound(r, node, "at most", 0, -1)
	case "$gt":
		return readBound(r, node, "above", 1)
	case "$lt":
		return readBound(r, node, "below", -1)
	case "$exists", "$absent":
		if r.Bool(node) == (entry.Key == "$exists") {
			return holds("it to be given", func(v *jsonx.Value) bool { return v != nil })
		}
		return holds("it to be left out", func(v *jsonx.Value) bool { return v == nil })
	case "$one_of":
		var choices []matcher
		for _, item := range node.Items() {
			choices = append(choices, readMatcher(r, item))
		}
		return holds("one of "+node.JSON().String(), func(v *jsonx.Value) bool {
			return slices.ContainsFunc(choices, func(match matcher) bool { return match("", v) == nil })
		})
	case "$not":
		match := readMatcher(r, node)
		return holds("anything but "+node.JSON().String(), func(v *jsonx.Value) bool { return match("", v) != nil })
	}
	r.Fail(entry.At, "unknown matcher %q%s; the matchers are %s, and a property that starts with $ is written with $$",
		entry.Key, suggest.Hint(entry.Key, Operators()), strings.Join(Operators(), ", "))
	return nil
}

func readBound(r *config.Reader, node config.Node, relation string, signs ...int) matcher {
	bound := number(node.JSON())
	if bound == nil {
		r.Fail(node, "expected a number here")
	}
	return holds("a number "+relation+" "+node.JSON().String(), func(v *jsonx.Value) bool {
		actual := number(v)
		return actual != nil && slices.Contains(signs, actual.Cmp(bound))
	})
}

// number returns a value's exact number, or nil.
func number(v *jsonx.Value) *big.Rat {
	if !v.Is(jsonx.Number) {
		return nil
	}
	exact, _ := new(big.Rat).SetString(v.Text) // An absurd exponent gives nil.
	return exact
}

// equal compares JSON values, in which 1.0 is 1 and keys have no order.
func equal(a, b *jsonx.Value) bool {
	if !b.Is(a.Kind) {
		return false
	}
	if x, y := number(a), number(b); x != nil && y != nil {
		return x.Cmp(y) == 0
	}
	return a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, equal) && len(a.Members) == len(b.Members) &&
		!slices.ContainsFunc(a.Members, func(m jsonx.Member) bool { return !equal(m.Value, b.Get(m.Key)) })
}
