package config

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Program is this program's name. As a server's command it means the running binary.
const Program = "kunna-agent"

// A Transport is how a URL is spoken to.
type Transport string

// The transports. Without one, Streamable HTTP is tried and then SSE.
const (
	Streamable Transport = "http"
	SSE        Transport = "sse"
)

// A Server says how to reach one MCP server: by Command or by URL.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL       string
	Headers   map[string]string
	Transport Transport
	OAuth     OAuth

	// Protocol, if set, is the revision to ask for.
	Protocol string
	// Problem, if set, is why the server cannot be started.
	Problem string
	// Variables are the environment variables that were substituted, with their values.
	Variables map[string]string
}

// HasAuthorization reports whether the entry has an Authorization header, which stands in for OAuth.
func (s Server) HasAuthorization() bool {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return false
}

// Demo returns the built-in demo server.
func Demo() Server { return Server{Name: "campus", Command: Program, Args: []string{"serve", "demo"}} }

// Address returns the server's URL or command line.
func (s Server) Address() string {
	if s.URL != "" {
		return s.URL
	}
	return words.Join(append([]string{s.Command}, s.Args...))
}

// Secrets returns the values in the entry that must not be shown or stored.
func (s Server) Secrets() []string {
	found := append(secret.InURL(s.URL), secret.InPath(s.URL), s.OAuth.ClientSecret)
	for _, values := range []map[string]string{s.Env, s.Headers, s.Variables} {
		for name, value := range values {
			if found = append(found, secret.InURL(value)...); secret.IsName(name) || strings.HasPrefix(value, "Bearer ") {
				found = append(found, value)
			}
		}
	}
	for i, arg := range s.Args {
		found = append(found, secret.InURL(arg)...)
		if at := strings.IndexAny(arg, "=:"); at > 0 && secret.IsName(arg[:at]) && !strings.ContainsAny(arg[:at], "/ ") {
			found = append(found, arg[at+1:])
		} else if i > 0 && strings.HasPrefix(s.Args[i-1], "-") && !strings.Contains(s.Args[i-1], "=") && secret.IsName(s.Args[i-1]) && !strings.HasPrefix(arg, "-") {
			found = append(found, arg)
		}
	}
	return slices.DeleteFunc(found, func(value string) bool { return value == "" })
}

// ParseServer reads "[NAME=]COMMAND" or "[NAME=]URL". Headers go to a URL. Without a name, one is
// made from the command or host that differs from those taken.
func ParseServer(spec string, headers map[string]string, taken []Server, env Env) (Server, error) {
	var server Server
	target := strings.TrimSpace(spec)
	if name, rest, ok := strings.Cut(target, "="); ok && name != "" && !strings.ContainsAny(name, " \t/\\:'\"") {
		server.Name, target = name, strings.TrimSpace(rest)
	}
	if strings.Contains(strings.SplitN(target, " ", 2)[0], "://") {
		if err := checkURL(target); err != nil {
			return server, fault.Usage.Errorf("--server: %w", err)
		}
		server.URL, server.Headers = target, headers
	} else {
		argv, err := words.Split(target)
		if err != nil {
			return server, fault.Usage.Errorf("--server: %w in the command", err)
		}
		if len(argv) == 0 {
			return server, fault.Usage.Errorf("--server needs a command or a URL, as in --server 'time=uvx mcp-server-time'")
		}
		for i := range argv {
			argv[i] = env.ExpandHome(argv[i])
		}
		server.Command, server.Args = argv[0], argv[1:]
	}
	isTaken := func(s Server) bool { return s.Name == server.Name }
	if server.Name == "" {
		base := guessName(server)
		server.Name = base
		for n := 2; slices.ContainsFunc(taken, isTaken); n++ {
			server.Name = fmt.Sprintf("%s-%d", base, n)
		}
	} else if slices.ContainsFunc(taken, isTaken) {
		return server, fault.Usage.Errorf("two servers are named %q; give one another name with NAME=", server.Name)
	}
	return server, nil
}

func checkURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return fmt.Errorf("the address must be a URL that starts with http:// or https://")
	}
	return nil
}

// guessName takes a host's main label, or the first word of a command that is not a launcher or a flag.
func guessName(server Server) string {
	if parsed, err := url.Parse(server.URL); err == nil && parsed.Host != "" {
		labels := strings.Split(parsed.Hostname(), ".")
		if len(labels) < 2 || strings.Trim(parsed.Hostname(), "0123456789.") == "" {
			return "local"
		}
		return labels[len(labels)-2]
	}
	launchers := strings.Fields("npx uvx uv run node python python3 bunx bun deno pipx go docker env sh bash exec dlx pnpm serve " + Program)
	for _, word := range append([]string{server.Command}, server.Args...) {
		name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(word), "@"), "@")
		name = strings.TrimSuffix(name, filepath.Ext(name))
		if slices.Contains(launchers, name) || strings.HasPrefix(word, "-") || strings.ContainsAny(name, "=: ") || name == "" {
			continue
		}
		if name == "demo" {
			return Demo().Name
		}
		return strings.TrimPrefix(strings.TrimPrefix(name, "mcp-"), "server-")
	}
	return "server"
}

// ParseHeaders reads "Name: value" lines.
func ParseHeaders(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !ok || name == "" || strings.ContainsAny(name, " \t") || strings.ContainsAny(line, "\r\n") {
			return nil, fault.Usage.Errorf("--header number %d is not one line of the form 'Name: value'", i+1)
		}
		headers[name] = strings.TrimSpace(value)
	}
	return headers, nil
}
