package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const (
	// mostTools is the most that OpenAI takes in a request.
	mostTools      = 128
	costliestShown = 5
)

// A Severity says how much a finding matters.
type Severity string

// An error makes requests fail in a client that passes tools on as they are. A warning makes a
// model choose or call worse.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Finding is one thing that will go wrong with models.
type Finding struct {
	Severity Severity `json:"severity"`
	// Rule is server, name, collision, schema, dialect, description, similar or count.
	Rule   string `json:"rule"`
	Server string `json:"server"`
	// Item is a tool's or a prompt's name, a resource's URI, or "" for the server as a whole.
	Item    string `json:"item"`
	Message string `json:"message"`
	// Providers are those whose dialect it concerns, if not all.
	Providers []string `json:"providers,omitempty"`
}

// A Cost is what one tool adds to every request.
type Cost struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Tokens int    `json:"tokens"`
}

// A Report is what Check found. Tools and Tokens count all the tools that it checked.
type Report struct {
	OK        bool      `json:"ok"`
	Errors    int       `json:"errors"`
	Warnings  int       `json:"warnings"`
	Findings  []Finding `json:"findings"`
	Tools     int       `json:"tools"`
	Tokens    int       `json:"tokens"`
	Costliest []Cost    `json:"costliest"`
}

// A subject is what findings are about.
type subject struct {
	report       *Report
	server, item string
}

func (s subject) add(severity Severity, rule, format string, args ...any) *Finding {
	if severity == Error {
		s.report.Errors++
	} else {
		s.report.Warnings++
	}
	s.report.Findings = append(s.report.Findings, Finding{Severity: severity, Rule: rule, Server: s.server, Item: s.item, Message: fmt.Sprintf(format, args...)})
	return &s.report.Findings[len(s.report.Findings)-1]
}

// Check finds what will go wrong when the surveyed servers meet these providers' models.
func (s Survey) Check(providers []provider.Row) Report {
	report := Report{Findings: []Finding{}, Costliest: []Cost{}}
	namesakes, descriptions := map[string][]*toolbridge.Function{}, newLikeness(s.functions)
	for _, f := range s.functions {
		key := flattened(f.Own.Name)
		namesakes[key] = append(namesakes[key], f)
	}
	for _, each := range s.sections {
		name := each.server.Config.Name
		checkServer(subject{&report, name, ""}, each)
		for _, f := range each.tools {
			tool := subject{&report, name, f.Own.Name}
			checkDuplicate(tool, each, "tools")
			checkName(tool, f, namesakes[flattened(f.Own.Name)])
			checkSchema(tool, f.Own.Schema, providers)
			if strings.TrimSpace(f.Own.Description) == "" {
				tool.add(Warning, "description", "it has no description; say what it does and when to use it")
			} else if twin := descriptions.twinOf(f); twin != nil {
				tool.add(Warning, "similar", "its description is nearly that of %s; say what sets them apart", qualified(twin))
			}
			cost := Cost{name, f.Own.Name, s.toolCost(f)}
			report.Tools, report.Tokens, report.Costliest = report.Tools+1, report.Tokens+cost.Tokens, append(report.Costliest, cost)
		}
		for _, resource := range each.resources {
			checkDuplicate(subject{&report, name, resource.URI}, each, "resources")
		}
		for _, template := range each.templates {
			checkDuplicate(subject{&report, name, template.URI}, each, "resourceTemplates")
		}
		for _, prompt := range each.prompts {
			checkDuplicate(subject{&report, name, prompt.Name}, each, "prompts")
			if strings.TrimSpace(prompt.Description) == "" {
				subject{&report, name, prompt.Name}.add(Warning, "description", "this prompt has no description; say what it is for")
			}
		}
	}
	slices.SortStableFunc(report.Costliest, func(a, b Cost) int { return cmp.Compare(b.Tokens, a.Tokens) })
	report.Costliest, report.OK = report.Costliest[:min(len(report.Costliest), costliestShown)], report.Errors == 0
	return report
}

func qualified(f *toolbridge.Function) string { return f.Group() + ":" + f.Own.Name }

// flattened is a name as clients commonly make it legal: cut to 64 bytes, with _ for each other character.
func flattened(name string) string {
	name = strings.Map(func(r rune) rune {
		if toolbridge.LegalName("_" + string(r)) {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), 64)]
}

func checkServer(server subject, of section) {
	if err := of.server.Err(); err != nil {
		server.add(Error, "server", "it failed: %v", err)
	}
	for _, problem := range of.server.Catalog().Warnings {
		server.add(Error, "server", "%s", problem)
	}
	if len(of.tools) > mostTools {
		server.add(Warning, "count", "it has %d tools, and OpenAI takes at most %d in a request; merge some, or split the server", len(of.tools), mostTools)
	}
}

