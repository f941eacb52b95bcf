package servers

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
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

// program returns what to run. A bare name is looked for on the entry's own PATH before ours.
func (s *Server) program() string {
	command := s.Config.Command
	if command == config.Program && s.options.Self != "" {
		return s.options.Self
	}
	for _, folder := range filepath.SplitList(s.Config.Env["PATH"]) {
		if filepath.IsAbs(folder) && filepath.Base(command) == command {
			if path, err := exec.LookPath(filepath.Join(folder, command)); err == nil {
				return path
			}
		}
	}
	return command
}

// explainStart says why a process could not be started. The system blames a missing folder on the program.
func (s *Server) explainStart(err error) error {
	switch info, missing := os.Stat(s.Config.Dir); {
	case s.Config.Dir != "" && (missing != nil || !info.IsDir()):
		return fmt.Errorf("its cwd, %s, is not a folder", s.Config.Dir)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("the command %q is not on the PATH; install it, or give its full path", s.Config.Command)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the command %q, or the interpreter on its first line, does not exist; check the path", s.Config.Command)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("the command %q may not be run; make it executable, or put its interpreter before it", s.Config.Command)
	}
	return err
}
