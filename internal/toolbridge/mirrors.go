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
	if entry, err := jsonx.Parse(raw); err == nil {
		entry.Delete("_meta")
		entry.Delete("icons")
		l.entries, l.servers = append(l.entries, entry), append(l.servers, server.Config.Name)
	}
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
		values[member.Key] = member.Value.Plain()
	}
	messages, err := mcpctx.FromServer(server, listed).Render(ctx, values)
	if err != nil {
		return llm.Message{}, err
	}
	rendered := jsonx.NewArray()
	var attached []llm.Part
	for _, message := range messages {
		attached = append(attached, slices.DeleteFunc(slices.Clone(message.Parts), func(p llm.Part) bool { return p.Text != "" })...)
		if text := message.OwnText(); text != "" {
			rendered.Items = append(rendered.Items, jsonx.NewObject(
				jsonx.Member{Key: "role", Value: jsonx.NewString(string(message.Role))}, jsonx.Member{Key: "content", Value: jsonx.NewString(text)}))
		}
	}
	result := resultOf(getPrompt, jsonx.NewObject(jsonx.Member{Key: "messages", Value: rendered}).String())
	result.Parts = append(result.Parts, attached...)
	return result, nil
}
