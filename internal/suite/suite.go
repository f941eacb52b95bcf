// Package suite reads suites and trials, runs their cases through the chat's own loop, and sums up what came of them.
package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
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

// The keys of the format, by where they may stand.
const (
	rootKeys     = "$schema version description servers mcpServers config models judge_model variants cases cases_from jobs replay_ignore"
	defaultKeys  = "repeat pass_rate fresh_servers stubs elicit sampling"
	turnKeys     = "ask prompt args resources files"
	overrideKeys = "system budget resource_budget allow deny no_builtins temperature seed reasoning tool_choice max_output"
)

func keys(groups ...string) []string { return strings.Fields(strings.Join(groups, " ")) }

type loader struct {
	config.Reader
	env    config.Env
	folder string
}

// Load reads a suite, and the table of cases that it names.
func Load(path string, env config.Env) (*Suite, error) {
	root, err := config.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := Read(root, env)
	if err == nil && len(s.Cases) == 0 {
		return nil, root.Errorf("there are no cases; list some under cases, or name a CSV file in cases_from")
	}
	return s, err
}

// Read is Load for a file that has been parsed, and that may have no cases yet.
func Read(root config.Node, env config.Env) (*Suite, error) {
	l := &loader{env: env, folder: filepath.Dir(root.File)}
	l.Version(root, Version)
	l.Keys(root, append(keys(rootKeys, defaultKeys, "prompt args resources files"), config.SettingKeys()...)...)
	s := &Suite{
		Path: root.File, Settings: l.settings(root), JudgeModel: l.String(root.Get("judge_model")),
		Jobs: l.Count(root.Get("jobs")), Ignore: expect.Patterns(&l.Reader, root.Get("replay_ignore")),
	}
	for _, model := range expect.Names(&l.Reader, root.Get("models")) {
		if slices.Contains(s.Models, model.Text) {
			l.Fail(root.Get("models"), "the model %s is listed twice", model.Text)
		}
		s.Models = append(s.Models, model.Text)
	}
	if variants := root.Get("variants"); variants.Exists() && !variants.IsMap() {
		l.Fail(variants, "expected variants by name here; the first is the baseline")
	}
	for _, entry := range root.Get("variants").Entries() {
		s.Variants = append(s.Variants, l.variant(entry))
	}
	defaults := l.overDefaults(root, Case{Repeat: 1, PassRate: 1})
	opening := l.turn(root)
	for _, node := range root.Get("cases").Items() {
		s.Cases = append(s.Cases, l.oneCase(node, defaults))
	}
	for _, table := range root.Get("cases_from").Items() {
		if l.Err != nil {
			break
		}
		rows, err := readRows(l.path(l.String(table)), defaults)
		if err != nil {
			return nil, err
		}
		s.Cases = append(s.Cases, rows...)
	}
	if l.Err != nil {
		return nil, l.Err
	}
	for _, c := range s.Cases {
		first := &c.Turns[0]
		first.Prompt, first.Args = cmp.Or(first.Prompt, opening.Prompt), merged(opening.Args, first.Args)
		first.Resources, first.Files = slices.Concat(opening.Resources, first.Resources), slices.Concat(opening.Files, first.Files)
	}
	return s, nameCases(s.Cases)
}

// merged returns a map with the entries of base and over, of which over wins.
func merged[T any](base, over map[string]T) map[string]T {
	if len(base) == 0 {
		return over
	}
	all := maps.Clone(base)
	maps.Copy(all, over)
	return all
}

func (l *loader) path(path string) string { return config.Resolve(l.folder, l.env.ExpandHome(path)) }

// settings puts the suite's own over those of the config that it names.
func (l *loader) settings(root config.Node) config.Settings {
	settings := l.Settings(root, l.env)
	settings.Servers = config.MergeServers(l.Servers(root.Get("servers"), l.env, true), l.Servers(root.Get("mcpServers"), l.env, false))
	for i, server := range settings.Servers {
		if server.Command != "" && server.Dir == "" {
			settings.Servers[i].Dir = l.folder
		}
	}
	for _, node := range root.Get("config").Items() {
		named, err := config.Load(l.path(l.String(node)), l.env)
		if err != nil {
			l.Fail(node, "%w", err)
		}
		all := config.MergeServers(settings.Servers, named.Servers)
		settings = settings.Over(named)
		settings.Servers = all
	}
	return settings
}

func (l *loader) prompt(node config.Node) string {
	name := l.String(node)
	// A server's prompt may have a slash in its name, but has neither a leading dot nor an extension.
	if mcpctx.IsPath(name) && (filepath.Ext(name) != "" || strings.ContainsAny(name[:1], "./~")) {
		return l.path(name)
	}
	return name
}

func (l *loader) variant(entry config.Entry) Variant {
	node := entry.Value
	l.Keys(node, keys("prompt args descriptions", overrideKeys)...)
	v := Variant{
		Name: entry.Key, At: entry.At.Position(), Prompt: l.prompt(node.Get("prompt")), Args: l.Map(node.Get("args")),
		Settings: l.Settings(node, l.env), Descriptions: l.Map(node.Get("descriptions")),
	}
	for _, described := range node.Get("descriptions").Entries() {
		v.described = append(v.described, expect.Name{Text: described.Key, At: described.At.Position()})
	}
	return v
}

