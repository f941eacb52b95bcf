package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/proc"
)

const (
	statelessRevision = "2026-07-28"
	lastStateful      = "2025-11-25"
	// A server that has not answered server/discover by then is taken to be ignoring it.
	discoverWait     = 2 * time.Second
	httpDiscoverWait = 5 * time.Second
	closeGrace       = time.Second
)

// A link is one connection. A server gets a new one when the old has died.
type link struct {
	session *mcp.ClientSession
	wire    *wire
	pipe    *pipeConn
	http    *roundTripper
	info    Info
	dead    atomic.Bool
	// impatient means that server/discover was given up on.
	impatient atomic.Bool
	// subscribed is guarded by the server's mu.
	subscribed map[string]bool
}

func (l *link) stateless() bool { return l.info.Protocol >= statelessRevision }

func (l *link) close() {
	l.dead.Store(true)
	if l.pipe != nil {
		_ = l.pipe.Close() // First, so that the session has no stuck request to wait for.
	}
	if l.http != nil {
		// A stalled server would hold up the request that ends its session.
		defer l.http.sever()
		defer time.AfterFunc(closeGrace, l.http.sever).Stop()
	}
	if l.session != nil {
		_ = l.session.Close() // Nothing more is wanted of it.
	}
}

// An approach is one way of trying to connect.
type approach struct {
	transport config.Transport
	protocol  string
	patient   bool
}

// connect tries the newest way first, and falls back as the failure suggests.
func (s *Server) connect(ctx context.Context) (*link, error) {
	if s.Config.Problem != "" {
		return nil, errors.New(s.Config.Problem)
	}
	ctx, cancel := s.deadline(ctx, s.options.StartTimeout, "start")
	defer cancel()
	first, err := s.dial(ctx, s.approach)
	if err == nil {
		return first, nil
	}
	next := s.approach
	switch status := first.refusal(); {
	case ctx.Err() != nil:
		return nil, s.explain(first, context.Cause(ctx))
	case errors.As(err, new(refusedError)):
		return nil, err
	case first.impatient.Load() && !first.exited():
		// It was slow, not old, and it would not take the old handshake.
		next.patient = true
	case first.pipe != nil && next.protocol == "":
		next.protocol = lastStateful
	case next.transport == "" && (status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed):
		next.transport = config.SSE
	default:
		return nil, s.explain(first, err)
	}
	s.output.Reset()
	second, again := s.dial(ctx, next)
	switch {
	case again == nil:
		s.approach = next
		return second, nil
	case errors.As(again, new(refusedError)):
		return nil, again
	case next.transport == s.approach.transport:
		return nil, s.explain(second, again)
	}
	return nil, s.explain(first, err)
}

func (l *link) refusal() int {
	if l.http == nil {
		return 0
	}
	return int(l.http.status.Load())
}

// exited reports whether a child ended by itself, rather than on being closed.
func (l *link) exited() bool {
	return l.pipe != nil && l.pipe.ended.Load()
}

// dial makes one attempt. On failure it returns the closed link, which holds the evidence.
func (s *Server) dial(ctx context.Context, how approach) (*link, error) {
	l := &link{wire: &wire{peer: "mcp:" + s.Config.Name, log: s.options.Trace, heard: s.heard, pending: map[string]pendingRequest{}}, subscribed: map[string]bool{}}
	var (
		transport mcp.Transport
		err       error
	)
	if s.Config.URL == "" {
		l.pipe, err = s.spawn(ctx, l.wire)
		transport = l.pipe
	} else {
		transport, err = s.httpTransport(how.transport, l)
	}
	if err != nil {
		return l, err
	}
	if how.transport == config.SSE && how.protocol == "" {
		how.protocol = lastStateful
	}
	client := s.newClient()
	client.AddSendingMiddleware(s.sendingMiddleware(l, how))
	// The session keeps this context's values, and must not keep the asker of the operation that revived it.
	ctx, e := withExchange(context.WithValue(ctx, askerKey{}, nil))
	l.session, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: how.protocol})
	fate := l.wire.finish(e)
	if err != nil {
		l.close()
		return l, cmp.Or(fate.refusal, fate.failure, err)
	}
	l.info = infoOf(gjson.Parse(fate.result), l.session.InitializeResult())
	if !l.stateless() && l.info.Has("logging") {
		ctx, cancel := context.WithTimeout(ctx, discoverWait)
		defer cancel()
		// Some servers log nothing until asked, and others cannot be asked.
		_ = l.session.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: logLevel}) //nolint:staticcheck // Deprecated, and servers still use it.
	}
	s.background.Go(func() {
		_ = l.session.Wait() // The next operation reports a dead server, if it cannot be revived.
		l.dead.Store(true)
	})
	return l, nil
}

