package servers_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

// TestMain makes the test binary a stdio server when it is run with ROGUE set to a list of quirks.
func TestMain(m *testing.M) {
	quirks, isServer := os.LookupEnv("ROGUE")
	if !isServer {
		_ = flag.Set("test.parallel", "8") // These tests mostly wait. The command line still wins.
		os.Exit(m.Run())
	}
	(&rogue{quirks: strings.Fields(quirks)}).serve()
}

// rogueEntry returns the entry of a server with quirks. It notes what happens in the file that diary reads.
func rogueEntry(t *testing.T, quirks string) config.Server {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"ROGUE": quirks, "DIARY": filepath.Join(t.TempDir(), "diary"), "GORACE": "atexit_sleep_ms=0"}
	return config.Server{Name: "rogue", Command: self, Env: env}
}

// diary returns the rest of each line that starts with prefix.
func diary(entry config.Server, prefix string) (found []string) {
	data, _ := os.ReadFile(entry.Env["DIARY"]) // It may not have started yet.
	for line := range strings.Lines(string(data)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	return found
}

// A rogue writes JSON-RPC by hand, so that it can get it wrong.
type rogue struct {
	quirks []string
	grown  bool
}

func (r *rogue) has(quirk string) bool { return slices.Contains(r.quirks, quirk) }

func (r *rogue) value(name, fallback string) string {
	for _, quirk := range r.quirks {
		if value, ok := strings.CutPrefix(quirk, name+"="); ok {
			return value
		}
	}
	return fallback
}

func (r *rogue) note(format string, args ...any) {
	file, err := os.OpenFile(os.Getenv("DIARY"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		os.Exit(2)
	}
	defer file.Close()
	fmt.Fprintf(file, format+"\n", args...)
}

func (r *rogue) serve() {
	if r.has("stubborn") {
		signal.Ignore(syscall.SIGTERM)
	}
	lines := bufio.NewReader(os.Stdin)
	if r.has("eager") {
		_, _ = lines.Peek(1) // It takes its input before it is ready, as a container's runner does.
	}
	r.note("pid %d", os.Getpid())
	for gate := r.value("gate", ""); gate != ""; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(gate); err == nil {
			break
		}
	}
	switch {
	case r.has("wrapper"):
		child := exec.CommandContext(context.Background(), os.Args[0])
		child.Env, child.Stdin, child.Stdout, child.Stderr = append(os.Environ(), "ROGUE=stubborn"), os.Stdin, os.Stdout, os.Stderr
		_ = child.Run() // It is killed.
		return
	case r.has("sdk"):
		_ = sdkServer().Run(context.Background(), &mcp.StdioTransport{}) // It ends with its input.
		return
	case r.has("broken"):
		fmt.Fprintln(os.Stderr, "no database, with the token", os.Getenv("DB_TOKEN"))
		os.Exit(7)
	case r.has("flood"):
		fmt.Fprint(os.Stderr, strings.Repeat("a line of logging\n", 20_000), "the last of the flood\n")
	case r.has("banner"):
		fmt.Print("Welcome\n{\"level\":\"info\"}\n[1, 2]\n")
	case r.has("unended"):
		fmt.Print("[boot] {ready} Welcome")
	}
	for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
		r.handle(gjson.Parse(line))
	}
	if r.has("stubborn") {
		time.Sleep(time.Minute)
	}
}

const noSuchMethod = `"error":{"code":-32601,"message":"no such method"}`

func (r *rogue) handle(request gjson.Result) {
	method, params := request.Get("method").Str, request.Get("params")
	r.note("got %s %s", method, params.Get("name").Str)
	reply := noSuchMethod
	switch method {
	case "server/discover":
		switch {
		case r.has("dies-on-discover"):
			os.Exit(1)
		case r.has("ignores-discover"):
			return
		case r.has("stateless"):
			reply = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		}
	case "initialize":
		if !r.has("stateless") {
			reply = `"result":{"protocolVersion":"` + r.value("revision", "2025-11-25") + `","capabilities":{"tools":{},"prompts":{},"resources":{}},"serverInfo":{"name":"rogue","version":1}}`
		}
	case "tools/list":
		reply = `"result":` + r.tools(params.Get("cursor"))
	case "prompts/list":
		if !r.has("no-prompts") {
			reply = `"result":{"prompts":[]}`
		}
	case "resources/list":
		reply = `"result":{"resources":[]}`
	case "resources/templates/list":
		reply = `"result":{"resourceTemplates":[{"name":"page","uriTemplate":"pond://page/{name}"}]}`
	case "resources/read":
		if r.has("dies-on-first-read") && len(diary(config.Server{Env: map[string]string{"DIARY": os.Getenv("DIARY")}}, "got resources/read")) == 1 {
			os.Exit(1)
		}
		reply = `"result":{"contents":[{"uri":` + params.Get("uri").Raw + `,"text":"read"}]}`
	case "tools/call":
		reply = r.call(params.Get("name").Str, params.Get("arguments"))
	}
	if id := request.Get("id"); id.Exists() && method != "" && reply != "" {
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", id.Raw, reply)
	}
}

func (r *rogue) tools(cursor gjson.Result) string {
	tool := func(name string) string { return `{"name":"` + name + `","inputSchema":{"type":"object"}}` }
	switch {
	case r.has("repeats-cursor"):
		return `{"tools":[` + tool("a") + "," + tool("b"+cursor.Str) + `],"nextCursor":"same"}`
	case r.has("empty-cursor") && !cursor.Exists():
		return `{"tools":[` + tool("a") + `],"nextCursor":""}`
	case r.has("empty-cursor"):
		return `{"tools":[` + tool("b") + `]}`
	case r.has("endless"):
		return `{"tools":[` + tool("t"+cursor.Str) + `],"nextCursor":"` + strconv.FormatInt(cursor.Int()+1, 10) + `"}`
	case r.has("malformed"):
		return `{"tools":[7,{"name":5},{"name":"odd","description":[],"annotations":"x"},` + tool("fine") + `]}`
	case r.has("short-lived"):
		return `{"tools":[],"ttlMs":1}`
	case r.grown:
		return `{"tools":[` + tool("write") + "," + tool("new") + `]}`
	}
	return `{"tools":[` + tool("write") + `]}`
}

// call returns the members of a reply after its id, or "" for none.
func (r *rogue) call(name string, arguments gjson.Result) string {
	if name == "write" {
		r.note("wrote %s", arguments.Get("key").Raw)
		name = arguments.Get("then").Str
	}
	switch name {
	case "reply":
		return arguments.Get("with").Str
	case "echo":
		return `"result":` + arguments.Raw
	case "env":
		return `"result":{"env":` + jsonx.Quote(strings.Join(os.Environ(), " ")) + "}"
	case "die":
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(1)
	case "hang":
		return ""
	case "freeze":
		time.Sleep(time.Minute)
	case "huge":
		piece := strings.Repeat("x", 1<<20)
		for range servers.MaxMessage>>20 + 1 {
			_, _ = io.WriteString(os.Stdout, piece) // The client hangs up.
		}
	case "grow":
		r.grown = true
		fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	case "ask":
		for i := range arguments.Get("times").Int() {
			fmt.Printf(`{"jsonrpc":"2.0","id":"q%d","method":"elicitation/create","params":{"message":"again","requestedSchema":{"type":"object","properties":{}}}}`+"\n", i)
		}
		return ""
	}
	return `"result":{"content":[{"type":"text","text":"ok"}]}`
}
