package inspect

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// An item is a descriptor of any kind. Its tokens are what it adds to a request: for a tool to
// every one, and for the rest to one that holds a mirror's listing.
type item struct {
	name, about, raw string
	tokens           int
	function         *toolbridge.Function
}

// A shelf holds one server's items of one kind.
type shelf struct {
	kind  string
	items []item
}

func (s Survey) toolCost(f *toolbridge.Function) int {
	return s.counter.Count(string(f.AppendJSON(nil)))
}

// shelves returns tools, prompts, resources and templates, each in the server's order.
func (s Survey) shelves(of section) [4]shelf {
	listed := func(name, about, raw string) item {
		return item{name: name, about: about, raw: raw, tokens: s.counter.Count(toolbridge.Listed(raw).String())}
	}
	all := [4]shelf{{kind: "tool"}, {kind: "prompt"}, {kind: "resource"}, {kind: "template"}}
	byName := map[string]*toolbridge.Function{}
	for _, f := range of.tools {
		byName[f.Own.Name] = f
	}
	for _, tool := range of.server.Catalog().Tools {
		if f := byName[tool.Name]; f != nil {
			all[0].items = append(all[0].items, item{tool.Name, cmp.Or(tool.Description, tool.Title), tool.Raw, s.toolCost(f), f})
		}
	}
	for _, prompt := range of.prompts {
		all[1].items = append(all[1].items, listed(prompt.Name, signature(prompt)+prompt.Description, prompt.Raw))
	}
	for i, resources := range [][]servers.Resource{of.resources, of.templates} {
		for _, resource := range resources {
			all[2+i].items = append(all[2+i].items, listed(resource.URI, cmp.Or(resource.Description, resource.Name), resource.Raw))
		}
	}
	return all
}

func signature(prompt servers.Prompt) string {
	var names []string
	for _, argument := range prompt.Arguments {
		if names = append(names, argument.Name); !argument.Required {
			names[len(names)-1] = "[" + argument.Name + "]"
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "(" + strings.Join(names, " ") + ") "
}

// Show writes each server with tables of what it has, or in full the items that were named.
func (s Survey) Show(out *render.Output) {
	gap := ""
	for _, each := range s.sections {
		if !s.detailed {
			out.Raw(gap)
			out.Server(each.server)
			gap = "\n"
		}
		for _, shelf := range s.shelves(each) {
			if !s.detailed {
				shelf.showTable(out)
				continue
			}
			for _, item := range shelf.items {
				out.Raw(gap)
				item.show(out, each.server.Config.Name, shelf.kind)
				gap = "\n"
			}
		}
	}
}

func (s shelf) showTable(out *render.Output) {
	var rows [][]render.Cell
	total := 0
	for _, item := range s.items {
		total += item.tokens
		rows = append(rows, []render.Cell{{Text: item.name, Style: render.Cyan}, render.NumberCell(item.tokens), {Text: item.about, Style: render.Dim}})
	}
	if len(rows) > 0 {
		out.Raw("\n")
		out.Linef(render.Bold, "%s, %s", words.Count(len(rows), s.kind), words.Count(total, "token"))
		out.Table(rows)
	}
}

func (i item) show(out *render.Output, server, kind string) {
	if i.function != nil {
		kind += ", " + form.Annotations(i.function.Own)
	}
	out.Raw(out.Paint(render.Bold, words.Clip(server+":"+i.name, 400)) + out.Paint(render.Dim, " ("+kind+"; "+words.Count(i.tokens, "token")+")") + "\n")
	if i.function == nil {
		out.Linef(render.Plain, "%s", jsonx.Indent(i.raw))
		return
	}
	out.Function(i.function)
	if result := gjson.Get(i.raw, "outputSchema"); result.IsObject() {
		out.Linef(render.Plain, "\nIts result:\n%s", jsonx.Indent(result.Raw))
	}
}

// A Listing is a survey for scripts.
type Listing struct {
	Servers []ServerListing `json:"servers"`
}

// A ServerListing holds one server's descriptors as it sent them.
type ServerListing struct {
	Name  string  `json:"name"`
	Error *string `json:"error"`
	// Info is the name and version that the server gives itself.
	Info         map[string]string `json:"info"`
	Protocol     string            `json:"protocol"`
	Capabilities json.RawMessage   `json:"capabilities"`
	Instructions string            `json:"instructions"`
	Tools        []json.RawMessage `json:"tools"`
	Prompts      []json.RawMessage `json:"prompts"`
	Resources    []json.RawMessage `json:"resources"`
	Templates    []json.RawMessage `json:"templates"`
	// Tokens gives each descriptor's cost, by its list and then its name or URI.
	Tokens   map[string]map[string]int `json:"tokens"`
	Warnings []string                  `json:"warnings"`
}

// Listing returns the survey for scripts. No list in it is nil.
func (s Survey) Listing() Listing {
	listing := Listing{Servers: []ServerListing{}}
	for _, each := range s.sections {
		catalog := each.server.Catalog()
		entry := ServerListing{
			Name: each.server.Config.Name, Info: map[string]string{"name": catalog.Title, "version": catalog.Version},
			Protocol: catalog.Protocol, Capabilities: json.RawMessage(catalog.Capabilities), Instructions: catalog.Instructions,
			Tokens: map[string]map[string]int{}, Warnings: append([]string{}, catalog.Warnings...),
		}
		if err := each.server.Err(); err != nil {
			entry.Error = new(err.Error())
		}
		lists := []*[]json.RawMessage{&entry.Tools, &entry.Prompts, &entry.Resources, &entry.Templates}
		for i, shelf := range s.shelves(each) {
			costs, list := map[string]int{}, []json.RawMessage{}
			for _, item := range shelf.items {
				costs[item.name], list = item.tokens, append(list, json.RawMessage(item.raw))
			}
			entry.Tokens[shelf.kind+"s"], *lists[i] = costs, list
		}
		listing.Servers = append(listing.Servers, entry)
	}
	return listing
}
