package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// loginTimeout is how long a person has to log in.
const loginTimeout = 10 * time.Minute

// A callback receives the issuer's answer, from the browser or pasted.
type callback struct {
	url, state string
	authority  authority
	server     *http.Server
	answers    chan answer
}

type answer struct {
	code string
	err  error
}

// listen serves redirectURL if it is a loopback port, where 0 is any that is free. Otherwise the answer must be pasted.
func listen(ctx context.Context, redirectURL string, a authority) (*callback, error) {
	address, err := url.Parse(redirectURL)
	if err != nil {
		return nil, err
	}
	c := &callback{url: redirectURL, state: rand.Text(), authority: a, answers: make(chan answer, 1)}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestTimeout}
	host := strings.Replace(address.Hostname(), "localhost", "127.0.0.1", 1)
	if (host != "127.0.0.1" && host != "::1") || address.Port() == "" {
		return c, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, address.Port()))
	if err != nil {
		return nil, err
	}
	address.Host = net.JoinHostPort(address.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	c.url = address.String()
	go func() { _ = c.server.Serve(listener) }() // It ends with close.
	return c, nil
}

// close lets the browser's page finish.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	if c.server.Shutdown(ctx) != nil {
		_ = c.server.Close() // Browsers open connections that they never use.
	}
}

// ServeHTTP shows nothing that the request held, and ignores a request that is not this login's.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.URL.Query().Get("state") != c.state {
		http.Error(w, "This is not the login that "+config.Program+" is waiting for.", http.StatusBadRequest)
		return
	}
	result := c.judge(r.URL.Query())
	if result.err != nil {
		http.Error(w, "The login failed. The terminal says why.", http.StatusBadRequest)
	} else {
		fmt.Fprintln(w, "You can close this page, and go back to "+config.Program+".")
	}
	c.deliver(result)
}

func (c *callback) deliver(result answer) {
	select {
	case c.answers <- result:
	default:
	}
}

// judge checks who answered (RFC 9207) before it believes anything else in the answer.
func (c *callback) judge(query url.Values) answer {
	issuer := c.authority.Issuer
	switch {
	case query.Has("iss") && query.Get("iss") != issuer:
		return answer{err: fmt.Errorf("the answer came from %q, not from %s", words.Clip(query.Get("iss"), 200), issuer)}
	case !query.Has("iss") && c.authority.AuthorizationResponseIssParameterSupported:
		return answer{err: fmt.Errorf("the answer does not name its issuer, as those of %s do", issuer)}
	case query.Has("error"):
		return answer{err: fmt.Errorf("%s refused the login: %s", issuer, words.Clip(strings.TrimSpace(query.Get("error")+" "+query.Get("error_description")), 300))}
	case query.Get("code") == "":
		return answer{err: fmt.Errorf("%s answered without a code", issuer)}
	}
	return answer{code: query.Get("code")}
}

// paste takes the address that the browser ended on, or the code alone.
func (c *callback) paste(line string) error {
	line = strings.Trim(line, " \t\r\"'<>")
	_, text, isAddress := strings.Cut(line, "?")
	text, _, _ = strings.Cut(text, "#")
	query, _ := url.ParseQuery(text) // The parameters that matter are checked.
	switch {
	case isAddress && query.Get("state") == c.state && (query.Has("code") || query.Has("error")):
		c.deliver(c.judge(query))
	case isAddress && query.Has("code"):
		return errors.New("that address is from another login; open the page above again")
	case isAddress || line == "" || strings.Contains(line, "://") || strings.Contains(line, " ") || c.authority.AuthorizationResponseIssParameterSupported:
		return fmt.Errorf("paste the whole address that the browser ended on, which starts with %s", c.url)
	default:
		if code, err := url.PathUnescape(line); err == nil {
			line = code
		}
		c.deliver(answer{code: line})
	}
	return nil
}

// await sends the user to page, and returns the code. The user has been let go by then.
func (c *callback) await(ctx context.Context, user User, page string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("nobody logged in within 10 minutes"))
	left, gone := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(gone)
		if err := user.Visit(ctx, page, c.paste); err != nil && ctx.Err() == nil {
			left <- err
		}
	}()
	defer func() { cancel(); <-gone }()
	select {
	case result := <-c.answers:
		return result.code, result.err
	case err := <-left:
		return "", err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
