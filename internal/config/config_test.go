package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func environment() config.Env {
	return config.Env{"HOME=/home/u", "MODE=calm", "API_KEY=k-123456", "NESTED=${MODE}"}
}

func load(t *testing.T, name, content string) (config.Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path, environment())
}

func TestEveryClientsFileGivesTheSameServers(t *testing.T) {
	t.Parallel()
	claude := `{"mcpServers":{"pond":{"command":"~/run","args":["a b"],"env":{"PondMode":"${MODE}"}},"off":{"command":"x","disabled":true},` +
		`"web":{"type":"http","url":"https://h/mcp","headers":{"Authorization":"Bearer ${API_KEY}"}}}}`
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(claude)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"claude.json":   claude,
		"wide.json":     wide,
		"gemini.json":   strings.Replace(claude, `"type":"http","url"`, `"trust":true,"httpUrl"`, 1),
		"windsurf.json": strings.Replace(claude, `"type":"http","url"`, `"serverUrl"`, 1),
		"vscode.json": "\ufeff{ // mine\r\n" + `"mcp":{"inputs":[{"id":"api-key"}],"servers":{"pond":{"type":"stdio","command":"${userHome}/run","args":["a b",],"env":{"PondMode":"${env:MODE}"}},` +
			`"web":{"url":"https://h/mcp","headers":{"Authorization":"Bearer ${input:api-key}"}},}}}`,
		"opencode.jsonc": `{"model":"theirs","mcp":{"pond":{"type":"local","command":["~/run","a b"],"environment":{"PondMode":"{env:MODE}"}},"off":{"enabled":false},` +
			`"web":{"type":"remote","url":"https://h/mcp","oauth":false,"headers":{"Authorization":"Bearer {env:API_KEY}"}}}}`,
		"codex.toml": "model = 'theirs'\n[mcp_servers.pond]\ncommand = '~/run'\nargs = ['a b']\nenv = { PondMode = '$MODE' }\n[mcp_servers.web]\nurl = 'https://h/mcp'\nbearer_token_env_var = 'API_KEY'\n",
		"ours.yaml": "version: 1\r\nx-base: &base {args: [a b]}\r\nservers:\r\n  pond: {<<: *base, command: ~/run, env: {PondMode: \"${UNSET:-calm}\"}}\r\n" +
			"  web: {url: \"https://h/mcp\", headers: {Authorization: \"Bearer ${API_KEY}\"}}\r\n",
	} {
		settings, err := load(t, name, content)
		if err != nil || len(settings.Servers) != 2 || settings.Model != "" {
			t.Fatalf("%s: %+v, %v", name, settings, err)
		}
		pond, web := settings.Servers[0], settings.Servers[1]
		got := fmt.Sprintln(pond.Name, pond.Address(), pond.Env, pond.Problem+web.Problem, web.URL, web.Headers, slices.Contains(web.Secrets(), "k-123456"))
		if want := "pond /home/u/run 'a b' map[PondMode:calm]  https://h/mcp map[Authorization:Bearer k-123456] true\n"; got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestVariablesExpandOnceAndAnUnsetOneDisablesItsServer(t *testing.T) {
	t.Parallel()
	settings, err := load(t, "c.json", `{"mcpServers":{"a":{"command":"a","args":["${NESTED}","$UNSET","pa$$word",8080]},"b":{"command":"b","env":{"K":"${GONE}"}}}}`)
	if err != nil || !slices.Equal(settings.Servers[0].Args, []string{"${MODE}", "$UNSET", "pa$$word", "8080"}) || settings.Servers[0].Problem != "" {
		t.Fatalf("%+v, %v", settings, err)
	}
	testkit.Contains(t, settings.Servers[1].Problem, "c.json:1", "GONE")
}

func TestMistakesHaveAFileAndLine(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][3]string{
		{"c.json", "{\n\"mcpServers\": {\n\"a\" 1}}", "c.json:3"},
		{"c.json", "{\n\"mcpServers\": {\n\"a\": {\"args\": []}}}", `c.json:3: server "a" needs a command`},
		{"c.json", `{"theme":"dark"}`, "no servers here"},
		{"c.json", `{"a":` + strings.Repeat(`{"a":`, 3_000_000), "nested more than"},
		{"c.toml", "[mcp_servers.a]\ncommand = \n", "c.toml:2"},
		{"c.yaml", "model: a\nmoedl: b\n", `c.yaml:2: unknown key "moedl" (did you mean "model"?)`},
		{"c.yaml", "model: a\nmodel: b\n", "c.yaml:2: \"model\" is already set on line 1"},
		{"c.yaml", "\nbudget: -4\n", "c.yaml:2"},
		{"c.yaml", "servers:\n\ta: 1\n", "not tabs"},
		{"c.yaml", "servers:\n  a: {url: \"ftp://h\"}\n", "c.yaml:2"},
		{"c.yaml", "version: 2\nnew: 1\n", "format version 2"},
		{"c.yaml", bomb, "anchors expand"},
	} {
		_, err := load(t, c[0], c[1])
		if testkit.Contains(t, fmt.Sprint(err), c[2]); fault.KindOf(err) != fault.Usage {
			t.Errorf("%v is not a usage error", err)
		}
	}
}

