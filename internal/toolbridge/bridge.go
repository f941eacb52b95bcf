// Package toolbridge offers MCP tools to a model as functions, and runs its calls.
package toolbridge

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/rank"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// BuiltinGroup stands in for a server's name beside the built-in tools.
const BuiltinGroup = "built-in"

// A Function is a tool as the model gets it, with the way back to its server.
type Function struct {
	llm.Tool
	// Server is nil for a built-in. Own is the tool as its server describes it.
	Server  *servers.Server
	Own     servers.Tool
	Adapted schema.Adapted
	// Off means that the user, or the endpoint's refusal, has set it aside.
	Off bool

	validator *schema.Validator
	builtin   func(context.Context, *Bridge, arguments) (llm.Message, error)
}

// Group returns the name of the function's server, or BuiltinGroup.
func (f *Function) Group() string {
	if f.Server == nil {
		return BuiltinGroup
	}
	return f.Server.Config.Name
}

// Matches reports whether a glob over [SERVER:]TOOL names the function.
func (f *Function) Matches(pattern string) bool {
	return words.Glob(pattern, f.Own.Name) || (strings.Contains(pattern, ":") && words.Glob(pattern, f.Group()+":"+f.Own.Name))
}

// A Stub answers a tool's calls in place of its server.
type Stub struct {
	Text    string
	IsError bool
}

// Options configure a bridge. The keys of Stubs and Descriptions are [SERVER:]TOOL.
type Options struct {
	Pool         *servers.Pool
	Shelf        *llm.Shelf
	Policy       Policy
	NoBuiltins   bool
	Stubs        map[string]Stub
	Descriptions map[string]string
}

// A Bridge serves one conversation, and one turn of it at a time.
type Bridge struct {
	Options

	// switches are applied in order; the last that matches a tool decides.
	switches []toolSwitch
	always   map[string]string
	table    *table
}

type toolSwitch struct {
	matches func(*Function) bool
	off     bool
}

// A table is the functions for one set of catalogues and one dialect. Calls are dispatched from it.
type table struct {
	catalogs  []*servers.Catalog
	dialect   llm.Dialect
	functions []*Function
	byName    map[string]*Function
	// offered are the functions in toolset.Tools, in the same order.
	offered []*Function
	toolset budget.Toolset
	// texts are what ranking reads of each offered function.
	texts func() [][]rank.Field
}

// New returns a bridge.
func New(options Options) *Bridge { return &Bridge{Options: options, always: map[string]string{}} }

// Toolset takes a snapshot of the servers' tools for a model. Calls are run against the latest snapshot.
func (b *Bridge) Toolset(model llm.Info) budget.Toolset {
	var catalogs []*servers.Catalog
	for _, server := range b.Pool.All() {
		catalogs = append(catalogs, server.Catalog())
	}
	if b.table == nil || !slices.Equal(catalogs, b.table.catalogs) || !reflect.DeepEqual(model.Dialect, b.table.dialect) {
		b.table = b.build(catalogs, model.Dialect)
	}
	if model.NoTools {
		return budget.Toolset{}
	}
	return b.table.toolset
}

// Functions returns every function for a dialect, switched on or not, sorted by name.
func (b *Bridge) Functions(dialect llm.Dialect) []*Function {
	b.Toolset(llm.Info{Dialect: dialect})
	return b.table.functions
}

// Switch turns on or off the tools that a glob over [SERVER:]TOOL, or a server's name, matches.
// It returns how many there are.
func (b *Bridge) Switch(pattern string, on bool) int {
	matches := func(f *Function) bool { return f.Matches(pattern) || f.Group() == pattern || f.Name == pattern }
	count := 0
	for _, f := range b.Functions(llm.Dialect{}) {
		if matches(f) {
			count++
		}
	}
	b.switches, b.table = append(b.switches, toolSwitch{matches, !on}), nil
	return count
}

// SetAside stops offering the function with a name.
func (b *Bridge) SetAside(name string) {
	b.switches, b.table = append(b.switches, toolSwitch{func(f *Function) bool { return f.Name == name }, true}), nil
}

// Forget withdraws every "always" that the user has given.
func (b *Bridge) Forget() { clear(b.always) }

func (b *Bridge) build(catalogs []*servers.Catalog, dialect llm.Dialect) *table {
	t := &table{catalogs: catalogs, dialect: dialect, byName: map[string]*Function{}}
	for i, server := range b.Pool.All() {
		for _, tool := range catalogs[i].Tools {
			t.functions = append(t.functions, &Function{Server: server, Own: tool})
		}
	}
	if !b.NoBuiltins {
		t.functions = b.withBuiltins(t.functions)
	}
	assignNames(t.functions)
	slices.SortFunc(t.functions, func(a, b *Function) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range t.functions {
		f.Adapted, f.validator = schema.Adapt(f.Own.Schema, dialect), schema.NewValidator(f.Own.Schema)
		description, overridden := lookUp(b.Descriptions, f)
		if !overridden {
			description = cmp.Or(f.Own.Description, f.Own.Title)
		}
		f.Description, f.Schema = strings.TrimSpace(description+"\n"+f.Adapted.Note), f.Adapted.JSON
		for _, s := range b.switches {
			if s.matches(f) {
				f.Off = s.off
			}
		}
		if !f.Off {
			t.add(f)
		}
	}
	t.texts = sync.OnceValue(t.searchTexts)
	t.toolset.Rank = t.rank
	return t
}

func (t *table) add(f *Function) {
	t.byName[f.Name] = f
	switch tool := (budget.Tool{Tool: f.Tool, Group: f.Group()}); {
	case f.Server == nil && f.Own.Name == readMore:
		t.toolset.ReadMore = &tool
	case f.Server == nil && f.Own.Name == searchTools:
		t.toolset.Search = &tool
	default:
		t.offered, t.toolset.Tools = append(t.offered, f), append(t.toolset.Tools, tool)
	}
}

// lookUp finds a function in a table keyed by [SERVER:]TOOL.
func lookUp[T any](values map[string]T, f *Function) (T, bool) {
	if value, found := values[f.Group()+":"+f.Own.Name]; found {
		return value, true
	}
	value, found := values[f.Own.Name]
	return value, found
}
