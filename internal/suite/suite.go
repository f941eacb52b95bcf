// Package suite reads suites and trials, runs their cases through the chat's own loop, and sums up what came of them.
package suite

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
)

// Version is the newest format of suite that is read.
const Version = 1

// A Suite is a file of cases. With variants or several models it is a trial.
type Suite struct {
	Path     string
	Settings config.Settings
	// Models are a trial's, where it compares several.
	Models     []string
	JudgeModel string
	Variants   []Variant
	Cases      []*Case
	Jobs       int
	// Ignore matches values that a replay lets differ.
	Ignore []*regexp.Regexp
}

// Name is the suite's file name without its extension.
func (s *Suite) Name() string {
	return strings.TrimSuffix(filepath.Base(s.Path), filepath.Ext(s.Path))
}

// A Variant is one way of asking.
type Variant struct {
	Name, At, Prompt string
	Args             map[string]string
	Settings         config.Settings
	Descriptions     map[string]string

	described []expect.Name
}

// A Case is one conversation, and what is expected of it.
type Case struct {
	Name, At string
	Turns    []Turn
	// Expect holds for all the turns together, and for the last answer.
	Expect       expect.Expect
	Settings     config.Settings
	Repeat       int
	PassRate     float64
	FreshServers bool
	Stubs        map[string]toolbridge.Stub

	stubbed []expect.Name
	// answers are given to a server's questions in turn, and the last again.
	answers []servers.Answer
	// samples lets servers use the model; sampled, if set, answers in its place.
	samples bool
	sampled string
	// fromRow means that the arguments are a table's columns.
	fromRow bool
}

// A Turn is one question.
type Turn struct {
	At, Ask, Prompt string
	Args            map[string]string
	// Resources and Files are pinned from this turn on.
	Resources, Files []string
	Expect           expect.Expect

	// blank names the columns that the turn's row leaves empty.
	blank []string
}

// inherit puts what a suite or a case gives to its first turn under the turn's own.
func (t *Turn) inherit(from Turn) {
	t.Prompt, t.Args = cmp.Or(t.Prompt, from.Prompt), mergeArguments(from.Args, t.Args)
	t.Resources, t.Files = slices.Concat(from.Resources, t.Resources), slices.Concat(from.Files, t.Files)
}

// expectations returns those of each turn, then the case's own.
func (c *Case) expectations() []expect.Expect {
	var all []expect.Expect
	for _, turn := range c.Turns {
		all = append(all, turn.Expect)
	}
	return append(all, c.Expect)
}

// Graded reports whether the case expects anything.
func (c *Case) Graded() bool {
	return slices.ContainsFunc(c.expectations(), func(e expect.Expect) bool { return !e.Empty() })
}

// Judged reports whether the case needs a judge.
func (c *Case) Judged() bool {
	return slices.ContainsFunc(c.expectations(), func(e expect.Expect) bool { return len(e.Answer.Judge) > 0 })
}

func errorAt(at, format string, args ...any) error {
	return fault.Usage.Errorf("%s: %w", at, fmt.Errorf(format, args...))
}
