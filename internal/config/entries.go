package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Servers reads a table of named server entries, leaving out those that are switched off.
// With strict, an unknown key is an error; other clients' files have keys of their own.
func (r *Reader) Servers(table Node, env Env, strict bool) []Server {
	return r.servers(table, env, strict, nil)
}

func (r *Reader) servers(table Node, env Env, strict bool, inputs map[string]string) []Server {
	if table.Exists() && !table.IsMap() {
		r.Fail(table, "expected servers by name here, each with a command or a url")
	}
	var servers []Server
	for _, entry := range table.Entries() {
		node := entry.Value
		if enabled := node.Get("enabled"); r.Bool(node.Get("disabled")) || (enabled.Exists() && !r.Bool(enabled)) {
			continue
		}
		if !node.IsMap() && !strict && !node.IsList() {
			continue // A comment, or a setting beside the servers.
		}
		if strict {
			r.Keys(node, "command", "args", "env", "envFile", "cwd", "url", "headers", "type", "transport", "oauth", "protocol", "disabled", "enabled")
		}
		if oauth := node.Get("oauth"); strict && oauth.IsMap() {
			r.Keys(oauth, "client_id", "clientId", "client_secret", "clientSecret", "private_key_file", "client_metadata_url", "clientMetadataUrl", "issuer",
				"grant", "grant_type", "grantType", "assertion_file", "scopes", "scope", "callback_port", "callbackPort", "redirect_uri", "redirectUri")
		}
		x := &expander{env: env, workspace: workspaceOf(table.File), inputs: inputs, used: map[string]string{}}
		if address := node.Get("url").JSON().Plain(); !strict && (strings.HasPrefix(address, "ws://") || strings.HasPrefix(address, "wss://")) {
			servers = append(servers, Server{Name: entry.Key, URL: address, Problem: entry.At.Position() + " uses WebSocket, which is not supported; give its HTTP address"})
			continue
		}
		server := r.server(entry, x)
		if len(x.missing) > 0 {
			server.Problem = entry.At.Position() + " " + x.problem()
		}
		servers = append(servers, server)
	}
	return servers
}

// workspaceOf is the folder of a file, or the one above an editor's settings folder.
func workspaceOf(file string) string {
	folder, err := filepath.Abs(filepath.Dir(file))
	if err == nil && slices.Contains([]string{".vscode", ".cursor", ".gemini", ".codex"}, filepath.Base(folder)) {
		return filepath.Dir(folder)
	}
	return folder
}

func (r *Reader) server(entry Entry, x *expander) Server {
	node := entry.Value
	text := func(keys ...string) string { return x.expand(r.String(node.Get(keys...))) }
	table := func(keys ...string) map[string]string {
		values := map[string]string{}
		for name, value := range r.Map(node.Get(keys...)) {
			values[name] = x.expand(value)
		}
		return values
	}
	server := Server{Name: entry.Key, URL: text("url", "httpUrl", "serverUrl"), Protocol: text("protocol"), Variables: x.used}
	if server.URL != "" {
		server.Headers, server.Transport, server.OAuth = table("headers", "http_headers"), r.transport(node), r.oauth(node.Get("oauth"), x)
		for name, variable := range r.Map(node.Get("env_http_headers")) {
			server.Headers[name] = x.braced(variable)
		}
		if variable := text("bearer_token_env_var"); variable != "" {
			server.Headers["Authorization"] = "Bearer " + x.braced(variable)
		}
		if err := checkURL(server.URL); err != nil && len(x.missing) == 0 {
			r.Fail(node.Get("url", "httpUrl", "serverUrl"), "server %q: %w", entry.Key, err)
		}
		return server
	}
	if nested := node.Get("command"); nested.IsMap() {
		node = nested // Zed keeps path, args and env there.
	}
	argv := append(r.Strings(node.Get("command", "path")), r.Strings(node.Get("args"))...)
	if !node.Get("command", "path").Exists() || len(argv) == 0 || argv[0] == "" {
		if len(x.missing) == 0 {
			r.Fail(entry.At, "server %q needs a command or a url", entry.Key)
		}
		return server
	}
	if len(argv) == 1 {
		argv = splitCommand(argv[0], x.env)
	}
	for i := range argv {
		argv[i] = x.expand(argv[i])
	}
	server.Command, server.Args, server.Env = argv[0], argv[1:], table("env", "environment")
	for _, name := range r.Strings(node.Get("env_vars")) {
		if value, ok := x.lookup(name); ok {
			server.Env[name] = value
		}
	}
	if server.Dir = text("cwd"); server.Dir != "" {
		server.Dir = Resolve(x.workspace, server.Dir)
	}
	if file := text("envFile"); file != "" {
		if err := addEnvFile(server.Env, Resolve(x.workspace, file)); err != nil {
			server.Problem = err.Error()
		}
	}
	return server
}

// splitCommand splits a whole command line, which some clients take as the command. It leaves a path with spaces alone.
func splitCommand(command string, env Env) []string {
	split, err := words.Split(command)
	if err != nil || len(split) < 2 {
		return []string{command}
	}
	if info, err := os.Stat(env.ExpandHome(split[0])); strings.ContainsAny(split[0], `/\`) && (err != nil || info.IsDir()) {
		return []string{command}
	}
	return split
}

// Resolve returns path as it is if absolute, and under folder otherwise.
func Resolve(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

func (r *Reader) transport(node Node) Transport {
	named := node.Get("type", "transport", "transportType")
	if named.IsMap() {
		named = named.Get("type")
	}
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(r.String(named))) {
	case "sse":
		return SSE
	case "streamablehttp", "streamable", "httpstream", "httpstreamable":
		return Streamable
	case "", "http", "https", "remote", "url":
		return "" // Clients that write these also fall back to SSE.
	}
	r.Fail(named, "a server with a url has the type http or sse, not %q", r.String(named))
	return ""
}

// addEnvFile adds the NAME=value lines of a file, where env does not set them.
func addEnvFile(env map[string]string, path string) error {
	text, err := textfile.Read(path)
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		name = strings.TrimSpace(name)
		if _, set := env[name]; ok && !set && !strings.HasPrefix(name, "#") {
			env[name] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return err
}
