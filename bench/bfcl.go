package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
)

// rightTool serves the functions of every case as one catalogue, the first of each name.
func rightTool(ctx context.Context, o options) error {
	data, err := readData(filepath.Join(o.data, "bfcl.json.gz"))
	if err != nil {
		return err
	}
	server, listed := mcp.NewServer(&mcp.Implementation{Name: "bfcl"}, nil), map[string]bool{}
	for _, function := range data.Get("#.function|@flatten").Array() {
		if name := function.Get("name").Str; !listed[name] {
			listed[name] = true
			// The data set names types as Python does.
			input := json.RawMessage(schema.Adapt(function.Get("parameters").Raw, llm.Dialect{}).JSON)
			server.AddTool(&mcp.Tool{Name: name, Description: function.Get("description").Str, InputSchema: input}, answerOK(0, "ok"))
		}
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()
	pool := servers.NewPool(servers.Options{})
	defer pool.Close()
	if pool.Connect(ctx, []config.Server{{Name: "bfcl", URL: web.URL}}); pool.Failure() != nil {
		return pool.Failure()
	}
	conversation := newConversation(config.Settings{Budget: 4000}, pool, llm.Absent{}, tokens.NewCounters())
	functionName := map[string]string{}
	for _, f := range conversation.Bridge.Functions(llm.Dialect{}) {
		functionName[f.Own.Name] = f.Name
	}
	cases, found, offered := data.Array(), 0, 0
	for _, each := range cases {
		text, wanted := each.Get("question.0|@reverse|0.content").Str, each.Get("ground_truth.0|@keys|0").Str
		plan, err := conversation.Preview(ctx, chat.Input{Text: text})
		if err != nil {
			return err
		}
		offered += len(plan.Request.Tools)
		if slices.ContainsFunc(plan.Request.Tools, func(tool llm.Tool) bool { return tool.Name == functionName[wanted] }) {
			found++
		} else if o.misses {
			fmt.Println("missed:", wanted, text)
		}
	}
	fmt.Printf("\nBFCL, %d tools, 4,000 tokens: the right tool is offered in %s, among %d on average\n", len(listed), share(found, len(cases)), offered/len(cases))
	return nil
}