func checkDuplicate(item subject, of section, list string) {
	if slices.Contains(of.server.Catalog().Duplicates, servers.Duplicate{List: list, Name: item.item}) {
		item.add(Error, "collision", "it is listed more than once among the server's %s, and only the first is used; rename or remove the others", list)
	}
}

func checkName(tool subject, f *toolbridge.Function, namesakes []*toolbridge.Function) {
	if !toolbridge.LegalName(f.Own.Name) {
		tool.add(Error, "name", "the name is illegal for some providers; use up to 64 letters, digits, _ and -, starting with a letter or _, such as %s", f.Name)
	}
	for _, other := range namesakes {
		if other.Own.Name == f.Own.Name && other != f {
			tool.add(Error, "collision", "the name collides with %s; rename one", qualified(other))
			return
		} else if other != f {
			tool.add(Error, "collision", "the name collides with %s once both are made legal; rename one", qualified(other))
			return
		}
	}
}

// checkSchema takes what must change for any provider as an error, and what only some dialects change as a warning.
func checkSchema(tool subject, inputSchema string, providers []provider.Row) {
	always := schema.Adapt(inputSchema, llm.Dialect{}).Changes
	before := tool.report.Errors
	for _, change := range always {
		if !change.Harmless {
			tool.add(Error, "schema", "the schema had to be mended for every provider: %s", change)
		}
	}
	if err := schema.NewValidator(inputSchema).Err(); err != nil && tool.report.Errors == before {
		tool.add(Error, "schema", "the schema is not valid JSON Schema: %v", err)
	}
	root := schema.Root(inputSchema)
	for _, name := range root.Keyword("required").List() {
		if root.Requires(name.Str()) && !slices.Contains(root.Names(), name.Str()) {
			tool.add(Warning, "schema", "it requires %s, which is not among its properties; declare it", name)
		}
	}
	checkDialects(tool, inputSchema, always, providers)
}

// checkDialects makes one finding of a change that the same providers need in several places.
func checkDialects(tool subject, inputSchema string, always []schema.Change, providers []provider.Row) {
	var changes []schema.Change
	affected := map[schema.Change][]string{}
	for _, row := range providers {
		for _, change := range schema.Adapt(inputSchema, row.Dialect).Changes {
			if change.Harmless || slices.Contains(always, change) {
				continue
			}
			if affected[change] = append(affected[change], row.Name); len(affected[change]) == 1 {
				changes = append(changes, change)
			}
		}
	}
	for len(changes) > 0 {
		first, paths := changes[0], []string{}
		changes = slices.DeleteFunc(changes, func(change schema.Change) bool {
			same := change.What == first.What && slices.Equal(affected[change], affected[first])
			if same {
				paths = append(paths, cmp.Or(change.Path, "the root"))
			}
			return same
		})
		tool.add(Warning, "dialect", "for %s: %s (%s)", strings.Join(affected[first], ", "), first.What, strings.Join(paths, ", ")).Providers = affected[first]
	}
}

// Show writes the findings under their items, the costliest tools, and a summary.
func (r Report) Show(out *render.Output) {
	heading := ""
	for _, finding := range r.Findings {
		if next := strings.TrimSuffix(finding.Server+":"+finding.Item, ":"); next != heading {
			heading = next
			out.Linef(render.Bold, "%s", words.Clip(heading, 200))
		}
		style := render.Yellow
		if finding.Severity == Error {
			style = render.Red
		}
		out.Raw("  " + out.Paint(style, fmt.Sprintf("%-9s", finding.Severity)) + out.Paint(render.Plain, words.Clip(out.Secrets.Redact(finding.Message), 600)) + "\n")
	}
	if len(r.Findings) > 0 {
		out.Raw("\n")
	}
	if r.Tools > 0 {
		out.Linef(render.Bold, "The costliest of %s, %s in every request", words.Count(r.Tools, "tool"), words.Count(r.Tokens, "token"))
		var rows [][]render.Cell
		for _, cost := range r.Costliest {
			share := render.Cell{Text: fmt.Sprintf("%.0f%%", 100*float64(cost.Tokens)/float64(r.Tokens)), Right: true}
			rows = append(rows, []render.Cell{{Text: cost.Server + ":" + cost.Tool, Style: render.Cyan}, render.NumberCell(cost.Tokens), share})
		}
		out.Table(rows)
		out.Raw("\n")
	}
	out.Linef(render.Bold, "%s, %s", words.Count(r.Errors, "error"), words.Count(r.Warnings, "warning"))
}
