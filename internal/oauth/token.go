package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// The ways in which a client proves itself to a token endpoint.
const (
	noSecret     = "none"
	secretInForm = "client_secret_post"
	secretBasic  = "client_secret_basic"
	signedJWT    = "private_key_jwt"
)

// configuredClient returns the client that the server's entry gives, or one without an id.
func (h *Handler) configuredClient(a authority) store.OAuthClient {
	entry, methods := h.server.OAuth, a.TokenEndpointAuthMethodsSupported
	client := store.OAuthClient{ID: entry.ClientID, Method: noSecret}
	if client.ID == "" && a.ClientIDMetadataDocumentSupported {
		client.ID = entry.ClientMetadataURL
	}
	switch {
	case entry.PrivateKeyFile != "":
		client.Method = signedJWT
	case entry.ClientSecret == "":
	case slices.Contains(methods, secretInForm) && !slices.Contains(methods, secretBasic):
		client.Method = secretInForm
	default:
		client.Method = secretBasic
	}
	return client
}

// prove adds a signed assertion to form if the client uses one, and returns its secret if it uses that.
func (h *Handler) prove(login store.Login, form url.Values) (secret string, err error) {
	switch client := login.Client; {
	case client.Method == signedJWT:
		assertion, err := signAssertion(h.server.OAuth.PrivateKeyFile, client.ID, login.Issuer)
		h.options.Store.Secrets.Add(assertion)
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", assertion)
		return "", err
	case client.Method == noSecret:
		return "", nil
	case client.ID == h.server.OAuth.ClientID:
		return h.server.OAuth.ClientSecret, nil
	}
	return login.Client.Secret, nil
}

// A denial is a token endpoint's refusal.
type denial struct {
	issuer, reason string
	// final means that asking again cannot help.
	final bool
	// badClient means that the issuer does not know the client.
	badClient bool
}

func (d *denial) Error() string { return d.issuer + " refused to give a token: " + d.reason }

// redeem sends a grant to the token endpoint, and puts the tokens in login.
func (h *Handler) redeem(ctx context.Context, login *store.Login, form url.Values) error {
	form.Set("resource", login.Resource)
	secret, err := h.prove(*login, form)
	if err != nil {
		return err
	}
	// This is the one request of x/oauth2 that takes any grant, and a resource with it.
	request := clientcredentials.Config{ClientID: login.Client.ID, ClientSecret: secret, TokenURL: login.TokenURL, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if login.Client.Method == secretBasic {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, h.client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		return &denial{
			issuer: login.Issuer, reason: words.Clip(strings.TrimSpace(cmp.Or(refusal.ErrorCode, refusal.Response.Status)+" "+refusal.ErrorDescription), 300),
			final:     status < http.StatusInternalServerError && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout,
			badClient: refusal.ErrorCode == "invalid_client",
		}
	} else if err != nil {
		return fmt.Errorf("cannot get a token from %s: %w", login.Issuer, plain(err))
	}
	h.options.Store.Secrets.Add(token.AccessToken)
	h.options.Store.Secrets.Add(token.RefreshToken)
	login.AccessToken, login.RefreshToken, login.Issued, login.RenewAt = token.AccessToken, token.RefreshToken, time.Now(), time.Time{}
	if !token.Expiry.IsZero() {
		login.RenewAt = token.Expiry.Add(-min(time.Minute, time.Until(token.Expiry)/4))
	}
	return nil
}

// renew takes the saved login, and refreshes it unless another process has already replaced the
// token that is due or was refused. If only a person can help, it leaves no access token.
func (h *Handler) renew(ctx context.Context, issuer, resource, refused string) error {
	login, err := h.options.Store.UpdateLogin(ctx, issuer, resource, func(saved *store.Login) error {
		if !slices.Contains(saved.Servers, h.address) || !h.fits(*saved) || (saved.AccessToken != refused && !due(*saved)) {
			return nil
		}
		if saved.RefreshToken == "" {
			saved.AccessToken = ""
			return nil
		}
		// Once sent, the refresh token may be spent, so Ctrl-C must not lose the answer.
		err := h.redeem(context.WithoutCancel(ctx), saved, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {saved.RefreshToken}})
		if denied, ok := errors.AsType[*denial](err); ok && denied.final {
			if saved.AccessToken, saved.RefreshToken = "", ""; denied.badClient {
				saved.Client.RedirectURL = ""
			}
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot renew the login: %w", err)
	}
	if h.login = login; !slices.Contains(login.Servers, h.address) || !h.fits(login) {
		h.login = store.Login{}
	}
	return nil
}

// obtainUnattended uses a grant that needs no person. Its tokens are not saved, since another is one request away.
func (h *Handler) obtainUnattended(ctx context.Context, login store.Login) error {
	entry, form := h.server.OAuth, url.Values{}
	if len(login.Scopes) > 0 {
		form.Set("scope", strings.Join(login.Scopes, " "))
	}
	if entry.Grant == config.JWTBearer {
		assertion, err := textfile.Read(entry.AssertionFile)
		if err != nil {
			return fmt.Errorf("oauth.assertion_file: %w", err)
		}
		h.options.Store.Secrets.Add(assertion)
		form.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
		form.Set("assertion", strings.TrimSpace(assertion))
	}
	if err := h.redeem(ctx, &login, form); err != nil {
		return fmt.Errorf("%w; check the entry's oauth keys", err)
	}
	h.login = login
	return nil
}

// revoke ends a login at its issuer, if that offers a way.
func (h *Handler) revoke(ctx context.Context, login store.Login) error {
	form := url.Values{"token": {cmp.Or(login.RefreshToken, login.AccessToken)}}
	if login.RevocationURL == "" || form.Get("token") == "" {
		return nil
	}
	secret, err := h.prove(login, form)
	if err != nil {
		return err
	}
	if login.Client.Method != secretBasic {
		form.Set("client_id", login.Client.ID)
	}
	if login.Client.Method == secretInForm {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, login.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if login.Client.Method == secretBasic {
		request.SetBasicAuth(url.QueryEscape(login.Client.ID), url.QueryEscape(secret))
	}
	response, err := h.client.Do(request)
	if err != nil {
		return plain(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered HTTP %d", response.StatusCode)
	}
	return nil
}
