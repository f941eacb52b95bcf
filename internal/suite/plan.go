package suite

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// MaxRuns is the most runs that one command makes.
const MaxRuns = 1_000_000

// CheckAsTest refuses what only a trial may have: variants, several models, and cases that expect nothing.
func (s *Suite) CheckAsTest() error {
	if len(s.Variants) > 0 {
		return errorAt(s.Variants[0].At, "variants are for trials; run this file with `kunna-agent trial`")
	}
	if len(s.Models) > 0 {
		return errorAt(s.Path, "models are for trials; run this file with `kunna-agent trial`, or name one model")
	}
	for _, c := range s.Cases {
		if !c.Graded() {
			return errorAt(c.At, "the case %q expects nothing, so it could never fail; say what it expects", c.Name)
		}
	}
	return nil
}

// A Selection picks the cases to run, and how often. The zero value takes all, as their files say.
type Selection struct {
	Pattern *regexp.Regexp
	Shard   Shard
	Repeat  int
}

// A Shard is part Index, from 1, of Count.
type Shard struct{ Index, Count int }

// ParseShard reads I/N.
func ParseShard(text string) (Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, _ := strconv.Atoi(first) // What is not a number is 0, and refused.
	count, _ := strconv.Atoi(second)
	if index < 1 || index > count {
		return Shard{}, errors.New("expected I/N with I from 1 to N, such as 2/4")
	}
	return Shard{index, count}, nil
}

// Apply leaves each suite with the cases that are selected. Shards deal them out in turn, across files.
func (s Selection) Apply(suites []*Suite) error {
	matched, kept, runs := 0, 0, 0
	var paths []string
	for _, suite := range suites {
		var cases []*Case
		for _, c := range suite.Cases {
			if s.Pattern != nil && !s.Pattern.MatchString(c.Name) {
				continue
			}
			if matched++; s.Shard.Count > 0 && (matched-1)%s.Shard.Count != s.Shard.Index-1 {
				continue
			}
			cases, c.Repeat = append(cases, c), cmp.Or(s.Repeat, c.Repeat)
			if runs += c.Repeat * max(1, len(suite.Variants)) * max(1, len(suite.Models)); runs > MaxRuns {
				return errorAt(c.At, "this makes more than %s; lower the repeats, or use --shard", words.Count(MaxRuns, "run"))
			}
		}
		suite.Cases, kept, paths = cases, kept+len(cases), append(paths, suite.Path)
	}
	if matched == 0 {
		return fault.Usage.Errorf("--run %q matches no case's name in %s", s.Pattern, strings.Join(paths, ", "))
	} else if kept == 0 {
		return fault.Usage.Errorf("--shard %d/%d gets none of the %s; use fewer shards", s.Shard.Index, s.Shard.Count, words.Count(matched, "case"))
	}
	return nil
}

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
		unused := maps.Clone(turn.Args)
		for v, variant := range variants {
			if t > 0 {
				variant = Variant{}
			}
			input, err := b.input(turn, variant, unused)
			if err != nil {
				return nil, errorAt(turn.At, "%w", err)
			}
			inputs[v] = append(inputs[v], input)
		}
		for _, name := range slices.Sorted(maps.Keys(unused)) {
			if err := b.placeSpare(c, turn, name); err != nil {
				return nil, err
			}
		}
	}
	return inputs, nil
}

// sameName compares arguments' names as people head columns: "Start Date" is start_date.
func sameName(a, b string) bool {
	plain := strings.NewReplacer(" ", "", "_", "", "-", "")
	return strings.EqualFold(a, b) || strings.EqualFold(plain.Replace(a), plain.Replace(b))
}

// input gives a turn's arguments to its prompt and to the {{placeholders}} in its question, and
// deletes those that it used from unused.
func (b *binder) input(turn Turn, variant Variant, unused map[string]string) (chat.Input, error) {
	input := chat.Input{Prompt: cmp.Or(variant.Prompt, turn.Prompt), Text: strings.TrimSpace(turn.Ask), Args: map[string]string{}}
	if input.Prompt == "" && input.Text == "" {
		return input, errors.New("nothing is asked here; give an ask or a prompt")
	}
	prompt, found := b.prompts[input.Prompt]
	if !found && input.Prompt != "" {
		var err error
		if prompt, err = b.library.Find(input.Prompt); err != nil {
			return input, err
		}
		b.prompts[input.Prompt] = prompt
	}
	declared := prompt.ArgumentNames()
	var fills []string
	take := func(name, value string) (used bool) {
		for _, placeholder := range []string{name, strings.ToLower(name)} {
			if placeholder = "{{" + placeholder + "}}"; strings.Contains(input.Text, placeholder) {
				fills, used = append([]string{placeholder, value}, fills...), true
			}
		}
		if at := slices.IndexFunc(declared, func(other string) bool { return sameName(name, other) }); at >= 0 && !slices.Contains(declared, name) {
			name = declared[at]
		}
		if slices.Contains(declared, name) || (prompt.Server != nil && len(declared) == 0) {
			input.Args[name], used = value, true
		}
		return used
	}
	for name, value := range turn.Args {
		if take(name, value) {
			delete(unused, name)
		}
	}
	for name, value := range variant.Args {
		if !take(name, value) {
			return input, errors.New("nothing here takes the argument " + strconv.Quote(name) + " of the variant " + variant.Name)
		}
	}
	if len(fills) > 0 {
		input.Text = strings.NewReplacer(fills...).Replace(input.Text)
	}
	return input, prompt.Check(input.Args)
}

// placeSpare deals with an argument that no prompt takes. In a table it may be the expected tool's, or a note.
func (b *binder) placeSpare(c *Case, turn Turn, name string) error {
	if !c.fromRow {
		return errorAt(turn.At, "nothing takes the argument %q: no prompt here has it, and the question has no {{%s}}", name, name)
	}
	for i, call := range c.Expect.Calls {
		f, _ := b.tool(call.Tool) // It has been checked.
		place := schema.Root(f.Own.Schema)
		if at := slices.IndexFunc(place.Names(), func(other string) bool { return sameName(name, other) }); at >= 0 {
			value, err := place.Property(place.Names()[at]).FromText(turn.Args[name])
			if err != nil {
				return errorAt(c.At, "the column %s: %w", name, err)
			}
			c.Expect.Calls[i] = call.With(place.Names()[at], value)
			return nil
		}
	}
	if hint := suggest.Hint(strings.ToLower(name), []string{"tool", "contains"}); hint != "" {
		return errorAt(c.At, "nothing takes the column %q%s", name, hint)
	}
	b.warn(c.At, "the column "+strconv.Quote(name)+" is passed over, since no prompt or expected tool takes it")
	return nil
}
