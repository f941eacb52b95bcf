package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

const (
	maxDepth = jsonx.MaxDepth
	// Aliases may repeat this many nodes beyond one for each byte of the file.
	maxExpandedNodes = 2_000_000
)

var errTooDeep = fmt.Errorf("nested more than %d levels deep, or an anchor refers to itself", maxDepth)

// A Node is a value in a file, which knows its line. The zero value is absent.
type Node struct {
	File string
	yaml *yaml.Node
}

// An Entry is a key of a mapping, with its value.
type Entry struct {
	Key string
	// At is where the key stands.
	At, Value Node
}

func (n Node) child(node *yaml.Node) Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Node{n.File, node}
}

// check refuses repeated keys, and anchors that loop or multiply without bound.
func (n Node) check(depth int, budget *int) error {
	if n.yaml == nil {
		return nil
	}
	if depth > maxDepth {
		return n.Errorf("%w", errTooDeep)
	}
	if *budget--; *budget < 0 {
		return n.Errorf("anchors expand to more than %d values", maxExpandedNodes)
	}
	var seen map[string]int
	for i, child := range n.yaml.Content {
		if n.IsMap() && i%2 == 0 && child.Value != "<<" && child.Value != "//" {
			if line, twice := seen[child.Value]; twice {
				return n.child(child).Errorf("%q is already set on line %d; remove one", child.Value, line)
			} else if seen == nil {
				seen = map[string]int{}
			}
			seen[child.Value] = child.Line
		}
		if err := n.child(child).check(depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// Exists reports whether the node is present and not null.
func (n Node) Exists() bool { return n.yaml != nil && n.yaml.ShortTag() != "!!null" }

// IsMap reports whether the node is a mapping.
func (n Node) IsMap() bool { return n.yaml != nil && n.yaml.Kind == yaml.MappingNode }

// IsList reports whether the node is a sequence.
func (n Node) IsList() bool { return n.yaml != nil && n.yaml.Kind == yaml.SequenceNode }

// Position returns FILE:LINE.
func (n Node) Position() string {
	if n.yaml == nil {
		return n.File + ":1"
	}
	return n.File + ":" + strconv.Itoa(n.yaml.Line)
}

// Errorf returns a usage error at this node.
func (n Node) Errorf(format string, args ...any) error {
	return fault.Usage.Errorf("%s: %w", n.Position(), fmt.Errorf(format, args...))
}

// Entries returns a mapping's entries in order, with merge keys resolved, and nil for anything else.
func (n Node) Entries() []Entry {
	if !n.IsMap() {
		return nil
	}
	var own, merged []Entry
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := n.child(pair[0]), n.child(pair[1])
		if key.yaml.Tag != "!!merge" {
			own = append(own, Entry{key.yaml.Value, key, value})
			continue
		}
		for _, source := range value.Items() {
			merged = append(merged, source.Entries()...)
		}
	}
	for _, entry := range merged {
		if !slices.ContainsFunc(own, func(e Entry) bool { return e.Key == entry.Key }) {
			own = append(own, entry)
		}
	}
	return own
}

// Items returns a sequence's items. Any other value is a list of one.
func (n Node) Items() []Node {
	if !n.Exists() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	items := make([]Node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.child(item)
	}
	return items
}

// Get returns the value of the first of keys that a mapping has.
func (n Node) Get(keys ...string) Node {
	entries := n.Entries()
	for _, key := range keys {
		for _, entry := range entries {
			if entry.Key == key && entry.Value.Exists() {
				return entry.Value
			}
		}
	}
	return Node{File: n.File}
}

// JSON returns the node as JSON, keeping the order of keys and the digits of numbers.
func (n Node) JSON() *jsonx.Value {
	switch {
	case !n.Exists():
		return &jsonx.Value{Kind: jsonx.Null, Text: "null"}
	case n.IsMap():
		object := jsonx.NewObject()
		for _, entry := range n.Entries() {
			object.Members = append(object.Members, jsonx.Member{Key: entry.Key, Value: entry.Value.JSON()})
		}
		return object
	case n.IsList():
		array := jsonx.NewArray()
		for _, item := range n.Items() {
			array.Items = append(array.Items, item.JSON())
		}
		return array
	case n.yaml.ShortTag() != "!!str":
		// What JSON would not read as a number, such as 00501 or a date, stays text.
		if value, err := jsonx.Parse(strings.ToLower(n.yaml.Value)); err == nil {
			return value
		}
	}
	return jsonx.NewString(n.yaml.Value)
}

// A Reader takes typed values from nodes and keeps the first error. An absent node gives the zero value.
type Reader struct{ Err error }

// Fail records an error at a node, unless there already is one.
func (r *Reader) Fail(n Node, format string, args ...any) {
	if r.Err == nil {
		r.Err = n.Errorf(format, args...)
	}
}

// Keys requires a mapping with none but the known keys. Keys that start with "x-" are free, to hold anchors.
func (r *Reader) Keys(n Node, known ...string) {
	if n.Exists() && !n.IsMap() {
		r.Fail(n, "expected keys and values here (%s)", strings.Join(known, ", "))
	}
	for _, entry := range n.Entries() {
		if !slices.Contains(known, entry.Key) && !strings.HasPrefix(entry.Key, "x-") {
			r.Fail(entry.At, "unknown key %q%s; the keys here are %s", entry.Key, suggest.Hint(entry.Key, known), strings.Join(known, ", "))
		}
	}
}

// String reads any scalar as it was written.
func (r *Reader) String(n Node) string {
	if n.IsMap() || n.IsList() {
		r.Fail(n, "expected one value here; put it in quotes if it holds a colon or brackets")
	}
	if !n.Exists() {
		return ""
	}
	return n.yaml.Value
}

// Strings reads a list of scalars, or one.
func (r *Reader) Strings(n Node) []string {
	var values []string
	for _, item := range n.Items() {
		values = append(values, r.String(item))
	}
	return values
}

// Map reads a mapping of scalars.
func (r *Reader) Map(n Node) map[string]string {
	if !n.Exists() {
		return nil
	}
	if !n.IsMap() {
		r.Fail(n, "expected names and values here")
	}
	values := map[string]string{}
	for _, entry := range n.Entries() {
		values[entry.Key] = r.String(entry.Value)
	}
	return values
}

// Bool reads true or false.
func (r *Reader) Bool(n Node) bool { return ReadWith(r, n, parseBool) }

// Count reads a whole number above zero; "8k" is 8,000.
func (r *Reader) Count(n Node) int { return ReadWith(r, n, ParseCount) }

// ReadWith reads a scalar with parse.
func ReadWith[T any](r *Reader, n Node, parse func(string) (T, error)) T {
	var value T
	if text := r.String(n); n.Exists() {
		var err error
		if value, err = parse(text); err != nil {
			r.Fail(n, "%q: %w", text, err)
		}
	}
	return value
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("expected true or false")
}

// ParseCount reads a whole number above zero, such as 4000, 4,000, 4k or 1.5m.
func ParseCount(text string) (int, error) {
	digits, factor := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", ""), 1.0
	if rest, ok := strings.CutSuffix(digits, "k"); ok {
		digits, factor = rest, 1e3
	} else if rest, ok := strings.CutSuffix(digits, "m"); ok {
		digits, factor = rest, 1e6
	} else if at := strings.LastIndexByte(digits, ','); at == len(digits)-4 {
		digits = strings.ReplaceAll(digits, ",", "")
	}
	number, err := strconv.ParseFloat(digits, 64)
	if number *= factor; err != nil || !(number >= 1 && number <= 1e9) || (factor == 1 && strings.Contains(strings.TrimSuffix(digits, ".0"), ".")) {
		return 0, errors.New("expected a whole number from 1 to a billion, such as 4000 or 8k")
	}
	return int(math.Round(number)), nil
}
