//go:build e2e

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestEverythingOnEachTransport(t *testing.T) {
	for transport, path := range map[string]string{"stdio": "", "streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			server := "mcp-server-everything stdio"
			if path != "" {
				port := freePort(t)
				listen(t, port, []string{"PORT=" + port}, "mcp-server-everything", transport)
				server = "http://127.0.0.1:" + port + path
			}
			w, model := testkit.New(t), llmtest.NewEndpoint(t, llmtest.Calls("get-sum", `{"a":2,"b":40}`, "get-tiny-image", "{}"))
			w.Flags = model.Flags()
			out := w.Run(0, "run", "--json", "--yes", "-s", "all="+server, "-p", "args-prompt", "-a", "city=Leeds",
				"-r", "demo://resource/static/document/architecture.md", "And @demo://resource/dynamic/blob/3?")
			if got := out.JSON("calls.#.status|@ugly").Raw; got != `["ok","ok"]` {
				t.Errorf("the calls were %s", got)
			}
			last := model.Requests()[1]
			testkit.Contains(t, last.Said("user"), "Leeds", "Architecture", "Resource 3")
			testkit.Contains(t, last.Said("tool"), "42", "An image")
			testkit.Contains(t, last.Said("system"), "Everything Server")
		})
	}
}

func TestFilesystemAndAPythonServerTogether(t *testing.T) {
	w := testkit.New(t)
	path := func(name string) string { return jsonx.Quote(filepath.Join(w.Dir, name)) }
	w.Write("in.txt", "Gate code 4417.")
	model := llmtest.NewEndpoint(t, llmtest.Calls(
		"read_text_file", `{"path":`+path("in.txt")+"}",
		"write_file", `{"path":`+path("out.txt")+`,"content":"kept"}`,
		"move_file", `{"source":`+path("in.txt")+`,"destination":`+path("gone.txt")+"}",
		"convert_time", `{"source_timezone":"UTC","time":"12:00","target_timezone":"Asia/Tokyo"}`))
	w.Flags = model.Flags()
	out := w.Run(0, "run", "--json", "-s", "mcp-server-filesystem .", "-s", "mcp-server-time", "--allow", "filesystem:write_*", "--allow", "read_*", "--allow", "time:*", "go")
	if got := out.JSON("calls.#.status|@ugly").Raw; got != `["ok","ok","denied","ok"]` || w.Read("out.txt") != "kept" || w.Read("in.txt") == "" {
		t.Errorf("the calls were %s", out.JSON("calls"))
	}
	testkit.Contains(t, model.Requests()[1].Said("tool"), "Gate code 4417.", "21:00")
}
