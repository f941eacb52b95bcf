package servers

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

const (
	// A first start may have a package to download.
	defaultStartTimeout = 2 * time.Minute
	// A start that takes longer than this is mentioned.
	slowStart = 3 * time.Second
)

// Options are what all servers share. Every field may be zero.
type Options struct {
	// Version is ours, and Self is the path of our binary.
	Version, Self string
	Env           config.Env
	// Roots are absolute folders.
	Roots                 []string
	Timeout, StartTimeout time.Duration
	Secrets               *secret.Redactor
	Trace                 *trace.Log
	// Authorizer supplies OAuth for a server that has no Authorization header. While it waits for
	// a person it calls pause, and then the function that pause returns.
	Authorizer func(server config.Server, pause func() (resume func())) auth.OAuthHandler
	// Waiting is told, now and then, which servers are still starting.
	Waiting func(names []string, elapsed time.Duration)
}

// A Pool is the servers in use. It is safe for concurrent use.
type Pool struct {
	options Options
	mu      sync.Mutex
	servers []*Server
}

// NewPool returns a pool without servers. The caller closes it.
func NewPool(options Options) *Pool {
	options.StartTimeout = cmp.Or(options.StartTimeout, defaultStartTimeout)
	return &Pool{options: options}
}

func (p *Pool) newServer(entry config.Server) *Server {
	for _, value := range entry.Secrets() {
		p.options.Secrets.Add(value)
	}
	s := &Server{
		Config: entry, options: &p.options, connecting: make(chan struct{}, 1), catalog: &Catalog{Info: Info{Capabilities: "{}"}},
		approach:  approach{transport: entry.Transport, protocol: entry.Protocol, patient: entry.Protocol != ""},
		revisions: map[string]int{}, progress: map[string]chan Progress{},
	}
	if entry.URL != "" && !entry.HasAuthorization() && p.options.Authorizer != nil {
		s.authorizer = p.options.Authorizer(entry, s.pause)
	}
	return s
}

// Connect starts servers side by side, each in place of any with its name, and returns them.
// One that fails stays in the pool with its error.
func (p *Pool) Connect(ctx context.Context, entries []config.Server) []*Server {
	var started, replaced []*Server
	p.mu.Lock()
	p.servers = slices.Clone(p.servers)
	for _, entry := range entries {
		s := p.newServer(entry)
		if at := slices.IndexFunc(p.servers, func(old *Server) bool { return old.Config.Name == entry.Name }); at >= 0 {
			replaced, p.servers[at] = append(replaced, p.servers[at]), s
		} else {
			p.servers = append(p.servers, s)
		}
		started = append(started, s)
	}
	p.mu.Unlock()
	closeAll(replaced)
	p.refresh(ctx, started)
	return started
}

// Reload makes entries the pool's servers. It restarts those that are new, changed, failed or local,
// since a local one's code may have changed, and lists the others again.
func (p *Pool) Reload(ctx context.Context, entries []config.Server) []*Server {
	var kept, dropped []*Server
	for _, s := range p.All() {
		same := func(entry config.Server) bool { return reflect.DeepEqual(entry, s.Config) }
		if at := slices.IndexFunc(entries, same); at >= 0 && s.Config.URL != "" && s.Err() == nil {
			kept, entries = append(kept, s), slices.Delete(slices.Clone(entries), at, at+1)
		} else {
			dropped = append(dropped, s)
		}
	}
	p.mu.Lock()
	p.servers = kept
	p.mu.Unlock()
	closeAll(dropped)
	p.refresh(ctx, kept)
	p.Connect(ctx, entries)
	return p.All()
}

// Refresh lists again the servers whose lists have changed or lapsed, and returns them.
func (p *Pool) Refresh(ctx context.Context) []*Server {
	outdated := slices.DeleteFunc(slices.Clone(p.All()), func(s *Server) bool { return !s.outdated() })
	p.refresh(ctx, outdated)
	return outdated
}

func (p *Pool) refresh(ctx context.Context, servers []*Server) {
	done := make(chan *Server)
	for _, s := range servers {
		go func() {
			_ = s.refresh(ctx) // Err returns it.
			done <- s
		}()
	}
	began, waiting := time.Now(), slices.Clone(servers)
	for pause := slowStart; len(waiting) > 0; {
		select {
		case finished := <-done:
			waiting = slices.DeleteFunc(waiting, func(s *Server) bool { return s == finished })
		case <-time.After(pause):
			if asking := func(s *Server) bool { return s.asking.Load() > 0 }; p.options.Waiting != nil && !slices.ContainsFunc(waiting, asking) {
				p.options.Waiting(Names(waiting), time.Since(began))
			}
			pause *= 2
		}
	}
}

// All returns the servers in the order in which they were added. The slice is not to be changed.
func (p *Pool) All() []*Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.servers
}

// Names returns the names of servers.
func Names(servers []*Server) []string {
	names := make([]string, len(servers))
	for i, s := range servers {
		names[i] = s.Config.Name
	}
	return names
}

// Named returns the server with a name.
func (p *Pool) Named(name string) (*Server, error) {
	all := p.All()
	if at := slices.Index(Names(all), name); at >= 0 {
		return all[at], nil
	}
	return nil, fault.Usage.Errorf("no server is named %q%s; the servers are %s", name, suggest.Hint(name, Names(all)), strings.Join(Names(all), ", "))
}

// Qualified splits SERVER:NAME. If the text starts with no server's name, the server is nil.
func (p *Pool) Qualified(text string) (*Server, string) {
	for _, s := range p.All() {
		// A server may be named like a URI's scheme.
		if rest, ok := strings.CutPrefix(text, s.Config.Name+":"); ok && !strings.HasPrefix(rest, "//") {
			return s, rest
		}
	}
	return nil, text
}

// Failure returns an error if there are servers and none of them works.
func (p *Pool) Failure() error {
	all := p.All()
	if len(all) == 0 || slices.ContainsFunc(all, func(s *Server) bool { return s.Err() == nil }) {
		return nil
	}
	causes := make([]string, len(all))
	for i, s := range all {
		causes[i] = fmt.Sprintf("server %s: %v", s.Config.Name, s.Err())
	}
	return fault.Unreachable.Errorf("%s", strings.Join(causes, "\n"))
}

// Close stops every server, and all that they started.
func (p *Pool) Close() { closeAll(p.All()) }

func closeAll(servers []*Server) {
	var group sync.WaitGroup
	for _, s := range servers {
		group.Go(s.close)
	}
	group.Wait()
}

// Redact removes the servers' secrets from text, such as an error on its way to a model.
func (p *Pool) Redact(text string) string { return p.options.Secrets.Redact(text) }
