package servers

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/kunna-agent/kunna-agent/internal/config"
)

// authorizing adds OAuth to both HTTP transports. The SDK has it for Streamable HTTP only, and
// would ask for a login from a background stream, while the terminal is someone else's.
type authorizing struct {
	base    *roundTripper
	handler auth.OAuthHandler
	pause   func() (resume func())
}

type quietKey struct{}

// quietly marks an operation that is not worth a login.
func quietly(ctx context.Context) context.Context { return context.WithValue(ctx, quietKey{}, true) }

func (a *authorizing) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, w := request.Context(), a.base.wire
	awaited := false
	var refusal error
	w.note(ctx, func(e *exchange) { awaited, refusal = !e.finished && ctx.Value(quietKey{}) == nil, e.refusal })
	// The only GET without a version is the one that opens legacy SSE.
	if request.Method != http.MethodPost && (request.Method != http.MethodGet || request.Header.Get(versionHeader) != "") {
		awaited = false
	} else if awaited && refusal != nil {
		return nil, refusal // The handshake's fallback is no reason to ask twice.
	}
	// A login may be followed by a demand for more scopes, but not by the same refusal.
	for answered := map[int]bool{}; ; {
		sent, err := a.withToken(request)
		if err != nil {
			return nil, err
		}
		response, err := a.base.RoundTrip(sent)
		if err != nil || !awaited || !isAuthStatus(response.StatusCode) {
			return response, err
		}
		if answered[response.StatusCode] {
			_ = response.Body.Close() // The status says it all.
			return nil, w.refuse(ctx, fmt.Errorf("the server refused a new token too (HTTP %d); check the account, and run `%s login` again", response.StatusCode, config.Program))
		}
		answered[response.StatusCode] = true
		resume := a.pause()
		err = a.handler.Authorize(ctx, sent, response)
		if resume(); err != nil {
			return nil, w.refuse(ctx, err)
		}
	}
}

func isAuthStatus(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// withToken returns a copy of request, with its body from the start, and the token if there is one.
func (a *authorizing) withToken(request *http.Request) (*http.Request, error) {
	source, err := a.handler.TokenSource(request.Context())
	request = request.Clone(request.Context())
	if err == nil && request.GetBody != nil {
		request.Body, err = request.GetBody()
	}
	if err == nil && source != nil {
		// Without a token the server's 401 starts a new login.
		if token, err := source.Token(); err == nil {
			token.SetAuthHeader(request)
		}
	}
	return request, err
}