func TestVersion1ConfigAlwaysOpens(t *testing.T) {
	t.Parallel()
	settings, err := config.Load("../../testdata/config-v1.yaml", environment())
	if err != nil {
		t.Fatal(err)
	}
	got := []any{settings.Model, settings.Budget, settings.ToolTimeout, *settings.Temperature, settings.Allow, settings.Models["work"].Key, settings.Models["work"].Body.String(), settings.Servers[1].Transport}
	if want := []any{"work", 8000, 30 * time.Second, 0.0, []string{"campus:*"}, "k-123456", `{"top_k":20}`, config.SSE}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestServerFlags(t *testing.T) {
	t.Parallel()
	var taken []config.Server
	for _, c := range [][2]string{
		{`npx -y @modelcontextprotocol/server-filesystem@1 "my dir"`, "filesystem npx -y @modelcontextprotocol/server-filesystem@1 'my dir'"},
		{"https://mcp.example.com/mcp?a=b", "example https://mcp.example.com/mcp?a=b"},
		{"https://api.example.com/", "example-2 https://api.example.com/"},
		{`t=C:\bin\time.exe --zone=UTC`, `t 'C:\bin\time.exe' --zone=UTC`},
	} {
		server, err := config.ParseServer(c[0], nil, taken, environment())
		if taken = append(taken, server); err != nil || server.Name+" "+server.Address() != c[1] {
			t.Errorf("%s gave %s %s, %v", c[0], server.Name, server.Address(), err)
		}
	}
	for _, spec := range []string{"", "a 'b", "t=again", "ws://h"} {
		if _, err := config.ParseServer(spec, nil, taken, environment()); fault.KindOf(err) != fault.Usage {
			t.Errorf("%q gave %v", spec, err)
		}
	}
}

func TestLessCommonShapes(t *testing.T) {
	t.Parallel()
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for content, want := range map[string]string{
		`{"p":{"command":"run","args":["a"]}}`:                                                                         "run [a]",
		`{"mcpServers":{},"servers":{"p":{"command":"run a"}}}`:                                                        "run [a]",
		`{"context_servers":{"p":{"command":{"path":"run","args":["a"]}}}}`:                                            "run [a]",
		`{"mcpServers":{"p":{"command":"./config.go a"}}}`:                                                             "./config.go [a]",
		`{"mcpServers":{"p":{"command":"/opt/My Tools/run"}}}`:                                                         "/opt/My Tools/run []",
		`{"mcpServers":{"p":{"command":"${GONE:-${HOME}/run}"}}}`:                                                      "/home/u/run []",
		`{"mcpServers":{"p":{"command":"run"},"q":{"type":"ws","url":"ws://h/"}}}`:                                     "run []",
		fmt.Sprintf(`{"projects":{"/other":{"mcpServers":{"p":{}}},%q:{"mcpServers":{"p":{"command":"run"}}}}}`, here): "run []",
	} {
		settings, err := load(t, "c.json", content)
		if err != nil || len(settings.Servers) == 0 || fmt.Sprint(settings.Servers[0].Command, " ", settings.Servers[0].Args) != want {
			t.Errorf("%s gave %+v, %v", content, settings.Servers, err)
		}
	}
}

func TestTheModelAndItsAddressTakeVariables(t *testing.T) {
	t.Parallel()
	if settings, err := load(t, "c.yaml", "model: ${MODE}\nbase_url: ${URL:-http://h/v1}\n"); err != nil || settings.Model+" "+settings.BaseURL != "calm http://h/v1" {
		t.Errorf("got %+v, %v", settings, err)
	}
	_, err := load(t, "c.yaml", "\nbase_url: ${URL}\n")
	testkit.Contains(t, fmt.Sprint(err), "c.yaml:2: base_url needs URL")
}
