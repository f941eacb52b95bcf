package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
)

// sameName compares arguments' names as people head columns: "Start Date" is start_date.
func sameName(a, b string) bool {
	plain := strings.NewReplacer(" ", "", "_", "", "-", "")
	return strings.EqualFold(a, b) || strings.EqualFold(plain.Replace(a), plain.Replace(b))
}

// findName returns the one of names that is name, exactly if possible, and otherwise name and false.
func findName(names []string, name string) (string, bool) {
	at := slices.IndexFunc(names, func(other string) bool { return sameName(name, other) })
	if at < 0 || slices.Contains(names, name) {
		return name, at >= 0
	}
	return names[at], true
}

// mergeArguments returns the arguments of both, of which over wins however it spells a name.
func mergeArguments(base, over map[string]string) map[string]string {
	all, overridden := map[string]string{}, slices.Collect(maps.Keys(over))
	for name, value := range base {
		if _, found := findName(overridden, name); !found {
			all[name] = value
		}
	}
	maps.Copy(all, over)
	return all
}

// fillQuestion replaces each {{name}} that has a value. Any other stays text, and so do the values.
func fillQuestion(question string, valueOf func(name string) (string, bool)) string {
	var out strings.Builder
	for piece := range strings.SplitAfterSeq(question, "}}") {
		if start := strings.LastIndex(piece, "{{"); start >= 0 && strings.HasSuffix(piece, "}}") {
			if value, found := valueOf(strings.TrimSpace(piece[start+2 : len(piece)-2])); found {
				piece = piece[:start] + value
			}
		}
		out.WriteString(piece)
	}
	return out.String()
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
	values, used := mergeArguments(turn.Args, variant.Args), map[string]bool{}
	names := slices.Sorted(maps.Keys(values))
	input.Text = fillQuestion(input.Text, func(placeholder string) (string, bool) {
		name, given := findName(names, placeholder)
		if !given {
			_, blank := findName(turn.blank, placeholder)
			return "", blank
		}
		used[name] = true
		return values[name], true
	})
	declared := prompt.ArgumentNames()
	for _, name := range names {
		if own, takes := findName(declared, name); takes || (prompt.Server != nil && len(declared) == 0) {
			input.Args[own], used[name] = values[name], true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(variant.Args)) {
		if !used[name] {
			return input, fmt.Errorf("nothing here takes the argument %q of the variant %s", name, variant.Name)
		}
	}
	for name := range used {
		maps.DeleteFunc(unused, func(other, _ string) bool { return sameName(name, other) })
	}
	return input, prompt.Check(input.Args)
}

// checkSpare refuses an argument that a turn's prompts do not take, as a likely typo. Where there
// is no prompt, it may be meant for a trial's variants, and is only a warning.
func (b *binder) checkSpare(turn Turn, name string, prompted bool) error {
	if prompted {
		return errorAt(turn.At, "nothing takes the argument %q: no prompt here has it, and the question has no {{%s}}", name, name)
	}
	b.warn(turn.At, fmt.Sprintf("the argument %q is passed over, since there is no prompt and the question has no {{%s}}", name, name))
	return nil
}

// placeColumn deals with a column that no prompt takes. It may be an argument of the expected tool, or a note.
func (b *binder) placeColumn(c *Case, turn Turn, name string) error {
	for i, call := range c.Expect.Calls {
		f, _ := b.tool(call.Tool) // It has been checked.
		place := schema.Root(f.Own.Schema)
		if own, found := findName(place.Names(), name); found {
			value, err := place.Property(own).FromText(turn.Args[name])
			if err != nil {
				return errorAt(c.At, "the column %s: %w", name, err)
			}
			c.Expect.Calls[i] = call.With(own, value)
			return nil
		}
	}
	if hint := suggest.Hint(strings.ToLower(name), []string{"tool", "contains"}); hint != "" {
		return errorAt(c.At, "nothing takes the column %q%s", name, hint)
	}
	b.warn(c.At, "the column "+strconv.Quote(name)+" is passed over, since no prompt or expected tool takes it")
	return nil
}
