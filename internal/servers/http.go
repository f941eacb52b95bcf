package servers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/config"
)

const (
	// A server may hold back the headers of its notification stream until it has something to send.
	streamHeaderWait = 250 * time.Millisecond
	dialTimeout      = 30 * time.Second
	versionHeader    = "Mcp-Protocol-Version"
)

// A roundTripper adds a server's headers, and passes its messages through the wire. The SDK's
// HTTP connection cannot be wrapped without losing notifications, so this sits below it.
type roundTripper struct {
	base    *http.Transport
	origin  *url.URL
	headers map[string]string
	wire    *wire
	// status is the last refusal of a POST, or of any request before there was one.
	status atomic.Int32
	// webPage means that a POST was answered with HTML.
	webPage atomic.Bool
	// lost is called when the server no longer knows the session.
	lost func()
	// sever ends every connection.
	sever func()
}

func (s *Server) httpTransport(kind config.Transport, l *link) (mcp.Transport, error) {
	origin, err := url.Parse(s.Config.URL)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	lifetime, sever := context.WithCancel(context.Background())
	base := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialUntil(lifetime), ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 4 * time.Second,
	}
	l.http = &roundTripper{base: base, origin: origin, headers: s.Config.Headers, wire: l.wire, sever: sever, lost: func() { l.dead.Store(true) }}
	client := &http.Client{Transport: l.http, CheckRedirect: l.http.checkRedirect}
	if s.authorizer != nil {
		client.Transport = &authorizing{l.http, s.authorizer, s.pause}
	}
	if kind == config.SSE {
		return &mcp.SSEClientTransport{Endpoint: s.Config.URL, HTTPClient: client, MaxEventSize: MaxMessage}, nil
	}
	return &mcp.StreamableClientTransport{Endpoint: s.Config.URL, HTTPClient: client, MaxEventSize: MaxMessage}, nil
}

// dialUntil makes connections that end with lifetime, whatever is under way on them.
func dialUntil(lifetime context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return severable{conn, context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil // Its user sees the failure.
	}
}

type severable struct {
	net.Conn
	forget func() bool
}

func (s severable) Close() error {
	s.forget()
	return s.Conn.Close()
}

// checkOrigin keeps headers, tokens and arguments from any address but the one that the user gave.
func (r *roundTripper) checkOrigin(request *http.Request) error {
	if to := request.URL; to.Scheme != r.origin.Scheme || !strings.EqualFold(to.Host, r.origin.Host) {
		return r.wire.refuse(request.Context(), fmt.Errorf("it sent us to another origin, %s://%s, where its credentials must not go; if you trust that address, connect to it directly", to.Scheme, to.Host))
	}
	return nil
}

func (r *roundTripper) checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if err := r.checkOrigin(next); err != nil {
		return err
	}
	if next.Method != via[0].Method || len(via) == maxRedirects {
		return r.wire.refuse(next.Context(), fmt.Errorf("it redirects to %s in a way that a request cannot follow; try that address", next.URL.Path))
	}
	return nil
}

func (r *roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := r.checkOrigin(request); err != nil {
		return nil, err
	}
	ctx := request.Context()
	request = request.Clone(ctx)
	for name, value := range r.headers {
		request.Header.Set(name, value)
	}
	// Only the fate of the request itself says whether it arrived. That of a GET which resumes its answer does not.
	note := func(func(*exchange)) {}
	if request.Body != nil && request.Body != http.NoBody {
		body, err := io.ReadAll(request.Body)
		if err = errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		defer r.wire.sending(ctx, string(body))()
		if gjson.GetBytes(body, "id").Exists() {
			note = func(change func(*exchange)) { r.wire.note(ctx, change) }
		}
	}
	inSession := request.Header.Get("Mcp-Session-Id") != "" || (request.Method == http.MethodPost && request.URL.RawQuery != r.origin.RawQuery)
	if request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") == "" && request.Header.Get(versionHeader) != "" {
		return r.openStream(request)
	}
	response, err := r.base.RoundTrip(request)
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" && ctx.Err() == nil {
		note(func(e *exchange) { e.sent = false })
		r.lost()
	}
	if err != nil {
		return nil, err
	}
	note(func(e *exchange) { e.status = response.StatusCode })
	if response.StatusCode >= http.StatusBadRequest && request.Method != http.MethodDelete {
		r.status.Store(int32(response.StatusCode))
		if inSession && forgotSession(response) {
			note(func(e *exchange) { e.sent = false })
			r.lost()
		}
	}
	if err := r.filter(response); err != nil {
		return nil, err
	}
	return response, nil
}

// forgotSession recognises the 404 that the protocol asks for, and the 400 that many servers send.
func forgotSession(response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest {
		return response.StatusCode == http.StatusNotFound
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // What arrived is enough to judge by.
	response.Body = readCloser{bytes.NewReader(text), response.Body}
	text = bytes.ToLower(text)
	return bytes.Contains(text, []byte("session id")) || bytes.Contains(text, []byte("server not initialized"))
}

// openStream opens the notification stream without letting late headers hold up the connection.
func (r *roundTripper) openStream(request *http.Request) (*http.Response, error) {
	type outcome struct {
		response *http.Response
		err      error
	}
	opened := make(chan outcome, 1)
	go func() {
		response, err := r.base.RoundTrip(request)
		if err == nil {
			err = r.filter(response)
		}
		if err != nil {
			response = nil
		}
		opened <- outcome{response, err}
	}()
	select {
	case early := <-opened:
		return early.response, early.err
	case <-time.After(streamHeaderWait):
	}
	reader, writer := io.Pipe()
	go func() {
		late := <-opened
		if late.err == nil {
			defer late.response.Body.Close()
			if isEventStream(late.response) {
				_, late.err = io.Copy(writer, late.response.Body)
			}
		}
		writer.CloseWithError(late.err)
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: reader, Request: request}, nil
}
