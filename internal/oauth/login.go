package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/store"
)

// A User is the person who logs in.
type User interface {
	// Agree asks whether to log in. After a yes, the person is ours until done is called.
	Agree(ctx context.Context, request Request) (done func(), yes bool)
	// Visit sends the person to a page, and gives paste each line that they paste, until it accepts
	// one. Its context ends when the browser comes back. Returning nil means to wait for that.
	Visit(ctx context.Context, page string, paste func(line string) error) error
}

// A Request is a login that a server wants.
type Request struct {
	Server, Issuer string
	Scopes         []string
	// StepUp means that there is a login, with too few scopes.
	StepUp bool
}

// logIn runs the authorization code flow, and saves what it yields.
func (h *Handler) logIn(ctx context.Context, a authority, login store.Login, stepUp bool) error {
	if err := h.checkAuthority(ctx, a); err != nil {
		return err
	}
	if slices.Contains(a.ScopesSupported, "offline_access") {
		login.Scopes = union(login.Scopes, []string{"offline_access"})
	}
	done, yes := h.options.User.Agree(ctx, Request{h.server.Name, a.Issuer, login.Scopes, stepUp})
	if !yes {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the server needs a login; run %s", h.loginCommand()))
	}
	defer done()
	back, err := h.openCallback(ctx, a, &login)
	if err != nil {
		return err
	}
	defer back.close()
	verifier := oauth2.GenerateVerifier()
	flow := oauth2.Config{ClientID: login.Client.ID, RedirectURL: back.url, Scopes: login.Scopes, Endpoint: oauth2.Endpoint{AuthURL: a.AuthorizationEndpoint}}
	code, err := back.await(ctx, h.options.User, flow.AuthCodeURL(back.state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", a.resource)))
	if err == nil {
		err = h.redeem(ctx, &login, url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {back.url}})
	}
	if err != nil {
		return fmt.Errorf("%w; to try again, run %s", err, h.loginCommand())
	}
	saved, err := h.options.Store.UpdateLogin(context.WithoutCancel(ctx), a.Issuer, a.resource, func(saved *store.Login) error {
		login.Servers = union(saved.Servers, []string{h.address})
		*saved = login
		return nil
	})
	if err == nil {
		h.login, h.options.Afresh = saved, false
	}
	return err
}

// checkAuthority refuses, before anyone is asked, an issuer with which a login would be unsafe.
func (h *Handler) checkAuthority(ctx context.Context, a authority) error {
	if !slices.Contains(a.CodeChallengeMethodsSupported, "S256") {
		return fmt.Errorf("%s does not offer PKCE with S256, without which a login is unsafe; give the server an Authorization header instead", a.Issuer)
	}
	page, err := url.Parse(a.AuthorizationEndpoint)
	if err == nil {
		err = h.guard.checkScheme(ctx, page)
	}
	if err != nil {
		return fmt.Errorf("the login page of %s: %w", a.Issuer, err)
	}
	// A client that the user registered belongs to the issuer that first accepted it.
	saved, _ := h.options.Store.Logins(h.address) // What cannot be read binds nothing.
	for _, earlier := range saved {
		if entry := h.server.OAuth; entry.Issuer == "" && entry.ClientID == earlier.Client.ID && earlier.Issuer != a.Issuer {
			return fmt.Errorf("the server has moved from the issuer %s to %s; if the client %s is registered there too, name it as the entry's oauth.issuer", earlier.Issuer, a.Issuer, entry.ClientID)
		}
	}
	return nil
}

// openCallback listens for the browser, and gives login a client that may be redirected there:
// the entry's, the one registered before if its port is free, or a new one.
func (h *Handler) openCallback(ctx context.Context, a authority, login *store.Login) (*callback, error) {
	wanted, earlier := h.server.OAuth.Redirect(), h.login.Client
	lapsed := !earlier.SecretExpires.IsZero() && time.Now().After(earlier.SecretExpires)
	if login.Client.ID == "" && earlier.RedirectURL != "" && !lapsed && (wanted == "" || wanted == earlier.RedirectURL) {
		if back, err := listen(ctx, earlier.RedirectURL, a); err == nil {
			login.Client = earlier
			return back, nil
		}
	}
	back, err := listen(ctx, cmp.Or(wanted, "http://127.0.0.1:0/callback"), a)
	if err != nil {
		return nil, fmt.Errorf("cannot wait for the browser: %w; free that port, or change the entry's oauth.callback_port", err)
	}
	if login.Client.ID == "" {
		if login.Client, err = h.register(ctx, a, back.url, login.Scopes); err != nil {
			back.close()
			return nil, fmt.Errorf("cannot register with %s: %w; give the server's entry an oauth.client_id, or an Authorization header", a.Issuer, err)
		}
	}
	return back, nil
}

func (h *Handler) register(ctx context.Context, a authority, redirectURL string, scopes []string) (store.OAuthClient, error) {
	if a.RegistrationEndpoint == "" {
		return store.OAuthClient{}, errors.New("it does not register clients")
	}
	method := noSecret
	for _, preferred := range []string{secretInForm, secretBasic, noSecret} {
		if slices.Contains(a.TokenEndpointAuthMethodsSupported, preferred) {
			method = preferred
		}
	}
	grants := []string{"authorization_code"}
	if len(a.GrantTypesSupported) == 0 || slices.Contains(a.GrantTypesSupported, "refresh_token") {
		grants = append(grants, "refresh_token")
	}
	registered, err := oauthex.RegisterClient(ctx, a.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName: config.Program, ApplicationType: "native", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: method,
		GrantTypes: grants, ResponseTypes: []string{"code"}, Scope: strings.Join(union(scopes, a.scopes), " "),
	}, h.client)
	if err != nil {
		line, _, _ := strings.Cut(plain(err).Error(), "\n") // The rest may be a whole web page.
		return store.OAuthClient{}, errors.New(line[:min(len(line), 300)])
	}
	h.options.Store.Secrets.Add(registered.ClientSecret)
	if method = cmp.Or(registered.TokenEndpointAuthMethod, method); registered.ClientSecret == "" {
		method = noSecret
	}
	return store.OAuthClient{
		ID: registered.ClientID, Method: method, RedirectURL: redirectURL, Secret: registered.ClientSecret, SecretExpires: registered.ClientSecretExpiresAt,
	}, nil
}
