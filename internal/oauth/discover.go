package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// A challenge is what a server's refusal says.
type challenge struct {
	metadataURL string
	scopes      []string
	// stepUp means that the token is good, but lacks a scope.
	stepUp bool
}

func challengeOf(response *http.Response) (c challenge) {
	offered, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // Discovery can do without it.
	for _, each := range offered {
		if strings.EqualFold(each.Scheme, "bearer") {
			return challenge{each.Params["resource_metadata"], strings.Fields(each.Params["scope"]), each.Params["error"] == "insufficient_scope"}
		}
	}
	return c
}

// An authority is who grants access to a server, and under what name.
type authority struct {
	oauthex.AuthServerMeta
	resource string
	// scopes are those that the resource lists.
	scopes []string
	// guessed means that nothing was published, so the endpoints are the defaults of 2025-03-26.
	guessed bool
}

// discover reads the metadata itself, because the SDK's readers refuse every intranet address.
func (h *Handler) discover(ctx context.Context, c challenge) (authority, error) {
	resource, err := h.resourceMetadata(ctx, c)
	if err != nil {
		return authority{}, err
	}
	a := authority{resource: cmp.Or(resource.Resource, h.address), scopes: resource.ScopesSupported}
	issuers, pinned := resource.AuthorizationServers, h.server.OAuth.Issuer
	if pinned != "" && len(issuers) > 0 && !slices.ContainsFunc(issuers, func(issuer string) bool { return sameIssuer(issuer, pinned) }) {
		return a, fmt.Errorf("the server names the issuer %s, and its entry's oauth.issuer is %s", issuers[0], pinned)
	}
	issuer := cmp.Or(pinned, append(issuers, origin(h.url))[0])
	parsed, err := url.Parse(issuer)
	if err != nil || parsed.Host == "" {
		return a, fmt.Errorf("the server names the issuer %q, which is not a URL", issuer)
	}
	root, path := origin(parsed), strings.TrimSuffix(parsed.EscapedPath(), "/")
	found, err := fetchFirst(ctx, h.client, &a.AuthServerMeta,
		root+"/.well-known/oauth-authorization-server"+path, root+"/.well-known/openid-configuration"+path, root+path+"/.well-known/openid-configuration")
	switch {
	case err != nil:
		return a, err
	case !found && len(issuers) > 0:
		return a, fmt.Errorf("the issuer %s publishes no metadata", issuer)
	case !found:
		a.guessed, a.AuthServerMeta = true, oauthex.AuthServerMeta{
			Issuer: issuer, AuthorizationEndpoint: root + path + "/authorize", TokenEndpoint: root + path + "/token",
			RegistrationEndpoint: root + path + "/register", CodeChallengeMethodsSupported: []string{"S256"},
		}
	case !sameIssuer(a.Issuer, issuer):
		return a, fmt.Errorf("the metadata of the issuer %s claims to be that of %q", issuer, a.Issuer)
	}
	return a, nil
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// resourceMetadata is empty for a server that publishes none.
func (h *Handler) resourceMetadata(ctx context.Context, c challenge) (metadata oauthex.ProtectedResourceMetadata, err error) {
	wellKnown := origin(h.url) + "/.well-known/oauth-protected-resource"
	found, err := fetchFirst(ctx, h.client, &metadata, c.metadataURL, wellKnown+strings.TrimSuffix(h.url.EscapedPath(), "/"), wellKnown)
	if found && !covers(metadata.Resource, h.url) {
		err = fmt.Errorf("the server at %s asks for a token for %q, which is another resource", h.address, metadata.Resource)
	}
	return metadata, err
}

// covers reports whether a resource is the server, or a folder above it.
func covers(resource string, server *url.URL) bool {
	parsed, err := url.Parse(resource)
	return err == nil && origin(parsed) == origin(server) && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}

// fetchFirst decodes the first of the addresses that has a JSON object. Sites answer unknown paths with all sorts of pages.
func fetchFirst[T any](ctx context.Context, client *http.Client, into *T, addresses ...string) (found bool, failure error) {
	for _, address := range slices.Compact(addresses) {
		if address == "" {
			continue
		}
		var document T
		data, err := fetch(ctx, client, address)
		if err == nil && json.Unmarshal(data, &document) == nil {
			*into = document
			return true, nil
		}
		failure = cmp.Or(failure, err)
	}
	return false, failure
}

// fetch returns nothing for a page that is not there.
func fetch(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	const maxMetadata = 1 << 20
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, plain(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("%s answered HTTP %d", address, response.StatusCode)
	} else if response.StatusCode != http.StatusOK {
		return nil, nil
	}
	return io.ReadAll(io.LimitReader(response.Body, maxMetadata))
}

// plain strips the HTTP client's wrapping from one of the guard's refusals.
func plain(err error) error {
	for inner := err; errors.Is(inner, errRefused); inner = errors.Unwrap(inner) {
		if next := errors.Unwrap(inner); next == errRefused { //nolint:errorlint // The refusal is the error directly around it.
			return inner
		}
	}
	return err
}