// sendingMiddleware mends three things: it gives up on server/discover, reopens a dropped listen
// stream, and sends an empty cursor, which the SDK would leave out.
func (s *Server) sendingMiddleware(l *link, how approach) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch {
			case method == "server/discover" && !how.patient:
				probe, cancel := s.probeDeadline(ctx, l)
				defer cancel()
				defer func() { l.impatient.Store(probe.Err() != nil) }()
				return next(probe, method, request)
			case method == "subscriptions/listen":
				return s.listen(ctx, l, func() (mcp.Result, error) { return next(ctx, method, request) })
			case ctx.Value(emptyCursorKey{}) != nil:
				params := &emptyCursorParams{ListToolsParams: mcp.ListToolsParams{Meta: request.GetParams().GetMeta()}}
				request = &mcp.ClientRequest[*emptyCursorParams]{Session: l.session, Params: params}
			}
			return next(ctx, method, request)
		}
	}
}

// probeDeadline limits the wait for server/discover. A child that has not read it yet is starting,
// not ignoring it, and an HTTP server that has to wake up is given longer.
func (s *Server) probeDeadline(ctx context.Context, l *link) (context.Context, context.CancelFunc) {
	if l.pipe == nil {
		return s.deadline(ctx, httpDiscoverWait, "answer")
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		const step = 100 * time.Millisecond
		for waited := time.Duration(0); waited < discoverWait; waited += step {
			select {
			case <-ctx.Done():
				return
			case <-time.After(step):
			}
			if proc.Unread(l.pipe.stdin) {
				waited = -step
			}
		}
	}()
	return ctx, cancel
}

type emptyCursorKey struct{}

type emptyCursorParams struct {
	mcp.ListToolsParams
	Cursor string `json:"cursor"`
}

// listen keeps a stream of notifications open. Whatever was missed between two streams is taken to have changed.
func (s *Server) listen(ctx context.Context, l *link, open func() (mcp.Result, error)) (mcp.Result, error) {
	const attempts = 5
	for failures := 0; ; failures++ {
		began := time.Now()
		result, err := open()
		if time.Since(began) > time.Minute {
			failures = 0
		}
		if ctx.Err() != nil || l.dead.Load() || failures == attempts || isUnsupported(err) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(100 * time.Millisecond << (2 * failures)):
			s.invalidate()
		}
	}
}

// explain puts a failure to connect in the user's terms, with what the server printed.
func (s *Server) explain(l *link, err error) error {
	if located, ok := errors.AsType[*url.Error](err); ok {
		err = located.Err
	}
	switch status := l.refusal(); {
	case errors.Is(err, context.Canceled) || errors.Is(err, errTimeout) || errors.Is(err, errTooLarge):
	case l.exited():
		err = fmt.Errorf("`%s` ended before it was ready (%s)", s.Config.Address(), l.pipe.child.Status())
	case isAuthStatus(status) && s.authorizer == nil:
		err = fmt.Errorf("%s refused the credentials (HTTP %d); check its Authorization header", s.Config.URL, status)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		err = fmt.Errorf("%s is not an MCP endpoint (HTTP %d); the path is often /mcp or /sse", s.Config.URL, status)
	case l.http != nil && l.http.webPage.Load():
		err = fmt.Errorf("%s is a web page, not an MCP endpoint; the path is often /mcp or /sse, and a proxy may want a login", s.Config.URL)
	case l.http != nil:
		err = fmt.Errorf("%s: %w", s.Config.URL, err)
	}
	return s.withOutput(err)
}

func (s *Server) withOutput(err error) error {
	const shownLines, shownBytes = 12, 2000
	output := s.options.Secrets.Redact(s.output.Lines(shownLines))
	if output == "" || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w. It printed:\n%s", err, output[max(0, len(output)-shownBytes):])
}
