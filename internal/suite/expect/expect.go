// Package expect reads what a case expects, and says how a conversation fell short of it.
package expect

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// The orders of calls.
const (
	AnyOrder = "any"
	InOrder  = "in_order"
	Exact    = "exact"
)

const anyStatus = "any"

// An Expect is what one turn, or a whole case, must do. The zero value expects nothing.
type Expect struct {
	Calls []Call
	Order string
	// NotCalled holds globs over [SERVER:]TOOL, and Resources globs over URIs.
	NotCalled           []Name
	Resources           []string
	Answer              Answer
	MaxSteps, MaxTokens int
}

// A Name is a word in a suite, with its FILE:LINE.
type Name struct{ Text, At string }

// A Call is an expected call.
type Call struct {
	Tool Name
	// Keys are the arguments that it speaks of.
	Keys []string

	args     []matcher
	shown    *jsonx.Value
	status   string
	min, max int
}

// An Answer is what the final text must be like.
type Answer struct {
	Contains, NotContains []string
	// Judge holds criteria for a model to grade.
	Judge []string

	ignoreCase bool
	patterns   []*regexp.Regexp
	schema     *jsonschema.Resolved
}

// NewCall expects at least one call of a tool.
func NewCall(tool Name) Call { return Call{Tool: tool, min: 1, max: math.MaxInt} }

// With returns the call with one more argument, which must be equal.
func (c Call) With(name string, value *jsonx.Value) Call {
	c.args = append(slices.Clip(c.args), property(name, equalTo(value)))
	c.shown = jsonx.NewObject(append(slices.Clip(c.shown.Fields()), jsonx.Member{Key: name, Value: value})...)
	return c
}

// Required reports whether the call must be made at all.
func (c Call) Required() bool { return c.min > 0 }

func (c Call) String() string {
	text := c.Tool.Text
	if c.shown != nil {
		text += " " + c.shown.String()
	}
	if c.status != "" && c.status != anyStatus {
		text += " (" + c.status + ")"
	}
	return text
}

// Empty reports whether any conversation at all would pass.
func (e Expect) Empty() bool {
	a := e.Answer
	return e.Order != Exact && a.schema == nil &&
		len(e.Calls)+len(e.NotCalled)+len(e.Resources)+e.MaxSteps+e.MaxTokens+len(a.Contains)+len(a.NotContains)+len(a.Judge)+len(a.patterns) == 0
}

// Read reads an expect block. Paths in it are relative to folder.
func Read(r *config.Reader, node config.Node, folder string) Expect {
	if !node.Exists() {
		return Expect{}
	}
	r.Keys(node, "calls", "order", "not_called", "resources", "answer", "max_steps", "max_tokens")
	e := Expect{
		Order: Choice(r, node.Get("order"), AnyOrder, InOrder, Exact), NotCalled: Names(r, node.Get("not_called")),
		Resources: texts(r, node.Get("resources")), Answer: readAnswer(r, node.Get("answer"), folder),
		MaxSteps: r.Count(node.Get("max_steps")), MaxTokens: r.Count(node.Get("max_tokens")),
	}
	calls := node.Get("calls")
	for _, item := range calls.Items() {
		call := readCall(r, item)
		if e.Order == Exact && item.Get("count").Exists() && call.min != call.max {
			r.Fail(item.Get("count"), "with order: exact, a count is one number")
		}
		e.Calls = append(e.Calls, call)
	}
	if calls.IsList() && len(e.Calls) == 0 {
		e.Order = Exact
	} else if len(e.Calls) == 0 && e.Order != "" {
		r.Fail(node.Get("order"), "there are no calls to put in order; write calls: [] to expect none")
	}
	return e
}

// Choice reads one of a few words, or "" if the node is absent.
func Choice(r *config.Reader, node config.Node, choices ...string) string {
	text := r.String(node)
	if node.Exists() && !slices.Contains(choices, text) {
		r.Fail(node, "%q: expected one of %s", text, strings.Join(choices, ", "))
	}
	return text
}

// Names reads a list of texts, none of which may be empty.
func Names(r *config.Reader, node config.Node) []Name {
	var names []Name
	for _, item := range node.Items() {
		if names = append(names, Name{r.String(item), item.Position()}); r.String(item) == "" {
			r.Fail(item, "this is empty, so it would test nothing")
		}
	}
	return names
}

