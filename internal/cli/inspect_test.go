package cli_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const (
	inspectedPicture = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	inspectedText    = "one\r\n\x1b[2Jtwo"
)

func newInspected() *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "pond", Version: "1.2"}, nil)
}

// addEchoTool adds a tool that answers with its arguments, unchecked.
func addEchoTool(server *mcp.Server, name, description, schema string) {
	server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(schema)},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "got " + string(request.Params.Arguments)}}}, nil
		})
}

func addFixedTool(server *mcp.Server, name string, result *mcp.CallToolResult) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return new(*result), nil })
}

func addFixedResource(server *mcp.Server, contents mcp.ResourceContents) {
	server.AddResource(&mcp.Resource{URI: contents.URI, Name: filepath.Base(contents.URI)},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{new(contents)}}, nil
		})
}

// inspecting returns a world whose every command uses one server, named pond.
func inspecting(t *testing.T, server *mcp.Server) *testkit.World {
	t.Helper()
	w := testkit.New(t)
	w.Flags = []string{"-s", "pond=" + testkit.Serve(t, server, false)}
	return w
}

func TestInspectShowsWhatAServerHas(t *testing.T) {
	t.Parallel()
	server := newInspected()
	addEchoTool(server, "feed", "Feed the \x1b[2Jfish.", `{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{"type":"string"}}}`)
	addEchoTool(server, "drain", "Drain the pond.", `{"type":"object"}`)
	w := inspecting(t, server)
	shown := w.Run(0, "inspect").Stdout
	testkit.Contains(t, shown, "pond 1.2, revision 2025-11-25", "capabilities:", "2 tools, ", " tokens", "Drain the pond.")
	testkit.Lacks(t, shown, "prompt", "resource", "\x1b")

	one := w.Run(0, "inspect", "pond:feed").Stdout
	testkit.Contains(t, one, "pond:feed (tool, writes", `"maximum": 9007199254740993`)
	testkit.Lacks(t, one, "drain")
	testkit.Contains(t, w.Run(2, "inspect", "fede").Stderr, `did you mean "feed"`)

	listed := w.Run(0, "inspect", "f*", "--json").JSON("servers.0")
	if got := listed.Get("[tools.#.name,tools.0.inputSchema.properties.@keys,prompts,error]|@ugly").Raw; got != `[["feed"],["z","a"],[],null]` {
		t.Errorf("got %s", got)
	}
	if listed.Get("tokens.tools.feed").Int() < 20 {
		t.Errorf("no cost in %s", listed.Raw)
	}
}

func TestInspectReportsFailedServersAsJSON(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	failed := w.Run(3, "inspect", "--json", "-s", "gone=./missing").JSON("servers.0")
	if failed.Get("error").Str == "" || failed.Get("tools").Raw != "[]" {
		t.Errorf("got %s", failed.Raw)
	}
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	both := []string{"-s", "gone=" + refusing.URL, "-s", "campus=kunna-agent serve demo"}
	testkit.Contains(t, w.Run(1, append(both, "inspect", "--check")...).Stdout, "it failed")
	testkit.Lacks(t, w.Run(0, append(both, "call", "campus:read-sensor", "building=B4")...).Stderr, "gone")
}

