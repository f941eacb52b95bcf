package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// The OAuth grants.
const (
	AuthorizationCode = "authorization_code"
	ClientCredentials = "client_credentials"
	JWTBearer         = "jwt_bearer"
)

// OAuth is what a server's authorization needs beyond discovery. All of it is optional.
type OAuth struct {
	ClientID, ClientSecret string
	// PrivateKeyFile holds a key by which the client proves itself, in place of a secret.
	PrivateKeyFile string
	// ClientMetadataURL serves as the client's id where the issuer supports that.
	ClientMetadataURL string
	// Issuer, if set, is the only one that the server may name.
	Issuer string
	// Grant is AuthorizationCode if empty. JWTBearer presents the token in AssertionFile.
	Grant, AssertionFile string
	Scopes               []string
	CallbackPort         int
	RedirectURL          string
}

// Unattended reports whether the grant needs no person.
func (o OAuth) Unattended() bool { return o.Grant == ClientCredentials || o.Grant == JWTBearer }

// Redirect returns where the browser must come back to, or "" if any loopback port will do.
func (o OAuth) Redirect() string {
	if o.RedirectURL == "" && o.CallbackPort != 0 {
		return fmt.Sprintf("http://localhost:%d/callback", o.CallbackPort)
	}
	return o.RedirectURL
}

func (r *Reader) oauth(node Node, x *expander) OAuth {
	text := func(keys ...string) string { return x.expand(r.String(node.Get(keys...))) }
	file := func(keys ...string) string {
		if path := text(keys...); path != "" {
			return Resolve(x.workspace, path)
		}
		return ""
	}
	oauth := OAuth{
		ClientID:          text("client_id", "clientId"),
		ClientSecret:      text("client_secret", "clientSecret"),
		PrivateKeyFile:    file("private_key_file"),
		ClientMetadataURL: text("client_metadata_url", "clientMetadataUrl"),
		Issuer:            text("issuer"),
		Grant:             text("grant", "grant_type", "grantType"),
		AssertionFile:     file("assertion_file"),
		Scopes:            strings.Fields(x.expand(strings.Join(r.Strings(node.Get("scopes", "scope")), " "))),
		CallbackPort:      r.Count(node.Get("callback_port", "callbackPort")),
		RedirectURL:       text("redirect_uri", "redirectUri"),
	}
	if err := oauth.check(); err != nil && len(x.missing) == 0 {
		r.Fail(node, "oauth: %w", err)
	}
	return oauth
}

func (o OAuth) check() error {
	const maxPort = 65535
	switch redirect, err := url.Parse(o.RedirectURL); {
	case !slices.Contains([]string{"", AuthorizationCode, ClientCredentials, JWTBearer}, o.Grant):
		return fmt.Errorf("the grant is %s, %s or %s, not %q", AuthorizationCode, ClientCredentials, JWTBearer, o.Grant)
	case o.ClientID == "" && (o.Grant == ClientCredentials || o.ClientSecret != ""):
		return errors.New("it needs a client_id")
	case o.Grant == ClientCredentials && o.ClientSecret == "" && o.PrivateKeyFile == "":
		return errors.New("the grant client_credentials needs a client_secret or a private_key_file")
	case o.Grant == JWTBearer && o.AssertionFile == "":
		return errors.New("the grant jwt_bearer needs an assertion_file")
	case o.Issuer != "" && checkURL(o.Issuer) != nil:
		return errors.New("the issuer must be a URL")
	case o.ClientMetadataURL != "" && !strings.HasPrefix(o.ClientMetadataURL, "https://"):
		return errors.New("the client_metadata_url must start with https://")
	case o.CallbackPort > maxPort:
		return fmt.Errorf("the callback_port is at most %d", maxPort)
	case o.RedirectURL != "" && (err != nil || redirect.Host == ""):
		return errors.New("the redirect_uri must be a URL, such as http://localhost:7777/callback")
	}
	return nil
}
