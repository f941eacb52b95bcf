// Package servers connects to MCP servers, keeps their catalogues, and revives them when they die.
package servers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/proc"
)

// A Server is one MCP server, connected or not. It is safe for concurrent use.
type Server struct {
	Config config.Server

	options    *Options
	authorizer auth.OAuthHandler
	output     proc.Tail
	background sync.WaitGroup
	// asking counts the questions that wait for a person, and answered those that did. Time limits make way for them.
	asking, answered atomic.Int64
	tokens           atomic.Int64

	// connecting is held while link is replaced, and guards approach.
	connecting chan struct{}
	approach   approach

	mu        sync.Mutex
	link      *link
	closed    bool
	err       error
	catalog   *Catalog
	stale     bool
	revisions map[string]int
	progress  map[string]chan Progress
	askers    []*Asker
	// forms are the schemas of the latest elicitations, as they were sent.
	forms []string
}

var errClosed = errors.New("the connection has been closed")

// live returns a working link, connecting again if the last has died.
func (s *Server) live(ctx context.Context) (*link, error) {
	select {
	case s.connecting <- struct{}{}:
		defer func() { <-s.connecting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	old, closed := s.link, s.closed
	s.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	if old != nil && !old.dead.Load() {
		return old, nil
	}
	if old != nil {
		old.close()
		s.invalidate()
	}
	fresh, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = fresh
	return fresh, nil
}

// invalidate marks the lists, and every watched resource, as changed.
func (s *Server) invalidate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = true
	for uri := range s.revisions {
		s.revisions[uri]++
	}
}

// do runs one operation and returns its raw result. It is sent again on a new link if it cannot
// have reached the server, or if repeating it is harmless.
func (s *Server) do(ctx context.Context, harmless bool, operation func(context.Context, *link) error) (string, error) {
	ctx, takeBack := s.lend(ctx)
	defer takeBack()
	for again := true; ; again = false {
		l, err := s.live(ctx)
		if err != nil {
			return "", err
		}
		tracked, e := withExchange(ctx)
		err = operation(tracked, l)
		fate := l.wire.finish(e)
		broken := l.dead.Load() || errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, mcp.ErrSessionMissing)
		switch {
		case err == nil:
			return fate.result, nil
		case ctx.Err() != nil:
			if fate.sent {
				awaitCancellation(e)
			}
			return "", context.Cause(ctx)
		case fate.failure != nil:
			l.dead.Store(true)
			return "", fate.failure
		case fate.refusal != nil:
			return "", fate.refusal
		case isServerError(err) && (fate.sent || !broken):
			refusal, _ := errors.AsType[*jsonrpc.Error](err)
			return "", refusal
		case fate.status >= http.StatusBadRequest && fate.sent:
			return "", statusError(fate.status)
		case !broken && strings.HasPrefix(err.Error(), "multi-round-trip: exceeded"):
			return "", errRounds
		case !broken && fate.result != "":
			return "", err // The server answered, and the SDK could not go on from there.
		case broken || l.pipe != nil:
			l.close()
		case !fate.sent:
			return "", err
		}
		if !again || (fate.sent && !harmless) {
			s.invalidate() // So that the next refresh finds out whether it is still there.
			return "", s.withOutput(errors.New("the server stopped before it answered, so the outcome is unknown"))
		}
	}
}

// The SDK sets these limits.
var errRounds = errors.New("the server still wanted input at the limit of 10 round trips, or of 3 that ask for nothing")

func statusError(status int) error {
	hint := ""
	if isAuthStatus(status) {
		hint = "; check its credentials"
	} else if status >= http.StatusInternalServerError {
		hint = ", so the outcome is unknown"
	}
	return fmt.Errorf("the server answered HTTP %d %s%s", status, http.StatusText(status), hint)
}

// awaitCancellation lets the SDK's notification leave, which a prompt Close would lose.
func awaitCancellation(e *exchange) {
	select {
	case <-e.cancelled:
	case <-time.After(300 * time.Millisecond):
	}
}

// isServerError tells a server's own refusal from the SDK's errors, which have the same type.
func isServerError(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && !slices.Contains([]string{"rejected by transport", "connection is closing", "client is closing", "server is closing"}, refusal.Message)
}

func isUnsupported(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == jsonrpc.CodeMethodNotFound
}

var errTimeout = errors.New("timed out")

// deadline is a time limit that starts again whenever a person has been asked something.
func (s *Server) deadline(ctx context.Context, limit time.Duration, verb string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		timer := time.NewTimer(limit)
		defer timer.Stop()
		for answered := s.answered.Load(); ; answered = s.answered.Load() {
			select {
			case <-ctx.Done():
				return
			case <-timer.C:
			}
			if s.asking.Load() == 0 && s.answered.Load() == answered {
				cancel(fmt.Errorf("%w: the server did not %s within %s", errTimeout, verb, limit))
			}
			timer.Reset(limit)
		}
	}()
	return ctx, func() { cancel(nil) }
}

// pause holds the time limits until the function that it returns is called.
func (s *Server) pause() func() {
	s.asking.Add(1)
	return func() {
		s.answered.Add(1)
		s.asking.Add(-1)
	}
}

// Err returns why the server could not be started or listed, or nil.
func (s *Server) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Output returns the last lines of the server's stderr, stray stdout and log messages.
func (s *Server) Output(lines int) string { return s.output.Lines(lines) }

func (s *Server) close() {
	s.connecting <- struct{}{}
	s.mu.Lock()
	l := s.link
	s.closed = true
	s.mu.Unlock()
	<-s.connecting
	if l != nil {
		l.close()
	}
	s.background.Wait()
}
