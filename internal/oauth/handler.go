// Package oauth gets, keeps and renews the tokens of MCP servers.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"golang.org/x/oauth2"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Options set a handler up.
type Options struct {
	// Store keeps the logins, and its redactor learns every token.
	Store store.Store
	// User is nil when nobody can be asked.
	User User
	// Afresh sets any saved login aside.
	Afresh bool
	// LoginArguments follow `login` in a command that would reach this server.
	LoginArguments []string
}

// A Handler authorizes the requests to one server. It is safe for concurrent use.
type Handler struct {
	options Options
	server  config.Server
	url     *url.URL
	// address is the URL without its credentials and query.
	address string
	guard   *guard
	client  *http.Client

	// failure is the outcome of the last attempt, if it failed. Those who waited for it share it.
	failure atomic.Pointer[error]
	// turn is held, perhaps for minutes, by whoever uses the fields below it.
	turn   chan struct{}
	loaded bool
	login  store.Login
}

var _ auth.OAuthHandler = (*Handler)(nil)

// New returns the handler for a server with a URL. It reads nothing until it is used.
func New(server config.Server, options Options) *Handler {
	parsed, err := url.Parse(server.URL)
	if err != nil {
		parsed = &url.URL{} // No request is ever made to it.
	}
	g := newGuard(server.URL, server.OAuth.Issuer)
	options.Store.Secrets.Add(server.OAuth.ClientSecret)
	return &Handler{
		options: options, server: server, url: parsed, address: origin(parsed) + parsed.EscapedPath(),
		guard: g, client: g.client(), turn: make(chan struct{}, 1), loaded: options.Afresh || server.OAuth.Unattended(),
	}
}

func (h *Handler) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case h.turn <- struct{}{}:
		return func() { <-h.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// TokenSource returns the current token, renewed if it is due, or nil if there is none.
func (h *Handler) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	release, err := h.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if !h.loaded {
		saved, _ := h.options.Store.Logins(h.address) // If this server's is unreadable, its 401 will say so.
		if at := slices.IndexFunc(saved, h.fits); at >= 0 {
			h.login = saved[at]
		}
		h.loaded = true
	}
	if h.login.AccessToken != "" && due(h.login) {
		if h.server.OAuth.Unattended() {
			err = h.obtainUnattended(ctx, h.login)
		} else {
			err = h.renew(ctx, h.login.Issuer, h.login.Resource, "")
		}
		if err != nil {
			// The token may have a little life left. If not, its 401 tries again and reports the cause.
			h.login.RenewAt = time.Time{}
		}
	}
	if h.login.AccessToken == "" {
		return nil, nil
	}
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: h.login.AccessToken}), nil
}

func due(login store.Login) bool { return !login.RenewAt.IsZero() && time.Now().After(login.RenewAt) }

// fits reports whether a saved login was made as the server's entry now asks.
func (h *Handler) fits(login store.Login) bool {
	entry := h.server.OAuth
	return (entry.ClientID == "" || entry.ClientID == login.Client.ID) &&
		(entry.Issuer == "" || sameIssuer(entry.Issuer, login.Issuer)) && includes(login.Scopes, entry.Scopes)
}

func includes(have, wanted []string) bool { return len(union(have, wanted)) == len(union(have)) }

func union(lists ...[]string) (all []string) {
	for _, scope := range slices.Concat(lists...) {
		if !slices.Contains(all, scope) {
			all = append(all, scope)
		}
	}
	return all
}

// Authorize answers a 401 or a 403 to request, and closes the response. After nil, the request is worth sending again.
func (h *Handler) Authorize(ctx context.Context, request *http.Request, response *http.Response) error {
	_ = response.Body.Close() // The headers say it all.
	c := challengeOf(response)
	if response.StatusCode == http.StatusForbidden && !c.stepUp {
		return fmt.Errorf("the server forbids this (HTTP 403); to use another account, run %s", h.loginCommand())
	}
	before := h.failure.Load()
	release, err := h.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	refused := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	if h.login.AccessToken != "" && h.login.AccessToken != refused {
		return nil
	}
	if failure := h.failure.Load(); failure != before {
		return *failure
	}
	if err = h.authorize(ctx, c, refused); err != nil && ctx.Err() == nil {
		h.failure.Store(&err)
	}
	return err
}

