package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Env is an environment, as "NAME=value" entries.
type Env []string

// Lookup returns a variable's value, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Home returns the user's home folder.
func (e Env) Home() string {
	if home := e.Get("HOME"); home != "" {
		return home
	}
	return e.Get("USERPROFILE")
}

func (e Env) folder(variable, fallback string) string {
	base := e.Get(variable)
	if !filepath.IsAbs(base) {
		base = filepath.Join(e.Home(), fallback)
	}
	return filepath.Join(base, "kunna-agent")
}

// UserFile returns the path of the user's config.
func (e Env) UserFile() string {
	return filepath.Join(e.folder("XDG_CONFIG_HOME", ".config"), "config.yaml")
}

// StateDir returns the folder of conversations, history, trust and tokens.
func (e Env) StateDir() string { return e.folder("XDG_STATE_HOME", ".local/state") }

// CacheDir returns the folder of things that can be fetched again.
func (e Env) CacheDir() string { return e.folder("XDG_CACHE_HOME", ".cache") }

// ExpandHome replaces a leading ~.
func (e Env) ExpandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		return e.Home() + path[1:]
	}
	return path
}

// An expander substitutes variables once, and notes what it found and missed.
type expander struct {
	env       Env
	workspace string
	// inputs are the defaults of VS Code's ${input:id}.
	inputs  map[string]string
	missing []string
	used    map[string]string
}

func (x *expander) expand(text string) string {
	var out strings.Builder
	for text = x.env.ExpandHome(text); text != ""; {
		value, size := text[:1], 1
		end := closingBrace(text)
		switch {
		case strings.HasPrefix(text, "${") && end > 0:
			value, size = x.braced(text[2:end]), end+1
		case strings.HasPrefix(text, "{env:") && end > 0:
			value, size = x.braced(text[1:end]), end+1
		case text[0] == '$':
			name := text[1 : len(text)-len(strings.TrimLeftFunc(text[1:], isNameRune))]
			if set, ok := x.lookup(name); ok {
				value, size = set, 1+len(name)
			}
		}
		out.WriteString(value)
		text = text[size:]
	}
	return out.String()
}

// problem names the variables that were missed.
func (x *expander) problem() string {
	if len(x.missing) > 1 {
		return "needs " + strings.Join(x.missing, " and ") + ", which are not set; export them and try again"
	}
	return "needs " + strings.Join(x.missing, "") + ", which is not set; export it and try again"
}

// closingBrace returns where the ${…} or {env:…} that starts text ends, or -1. A default may hold another.
func closingBrace(text string) int {
	if !strings.HasPrefix(text, "${") && !strings.HasPrefix(text, "{env:") {
		return -1
	}
	const deepest = 8
	first, depth := strings.IndexByte(text, '}'), 0
	for at := 1; first > 0 && depth < deepest && at < len(text); at++ {
		if strings.HasPrefix(text[at:], "${") {
			depth++
		} else if text[at] == '}' {
			if depth--; depth < 0 {
				return at
			}
		}
	}
	return first
}

func isNameRune(r rune) bool {
	return r == '_' || ('0' <= r && r <= '9') || ('a' <= r|0x20 && r|0x20 <= 'z')
}

func (x *expander) lookup(name string) (string, bool) {
	value, ok := x.env.Lookup(name)
	if ok = ok && name != ""; ok {
		x.used[name] = value
	}
	return value, ok
}

func (x *expander) braced(body string) string {
	switch body {
	case "workspaceFolder", "workspaceRoot":
		return x.workspace
	case "workspaceFolderBasename":
		return filepath.Base(x.workspace)
	case "userHome":
		return x.env.Home()
	case "pathSeparator", "/":
		return string(os.PathSeparator)
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(body, "env:"), ":-")
	if id, ok := strings.CutPrefix(body, "input:"); ok {
		name = VariableName(id)
		fallback, hasFallback = x.inputs[id]
	}
	value, ok := x.lookup(name)
	if hasFallback && value == "" {
		return x.expand(fallback)
	}
	if !ok && !slices.Contains(x.missing, name) {
		x.missing = append(x.missing, name)
	}
	return value
}

// VariableName turns any name into an environment variable's: api-key becomes API_KEY.
func VariableName(name string) string {
	return strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}
