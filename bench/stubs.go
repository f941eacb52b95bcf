package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
)

func answerOK(wait time.Duration, text string) mcp.ToolHandler {
	return func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		time.Sleep(wait)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

// records returns a JSON array of about size bytes.
func records(size int) string {
	var out strings.Builder
	out.WriteString(`[{"id":"first"}`)
	for i := 0; out.Len() < size; i++ {
		fmt.Fprintf(&out, `,{"id":"part-%d","grams":%d,"bin":"k%d"}`, i, 100+i*37%900, i*13%997)
	}
	return out.String() + "]"
}

// serveStub is the MCP server of the timed runs. Its first tool is the one that is called.
func serveStub(args []string) error {
	flags := flag.NewFlagSet("server", flag.ContinueOnError)
	name, tools, size := flags.String("name", "", ""), flags.Int("tools", 1, ""), flags.Int("bytes", 0, "")
	start, call := flags.Duration("start", 0, ""), flags.Duration("call", 0, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	time.Sleep(*start)
	server, result := mcp.NewServer(&mcp.Implementation{Name: *name}, nil), records(*size)
	for i := range *tools {
		tool := &mcp.Tool{
			Name: fmt.Sprintf("%s_ledger_%d", *name, i), Description: fmt.Sprintf("Read ledger %d of the accounts.", i),
			InputSchema: json.RawMessage(`{"type":"object","properties":{"account":{"type":"string"},"year":{"type":"integer"}}}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
		}
		if i == 0 {
			tool.Name, tool.Description = *name+"_weigh", "Weigh a part."
		}
		server.AddTool(tool, answerOK(*call, result))
	}
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

// An instant endpoint calls the tool for some steps, several times in each, and then answers.
type instant struct {
	*httptest.Server
	steps, atOnce int

	mu sync.Mutex
	// arrivals has the time of each request, and last is the latest.
	arrivals []time.Time
	last     []byte
	tool     string
	// onAnswer is called before each answer, while the client is still running.
	onAnswer func()
}

func newInstant(steps, atOnce int) *instant {
	e := &instant{steps: steps, atOnce: atOnce}
	e.Server = httptest.NewServer(e)
	return e
}

func (e *instant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method == http.MethodGet {
		fmt.Fprint(w, `{"data":[{"id":"instant","max_model_len":128000}]}`)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.arrivals, e.last = append(e.arrivals, time.Now()), body
	if len(e.arrivals) > e.steps {
		e.onAnswer()
		llmtest.Text("The part weighs what the scale says, as far as I can tell.")(w, llmtest.Request{})
		return
	}
	if e.tool == "" {
		e.tool = gjson.GetBytes(body, `tools.#(function.name%"*weigh").function.name`).Str
	}
	var events []string
	for i := range e.atOnce {
		events = append(events, llmtest.Delta(fmt.Sprintf(
			`"role":"assistant","tool_calls":[{"index":%d,"id":"c%d_%d","type":"function","function":{"name":%q,"arguments":"{\"year\":%d}"}}]`,
			i, len(e.arrivals), i, e.tool, len(e.arrivals)*10+i)))
	}
	llmtest.Events(append(events, llmtest.Finish("tool_calls"), "[DONE]")...)(w, llmtest.Request{})
}