func (h *Handler) loginCommand(flags ...string) string {
	return "`" + words.Join(slices.Concat([]string{config.Program, "login"}, h.options.LoginArguments, flags)) + "`"
}

// authorize takes the cheapest way to a token that will do: another process's, a refreshed one, or a new login.
func (h *Handler) authorize(ctx context.Context, c challenge, refused string) error {
	a, err := h.discover(ctx, c)
	if err != nil {
		return fmt.Errorf("the server needs a login, and %s cannot work: %w", h.loginCommand(), err)
	}
	if h.login.Issuer != a.Issuer || h.login.Resource != a.resource {
		h.login = store.Login{}
	}
	if c.stepUp && h.login.AccessToken != "" && includes(h.login.Scopes, c.scopes) {
		return fmt.Errorf("the server wants more access than %s granted when asked for %q; ask its owner, or use another account with %s",
			a.Issuer, strings.Join(h.login.Scopes, " "), h.loginCommand())
	}
	if !c.stepUp && !h.options.Afresh && !h.server.OAuth.Unattended() {
		if err := h.renew(ctx, a.Issuer, a.resource, refused); err != nil || h.login.AccessToken != "" {
			return err
		}
	}
	return h.obtain(ctx, a, c)
}

// obtain gets a new grant. It asks again for every scope asked for before, so that none is lost.
func (h *Handler) obtain(ctx context.Context, a authority, c challenge) error {
	entry, scopes := h.server.OAuth, c.scopes
	if len(entry.Scopes) > 0 && !c.stepUp {
		scopes = nil
	} else if len(scopes) == 0 {
		scopes = a.scopes
	}
	login := store.Login{
		Issuer: a.Issuer, Resource: a.resource, TokenURL: a.TokenEndpoint, RevocationURL: a.RevocationEndpoint,
		Scopes: union(h.login.Scopes, entry.Scopes, scopes), Client: h.configuredClient(a),
	}
	switch {
	case entry.Unattended():
		return h.obtainUnattended(ctx, login)
	case a.guessed && h.options.User == nil:
		return fmt.Errorf("the server refused the request (HTTP 401); give it an Authorization header (--header), or run %s", h.loginCommand())
	case c.stepUp && h.options.User == nil:
		return fmt.Errorf("the server needs more access (%s); run %s", strings.Join(c.scopes, " "), h.loginCommand("--scope", strings.Join(login.Scopes, " ")))
	case h.options.User == nil:
		return fmt.Errorf("the server needs a login (HTTP 401); run %s", h.loginCommand())
	}
	return h.logIn(ctx, a, login, c.stepUp)
}

// ErrNoLogin means that a server neither asked for a login nor says where to get one.
var ErrNoLogin = errors.New("it does not ask for a login, and publishes no OAuth metadata")

// Login returns the handler's login, and gets one if no request has been refused yet: some servers guard only some calls.
func (h *Handler) Login(ctx context.Context) (store.Login, error) {
	release, err := h.takeTurn(ctx)
	if err != nil {
		return store.Login{}, err
	}
	defer release()
	if h.login.AccessToken != "" {
		return h.login, nil
	} else if failure := h.failure.Load(); failure != nil {
		return store.Login{}, *failure
	}
	a, err := h.discover(ctx, challenge{})
	if err == nil && a.guessed {
		err = ErrNoLogin
	} else if err == nil {
		err = h.obtain(ctx, a, challenge{})
	}
	return h.login, err
}

// Logout deletes the server's saved logins, and returns how many there were. It asks their issuers
// to revoke them, and tells unrevoked of each that would not.
func (h *Handler) Logout(ctx context.Context, unrevoked func(issuer string, cause error)) (int, error) {
	saved, unread := h.options.Store.Logins(h.address)
	if len(saved) == 0 {
		return 0, unread
	}
	for _, login := range saved {
		_, err := h.options.Store.UpdateLogin(ctx, login.Issuer, login.Resource, func(latest *store.Login) error {
			login, *latest = *latest, store.Login{}
			return nil
		})
		if err != nil {
			return 0, err
		}
		if err := h.revoke(ctx, login); err != nil {
			unrevoked(login.Issuer, err)
		}
	}
	return len(saved), nil
}
