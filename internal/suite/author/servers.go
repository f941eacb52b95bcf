package author

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

// A Target is a suite file that is to be written.
type Target struct {
	Path    string
	Env     config.Env
	Secrets *secret.Redactor

	// Unset lists the variables that stand in for secrets, and that the environment does not hold.
	Unset []string
}

// relative returns a path from the working folder as a path from the file's.
func (t *Target) relative(path string) string {
	folder, _ := filepath.Abs(filepath.Dir(t.Path)) // Rel fails if these did.
	whole, _ := filepath.Abs(path)
	relative, err := filepath.Rel(folder, whole)
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

// variableFor returns the variable that holds a secret, or else a name to export it under.
func (t *Target) variableFor(server config.Server, value, suggested string) string {
	for _, name := range slices.Sorted(maps.Keys(server.Variables)) {
		if server.Variables[name] == value {
			return name
		}
	}
	suggested = config.VariableName(suggested)
	for _, entry := range append([]string{suggested + "=" + t.Env.Get(suggested)}, t.Env...) {
		if name, held, _ := strings.Cut(entry, "="); held == value && (name == suggested || secret.IsName(name)) {
			return name
		}
	}
	name := suggested
	for n := 2; slices.Contains(t.Unset, name) || t.Env.Get(name) != ""; n++ {
		name = suggested + "_" + strconv.Itoa(n)
	}
	t.Unset = append(t.Unset, name)
	return name
}

// serverEntry writes a server with ${VARIABLE} in place of each secret.
func (t *Target) serverEntry(server config.Server) *jsonx.Value {
	const shortest = 6 // A shorter secret is replaced only where it ends a value.
	secrets := server.Secrets()
	for i, value := range secrets {
		if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			secrets[i] = token
		}
	}
	for _, value := range server.Variables {
		if len(value) >= shortest {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	variables := map[string]string{}
	hide := func(value, suggested string) string {
		var pairs []string
		for _, hidden := range slices.Compact(slices.Clone(secrets)) {
			for _, form := range []string{hidden, url.QueryEscape(hidden)} {
				if hidden == "" || !strings.Contains(value, form) || (len(hidden) < shortest && !strings.HasSuffix(value, form)) {
					continue
				}
				if variables[form] == "" {
					variables[form] = "${" + t.variableFor(server, form, suggested) + "}"
				}
				pairs = append(pairs, form, variables[form])
			}
		}
		return strings.NewReplacer(pairs...).Replace(value)
	}
	token := server.Name + "_token"
	table := func(values map[string]string, suggest func(key string) string) *jsonx.Value {
		entries := object()
		for _, key := range slices.Sorted(maps.Keys(values)) {
			entries.Set(key, jsonx.NewString(hide(values[key], suggest(key))))
		}
		return filled(entries)
	}
	env := table(server.Env, func(key string) string { return key })
	var args []string
	for _, arg := range server.Args {
		args = append(args, hide(arg, token))
	}
	var cwd string
	if folder := t.relative(cmp.Or(server.Dir, ".")); server.Command != "" && folder != "." && !slices.Equal(append([]string{server.Command}, server.Args...), strings.Fields(config.Demo().Address())) {
		cwd = folder
	}
	oauth := server.OAuth
	file := func(path string) *jsonx.Value {
		if path == "" {
			return nil
		}
		return text(t.relative(path))
	}
	return object(
		member("command", text(hide(server.Command, token))), member("args", texts(args)), member("env", env), member("cwd", text(cwd)),
		member("url", text(hide(server.URL, token))), member("headers", table(server.Headers, func(string) string { return token })),
		member("type", text(map[config.Transport]string{config.SSE: "sse", config.Streamable: "streamable-http"}[server.Transport])),
		member("protocol", text(server.Protocol)),
		member("oauth", filled(object(
			member("client_id", text(oauth.ClientID)), member("client_secret", text(hide(oauth.ClientSecret, server.Name+"_client_secret"))),
			member("client_metadata_url", text(oauth.ClientMetadataURL)), member("grant", text(oauth.Grant)),
			member("scopes", texts(oauth.Scopes)), member("callback_port", literal(oauth.CallbackPort)),
			member("issuer", text(oauth.Issuer)), member("redirect_uri", text(oauth.RedirectURL)),
			member("private_key_file", file(oauth.PrivateKeyFile)), member("assertion_file", file(oauth.AssertionFile)),
		))),
	)
}
