// Package config turns files and the environment into plain values. It reads its own YAML, and
// the servers in other clients' files as they are.
package config

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// Version is the newest format of config file that is read.
const Version = 1

// Settings are the choices that flags, the environment and files can all make. Zero means unset.
type Settings struct {
	Servers []Server
	// Model is PROVIDER/NAME, or a key of Models. BaseURL, Provider and API qualify it.
	Model, BaseURL, Provider, API string
	Models                        map[string]Model

	Budget, ResourceBudget, MaxSteps int
	System                           string
	Allow, Deny                      []string
	ToolTimeout, StallTimeout        time.Duration
	NoBuiltins                       bool

	Temperature           *float64
	Seed                  *int
	Reasoning, ToolChoice string
	MaxOutput             int
}

// A Model is a named endpoint and model.
type Model struct {
	Model, BaseURL, Provider, API, Key string
	Headers                            map[string]string
	// Body holds extra fields for every request.
	Body   *jsonx.Value
	Window int
	Vision *bool
	// Named means that the model comes from a config.
	Named bool
	// Problem, if set, is why the model cannot be used.
	Problem string
}

// Over returns s, with what it leaves unset taken from base. Allow and deny lists add up.
func (s Settings) Over(base Settings) Settings {
	if len(s.Servers) == 0 {
		s.Servers = base.Servers
	}
	// An endpoint belongs to the model that it was set with, unless it is the only thing set.
	if s.Model == "" || (base.Model == "" && s.BaseURL == "" && s.Provider == "") {
		s.BaseURL, s.Provider, s.API = cmp.Or(s.BaseURL, base.BaseURL), cmp.Or(s.Provider, base.Provider), cmp.Or(s.API, base.API)
	}
	models := map[string]Model{}
	maps.Copy(models, base.Models)
	maps.Copy(models, s.Models)
	s.Model, s.Models = cmp.Or(s.Model, base.Model), models
	s.Budget, s.ResourceBudget = cmp.Or(s.Budget, base.Budget), cmp.Or(s.ResourceBudget, base.ResourceBudget)
	s.MaxSteps, s.MaxOutput = cmp.Or(s.MaxSteps, base.MaxSteps), cmp.Or(s.MaxOutput, base.MaxOutput)
	s.System, s.NoBuiltins = cmp.Or(s.System, base.System), s.NoBuiltins || base.NoBuiltins
	s.Allow, s.Deny = slices.Concat(s.Allow, base.Allow), slices.Concat(s.Deny, base.Deny)
	s.ToolTimeout, s.StallTimeout = cmp.Or(s.ToolTimeout, base.ToolTimeout), cmp.Or(s.StallTimeout, base.StallTimeout)
	s.Temperature, s.Seed = cmp.Or(s.Temperature, base.Temperature), cmp.Or(s.Seed, base.Seed)
	s.Reasoning, s.ToolChoice = cmp.Or(s.Reasoning, base.Reasoning), cmp.Or(s.ToolChoice, base.ToolChoice)
	return s
}

// MergeServers returns the servers of both lists. Where a name is in both, first wins.
func MergeServers(first, second []Server) []Server {
	merged := slices.Clone(first)
	for _, server := range second {
		if !slices.ContainsFunc(merged, func(s Server) bool { return s.Name == server.Name }) {
			merged = append(merged, server)
		}
	}
	return merged
}

// FromEnv returns the settings that the environment makes.
func FromEnv(env Env) Settings { return Settings{Model: env.Get("KUNNA_MODEL")} }

// Load reads a config file. YAML, or JSON with "version": 1, is ours and is checked strictly.
// Of any other file only the servers are read.
func Load(path string, env Env) (Settings, error) {
	root, err := Open(path)
	if err != nil {
		return Settings{}, err
	}
	if version := root.Get("version"); !isYAML(path) && !version.JSON().Is(jsonx.Number) {
		servers, err := ForeignServers(root, env)
		return Settings{Servers: servers}, err
	}
	var r Reader
	r.Version(root, Version)
	r.Keys(root, append(SettingKeys(), "version", "servers", "mcpServers", "models")...)
	settings := r.Settings(root, env)
	settings.Servers = MergeServers(r.Servers(root.Get("servers"), env, true), r.Servers(root.Get("mcpServers"), env, false))
	settings.Models = r.Models(root.Get("models"), env)
	return settings, r.Err
}

