package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// serverTable finds the servers in any client's file.
func serverTable(root Node) Node {
	if table := root.Get("mcpServers", "servers", "mcp_servers", "context_servers", "mcp.servers"); table.Exists() {
		return table
	}
	if table := root.Get("mcp").Get("servers"); table.Exists() && !table.Get("command", "url").Exists() {
		return table
	}
	return root.Get("mcp")
}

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
		server := r.server(entry, x)
		if len(x.missing) > 0 {
			server.Problem = fmt.Sprintf("%s needs %s, which is not set; export it and try again", entry.At.Position(), strings.Join(x.missing, " and "))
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
	argv := append(r.Strings(node.Get("command")), r.Strings(node.Get("args"))...)
	if !node.Get("command").Exists() || len(argv) == 0 || argv[0] == "" {
		if len(x.missing) == 0 {
			r.Fail(entry.At, "server %q needs a command or a url", entry.Key)
		}
		return server
	}
	// Some clients take a whole command line as the command. A path with spaces has none after its last slash.
	if len(argv) == 1 && strings.Contains(argv[0], " ") && !strings.ContainsAny(strings.Fields(argv[0] + " x")[0], `/\`) {
		if split, err := words.Split(argv[0]); err == nil && len(split) > 0 {
			argv = split
		}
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

func (r *Reader) oauth(node Node, x *expander) OAuth {
	text := func(keys ...string) string { return x.expand(r.String(node.Get(keys...))) }
	file := func(keys ...string) string {
		if path := text(keys...); path != "" {
			return Resolve(x.workspace, path)
		}
		return ""
	}
	oauth := OAuth{
		ClientID:          text("client_id", "clientId"),
		ClientSecret:      text("client_secret", "clientSecret"),
		PrivateKeyFile:    file("private_key_file"),
		ClientMetadataURL: text("client_metadata_url", "clientMetadataUrl"),
		Issuer:            text("issuer"),
		Grant:             text("grant", "grant_type", "grantType"),
		AssertionFile:     file("assertion_file"),
		Scopes:            strings.Fields(x.expand(strings.Join(r.Strings(node.Get("scopes", "scope")), " "))),
		CallbackPort:      r.Count(node.Get("callback_port", "callbackPort")),
		RedirectURL:       text("redirect_uri", "redirectUri"),
	}
	if err := oauth.check(); err != nil && len(x.missing) == 0 {
		r.Fail(node, "oauth: %w", err)
	}
	return oauth
}

func (o OAuth) check() error {
	const maxPort = 65535
	switch redirect, err := url.Parse(o.RedirectURL); {
	case !slices.Contains([]string{"", AuthorizationCode, ClientCredentials, JWTBearer}, o.Grant):
		return fmt.Errorf("the grant is %s, %s or %s, not %q", AuthorizationCode, ClientCredentials, JWTBearer, o.Grant)
	case o.ClientID == "" && (o.Grant == ClientCredentials || o.ClientSecret != ""):
		return errors.New("it needs a client_id")
	case o.Grant == ClientCredentials && o.ClientSecret == "" && o.PrivateKeyFile == "":
		return errors.New("the grant client_credentials needs a client_secret or a private_key_file")
	case o.Grant == JWTBearer && o.AssertionFile == "":
		return errors.New("the grant jwt_bearer needs an assertion_file")
	case o.Issuer != "" && checkURL(o.Issuer) != nil:
		return errors.New("the issuer must be a URL")
	case o.ClientMetadataURL != "" && !strings.HasPrefix(o.ClientMetadataURL, "https://"):
		return errors.New("the client_metadata_url must start with https://")
	case o.CallbackPort > maxPort:
		return fmt.Errorf("the callback_port is at most %d", maxPort)
	case o.RedirectURL != "" && (err != nil || redirect.Host == ""):
		return errors.New("the redirect_uri must be a URL, such as http://localhost:7777/callback")
	}
	return nil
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
