package oauth_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/oauth"
	"github.com/kunna-agent/kunna-agent/internal/oauth/oauthtest"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// A person logs in. With finish, they do that with the address that the issuer redirects to, instead of following it.
type person struct {
	refuses bool
	finish  func(ctx context.Context, address string, paste func(string) error) error
	asked   atomic.Int32
}

func (p *person) Agree(context.Context, oauth.Request) (func(), bool) {
	p.asked.Add(1)
	return func() {}, !p.refuses
}

func (p *person) Visit(ctx context.Context, page string, paste func(string) error) error {
	_, back, err := oauthtest.Browse(ctx, page)
	if err == nil && p.finish != nil {
		return p.finish(ctx, back, paste)
	} else if err == nil {
		_, _, err = oauthtest.Browse(ctx, back)
	}
	return err
}

// A garden is a site, and the state folder that runs of the program share.
type garden struct {
	*oauthtest.Site
	t     *testing.T
	store store.Store
	entry config.Server
}

func newGarden(t *testing.T, options oauthtest.Options) *garden {
	t.Helper()
	site := oauthtest.New(t, options)
	return &garden{site, t, store.Store{Dir: t.TempDir(), Secrets: &secret.Redactor{}}, config.Server{Name: "garden", URL: site.URL}}
}

func (g *garden) connect(user oauth.User) *servers.Server {
	pool := servers.NewPool(servers.Options{Authorizer: func(entry config.Server, _ func() func()) auth.OAuthHandler {
		return oauth.New(entry, oauth.Options{Store: g.store, User: user, LoginArguments: []string{entry.Name}})
	}})
	g.t.Cleanup(pool.Close)
	return pool.Connect(g.t.Context(), []config.Server{g.entry})[0]
}

// use calls a tool, and requires success, or an error with each of wanted.
func (g *garden) use(server *servers.Server, tool string, wanted ...string) {
	g.t.Helper()
	err := server.Err()
	if err == nil {
		_, err = server.CallTool(g.t.Context(), tool, `{}`, nil)
	}
	if (err != nil) != (len(wanted) > 0) {
		g.t.Errorf("%s gave the error %v, want %q", tool, err, wanted)
	} else if err != nil {
		testkit.Contains(g.t, err.Error(), wanted...)
	}
}

// counted requires counts such as "register=1".
func (g *garden) counted(counts ...string) {
	g.t.Helper()
	for _, want := range counts {
		if got := g.Counts(strings.Split(want, "=")[0]); got != want {
			g.t.Errorf("got %s, want %s", got, want)
		}
	}
}

func (g *garden) file() string {
	g.t.Helper()
	files, _ := filepath.Glob(filepath.Join(g.store.Dir, "logins", "*.json")) // The pattern is sound.
	if len(files) != 1 {
		g.t.Fatalf("the saved logins are %q", files)
	}
	return files[0]
}

func TestALoginIsKeptPrivatelyAndRefreshed(t *testing.T) {
	t.Parallel()
	for _, options := range []oauthtest.Options{{}, {SSE: true}, {OpenDoor: true}} {
		g := newGarden(t, options)
		g.use(g.connect(nil), "look", "needs a login", "`kunna-agent login garden`")
		g.use(g.connect(&person{}), "look")
		if info, err := os.Stat(g.file()); err != nil || (info.Mode().Perm() != 0o600 && runtime.GOOS != "windows") {
			t.Errorf("the file is %v (%v)", info, err)
		}
		later := g.connect(nil)
		g.use(later, "look")
		g.Expire(false)
		g.use(later, "look")
		g.counted("register=1", "authorize=1", "refresh_token=1")
		testkit.Lacks(t, g.store.Secrets.Redact(strings.Join(g.Tokens(), " ")), g.Tokens()...)
	}
}

func TestATokenIsRenewedBeforeItLapses(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{Lifetime: 1})
	server := g.connect(&person{})
	before := len(g.Tokens())
	time.Sleep(time.Second)
	if g.use(server, "look"); len(g.Tokens()) == before {
		t.Error("it was not renewed")
	}
}

func TestManyRefreshAtOnce(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{})
	all := []*servers.Server{g.connect(&person{})}
	for range 5 {
		all = append(all, g.connect(nil))
	}
	g.Expire(false)
	var group sync.WaitGroup
	for _, server := range append(all, all...) {
		group.Go(func() { g.use(server, "look") })
	}
	group.Wait()
	g.counted("refresh_token=1")
}

func TestAnIssuerThatIsDownCostsNoLogin(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{})
	server := g.connect(&person{})
	g.Expire(false)
	g.SetDown(true)
	g.use(server, "look", "cannot renew the login", "503")
	g.SetDown(false)
	g.use(server, "look")
	g.counted("authorize=1")
}

