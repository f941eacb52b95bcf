package toolbridge

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/rank"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// The built-in tools.
const (
	readMore      = "read_more"
	searchTools   = "search_tools"
	listResources = "list_resources"
	readResource  = "read_resource"
	listPrompts   = "list_prompts"
	getPrompt     = "get_prompt"
)

// searchResults is how many tools one search reveals.
const searchResults = 5

type arguments = *jsonx.Value

func isMirror(name string) bool {
	return name == listResources || name == readResource || name == listPrompts || name == getPrompt
}

func builtin(name string, run func(context.Context, *Bridge, arguments) (llm.Message, error)) *Function {
	description, inputSchema, _ := strings.Cut(prompts.Builtin(name).String(), "\n\n")
	return &Function{Own: servers.Tool{Name: name, Description: description, Schema: inputSchema, ReadOnly: true}, builtin: run}
}

// withBuiltins adds the built-in tools. A mirror is offered once: a server's own serves where that
// server alone has anything to mirror, and otherwise ours, which spans them all, takes its place.
func (b *Bridge) withBuiltins(functions []*Function) []*Function {
	hasResources := func(c *servers.Catalog) bool { return len(c.Resources)+len(c.Templates) > 0 }
	// A server that lists nothing may still give URIs, in its results or its instructions.
	canRead := func(c *servers.Catalog) bool { return c.Has("resources") }
	hasPrompts := func(c *servers.Catalog) bool { return len(c.Prompts) > 0 }
	for _, mirror := range []struct {
		*Function
		applies func(*servers.Catalog) bool
	}{
		{builtin(listResources, runListResources), hasResources},
		{builtin(readResource, runReadResource), canRead},
		{builtin(listPrompts, runListPrompts), hasPrompts},
		{builtin(getPrompt, runGetPrompt), hasPrompts},
	} {
		owners := slices.DeleteFunc(slices.Clone(b.Pool.All()), func(s *servers.Server) bool { return !mirror.applies(s.Catalog()) })
		isOwn := func(f *Function) bool { return slices.Contains(owners, f.Server) && mirrors(f.Own, mirror.Own) }
		if len(owners) > 1 || (len(owners) == 1 && !slices.ContainsFunc(functions, isOwn)) {
			functions = append(slices.DeleteFunc(functions, isOwn), mirror.Function)
		}
	}
	return append(functions, builtin(readMore, runReadMore), builtin(searchTools, runSearchTools))
}

// mirrors reports whether a server's tool does the job of one of ours. One that needs other
// arguments, such as a cluster's list_resources(kind), only shares the name.
func mirrors(theirs, ours servers.Tool) bool {
	if theirs.Name != ours.Name {
		return false
	}
	place, known := schema.Root(theirs.Schema), schema.Root(ours.Schema).Names()
	return !slices.ContainsFunc(place.Names(), func(name string) bool { return place.Requires(name) && !slices.Contains(known, name) })
}

func resultOf(tool, text string) llm.Message {
	return llm.Message{Parts: []llm.Part{{Doc: &llm.Document{Name: tool, Text: text}}}}
}

// runReadMore only points into the document. The budget decides how much of it is shown.
func runReadMore(_ context.Context, b *Bridge, args arguments) (llm.Message, error) {
	doc := b.Shelf.Get(args.Get("ref").Str())
	if doc == nil {
		return llm.Message{}, errors.New(prompts.UnknownRef.With("ref", args.Get("ref").Str()))
	}
	offset, _ := strconv.ParseFloat(args.Get("offset").Plain(), 64) // Without one, reading starts at 0.
	focus := &llm.Focus{Query: strings.TrimSpace(args.Get("query").Str()), Offset: int(min(max(offset, 0), 1e12))}
	if focus.Query == "" && focus.Offset >= len(strings.TrimRight(doc.Text, " \t\r\n")) {
		return resultOf(readMore, prompts.PastTheEnd.With("offset", strconv.Itoa(focus.Offset), "length", strconv.Itoa(len(doc.Text)))), nil
	}
	return llm.Message{Parts: []llm.Part{{Doc: doc, Focus: focus}}}, nil
}

func runSearchTools(_ context.Context, b *Bridge, args arguments) (llm.Message, error) {
	ranking := b.table.rank([]rank.Field{{Text: args.Get("query").Str(), Weight: 1}})
	text, found := prompts.ToolsFound.String(), []string{}
	for _, i := range ranking.Best(searchResults) {
		f := b.table.offered[i]
		text, found = text+"\n"+f.Name+": "+words.Clip(f.Description, 120), append(found, f.Name)
	}
	if len(found) == 0 {
		text = prompts.NoToolsFound.String()
	}
	result := resultOf(searchTools, text)
	result.Found = found
	return result, nil
}
