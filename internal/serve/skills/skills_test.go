package skills

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// A fixture is a copy of the sample folder, which a test may change.
type fixture struct {
	testing.TB
	dir      string
	folder   *Folder
	warnings []string
}

func newFixture(tb testing.TB) *fixture {
	tb.Helper()
	f := &fixture{TB: tb, dir: filepath.Join(tb.TempDir(), "skills")}
	f.must(os.CopyFS(f.dir, os.DirFS("../../../testdata/skills")))
	var err error
	f.folder, err = Open(f.dir, func(warning string) { f.warnings = append(f.warnings, warning) })
	f.must(err)
	tb.Cleanup(func() { f.must(f.folder.Close()) })
	return f
}

func (f *fixture) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.must(os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o700))
	f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
	f.folder.expires = time.Time{}
}

func (f *fixture) link(name, target string) {
	f.must(os.Symlink(target, filepath.Join(f.dir, name)))
	f.folder.expires = time.Time{}
}

type client struct {
	*fixture
	session *mcp.ClientSession
}

// connect returns a client under the scope that a query and headers, given as names and values, ask for.
func (f *fixture) connect(outer Scope, query string, headers ...string) client {
	request := httptest.NewRequestWithContext(f.Context(), http.MethodPost, "/mcp?"+query, nil)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	scope, err := outer.For(request)
	f.must(err)
	near, far := mcp.NewInMemoryTransports()
	_, err = f.folder.Server("1", scope).Connect(f.Context(), far, nil)
	f.must(err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(f.Context(), near, nil)
	f.must(err)
	f.Cleanup(func() { f.must(session.Close()) })
	return client{f, session}
}

func (c client) call(tool, arguments string) (text string, failed bool) {
	result, err := c.session.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	c.must(err)
	if content, isText := result.Content[0].(*mcp.TextContent); isText {
		text = content.Text
	}
	return text, result.IsError
}

// read returns a text or an error's, and requires that the mirror agrees.
func (c client) read(uri string) (text string, failed bool) {
	c.Helper()
	text, failed = c.call("read_resource", fmt.Sprintf(`{"uri":%q}`, uri))
	result, err := c.session.ReadResource(c.Context(), &mcp.ReadResourceParams{URI: uri})
	if failed != (err != nil) || (err == nil && result.Contents[0].Text != text) {
		c.Errorf("%s: the mirror gave %q, and the read %v", uri, text, err)
	}
	return text, failed
}

// listed returns the listing's URIs, and requires that the mirror agrees.
func (c client) listed() []string {
	c.Helper()
	result, err := c.session.ListResources(c.Context(), nil)
	c.must(err)
	want, err := json.Marshal(map[string][]*mcp.Resource{"resources": result.Resources})
	c.must(err)
	if text, _ := c.call("list_resources", "{}"); text != string(want) {
		c.Errorf("the mirror does not list %s", want)
	}
	var uris []string
	for _, resource := range result.Resources {
		uris = append(uris, resource.URI)
	}
	return uris
}

// reachable follows every URI from the listing, as a model could, and returns the files that it read.
func (c client) reachable() []string {
	c.Helper()
	var files []string
	queue, link := c.listed(), regexp.MustCompile(`skill://\S+`)
	for i := 0; i < len(queue); i++ {
		text, failed := c.read(queue[i])
		if failed {
			c.Errorf("%s is given and cannot be read: %s", queue[i], text)
		}
		next := link.FindAllString(text, -1)
		if dir, isSkill := strings.CutSuffix(queue[i], skillFile); isSkill {
			next = append(next, dir+manifestName)
		}
		for _, uri := range next {
			if !slices.Contains(queue, uri) {
				queue = append(queue, uri)
			}
		}
		if !strings.Contains(queue[i], "/_") {
			files = append(files, strings.TrimPrefix(queue[i], scheme))
		}
	}
	return slices.Sorted(slices.Values(files))
}

func (f *fixture) same(got []string, want string) {
	if f.Helper(); !slices.Equal(got, strings.Fields(want)) {
		f.Errorf("got %q, want %q", got, strings.Fields(want))
	}
}

func TestEverythingIsReachedFromTheIndexes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("solo/SKILL.md", "A library that is one skill.")
	f.write("solo/a#b 100%.txt", "odd")
	f.write("my notes/año/leeme.md", "# Hola")
	f.write("garden/.env", "hidden")
	c := f.connect(Scope{}, "")
	f.same(c.listed(), `skill://garden/_index.md skill://garden/beds/_index.md skill://garden/_files.md skill://kitchen/_index.md skill://kitchen/bread/_index.md
		skill://my%20notes/_index.md skill://my%20notes/a%C3%B1o/_index.md skill://my%20notes/_files.md skill://solo/_index.md`)
	f.same(c.reachable(), `garden/beds/mulch/SKILL.md garden/beds/roses/prune/SKILL.md garden/beds/roses/prune/heights.csv garden/calendar.md
		garden/compost/SKILL.md kitchen/bread/sourdough/SKILL.md my%20notes/a%C3%B1o/leeme.md solo/SKILL.md solo/a%23b%20100%25.txt`)
	if text, _ := c.read("skill://my notes/año/leeme.md"); text != "# Hola" {
		t.Errorf("an unescaped URI gave %q", text)
	}
	for uri, index := range map[string]string{
		"skill://garden/beds/none/SKILL.md": "garden/beds/_index.md", "skill://garden/compost/none": "garden/compost/_manifest",
		"skill://kitchen/_files.md": "kitchen/_index.md", "skill://none/_index.md": "kitchen/_index.md", "other:": "garden/_index.md",
	} {
		if text, failed := c.read(uri); !failed || !strings.Contains(text, scheme+index) {
			t.Errorf("%s gave %q, which does not name %s", uri, text, index)
		}
	}
}

