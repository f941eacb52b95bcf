package servers

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// newClient returns an SDK client that passes the server's notifications and questions on.
func (s *Server) newClient() *mcp.Client {
	capabilities := &mcp.ClientCapabilities{
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
	}
	if len(s.options.Roots) > 0 {
		capabilities.RootsV2 = &mcp.RootCapabilities{}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: config.Program, Version: s.options.Version}, &mcp.ClientOptions{
		Capabilities:                capabilities,
		ElicitationHandler:          s.elicit,
		CreateMessageHandler:        s.sample,
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { s.listChanged() },
		PromptListChangedHandler:    func(context.Context, *mcp.PromptListChangedRequest) { s.listChanged() },
		ResourceListChangedHandler:  func(context.Context, *mcp.ResourceListChangedRequest) { s.listChanged() },
		ResourceUpdatedHandler:      s.resourceUpdated,
		LoggingMessageHandler:       s.logged,
		ProgressNotificationHandler: s.progressed,
	})
	for _, root := range s.options.Roots {
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(root), "/")}
		client.AddRoots(&mcp.Root{URI: address.String(), Name: filepath.Base(root)})
	}
	return client
}

func (s *Server) listChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = true
}

// resourceUpdated counts a change to a part of a watched resource as a change to it.
func (s *Server) resourceUpdated(_ context.Context, request *mcp.ResourceUpdatedNotificationRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for uri := range s.revisions {
		if changed := request.Params.URI; changed == uri || strings.HasPrefix(changed, strings.TrimSuffix(uri, "/")+"/") {
			s.revisions[uri]++
		}
	}
}

func (s *Server) logged(_ context.Context, request *mcp.LoggingMessageRequest) {
	text, isText := request.Params.Data.(string)
	if !isText {
		data, _ := jsonx.Marshal(request.Params.Data) // It has just been decoded from JSON.
		text = string(data)
	}
	fmt.Fprintf(&s.output, "[%s] %s\n", request.Params.Level, text)
}

func (s *Server) progressed(_ context.Context, request *mcp.ProgressNotificationClientRequest) {
	token, _ := request.Params.ProgressToken.(string)
	s.mu.Lock()
	defer s.mu.Unlock()
	// Under the lock, so that no report arrives after its call has returned.
	if report := s.progress[token]; report != nil {
		report(Progress{request.Params.Progress, request.Params.Total, request.Params.Message})
	}
}