func TestInspectCheck(t *testing.T) {
	t.Parallel()
	server := newInspected()
	const plain = `{"type":"object","properties":{}}`
	addEchoTool(server, "fish.count", "Count the fish in the pond by their kind.", plain)
	addEchoTool(server, "fish_count", "Counts the fish in the pond, by kind", plain)
	addEchoTool(server, "mute", "", `{"type":"object","properties":{"ids":{"type":"array"}},"required":["ghost"]}`)
	addEchoTool(server, "dose", "Add salt.", `{"type":"object","properties":{"$unit":{"type":"string"},"grams":{"type":["number","null"]}}}`)
	w := inspecting(t, server)
	report := w.Run(1, "inspect", "--check", "--json")
	var got []string
	for _, finding := range report.JSON("findings").Array() {
		got = append(got, finding.Get("[item,severity,rule,providers.0]|@ugly").Raw)
	}
	want := []string{
		`["dose","warning","dialect","anthropic"]`, `["dose","warning","dialect","gemini"]`,
		`["fish.count","error","name"]`, `["fish.count","error","collision"]`, `["fish.count","warning","similar"]`,
		`["fish_count","error","collision"]`, `["fish_count","warning","similar"]`,
		`["mute","error","schema"]`, `["mute","warning","schema"]`, `["mute","warning","dialect","gemini"]`, `["mute","warning","description"]`,
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || report.JSON("costliest.0.tool").Str != "dose" {
		t.Errorf("got %s", report.Stdout)
	}
	warned := w.Run(0, "inspect", "--check", "dose", "--provider", "gemini").Stdout
	testkit.Contains(t, warned, "for gemini: simplified the type (grams)", "0 errors, 1 warning")
}

func TestInspectCheckFindsANameListedTwice(t *testing.T) {
	t.Parallel()
	server := newInspected()
	addEchoTool(server, "feed", "Feed the fish.", `{"type":"object","properties":{}}`)
	addFixedResource(server, mcp.ResourceContents{URI: "pond://map", Text: "x"})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "resources/list" { // The same entry on two pages is no mistake of naming.
				return &mcp.ListResourcesResult{Resources: []*mcp.Resource{{URI: "pond://map", Name: "map"}}, NextCursor: "again"}, nil
			}
			result, err := next(ctx, method, request)
			if list, ok := result.(*mcp.ListToolsResult); ok {
				list.Tools = slices.Repeat(list.Tools, 3)
			}
			return result, err
		}
	})
	report := inspecting(t, server).Run(1, "inspect", "--check", "--json")
	if got := report.JSON("findings.#.[item,severity,rule]|@ugly").Raw; got != `[["feed","error","collision"]]` {
		t.Errorf("got %s", report.Stdout)
	}
}

func TestAHiddenToolsOwnErrorIsNotCalledUnknown(t *testing.T) {
	t.Parallel()
	server := newInspected()
	for name, text := range map[string]string{"hidden": "the pump is off", "absent": "Unknown tool: absent"} {
		addFixedTool(server, name, &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}})
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				return &mcp.ListToolsResult{Tools: []*mcp.Tool{}}, nil
			}
			return next(ctx, method, request)
		}
	})
	w := inspecting(t, server)
	testkit.Lacks(t, w.Run(1, "call", "hidden").Stderr, "unknown tool")
	testkit.Contains(t, w.Run(1, "call", "absent").Stderr, "unknown tool")
}

func TestCallTypesAndChecksArguments(t *testing.T) {
	t.Parallel()
	server := newInspected()
	addEchoTool(server, "feed", "", `{"type":"object","required":["grams"],"properties":{"grams":{"type":"integer","minimum":1},`+
		`"zip":{"type":"string"},"wet":{"type":"boolean"},"ids":{"type":"array"},"size":{"enum":["s","l"]}}}`)
	w := inspecting(t, server)
	w.Write("args.json", "\ufeff{\"grams\": 2}\r\n")
	for _, c := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"grams=9007199254740993", "zip=00501", "wet=yes", "ids=[1]"}, 0, `got {"grams":9007199254740993,"zip":"00501","wet":true,"ids":[1]}`},
		{[]string{"--args", "@args.json"}, 0, `got {"grams":2}`},
		{[]string{"--args", `{"grams":"x"}`, "--no-validate"}, 0, `got {"grams":"x"}`},
		{[]string{"grams=1", "szie=s"}, 0, `did you mean "size"`},
		{[]string{"--args", `{"grams":0}`}, 2, "grams: expected integer from 1, not 0"},
		{[]string{"grams=1", "size=xl"}, 2, "size: expected one of s, l"},
		{[]string{"zip=1"}, 2, "missing the required grams"},
		{[]string{"--args", `{"grams":`}, 2, "not valid JSON"},
		{[]string{"--args", "{}", "grams=1"}, 2, "--args holds all the arguments"},
		{[]string{"grams=1", "-o", "nowhere/out"}, 2, "there is no folder nowhere"},
	} {
		result := w.Run(c.status, append([]string{"call", "feed"}, c.args...)...)
		testkit.Contains(t, result.Stdout+result.Stderr, c.want)
	}
	testkit.Contains(t, w.Pipe(`{"grams":3}`, 0, "call", "feed", "--args", "-").Stdout, `got {"grams":3}`)
	testkit.Contains(t, w.Run(1, "call", "fede").Stderr, `did you mean "feed"`)
}

