package cli

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// layers are the sources of settings, strongest first.
type layers struct {
	flags, env, named, user config.Settings
	// envURL is OPENAI_BASE_URL. Unlike --base-url, it says nothing of a model with a provider of its own.
	envURL string
}

// over returns the settings with a suite's own, if any, in their place between the environment and named configs.
func (l layers) over(suite config.Settings) config.Settings {
	settings := l.flags.Over(l.env.Over(suite.Over(l.named.Over(l.user))))
	if l.envURL != "" && l.flags.BaseURL == "" && settings.BaseURL != "" && (settings.Provider == "" || settings.Provider == "openai") {
		settings.BaseURL = l.envURL
	}
	settings.Servers = config.MergeServers(l.flags.Servers, config.MergeServers(suite.Servers, l.named.Servers))
	return settings
}

func (a *app) readLayers() (l layers, err error) {
	if l.user, err = config.Load(a.Env.UserFile(), a.Env); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, err
	}
	for _, path := range a.flags.configs {
		next, err := config.Load(a.Env.ExpandHome(path), a.Env)
		if err != nil {
			return l, err
		}
		// A later file wins, and the servers add up in the order given.
		all := config.MergeServers(l.named.Servers, next.Servers)
		for _, server := range next.Servers {
			all[slices.IndexFunc(all, func(s config.Server) bool { return s.Name == server.Name })] = server
		}
		l.named = next.Over(l.named)
		l.named.Servers = all
	}
	l.env, l.envURL, l.flags = config.FromEnv(a.Env), a.Env.Get("OPENAI_BASE_URL"), a.flags.settings
	if a.flags.yes {
		l.flags.Allow = append(slices.Clip(l.flags.Allow), "*")
	}
	if l.flags.System, err = config.TextOrFile(a.flags.system, ".", a.Env); err != nil {
		return l, fault.Usage.Errorf("--system: %w", err)
	}
	headers, err := config.ParseHeaders(a.flags.headers)
	if err != nil {
		return l, err
	}
	for _, spec := range a.flags.servers {
		server, err := a.parseServer(spec, headers, l.flags.Servers, config.MergeServers(l.named.Servers, l.user.Servers))
		if err != nil {
			return l, err
		}
		l.flags.Servers = append(l.flags.Servers, server)
	}
	a.learnKeys()
	return l, nil
}

// parseServer reads a --server: the name of a known server, or a new one whose name is not taken.
func (a *app) parseServer(spec string, headers map[string]string, taken, known []config.Server) (config.Server, error) {
	if at := slices.IndexFunc(known, func(s config.Server) bool { return s.Name == spec }); at >= 0 {
		return known[at], nil
	}
	return config.ParseServer(spec, headers, taken, a.Env)
}

// learnKeys has every provider's key redacted, whichever is in use.
func (a *app) learnKeys() {
	for _, row := range provider.Rows() {
		for _, variable := range row.KeyVariables {
			a.secrets.Add(a.Env.Get(variable))
		}
	}
}

// settings resolves everything for a command that is not a suite. Servers named on the command line
// replace the user's; otherwise those join the project's, and the demo stands in for none.
func (a *app) settings(ctx context.Context) (config.Settings, error) {
	l, err := a.readLayers()
	if err != nil {
		return config.Settings{}, err
	}
	settings := l.over(config.Settings{})
	if len(settings.Servers) > 0 {
		return settings, nil
	}
	if settings.Servers = config.MergeServers(l.user.Servers, a.projectServers(ctx)); len(settings.Servers) > 0 {
		return settings, nil
	}
	settings.Servers = []config.Server{config.Demo()}
	a.stderr.Linef(render.Dim, "no server is configured, so the demo server is used; add yours with --server or --config")
	if !a.flags.noSave && a.store.FirstRun() {
		for _, path := range config.OtherClients(a.Env) {
			a.stderr.Linef(render.Dim, "found another client's servers; to use them: --config %q", path)
		}
	}
	return settings, nil
}

// projectServers returns the servers of the working folder's file, if the user trusts it as it now reads.
func (a *app) projectServers(ctx context.Context) []config.Server {
	path, _ := filepath.Abs(config.ProjectFile) // Reading fails if this did.
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var root config.Node
	var found []config.Server
	if err == nil {
		root, err = config.Parse(config.ProjectFile, text)
	}
	if err == nil {
		found, err = config.ForeignServers(root, a.Env)
	}
	switch {
	case err != nil:
		a.stderr.Warnf("skipped %s: %v", config.ProjectFile, err)
	case len(found) == 0 || a.store.Trusts(path, text):
		return found
	case !a.attend().Console.Interactive:
		a.stderr.Warnf("skipped %s, since there is no terminal to ask whether you trust it. To use it, pass --config %s", config.ProjectFile, config.ProjectFile)
	case a.askTrust(ctx, found):
		if err := a.store.Trust(path, text); err != nil {
			a.stderr.Warnf("cannot remember that: %v", err)
		}
		return found
	}
	return nil
}

func (a *app) askTrust(ctx context.Context, found []config.Server) bool {
	a.stderr.Linef(render.Yellow, "%s in this folder would start or contact:", config.ProjectFile)
	for _, server := range found {
		for _, value := range server.Secrets() {
			a.secrets.Add(value)
		}
		line := server.Name + ": " + server.Address()
		for _, name := range slices.Sorted(maps.Keys(server.Env)) {
			line += ", with " + name + "=" + server.Env[name]
		}
		if server.Dir != "" {
			line += ", in " + server.Dir
		}
		for _, file := range []string{server.OAuth.AssertionFile, server.OAuth.PrivateKeyFile} {
			if file != "" {
				line += ", logging in with " + file
			}
		}
		if len(server.Variables) > 0 {
			line += ", given your " + strings.Join(slices.Sorted(maps.Keys(server.Variables)), " and ")
		}
		a.stderr.Linef(render.Plain, "  %s", render.Exact(strings.ReplaceAll(line, "\n", `\n`)))
	}
	return form.Confirm(ctx, a.attend().Console, "Trust this file until it changes?")
}

// templatesDir holds the user's own prompt templates.
func (a *app) templatesDir() string { return filepath.Join(filepath.Dir(a.Env.UserFile()), "prompts") }