func texts(r *config.Reader, node config.Node) []string {
	Names(r, node)
	return r.Strings(node)
}

func readCall(r *config.Reader, node config.Node) Call {
	if !node.IsMap() {
		return NewCall(Name{r.String(node), node.Position()})
	}
	r.Keys(node, "tool", "args", "count", "status")
	if !node.Get("tool").Exists() {
		r.Fail(node, "an expected call needs a tool")
	}
	call := NewCall(Name{r.String(node.Get("tool")), node.Get("tool").Position()})
	call.status = Choice(r, node.Get("status"), string(event.OK), string(event.Error), string(event.Invalid), string(event.Denied), anyStatus)
	if args := node.Get("args"); args.IsMap() {
		call.args, call.shown = []matcher{readMatcher(r, args)}, args.JSON()
		for _, entry := range slices.DeleteFunc(args.Entries(), isOperator) {
			call.Keys = append(call.Keys, strings.TrimPrefix(entry.Key, "$"))
		}
	} else if args.Exists() {
		r.Fail(args, "expected arguments by name here")
	}
	switch count := node.Get("count"); {
	case count.IsMap():
		r.Keys(count, "min", "max")
		if call.min = config.ReadWith(r, count.Get("min"), parseTimes); count.Get("max").Exists() {
			call.max = config.ReadWith(r, count.Get("max"), parseTimes)
		}
		if call.min > call.max || (call.min == 0 && call.max == math.MaxInt) {
			r.Fail(count, "give a min above 0, or a max that is not below the min")
		}
	case count.Exists():
		call.min = config.ReadWith(r, count, parseTimes)
		call.max = call.min
	}
	return call
}

func parseTimes(text string) (int, error) {
	const most = 1000
	times, err := strconv.Atoi(text)
	if err != nil || times < 0 || times > most {
		return 0, fmt.Errorf("expected a whole number from 0 to %d", most)
	}
	return times, nil
}

func readAnswer(r *config.Reader, node config.Node, folder string) Answer {
	r.Keys(node, "contains", "not_contains", "ignore_case", "matches", "json_schema", "judge")
	a := Answer{
		Contains: texts(r, node.Get("contains")), NotContains: texts(r, node.Get("not_contains")), Judge: texts(r, node.Get("judge")),
		ignoreCase: r.Bool(node.Get("ignore_case")), patterns: Patterns(r, node.Get("matches")),
	}
	if source := node.Get("json_schema"); source.Exists() {
		var err error
		if a.schema, err = readSchema(source.JSON(), folder); err != nil {
			r.Fail(source, "this JSON Schema cannot be used: %w", err)
		}
	}
	return a
}

// Patterns reads regular expressions.
func Patterns(r *config.Reader, node config.Node) []*regexp.Regexp {
	Names(r, node)
	var patterns []*regexp.Regexp
	for _, item := range node.Items() {
		patterns = append(patterns, config.ReadWith(r, item, regexp.Compile))
	}
	return patterns
}

// readSchema takes a schema or the path of one. Unlike a server's, a broken one is refused, since
// it would let wrong answers pass.
func readSchema(source *jsonx.Value, folder string) (*jsonschema.Resolved, error) {
	if source.Is(jsonx.String) {
		path := config.Resolve(folder, source.Text)
		text, err := textfile.Read(path)
		if err != nil {
			return nil, err
		}
		root, err := config.Parse(path, text)
		if err != nil {
			return nil, err
		}
		source = root.JSON()
	}
	if len(source.Fields()) == 0 {
		return nil, errors.New("expected a schema's keywords, or the path of a file with them")
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(source.String()), &schema); err != nil {
		return nil, err
	}
	if err := checkKeywords(&schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

func checkKeywords(schema *jsonschema.Schema) error {
	if schema == nil {
		return nil
	}
	for keyword := range schema.Extra {
		if !strings.HasPrefix(keyword, "x-") {
			return fmt.Errorf("unknown keyword %q", keyword)
		}
	}
	inner := slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf, schema.PrefixItems, []*jsonschema.Schema{schema.Items, schema.Not, schema.AdditionalProperties})
	for _, table := range []map[string]*jsonschema.Schema{schema.Properties, schema.Defs, schema.Definitions} {
		for _, each := range table {
			inner = append(inner, each)
		}
	}
	for _, each := range inner {
		if err := checkKeywords(each); err != nil {
			return err
		}
	}
	return nil
}