func TestALargeLibraryLeavesSkillsToItsFolders(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i := range flatIndex + 1 {
		f.write(fmt.Sprintf("big/group%d/skill%d/SKILL.md", i%3, i), "Steps.")
	}
	c := f.connect(Scope{}, "library=big")
	if text, _ := c.read("skill://big/_index.md"); strings.Contains(text, skillFile) || len(c.reachable()) != flatIndex+1 {
		t.Errorf("the index is:\n%s", text)
	}
}

func TestACeilingHoldsForListingReadingAndMirrors(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	all := f.connect(Scope{}, "").reachable()
	garden := Scope{Ceilings: []Ceiling{NewCeiling([]string{"garden"}, nil, nil)}}
	for _, c := range []struct {
		outer       Scope
		query, want string
	}{
		{Scope{}, "library=kitchen", "kitchen/bread/sourdough/SKILL.md"},
		{Scope{}, "categories=Making", "garden/compost/SKILL.md kitchen/bread/sourdough/SKILL.md"},
		{Scope{}, "tags=winter,none", "garden/beds/roses/prune/SKILL.md garden/beds/roses/prune/heights.csv garden/calendar.md"},
		{Scope{}, "tags=soil&tags=bread&categories=upkeep", "garden/beds/mulch/SKILL.md"},
		{garden, "categories=making", "garden/compost/SKILL.md"},
		{garden, "library=kitchen", ""},
	} {
		narrow := f.connect(c.outer, c.query)
		f.same(narrow.reachable(), c.want)
		for _, name := range append(all, "garden/prompts/plan-bed.md") {
			if _, failed := narrow.read(scheme + name); failed == strings.Contains(c.want, name) {
				t.Errorf("?%s: reading %s failed: %t", c.query, name, failed)
			}
		}
		listed, _ := narrow.call("list_prompts", "{}")
		if _, failed := narrow.call("get_prompt", `{"name":"plan-bed","arguments":{"bed":"x"}}`); !failed || listed != `{"prompts":[]}` {
			t.Errorf("?%s: a prompt is above the ceiling, and %s is listed", c.query, listed)
		}
	}
}

func TestNoPathOrLinkLeadsOutside(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.write("../outside/SKILL.md", "private")
	f.write("garden/.env", "private")
	f.link("garden/out.md", "../../outside/SKILL.md")
	f.link("garden/out", filepath.Join(f.dir, "../outside"))
	f.link("garden/env.txt", ".env")
	f.link("garden/loop", ".")
	f.link("garden/bread", "../kitchen/bread")
	c := f.connect(Scope{}, "")
	for _, name := range []string{"out.md", "out/SKILL.md", "env.txt", ".env", "loop/calendar.md", "../../outside/SKILL.md", "%2e%2e/%2e%2e/outside/SKILL.md"} {
		if text, failed := c.read("skill://garden/" + name); !failed {
			t.Errorf("%s gave %q", name, text)
		}
	}
	testkit.Contains(t, strings.Join(f.warnings, "\n"), "garden/out.md is left out", "garden/loop is left out")
	const linked = "garden/bread/sourdough/SKILL.md"
	if !slices.Contains(c.reachable(), linked) || slices.Contains(f.connect(Scope{}, "library=garden").reachable(), linked) {
		t.Error("a link inside the folder must be served exactly where its target is")
	}
}

func TestMirrorsAreListedOnRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for want, c := range map[string]client{
		"":                             f.connect(Scope{}, ""),
		"list_resources read_resource": f.connect(Scope{}, "resources=off"),
		"get_prompt list_prompts":      f.connect(Scope{}, "resources=off&prompts=on", "X-MCP-Resources", "on", "X-MCP-Prompts", "OFF"),
	} {
		result, err := c.session.ListTools(t.Context(), nil)
		f.must(err)
		var names []string
		for _, tool := range result.Tools {
			if hints := tool.Annotations; tool.Title == "" || !hints.ReadOnlyHint || *hints.DestructiveHint || !hints.IdempotentHint || *hints.OpenWorldHint {
				t.Errorf("%s has the hints %+v", tool.Name, hints)
			}
			names = append(names, tool.Name)
		}
		f.same(names, want)
	}
	for _, query := range []string{"resources=maybe", "library=garden;tags=soil", "tags=%zz"} {
		if _, err := (Scope{}).For(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp?"+query, nil)); err == nil {
			t.Errorf("?%s was accepted", query)
		}
	}
}

func TestTemplatesArePrompts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	c := f.connect(Scope{}, "")
	text, _ := c.call("get_prompt", `{"name":"plan-bed","arguments":{"bed":7}}`)
	testkit.Contains(t, gjson.Get(text, "messages.0.content.text").Str, "spring work for a bed of 7.")
	text, _ = c.call("get_prompt", `{"name":"plan-bed"}`)
	testkit.Contains(t, text, "needs a value for bed")

	f.write("kitchen/prompts/plan-bed.md", "Plan herbs.")
	text, _ = c.call("list_prompts", "{}")
	testkit.Contains(t, gjson.Get(text, "prompts.#.name").Raw, `["garden.plan-bed","kitchen.plan-bed"]`)
}

func TestFrontMatterAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"---\ndescription: 'Use when: café'\ntags: [a, b]\n---\nSteps.",
		"\ufeff---\r\ndescription: Use when: café\r\ntags: a, b\r\n---\r\nSteps.",
		"\n---\nDescription: >\n  Use when:\n  caf\xe9\nmetadata:\n\ttags:\n\t\t- a\n\t\t- b\n---",
	} {
		got, err := readAbout(skillFile, []byte(text), false)
		if err != nil || got.description != "Use when: café" || !slices.Equal(got.tags, []string{"a", "b"}) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	f := newFixture(t)
	f.write("garden/broken/SKILL.md", "---\ntags: [soil\n---\nSteps.")
	if text, _ := f.connect(Scope{}, "").read("skill://garden/broken/SKILL.md"); !strings.HasSuffix(text, "Steps.") {
		t.Errorf("a skill with broken front matter gave %q", text)
	}
	testkit.Contains(t, strings.Join(f.warnings, "\n"), "garden/broken/SKILL.md:")
}

func TestBinariesAreBlobsUpToALimit(t *testing.T) {
	t.Parallel()
	const picture = "\x89PNG\r\n\x1a\n\x00\x00"
	f := newFixture(t)
	f.write("garden/plan.png", picture)
	f.write("garden/film.mp4", "")
	f.must(os.Truncate(filepath.Join(f.dir, "garden/film.mp4"), maxFile+1))
	c := f.connect(Scope{}, "")
	result, err := c.session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "skill://garden/plan.png"})
	if f.must(err); string(result.Contents[0].Blob) != picture || result.Contents[0].MIMEType != "image/png" {
		t.Errorf("got %+v", result.Contents[0])
	}
	text, _ := c.read("skill://garden/film.mp4")
	testkit.Contains(t, text, "limit of 10 MiB")
}

func BenchmarkListingAfterAScan(b *testing.B) {
	f := newFixture(b)
	for i := range 2000 {
		f.write(fmt.Sprintf("big/group%d/skill%d/SKILL.md", i%40, i), "---\ndescription: Steps.\n---\n")
	}
	for b.Loop() {
		f.folder.expires = time.Time{}
		v, err := f.folder.view(Scope{})
		f.must(err)
		v.resources()
	}
}
