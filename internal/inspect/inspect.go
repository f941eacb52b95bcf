// Package inspect looks at servers and uses them by hand, with no model. The commands and the REPL share it.
package inspect

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Survey is what the servers list, or the part of it that a name picks.
type Survey struct {
	sections []section
	// detailed means that items were asked for by their exact name.
	detailed bool
	// functions are all servers' tools, picked or not.
	functions []*toolbridge.Function
	counter   *tokens.Counter
}

// A section is one server's part of a survey.
type section struct {
	server               *servers.Server
	tools                []*toolbridge.Function
	prompts              []servers.Prompt
	resources, templates []servers.Resource
}

func (s section) size() int {
	return len(s.tools) + len(s.prompts) + len(s.resources) + len(s.templates)
}

// NewSurvey takes stock of a pool, with tools as a model of the dialect gets them. Name, unless it
// is "", is a server's name, or an item's [SERVER:]NAME, or a glob over those.
func NewSurvey(pool *servers.Pool, dialect llm.Dialect, counter *tokens.Counter, name string) (Survey, error) {
	survey := Survey{counter: counter, functions: toolbridge.New(toolbridge.Options{Pool: pool, NoBuiltins: true}).Functions(dialect)}
	for _, server := range pool.All() {
		catalog := server.Catalog()
		tools := slices.DeleteFunc(slices.Clone(survey.functions), func(f *toolbridge.Function) bool { return f.Server != server })
		survey.sections = append(survey.sections, section{server, tools, catalog.Prompts, catalog.Resources, catalog.Templates})
	}
	if name == "" {
		return survey, nil
	}
	known := servers.Names(pool.All())
	if at := slices.Index(known, name); at >= 0 {
		survey.sections = survey.sections[at : at+1]
		return survey, nil
	}
	only, bare := pool.Qualified(name)
	exact := survey.pick(only, func(text string) bool { known = append(known, text); return text == bare })
	if survey.detailed = len(exact) > 0; survey.detailed {
		survey.sections = exact
	} else if survey.sections = survey.pick(only, func(text string) bool { return words.Glob(bare, text) }); len(survey.sections) == 0 {
		return survey, fault.Usage.Errorf("no server, tool, prompt or resource is named %q%s; inspect without a name lists them", name, suggest.Hint(bare, known))
	}
	return survey, nil
}

// pick returns the sections that have items with a matching name, and only those items. Only may be nil.
func (s Survey) pick(only *servers.Server, matches func(string) bool) []section {
	otherResource := func(r servers.Resource) bool { return !matches(r.URI) && !matches(r.Name) }
	var picked []section
	for _, each := range s.sections {
		each.tools = slices.DeleteFunc(slices.Clone(each.tools), func(f *toolbridge.Function) bool { return !matches(f.Own.Name) && !matches(f.Name) })
		each.prompts = slices.DeleteFunc(slices.Clone(each.prompts), func(p servers.Prompt) bool { return !matches(p.Name) })
		each.resources = slices.DeleteFunc(slices.Clone(each.resources), otherResource)
		each.templates = slices.DeleteFunc(slices.Clone(each.templates), otherResource)
		if each.size() > 0 && (only == nil || only == each.server) {
			picked = append(picked, each)
		}
	}
	return picked
}
