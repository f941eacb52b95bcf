package suite

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/fault"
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