func (l *loader) turn(node config.Node) Turn {
	if !node.IsMap() {
		return Turn{At: node.Position(), Ask: l.String(node)}
	}
	turn := Turn{
		At: node.Position(), Ask: l.String(node.Get("ask")), Prompt: l.prompt(node.Get("prompt")), Args: l.Map(node.Get("args")),
		Resources: l.Strings(node.Get("resources")),
	}
	for _, file := range l.Strings(node.Get("files")) {
		turn.Files = append(turn.Files, l.path(file))
	}
	return turn
}

func (l *loader) oneCase(node config.Node, defaults Case) *Case {
	l.Keys(node, keys("name description turns expect", turnKeys, defaultKeys, overrideKeys)...)
	c := l.overDefaults(node, defaults)
	c.Name, c.At, c.Settings = l.String(node.Get("name")), node.Position(), l.Settings(node, l.env)
	c.Expect = expect.Read(&l.Reader, node.Get("expect"), l.folder)
	for _, item := range node.Get("turns").Items() {
		if item.IsMap() {
			l.Keys(item, keys(turnKeys, "expect")...)
		}
		turn := l.turn(item)
		turn.Expect = expect.Read(&l.Reader, item.Get("expect"), l.folder)
		c.Turns = append(c.Turns, turn)
	}
	own := l.turn(node)
	if len(c.Turns) == 0 {
		c.Turns = []Turn{own}
		return &c
	}
	if question := node.Get("ask", "prompt"); question.Exists() {
		l.Fail(question, "a case with turns asks only in them; make this its first turn")
	}
	first := &c.Turns[0]
	first.Args, first.Resources, first.Files = merged(own.Args, first.Args), slices.Concat(own.Resources, first.Resources), slices.Concat(own.Files, first.Files)
	return &c
}

// overDefaults reads the keys that a suite sets for all its cases, and a case for itself.
func (l *loader) overDefaults(node config.Node, c Case) Case {
	c.Repeat = cmp.Or(l.Count(node.Get("repeat")), c.Repeat)
	c.PassRate = cmp.Or(config.ReadWith(&l.Reader, node.Get("pass_rate"), parseRate), c.PassRate)
	if fresh := node.Get("fresh_servers"); fresh.Exists() {
		c.FreshServers = l.Bool(fresh)
	}
	stubs := map[string]toolbridge.Stub{}
	if table := node.Get("stubs"); table.Exists() && !table.IsMap() {
		l.Fail(table, "expected results by tool here")
	}
	for _, entry := range node.Get("stubs").Entries() {
		stubs[entry.Key] = readStub(entry.Value)
		c.stubbed = append(slices.Clip(c.stubbed), expect.Name{Text: entry.Key, At: entry.At.Position()})
	}
	c.Stubs = merged(c.Stubs, stubs)
	if answers := node.Get("elicit"); answers.Exists() {
		c.answers = nil
		for _, item := range answers.Items() {
			c.answers = append(c.answers, l.answer(item))
		}
	}
	if sampling := node.Get("sampling"); sampling.IsMap() {
		l.Keys(sampling, "reply")
		if c.samples, c.sampled = true, l.String(sampling.Get("reply")); c.sampled == "" {
			l.Fail(sampling, "give the reply's text, or write sampling: allow to let the model answer")
		}
	} else if sampling.Exists() {
		c.samples, c.sampled = expect.Choice(&l.Reader, sampling, "allow", "deny") == "allow", ""
	}
	return c
}

func (l *loader) answer(node config.Node) servers.Answer {
	if node.IsMap() {
		return servers.Answer{Action: servers.Accept, Content: node.JSON().String()}
	}
	return servers.Answer{Action: expect.Choice(&l.Reader, node, servers.Accept, servers.Decline, servers.Cancel)}
}

// readStub takes text, any JSON value, or {error: TEXT}.
func readStub(node config.Node) toolbridge.Stub {
	if failure := node.Get("error"); failure.Exists() && len(node.Entries()) == 1 {
		return toolbridge.Stub{Text: failure.JSON().Plain(), IsError: true}
	} else if !node.Exists() {
		return toolbridge.Stub{}
	}
	return toolbridge.Stub{Text: node.JSON().Plain()}
}

func parseRate(text string) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	rate, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if percent {
		rate /= 100
	}
	if err != nil || !(rate > 0 && rate <= 1) {
		return 0, errors.New("expected a share above 0 and up to 1, such as 0.8 or 80%")
	}
	return rate, nil
}

// nameCases refuses a name that is given twice, and names the nameless after what they ask.
func nameCases(cases []*Case) error {
	taken := map[string]string{}
	for _, c := range cases {
		if at, twice := taken[c.Name]; twice && c.Name != "" {
			return errorAt(c.At, "the case at %s is also named %q; rename one", at, c.Name)
		}
		taken[c.Name] = c.At
	}
	copies := map[string]int{}
	for _, c := range cases {
		if c.Name != "" {
			continue
		}
		var values []string
		for _, name := range slices.Sorted(maps.Keys(c.Turns[0].Args)) {
			values = append(values, c.Turns[0].Args[name])
		}
		base := cmp.Or(words.Clip(strings.TrimSpace(c.Turns[0].Ask+" "+strings.Join(values, ", ")), 60), "case")
		for c.Name = base; taken[c.Name] != ""; c.Name = fmt.Sprintf("%s (%d)", base, copies[base]+1) {
			copies[base]++
		}
		taken[c.Name] = c.At
	}
	return nil
}
