package toolbridge

import (
	"context"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

// A listing gathers descriptors from all servers, as the protocol spells them.
type listing struct {
	entries []*jsonx.Value
	servers []string
}

func (l *listing) add(server *servers.Server, raw string) {
	if entry := Listed(raw); entry != nil {
		l.entries, l.servers = append(l.entries, entry), append(l.servers, server.Config.Name)
	}
}

// Listed returns a descriptor as a mirror lists it, without what only a client can use. It is nil for bad JSON.
func Listed(raw string) *jsonx.Value {
	entry, _ := jsonx.Parse(raw)
	entry.Delete("_meta")
	entry.Delete("icons")
	return entry
}

// array returns the entries. An id that several servers have is written SERVER:ID, as it must be asked for.
func (l *listing) array(id string) *jsonx.Value {
	uses := map[string]int{}
	for _, entry := range l.entries {
		uses[entry.Get(id).Str()]++
	}
	for i, entry := range l.entries {
		if name := entry.Get(id).Str(); uses[name] > 1 {
			entry.Set(id, jsonx.NewString(l.servers[i]+":"+name))
		}
	}
	return jsonx.NewArray(l.entries...)
}

func runListResources(_ context.Context, b *Bridge, _ arguments) (llm.Message, error) {
	var resources, templates listing
	for _, server := range b.Pool.All() {
		for _, resource := range server.Catalog().Resources {
			resources.add(server, resource.Raw)
		}
		for _, template := range server.Catalog().Templates {
			templates.add(server, template.Raw)
		}
	}
	result := jsonx.NewObject(jsonx.Member{Key: "resources", Value: resources.array("uri")})
	if len(templates.entries) > 0 {
		result.Set("resourceTemplates", templates.array("uriTemplate"))
	}
	return resultOf(listResources, result.String()), nil
}

func runListPrompts(_ context.Context, b *Bridge, _ arguments) (llm.Message, error) {
	var all listing
	for _, server := range b.Pool.All() {
		for _, prompt := range server.Catalog().Prompts {
			all.add(server, prompt.Raw)
		}
	}
	return resultOf(listPrompts, jsonx.NewObject(jsonx.Member{Key: "prompts", Value: all.array("name")}).String()), nil
}

func runReadResource(ctx context.Context, b *Bridge, args arguments) (llm.Message, error) {
	attachment, err := mcpctx.ReadResource(ctx, b.Pool, args.Get("uri").Str())
	return llm.Message{Parts: attachment.Parts()}, err
}

// runGetPrompt reaches only servers' prompts: a model must not read files by naming them as templates.
func runGetPrompt(ctx context.Context, b *Bridge, args arguments) (llm.Message, error) {
	server, listed, err := b.Pool.Prompt(args.Get("name").Str())
	if err != nil {
		return llm.Message{}, err
	}
	values := map[string]string{}
	for _, member := range args.Get("arguments").Fields() {
		if !member.Value.Is(jsonx.Null) {
			values[member.Key] = member.Value.Plain()
		}
	}
	messages, err := mcpctx.FromServer(server, listed).Render(ctx, values)
	if err != nil {
		return llm.Message{}, err
	}
	result := resultOf(getPrompt, PromptResult(messages).String())
	for _, message := range messages {
		result.Parts = append(result.Parts, slices.DeleteFunc(slices.Clone(message.Parts), func(p llm.Part) bool { return p.Doc == nil && p.Image == nil })...)
	}
	return result, nil
}

// PromptResult writes the text of messages as the result of prompts/get.
func PromptResult(messages []llm.Message) *jsonx.Value {
	text := func(key, value string) jsonx.Member { return jsonx.Member{Key: key, Value: jsonx.NewString(value)} }
	rendered := jsonx.NewArray()
	for _, message := range messages {
		if own := message.OwnText(); own != "" {
			content := jsonx.NewObject(text("type", "text"), text("text", own))
			rendered.Items = append(rendered.Items, jsonx.NewObject(text("role", string(message.Role)), jsonx.Member{Key: "content", Value: content}))
		}
	}
	return jsonx.NewObject(jsonx.Member{Key: "messages", Value: rendered})
}
