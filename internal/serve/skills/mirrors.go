package skills

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// hides reports whether a mirror stays out of the list of tools. It can be called all the same.
func (c connection) hides(tool *mcp.Tool) bool {
	if strings.Contains(tool.Name, "resource") {
		return !c.scope.NoResources
	}
	return !c.scope.NoPrompts
}

type mirror func(v view, arguments *jsonx.Value) (mcp.Content, error)

func (c connection) addMirrors(server *mcp.Server) {
	c.addMirror(server, "list_resources", "List resources", func(v view, _ *jsonx.Value) (mcp.Content, error) {
		return asJSON(map[string][]*mcp.Resource{"resources": v.resources()})
	})
	c.addMirror(server, "read_resource", "Read a resource", readResource)
	c.addMirror(server, "list_prompts", "List prompts", func(v view, _ *jsonx.Value) (mcp.Content, error) {
		return asJSON(map[string][]*mcp.Prompt{"prompts": v.prompts()})
	})
	c.addMirror(server, "get_prompt", "Get a prompt", getPrompt)
}

func (c connection) addMirror(server *mcp.Server, name, title string, run mirror) {
	description, schema, _ := strings.Cut(prompts.Phrase("skills/"+name).String(), "\n\n")
	server.AddTool(&mcp.Tool{
		Name: name, Title: title, Description: description, InputSchema: json.RawMessage(schema),
		Annotations: &mcp.ToolAnnotations{Title: title, ReadOnlyHint: true, DestructiveHint: new(false), IdempotentHint: true, OpenWorldHint: new(false)},
	}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		v, err := c.folder.view(c.scope)
		if err != nil {
			return nil, err
		}
		arguments, _ := jsonx.Parse(string(request.Params.Arguments)) // Without any, each is missing.
		content, err := run(v, arguments)
		if err != nil {
			content = &mcp.TextContent{Text: err.Error()}
		}
		return &mcp.CallToolResult{Content: []mcp.Content{content}, IsError: err != nil}, nil
	})
}

func asJSON[T any](value T) (mcp.Content, error) {
	text, err := jsonx.Marshal(value)
	return &mcp.TextContent{Text: string(text)}, err
}

func readResource(v view, arguments *jsonx.Value) (mcp.Content, error) {
	if !arguments.Get("uri").Is(jsonx.String) {
		return nil, errors.New("the argument uri is required, as a string")
	}
	contents, err := v.read(arguments.Get("uri").Str())
	switch {
	case err != nil:
		return nil, err
	case contents.Blob == nil:
		return &mcp.TextContent{Text: contents.Text}, nil
	case strings.HasPrefix(contents.MIMEType, "image/"):
		return &mcp.ImageContent{MIMEType: contents.MIMEType, Data: contents.Blob}, nil
	}
	return &mcp.EmbeddedResource{Resource: contents}, nil
}

func getPrompt(v view, arguments *jsonx.Value) (mcp.Content, error) {
	values := map[string]string{}
	for _, member := range arguments.Get("arguments").Fields() {
		if !member.Value.Is(jsonx.Null) {
			values[member.Key] = member.Value.Plain()
		}
	}
	result, err := v.prompt(arguments.Get("name").Str(), values)
	if err != nil {
		return nil, err
	}
	return asJSON(result)
}