func TestARevokedLoginIsAskedForAgain(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{})
	attended, unattended := g.connect(&person{}), g.connect(nil)
	g.Expire(true)
	g.use(unattended, "look", "kunna-agent login garden")
	g.use(attended, "look")
	g.use(unattended, "look")
	g.counted("authorize=2", "refresh_token=1")
}

func TestStepUpKeepsEarlierScopes(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{})
	server := g.connect(&person{})
	g.use(g.connect(nil), "dig", "kunna-agent login garden --scope 'read write'")
	g.use(server, "dig")
	if saved, err := g.store.Logins(g.URL); err != nil || strings.Join(saved[0].Scopes, " ") != "read write" {
		t.Errorf("saved %v (%v)", saved, err)
	}
}

func TestNoIsAskedOnce(t *testing.T) {
	t.Parallel()
	g, user := newGarden(t, oauthtest.Options{}), &person{refuses: true}
	if g.use(g.connect(user), "look", "kunna-agent login garden"); user.asked.Load() != 1 {
		t.Errorf("asked %d times", user.asked.Load())
	}
	g.counted("register=0")
}

func TestAnswersFromTheBrowser(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		paste  func(address *url.URL) string
		wanted []string
	}{
		"the address":    {paste: func(address *url.URL) string { return " '" + address.String() + "#_' " }},
		"the code":       {paste: func(address *url.URL) string { return address.Query().Get("code") }},
		"a wrong code":   {func(*url.URL) string { return "guess" }, []string{"invalid_grant", "to try again"}},
		"a denial":       {func(address *url.URL) string { return address.String() + "&error=access_denied" }, []string{"refused the login: access_denied"}},
		"another issuer": {func(address *url.URL) string { return strings.Replace(address.String(), "iss=", "iss=x", 1) }, []string{"the answer came from"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGarden(t, oauthtest.Options{})
			g.use(g.connect(&person{finish: func(ctx context.Context, back string, paste func(string) error) error {
				stale := strings.Replace(back, "state=", "state=x", 1)
				if status, _, _ := oauthtest.Browse(ctx, stale); status != http.StatusBadRequest || paste(stale) == nil || paste("") == nil {
					return errors.New("an answer to another login was taken")
				}
				address, err := url.Parse(back)
				return errors.Join(err, paste(c.paste(address)))
			}}), "look", c.wanted...)
		})
	}
}

func TestUnsafeAuthoritiesAreRefusedBeforeAnyoneIsAsked(t *testing.T) {
	t.Parallel()
	for wanted, options := range map[string]oauthtest.Options{
		"does not offer PKCE":  {Metadata: map[string]any{"code_challenge_methods_supported": []string{"plain"}}},
		"claims to be that of": {Metadata: map[string]any{"issuer": "https://other.example"}},
		"does not use https":   {Metadata: map[string]any{"authorization_endpoint": "file:///page"}},
		"another resource":     {Resource: "https://other.example/mcp"},
	} {
		g, user := newGarden(t, options), &person{}
		if g.use(g.connect(user), "look", wanted); user.asked.Load() > 0 {
			t.Errorf("%s: the user was asked", wanted)
		}
	}
}

func TestClientCredentials(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{})
	g.entry.OAuth = config.OAuth{Grant: config.ClientCredentials, ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret}
	server := g.connect(nil)
	g.use(server, "dig")
	g.Expire(true)
	g.use(server, "dig")
	g.counted("client_credentials=3")
	g.entry.OAuth.ClientSecret = "mistyped"
	g.use(g.connect(nil), "look", "refused to give a token", "check the entry's oauth keys")
	g.entry.OAuth.Issuer = oauthtest.New(t, oauthtest.Options{}).Issuer
	g.use(g.connect(nil), "look", "oauth.issuer is")
}

func TestASecretFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other origin was reached") }))
	defer other.Close()
	redirector := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer redirector.Close()
	g := newGarden(t, oauthtest.Options{Metadata: map[string]any{"token_endpoint": redirector.URL}})
	g.entry.OAuth = config.OAuth{Grant: config.ClientCredentials, ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret}
	g.use(g.connect(nil), "look", "credentials must not follow")
}

func TestOneServersLoginIsNotAnothers(t *testing.T) {
	t.Parallel()
	g, other := newGarden(t, oauthtest.Options{}), newGarden(t, oauthtest.Options{})
	g.use(g.connect(&person{}), "look")
	if source, err := oauth.New(other.entry, oauth.Options{Store: g.store}).TokenSource(t.Context()); source != nil || err != nil {
		t.Errorf("got %v, %v", source, err)
	}
}

func TestSavedLoginsThatCannotBeRead(t *testing.T) {
	t.Parallel()
	g := newGarden(t, oauthtest.Options{})
	g.use(g.connect(&person{}), "look")
	for content, wanted := range map[string][]string{`{"version":2,"servers":7}`: {g.file(), "version 2"}, `{"vers`: nil} {
		if err := os.WriteFile(g.file(), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		g.use(g.connect(&person{}), "look", wanted...)
	}
}
