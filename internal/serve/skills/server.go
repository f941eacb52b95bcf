package skills

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Answers depend on the connection's headers, so no shared cache may keep them.
const cacheScope = "private"

// A connection answers for one scope.
type connection struct {
	folder *Folder
	scope  Scope
}

// Server returns the folder as a scope sees it. It is cheap enough to make for each request.
func (f *Folder) Server(version string, scope Scope) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "skills", Title: "Skills and documents", Version: version}, &mcp.ServerOptions{
		Instructions: instructions.String(),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
		SetCacheable: func(_ context.Context, _ mcp.Request, cache *mcp.Cacheable) { cache.CacheScope = cacheScope },
	})
	c := connection{f, scope}
	c.addMirrors(server)
	server.AddReceivingMiddleware(c.answer)
	return server
}

// answer takes resources and prompts from the folder as it is now, not from the SDK's fixed tables.
func (c connection) answer(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if !slices.Contains([]string{"resources/list", "resources/read", "prompts/list", "prompts/get"}, method) {
			result, err := next(ctx, method, request)
			if listing, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				listing.Tools = slices.DeleteFunc(listing.Tools, c.hides)
			}
			return result, err
		}
		v, err := c.folder.view(c.scope)
		if err != nil {
			return nil, err
		}
		cache := mcp.Cacheable{CacheScope: cacheScope}
		switch request := request.(type) {
		case *mcp.ListResourcesRequest:
			return &mcp.ListResourcesResult{Cacheable: cache, Resources: v.resources()}, nil
		case *mcp.ListPromptsRequest:
			return &mcp.ListPromptsResult{Cacheable: cache, Prompts: v.prompts()}, nil
		case *mcp.GetPromptRequest:
			return v.prompt(request.Params.Name, request.Params.Arguments)
		case *mcp.ReadResourceRequest:
			contents, err := v.read(request.Params.URI)
			return &mcp.ReadResourceResult{Cacheable: cache, Contents: []*mcp.ResourceContents{contents}}, err
		}
		return next(ctx, method, request)
	}
}
