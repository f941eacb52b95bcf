// Command floor is the least that a client can be on go-sdk and net/http: no budget, checks or storage.
// Usage: floor CONFIG BASE_URL QUESTION
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type function struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Parameters  any    `json:"parameters,omitempty"`
	Arguments   string `json:"arguments,omitempty"`
}

type tool struct {
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	Calls   []tool `json:"tool_calls,omitempty"`
	CallID  string `json:"tool_call_id,omitempty"`
}

type request struct {
	Model    string    `json:"model"`
	Stream   bool      `json:"stream"`
	Messages []message `json:"messages"`
	Tools    []tool    `json:"tools"`
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	var config struct {
		McpServers map[string]struct {
			Command string
			Args    []string
		}
	}
	check(json.Unmarshal(must(os.ReadFile(os.Args[1])), &config))
	next := request{Model: "instant", Stream: true, Messages: []message{{Role: "user", Content: os.Args[3]}}}
	owners := map[string]*mcp.ClientSession{}
	var sessions []*mcp.ClientSession
	var mu sync.Mutex
	var group sync.WaitGroup
	for _, entry := range config.McpServers {
		group.Go(func() {
			transport := &mcp.CommandTransport{Command: exec.CommandContext(ctx, entry.Command, entry.Args...)}
			session := must(mcp.NewClient(&mcp.Implementation{Name: "floor"}, nil).Connect(ctx, transport, nil))
			listed := must(session.ListTools(ctx, nil))
			mu.Lock()
			defer mu.Unlock()
			sessions = append(sessions, session)
			for _, each := range listed.Tools {
				owners[each.Name] = session
				next.Tools = append(next.Tools, tool{Type: "function", Function: function{Name: each.Name, Description: each.Description, Parameters: each.InputSchema}})
			}
		})
	}
	group.Wait()
	reply := ask(ctx, next)
	for ; len(reply.Calls) > 0; reply = ask(ctx, next) {
		results := make([]message, len(reply.Calls))
		for i, call := range reply.Calls {
			group.Go(func() {
				params := &mcp.CallToolParams{Name: call.Function.Name, Arguments: json.RawMessage(call.Function.Arguments)}
				text := must(owners[params.Name].CallTool(ctx, params)).Content[0].(*mcp.TextContent).Text
				results[i] = message{Role: "tool", Content: text, CallID: call.ID}
			})
		}
		group.Wait()
		next.Messages = append(append(next.Messages, reply), results...)
	}
	fmt.Println(reply.Content)
	for _, session := range sessions {
		group.Go(func() { check(session.Close()) })
	}
	group.Wait()
}

func ask(ctx context.Context, body request) message {
	post := must(http.NewRequestWithContext(ctx, http.MethodPost, os.Args[2]+"/chat/completions", bytes.NewReader(must(json.Marshal(body)))))
	response, err := http.DefaultClient.Do(post)
	check(err)
	defer response.Body.Close()
	reply := message{Role: "assistant"}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		var chunk struct{ Choices []struct{ Delta message } }
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data: ")), &chunk) == nil && len(chunk.Choices) > 0 {
			reply.Content += chunk.Choices[0].Delta.Content
			reply.Calls = append(reply.Calls, chunk.Choices[0].Delta.Calls...)
		}
	}
	return reply
}
