package suite

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
)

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
	defaults := l.readInherited(root, Case{Repeat: 1, PassRate: 1})
	opening := l.turn(root)
	for _, node := range root.Get("cases").Items() {
		s.Cases = append(s.Cases, l.readCase(node, defaults))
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
		c.Turns[0].inherit(opening)
	}
	return s, nameCases(s.Cases)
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
