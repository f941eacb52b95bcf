package servers

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// authorizing gives legacy SSE the OAuth support that the SDK has for Streamable HTTP only.
type authorizing struct {
	base    http.RoundTripper
	handler auth.OAuthHandler
}

func (a *authorizing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.send(request)
	if err != nil || (response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden) {
		return response, err
	}
	if err := a.handler.Authorize(request.Context(), request, response); err != nil {
		return nil, err
	}
	if request.GetBody != nil {
		request = request.Clone(request.Context())
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return a.send(request)
}

func (a *authorizing) send(request *http.Request) (*http.Response, error) {
	source, err := a.handler.TokenSource(request.Context())
	if err != nil {
		return nil, err
	}
	if source != nil {
		// Without a token the server's 401 starts a new login.
		if token, err := source.Token(); err == nil {
			request = request.Clone(request.Context())
			token.SetAuthHeader(request)
		}
	}
	return a.base.RoundTrip(request)
}
