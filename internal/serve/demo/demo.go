// Package demo is an MCP server for an invented campus.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

//go:embed handbook.md
var handbookRules string

const (
	buildingsURI = "campus://buildings"
	sensorsURI   = "campus://sensors"
	jsonType     = "application/json"
)

// New returns the server.
func New(version string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "campus", Title: "Fernmoor campus", Version: version}, &mcp.ServerOptions{
		Instructions:      "Fernmoor is an invented campus. Its rules are in campus://handbook.",
		CompletionHandler: complete,
		// Nothing here changes, so there is nothing to notify or log.
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{}, Prompts: &mcp.PromptCapabilities{}, Resources: &mcp.ResourceCapabilities{}, Completions: &mcp.CompletionCapabilities{},
		},
	})
	addTools(server)
	addResources(server)
	server.AddPrompt(&mcp.Prompt{Name: "campus-report", Description: "A short report on one building", Arguments: []*mcp.PromptArgument{
		{Name: "building", Description: "A building's name or id", Required: true},
		{Name: "audience", Description: "Who will read it"},
	}}, report)
	return server
}

func addResources(server *mcp.Server) {
	server.AddResource(&mcp.Resource{URI: "campus://handbook", Name: "handbook", Description: "Rules and services", MIMEType: "text/markdown"},
		func(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: request.Params.URI, MIMEType: "text/markdown", Text: handbook()}}}, nil
		})
	server.AddResource(&mcp.Resource{URI: buildingsURI, Name: "buildings", Description: "Every building", MIMEType: jsonType},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return asJSON(buildingsURI, buildings())
		})
	server.AddResource(&mcp.Resource{URI: sensorsURI, Name: "sensors", Description: "A snapshot of every building's sensors", MIMEType: jsonType},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			var readings []reading
			for _, b := range buildings() {
				readings = append(readings, b.reading())
			}
			return asJSON(sensorsURI, readings)
		})
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: sensorsURI + "/{building}", Name: "building-sensors", Description: "A snapshot of one building's sensors", MIMEType: jsonType},
		func(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			name, _ := url.PathUnescape(strings.TrimPrefix(request.Params.URI, sensorsURI+"/")) // A malformed name matches no building.
			b, err := findBuilding(name)
			if err != nil {
				return nil, mcp.ResourceNotFoundError(request.Params.URI)
			}
			return asJSON(request.Params.URI, b.reading())
		})
}

func asJSON[T any](uri string, value T) (*mcp.ReadResourceResult, error) {
	text, err := jsonx.Marshal(value)
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: jsonType, Text: string(text)}}}, err
}

// handbook is the rules, then a directory of every building and room.
func handbook() string {
	var out strings.Builder
	out.WriteString(handbookRules + "\n## Directory\n")
	for _, b := range buildings() {
		fmt.Fprintf(&out, "\n### %s\n\n%s (%s) is at %s and houses %s. It is open %s in term.\n\n", b.Name, b.Name, b.ID, b.Street, b.Purpose, b.Hours)
		for _, r := range b.rooms() {
			access := "It is reached by stairs only"
			if r.StepFree {
				access = "It can be reached without stairs"
			}
			fmt.Fprintf(&out, "- Room %s is a %s room with %d seats. %s. Its key is on hook %d at the front desk, and its telephone is extension %d.\n",
				r.ID, r.Kind, r.Seats, access, 1+vary(r.ID+"hook", 60), 3000+vary(r.ID+"phone", 1000))
			fmt.Fprintf(&out, "  It is cleaned on %ss at %02d:30, its equipment was last checked in week %d of the autumn term, and faults are reported under the code F%d.\n",
				time.Weekday(1+vary(r.ID+"day", 5)), 5+vary(r.ID+"clean", 3), 1+vary(r.ID+"week", 11), 100+vary(r.ID+"fault", 900))
		}
	}
	return out.String()
}

func report(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	b, err := findBuilding(request.Params.Arguments["building"])
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	snapshot, err := asJSON(sensorsURI+"/"+b.ID, b.reading())
	task := fmt.Sprintf("Write a short report on %s (%s) for %s. It houses %s, and is open %s. Give its temperature, CO2 level and occupancy from the snapshot.",
		b.Name, b.ID, cmp.Or(request.Params.Arguments["audience"], "the estates team"), b.Purpose, b.Hours)
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{
		{Role: "user", Content: &mcp.EmbeddedResource{Resource: snapshot.Contents[0]}},
		{Role: "user", Content: &mcp.TextContent{Text: task}},
	}}, err
}

func complete(_ context.Context, request *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	values, argument := []string{}, request.Params.Argument
	for _, b := range buildings() {
		if argument.Name == "building" && strings.Contains(strings.ToLower(b.Name), strings.ToLower(argument.Value)) {
			values = append(values, b.Name)
		}
	}
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: values, Total: len(values)}}, nil
}