func TestResultsAreExactWhenPipedAndBinariesAreSaved(t *testing.T) {
	t.Parallel()
	server := newInspected()
	picture := &mcp.ImageContent{MIMEType: "image/png", Data: []byte(inspectedPicture)}
	addFixedTool(server, "photos", &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "two"}, picture, picture}})
	addFixedTool(server, "depth", &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"cm":40}`)})
	addFixedTool(server, "fail", &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "frozen"}}})
	addFixedResource(server, mcp.ResourceContents{URI: "pond://log", Text: inspectedText})
	addFixedResource(server, mcp.ResourceContents{URI: "pond://blob", MIMEType: "text/plain", Blob: []byte("héllo")})
	addFixedResource(server, mcp.ResourceContents{URI: "pond://photo", MIMEType: "image/png", Blob: picture.Data})
	w := inspecting(t, server)
	for want, args := range map[string][]string{
		inspectedText: {"read", "pond://log"}, "héllo": {"read", "blob"}, "": {"read", "pond://photo"}, inspectedPicture: {"read", "pond://photo", "-o", "-"},
		`{"cm":40}`: {"call", "depth"}, "two": {"call", "photos", "-o", "p.png"},
	} {
		if got := w.Run(0, args...).Stdout; got != want {
			t.Errorf("%q printed %q, want %q", args, got, want)
		}
	}
	testkit.Contains(t, w.Run(1, "call", "fail", "-o", "p.png").Stdout, "frozen")
	if w.Read("p.png") != inspectedPicture || w.Read("p-2.png") != inspectedPicture {
		t.Error("the pictures were not saved, or an error replaced one")
	}
	if !w.Run(1, "call", "fail", "--json").JSON("isError").Bool() || w.Run(1, "read", "pond://none", "--json").JSON("error").Str == "" {
		t.Error("a failure is not one JSON document")
	}
	for want, args := range map[string][]string{
		"one\n\\x1b[2Jtwo\n": {"read", "pond://log"}, "{\n  \"cm\": 40\n}": {"call", "depth"}, "save it with -o FILE": {"read", "pond://photo"},
	} {
		terminal := w.Terminal(args...)
		terminal.Expect(want)
		terminal.Wait(0)
	}
}

func TestPromptRendersServersPromptsAndFiles(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	testkit.Contains(t, w.Run(0, "prompt", "campus-report", "building=B4").Stdout, `"co2_ppm"`, "report on Linden Library")
	testkit.Contains(t, w.Run(2, "prompt", "campus-report").Stderr, "missing building")
	file := w.Write("pair.md", "Name {{it}}.\n<!-- assistant -->\nA frog.\n")
	if got := w.Run(0, "prompt", file, "it=this").Stdout; got != "<!-- user -->\nName this.\n<!-- assistant -->\nA frog." {
		t.Errorf("got %q", got)
	}
	testkit.Contains(t, w.Run(0, "read", "campus://sensors/{building}", "building=Linden Library").Stdout, `"building":"B4"`)
	testkit.Contains(t, w.Run(2, "read", "campus://sensors/{building}", "bilding=B4").Stderr, `did you mean "building"`)
}

func TestChatInspectsWithoutAModel(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	result := w.Pipe("/inspect\n/inspect '*room*'\n/inspect --check\n/call read-sensor Linden Library metric=co2\n/call read-sensor {\"building\": \"B4\"}\n"+
		"/call book-room\n/read campus://sensors/{building} building=B4 -o 'b 4.json'\n/read 2\n", 0)
	testkit.Contains(t, result.Stdout, "4 tools, ", "2 tools, ", "0 errors", `"unit": "ppm"`, `"unit": "°C"`, "## Directory")
	testkit.Contains(t, result.Stderr, "missing the required room and hour")
	testkit.Contains(t, w.Read("b 4.json"), `"co2_ppm"`)
}

func TestChatAddsResultsToTheConversation(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	w.Pipe("/call read-sensor B4 metric=co2 --add\n/call read-sensor B4\n/read --add campus://buildings\nfirst\n/detach read-sensor*\nsecond\n", 0)
	requests := model.Requests()
	testkit.Contains(t, requests[0].Said(""), `"unit":"ppm"`, "campus://buildings")
	testkit.Lacks(t, requests[0].Said(""), "°C")
	testkit.Lacks(t, requests[1].Said(""), "ppm")
}

func TestMirrorsSpanServersAndAreOfferedOnce(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("../../testdata/skills")
	if err != nil {
		t.Fatal(err)
	}
	w, model := scripted(t, llmtest.Calls(
		"list_resources", "{}", "read_resource", `{"uri":"skill://garden/compost/SKILL.md"}`, "read_resource", `{"uri":"campus://handbook"}`,
		"read_resource", `{"uri":"skill://garden/none"}`, "list_prompts", "{}", "get_prompt", `{"name":"plan-bed","arguments":{"bed":"leeks","season":null}}`))
	if err := os.CopyFS(filepath.Join(w.Dir, "skills"), os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	const skills = "kunna-agent serve skills skills --resources off --prompts off"
	result := w.Run(0, "run", "go", "--json", "--budget", "3000", "-s", "campus=kunna-agent serve demo", "-s", skills)
	testkit.Contains(t, model.Requests()[1].Said("tool"), "skill://kitchen/_index.md", "campus://sensors/{building}", "two parts brown", `ref="`,
		"read skill://garden/_index.md", "campus-report", `{"type":"text","text":"Plan the spring work for a bed of leeks.`)
	if used := result.JSON("context.used").Int(); used == 0 || used > 3000 {
		t.Errorf("the request took %d tokens of 3000", used)
	}
	w.Run(0, "run", "go", "-s", skills)
	for _, i := range []int{0, 2} {
		mirrors := slices.DeleteFunc(model.Requests()[i].Tools(), func(name string) bool {
			return !words.Glob("*resource*", name) && !words.Glob("*prompt*", name)
		})
		if !slices.Equal(mirrors, []string{"get_prompt", "list_prompts", "list_resources", "read_resource"}) {
			t.Errorf("request %d offers %q", i, mirrors)
		}
	}
}

