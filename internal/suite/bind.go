package suite

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
)

// A binder checks a suite's names against what its servers offer.
type binder struct {
	library   mcpctx.Library
	functions []*toolbridge.Function
	prompts   map[string]mcpctx.Prompt
	readable  map[string]bool
	warn      func(at, text string)
}

func newBinder(library mcpctx.Library, warn func(at, text string)) *binder {
	functions := toolbridge.New(toolbridge.Options{Pool: library.Pool}).Functions(llm.Dialect{})
	return &binder{library, functions, map[string]mcpctx.Prompt{}, map[string]bool{}, warn}
}

func isNamed(f *toolbridge.Function, name string) bool {
	return name == f.Own.Name || (f.Server != nil && name == f.Group()+":"+f.Own.Name)
}

func (b *binder) tool(name expect.Name) (*toolbridge.Function, error) {
	_, _, err := b.library.Pool.Tool(name.Text)
	at := slices.IndexFunc(b.functions, func(f *toolbridge.Function) bool { return isNamed(f, name.Text) })
	if at < 0 && err == nil {
		return nil, errorAt(name.At, "the built-in tool of that name stands in for %q; leave the server's name out", name.Text)
	} else if at < 0 || (err != nil && !errors.Is(err, servers.ErrNotListed) && b.functions[at].Server != nil) {
		return nil, errorAt(name.At, "%w", err)
	}
	return b.functions[at], nil
}

func (b *binder) checkTools(names []expect.Name) error {
	for _, name := range names {
		if _, err := b.tool(name); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) checkExpect(e expect.Expect) error {
	for _, call := range e.Calls {
		f, err := b.tool(call.Tool)
		if err != nil {
			return err
		}
		if len(call.Keys) == 0 {
			continue
		}
		declared := schema.Root(f.Own.Schema).Names()
		for _, key := range call.Keys {
			if len(declared) > 0 && !slices.Contains(declared, key) {
				b.warn(call.Tool.At, call.Tool.Text+" declares no argument "+strconv.Quote(key)+suggest.Hint(key, declared))
			}
		}
	}
	for _, banned := range e.NotCalled {
		if !slices.ContainsFunc(b.functions, func(f *toolbridge.Function) bool { return isNamed(f, banned.Text) || f.Matches(banned.Text) }) {
			return b.checkTools([]expect.Name{banned})
		}
	}
	return nil
}

// checkResource reads what no server lists, since only a read tells a typo from a resource that is there.
func (b *binder) checkResource(ctx context.Context, name string) error {
	if _, _, err := b.library.Pool.Resource(name); err == nil || b.readable[name] {
		return nil
	}
	_, err := mcpctx.ReadResource(ctx, b.library.Pool, name)
	b.readable[name] = err == nil
	return err
}

// bind checks a case, and returns its turns' inputs under each variant.
func (b *binder) bind(ctx context.Context, c *Case, variants []Variant) ([][]chat.Input, error) {
	if err := b.checkTools(c.stubbed); err != nil {
		return nil, err
	}
	for _, e := range c.expectations() {
		if err := b.checkExpect(e); err != nil {
			return nil, err
		}
	}
	// A later turn's resource may be made by an earlier turn.
	for _, name := range c.Turns[0].Resources {
		if err := b.checkResource(ctx, name); err != nil {
			return nil, errorAt(c.Turns[0].At, "%w", err)
		}
	}
	inputs := make([][]chat.Input, len(variants))
	for t, turn := range c.Turns {
		for _, path := range turn.Files {
			if _, err := os.Stat(path); err != nil {
				return nil, errorAt(turn.At, "there is no file %s", path)
			}
		}
		unused, prompted := maps.Clone(turn.Args), false
		for v, variant := range variants {
			if t > 0 {
				variant = Variant{}
			}
			input, err := b.input(turn, variant, unused)
			if err != nil {
				return nil, errorAt(turn.At, "%w", err)
			}
			inputs[v], prompted = append(inputs[v], input), prompted || input.Prompt != ""
		}
		for _, name := range slices.Sorted(maps.Keys(unused)) {
			var err error
			if c.fromRow {
				err = b.placeColumn(c, turn, name)
			} else {
				err = b.checkSpare(turn, name, prompted)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return inputs, nil
}