// Version refuses a file whose format is newer than newest. A file without a version is of version 1.
func (r *Reader) Version(root Node, newest int) {
	if version := r.Count(root.Get("version")); version > newest {
		r.Fail(root.Get("version"), "this file has format version %d, and this release reads up to %d; upgrade %s", version, newest, Program)
	}
}

// SettingKeys returns the keys that Reader.Settings reads.
func SettingKeys() []string {
	return strings.Fields("model base_url provider api budget resource_budget max_steps system allow deny " +
		"tool_timeout stall_timeout no_builtins temperature seed reasoning tool_choice max_output")
}

// Settings reads the keys that configs and suites share.
func (r *Reader) Settings(root Node, env Env) Settings {
	text := func(key string) string { return r.String(root.Get(key)) }
	expanded := func(key string) string {
		x := &expander{env: env, used: map[string]string{}}
		value := x.expand(text(key))
		if len(x.missing) > 0 {
			r.Fail(root.Get(key), "%s %s", key, x.problem())
		}
		return value
	}
	return Settings{
		Model: expanded("model"), BaseURL: expanded("base_url"), Provider: text("provider"), API: text("api"),
		Budget:         r.Count(root.Get("budget")),
		ResourceBudget: r.Count(root.Get("resource_budget")),
		MaxSteps:       r.Count(root.Get("max_steps")),
		MaxOutput:      r.Count(root.Get("max_output")),
		System: ReadWith(r, root.Get("system"), func(text string) (string, error) {
			return TextOrFile(text, filepath.Dir(root.File), env)
		}),
		Allow: r.Strings(root.Get("allow")), Deny: r.Strings(root.Get("deny")),
		ToolTimeout:  ReadWith(r, root.Get("tool_timeout"), ParseDuration),
		StallTimeout: ReadWith(r, root.Get("stall_timeout"), ParseDuration),
		NoBuiltins:   r.Bool(root.Get("no_builtins")),
		Temperature:  ReadWith(r, root.Get("temperature"), ParseTemperature),
		Seed:         ReadWith(r, root.Get("seed"), ParseSeed),
		Reasoning:    text("reasoning"), ToolChoice: text("tool_choice"),
	}
}

// Models reads a table of named models.
func (r *Reader) Models(table Node, env Env) map[string]Model {
	if table.Exists() && !table.IsMap() {
		r.Fail(table, "expected models by name here")
	}
	models := map[string]Model{}
	for _, entry := range table.Entries() {
		node, x := entry.Value, &expander{env: env, used: map[string]string{}}
		r.Keys(node, "model", "base_url", "provider", "api", "api_key", "headers", "body", "window", "vision")
		text := func(key string) string { return x.expand(r.String(node.Get(key))) }
		model := Model{
			Model: cmp.Or(text("model"), entry.Key), BaseURL: text("base_url"), Provider: text("provider"), API: text("api"),
			Key: text("api_key"), Headers: r.Map(node.Get("headers")), Window: r.Count(node.Get("window")), Named: true,
		}
		for name, value := range model.Headers {
			model.Headers[name] = x.expand(value)
		}
		if body := node.Get("body"); body.IsMap() {
			model.Body = body.JSON()
		} else if body.Exists() {
			r.Fail(body, "expected the request's extra fields by name here")
		}
		if vision := node.Get("vision"); vision.Exists() {
			model.Vision = new(r.Bool(vision))
		}
		if len(x.missing) > 0 {
			model.Problem = entry.At.Position() + " " + x.problem()
		}
		models[entry.Key] = model
	}
	return models
}

// TextOrFile returns text, or for "@FILE" the content of that file, relative to folder.
func TextOrFile(text, folder string, env Env) (string, error) {
	path, isFile := strings.CutPrefix(text, "@")
	if !isFile {
		return text, nil
	}
	content, err := textfile.Read(Resolve(folder, env.ExpandHome(path)))
	return strings.TrimSpace(content), err
}

// ParseDuration reads a positive duration. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, errors.New("expected a duration such as 500ms, 30s or 2m")
	}
	return duration, nil
}

// ParseTemperature reads a sampling temperature.
func ParseTemperature(text string) (*float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0 && value <= 100) {
		return nil, errors.New("expected a number from 0 up, such as 0.7")
	}
	return &value, nil
}

// ParseSeed reads a sampling seed.
func ParseSeed(text string) (*int, error) {
	value, err := strconv.Atoi(text)
	if err != nil {
		return nil, errors.New("expected a whole number")
	}
	return &value, nil
}
