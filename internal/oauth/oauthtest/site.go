// Package oauthtest is an MCP server behind a strict OAuth issuer, for tests. The program never uses it.
package oauthtest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
)

// The client that is registered beforehand.
const (
	ClientID     = "registered-client"
	ClientSecret = "registered-secret"
)

// Options vary a site.
type Options struct {
	// SSE serves the legacy transport. OpenDoor guards only tool calls.
	SSE, OpenDoor bool
	// Lifetime is that of an access token in seconds, by default an hour.
	Lifetime int
	// Metadata replaces members of the issuer's metadata.
	Metadata map[string]any
	// Resource replaces the resource that the server claims to be.
	Resource string
}

// A Site has the tools look, which needs the scope read, and dig, which needs write. Its refresh
// tokens work once, and its login page agrees at once.
type Site struct {
	// URL is the MCP endpoint.
	URL, Issuer string

	options Options
	mu      sync.Mutex
	// codes, access and refresh hold the query of the login that each came from.
	codes, access, refresh map[string]url.Values
	issued                 []string
	counts                 map[string]int
	down                   bool
}

// New starts a site, which stops when the test ends.
func New(tb testing.TB, options Options) *Site {
	tb.Helper()
	s := &Site{options: options, codes: map[string]url.Values{}, access: map[string]url.Values{}, refresh: map[string]url.Values{}, counts: map[string]int{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "garden"}, nil)
	for _, name := range []string{"look", "dig"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "did " + name}}}, nil, nil
		})
	}
	get := func(*http.Request) *mcp.Server { return server }
	var handler http.Handler = mcp.NewStreamableHTTPHandler(get, nil)
	if options.SSE {
		handler = mcp.NewSSEHandler(get, nil)
	}
	issuer, resource := httptest.NewUnstartedServer(http.HandlerFunc(s.serveIssuer)), httptest.NewUnstartedServer(s.guard(handler))
	// The handlers read these.
	s.Issuer, s.URL = "http://"+issuer.Listener.Addr().String(), "http://"+resource.Listener.Addr().String()+"/mcp"
	for _, web := range []*httptest.Server{issuer, resource} {
		web.Start()
		tb.Cleanup(func() {
			web.CloseClientConnections()
			web.Close()
		})
	}
	return s
}

func writeJSON(w http.ResponseWriter, status int, members map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(members) // The client's failure shows it.
}

func (s *Site) guard(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/oauth-protected-resource/mcp" {
			writeJSON(w, http.StatusOK, map[string]any{"resource": cmp.Or(s.options.Resource, s.URL), "authorization_servers": []string{s.Issuer}, "scopes_supported": []string{"read"}})
			return
		}
		body, _ := io.ReadAll(r.Body) // What arrived is passed on.
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		grant := s.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		s.mu.Unlock()
		switch tool := gjson.GetBytes(body, "params.name").Str; {
		case grant == nil && (tool != "" || !s.options.OpenDoor):
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
			w.WriteHeader(http.StatusUnauthorized)
		case tool == "dig" && !strings.Contains(grant.Get("scope"), "write"):
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

func (s *Site) serveIssuer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[cmp.Or(r.FormValue("grant_type"), strings.TrimPrefix(r.URL.Path, "/"))]++
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		metadata := map[string]any{
			"issuer": s.Issuer, "authorization_endpoint": s.Issuer + "/authorize", "token_endpoint": s.Issuer + "/token",
			"registration_endpoint": s.Issuer + "/register", "revocation_endpoint": s.Issuer + "/revoke", "code_challenge_methods_supported": []string{"S256"},
		}
		maps.Copy(metadata, s.options.Metadata)
		writeJSON(w, http.StatusOK, metadata)
	case "/register":
		writeJSON(w, http.StatusCreated, map[string]any{"client_id": rand.Text()})
	case "/authorize":
		code := rand.Text()
		s.codes[code] = r.Form
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}, "iss": {s.Issuer}}.Encode(), http.StatusFound)
	case "/token":
		s.serveToken(w, r)
	case "/revoke":
		delete(s.refresh, r.FormValue("token"))
	default:
		http.NotFound(w, r)
	}
}

func (s *Site) serveToken(w http.ResponseWriter, r *http.Request) {
	if s.down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	var grant url.Values
	switch _, secret, _ := r.BasicAuth(); r.FormValue("grant_type") {
	case "authorization_code":
		if asked := s.codes[r.FormValue("code")]; asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			grant = asked
		}
	case "refresh_token":
		grant = s.refresh[r.FormValue("refresh_token")]
		delete(s.refresh, r.FormValue("refresh_token"))
	case "client_credentials":
		if secret == ClientSecret {
			grant = r.Form
		}
	}
	if grant == nil || r.FormValue("resource") != s.URL {
		writeJSON(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	access, refresh := rand.Text(), rand.Text()
	s.access[access], s.refresh[refresh], s.issued = grant, grant, append(s.issued, access, refresh)
	writeJSON(w, http.StatusOK, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": cmp.Or(s.options.Lifetime, 3600)})
}

// Counts says how often each grant was tried, or each of the issuer's other paths asked for, as in "register=1 refresh_token=2".
func (s *Site) Counts(names ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := make([]string, len(names))
	for i, name := range names {
		counts[i] = fmt.Sprintf("%s=%d", name, s.counts[name])
	}
	return strings.Join(counts, " ")
}

// Tokens returns every token issued.
func (s *Site) Tokens() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.issued)
}

// Expire ends every access token, and with everything the refresh tokens too.
func (s *Site) Expire(everything bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if clear(s.access); everything {
		clear(s.refresh)
	}
}

// SetDown makes the token endpoint fail, or work again.
func (s *Site) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// Browse opens a page, and returns its status and where it redirects to.
func Browse(ctx context.Context, page string) (status int, location string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	return response.StatusCode, response.Header.Get("Location"), response.Body.Close()
}