func TestMirrorsGoByCapabilityAndKeepNamesakes(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	unlisting := mcp.NewServer(&mcp.Implementation{Name: "quiet"}, &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Resources: &mcp.ResourceCapabilities{}}})
	cluster := newInspected()
	addEchoTool(cluster, "list_resources", "List pods.", `{"type":"object","properties":{"kind":{"type":"string"}},"required":["kind"]}`)
	addFixedResource(cluster, mcp.ResourceContents{URI: "cluster://notes", Text: "none"})
	for i, c := range []struct {
		server *mcp.Server
		want   []string
	}{{unlisting, []string{"read_resource"}}, {cluster, []string{"list_resources", "pond__list_resources", "read_resource"}}} {
		if w.Run(0, "run", "go", "-s", "pond="+testkit.Serve(t, c.server, true)); !slices.Equal(model.Requests()[i].Tools(), c.want) {
			t.Errorf("offered %q, want %q", model.Requests()[i].Tools(), c.want)
		}
	}
}

func TestCallChecksAResultAgainstItsOutputSchema(t *testing.T) {
	t.Parallel()
	server := newInspected()
	for name, structured := range map[string]any{"right": map[string]int{"metres": 3}, "wrong": map[string]string{"metres": "deep"}, "absent": nil} {
		server.AddTool(&mcp.Tool{
			Name: name, InputSchema: json.RawMessage(`{"type":"object"}`),
			OutputSchema: json.RawMessage(`{"type":"object","properties":{"metres":{"type":"number"}}}`),
		}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "sounded"}}, StructuredContent: structured}, nil
		})
	}
	w := inspecting(t, server)
	testkit.Lacks(t, w.Run(0, "call", "right").Stderr, "warning")
	testkit.Contains(t, w.Run(0, "call", "wrong").Stderr, "outputSchema", "metres:")
	testkit.Contains(t, w.Run(0, "call", "absent").Stderr, "no structuredContent")
}
