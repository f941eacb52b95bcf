package servers

import (
	"maps"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

// What programs need to find their tools, files, locale, proxy and certificates.
const (
	inheritedNames = " PATH HOME USER LOGNAME SHELL TERM LANG LANGUAGE TZ TMPDIR TEMP TMP DISPLAY WAYLAND_DISPLAY XAUTHORITY CI " +
		"HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE " +
		"LD_LIBRARY_PATH VIRTUAL_ENV JAVA_HOME GEM_HOME GEM_PATH CARGO_HOME RUSTUP_HOME KUBECONFIG DBUS_SESSION_BUS_ADDRESS " +
		"GOPATH GOROOT GOCACHE GOMODCACHE GOPROXY GOFLAGS GOTOOLCHAIN GOCOVERDIR " +
		"APPDATA LOCALAPPDATA HOMEDRIVE HOMEPATH USERNAME USERPROFILE SYSTEMDRIVE SYSTEMROOT WINDIR COMSPEC PATHEXT " +
		"PROGRAMFILES PROGRAMFILES(X86) PROGRAMDATA PROCESSOR_ARCHITECTURE "
	inheritedPrefixes = "LC_ XDG_ NODE_ NVM_ NPM_CONFIG_ VOLTA_ FNM_ BUN_ DENO_ PYTHON PYENV_ PIP_ PIPX_ UV_ CONDA_ ASDF_ MISE_ DOTNET_ DOCKER_ NIX_ PLAYWRIGHT_"
)

// childEnv is a server's environment: what is safe of ours, and its own.
func childEnv(ours config.Env, own map[string]string) []string {
	env, prefixes := []string{}, strings.Fields(inheritedPrefixes)
	for _, entry := range ours {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if strings.Contains(inheritedNames, " "+name+" ") || (slices.ContainsFunc(prefixes, hasPrefix) && !secret.IsName(name)) {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		env = append(env, name+"="+own[name])
	}
	return env
}
