package servers

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/config"
)

// newClient returns an SDK client that passes the server's notifications and questions on.
func (s *Server) newClient() *mcp.Client {
	capabilities := &mcp.ClientCapabilities{
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
	}
	if len(s.options.Roots) > 0 {
		capabilities.RootsV2 = &mcp.RootCapabilities{} //nolint:staticcheck // Deprecated, and servers still use it.
	}
	client := mcp.NewClient(&mcp.Implementation{Name: config.Program, Version: s.options.Version}, &mcp.ClientOptions{
		Capabilities: capabilities, ElicitationHandler: s.elicit, CreateMessageHandler: s.sample,
		// Having these makes the SDK listen for the changes, which reach heard.
		ToolListChangedHandler:     func(context.Context, *mcp.ToolListChangedRequest) {},
		PromptListChangedHandler:   func(context.Context, *mcp.PromptListChangedRequest) {},
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) {},
	})
	for _, root := range s.options.Roots {
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(root), "/")}
		client.AddRoots(&mcp.Root{URI: address.String(), Name: filepath.Base(root)}) //nolint:staticcheck // Deprecated, and servers still use it.
	}
	return client
}

// logLevel is the least severe level of log message that servers are asked for.
const logLevel = "info"

// heard acts on a message as it arrives. The SDK's handlers run later, by when the call that
// caused a change has returned and the next turn may have begun.
func (s *Server) heard(method string, params gjson.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch method {
	case "notifications/tools/list_changed", "notifications/prompts/list_changed", "notifications/resources/list_changed":
		s.stale = true
	case "notifications/resources/updated":
		// A change to a part of a watched resource is a change to it.
		for uri := range s.revisions {
			if changed := params.Get("uri").Str; changed == uri || strings.HasPrefix(changed, strings.TrimSuffix(uri, "/")+"/") {
				s.revisions[uri]++
			}
		}
	case "notifications/message":
		fmt.Fprintf(&s.output, "[%s] %s\n", params.Get("level").String(), params.Get("data").String())
	case "notifications/progress":
		select {
		case s.progress[params.Get("progressToken").Str] <- Progress{params.Get("progress").Float(), params.Get("total").Float(), params.Get("message").Str}:
		default: // Its call is over, or far behind.
		}
	case "elicitation/create":
		const kept = 16
		s.forms = append(s.forms[max(0, len(s.forms)-kept):], strings.Clone(params.Get("requestedSchema").Raw))
	}
}
