package author

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const starterNote = `# A starting suite, with a case for each tool. Reword each question as a user would put it,
# and say which arguments you expect. Tools that may change something are stubbed.
`

// Starter returns a suite with a case for each of the servers' tools, or for each prompt and
// resource of a server without tools.
func (t *Target) Starter(pool *servers.Pool, model string) (content string, cases int, err error) {
	entries := object()
	var all []*jsonx.Value
	for _, server := range pool.All() {
		catalog, prefix := server.Catalog(), ""
		if entries.Set(server.Config.Name, t.serverEntry(server.Config)); len(pool.All()) > 1 {
			prefix = server.Config.Name + ":"
		}
		for _, tool := range catalog.Tools {
			all = append(all, toolCase(prefix+tool.Name, tool))
		}
		if len(catalog.Tools) > 0 {
			continue
		}
		for _, prompt := range catalog.Prompts {
			args := object()
			for _, argument := range prompt.Arguments {
				if argument.Required {
					args.Set(argument.Name, text("example"))
				}
			}
			all = append(all, object(member("name", text("answers "+prefix+prompt.Name)), member("prompt", text(prefix+prompt.Name)), member("args", filled(args)), member("expect", anyAnswer())))
		}
		const mostResources = 10
		for _, resource := range catalog.Resources[:min(len(catalog.Resources), mostResources)] {
			all = append(all, object(member("name", text("reads "+prefix+resource.URI)), member("ask", text("What is in the resource "+resource.URI+"?")),
				member("expect", object(member("resources", texts([]string{resource.URI}))))))
		}
	}
	if len(all) == 0 {
		return "", 0, errors.New("the servers list no tools, prompts or resources, so there is nothing to write a case for")
	}
	content, err = encode(t.Path, object(member("version", literal(suite.Version)), member("servers", entries), member("model", text(model)), member("cases", list(all))))
	if !isJSON(t.Path) {
		content = starterNote + content
	}
	return t.Secrets.Redact(content), len(all), err
}

// Create writes the file, unless there is one.
func (t *Target) Create(content string) error {
	if _, err := os.Lstat(t.Path); err == nil {
		return fault.Usage.Errorf("%s exists, and was left as it is; name another file", t.Path)
	}
	return fault.Usage.Wrap(suite.WriteFile(t.Path, []byte(content)))
}

func anyAnswer() *jsonx.Value { return object(member("answer", object(member("matches", text(`\S`))))) }

func given() *jsonx.Value { return object(member("$exists", literal(true))) }

// escapeKey keeps a property from being read as a matcher.
func escapeKey(name string) string {
	if strings.HasPrefix(name, "$") {
		return "$" + name
	}
	return name
}

func toolCase(name string, tool servers.Tool) *jsonx.Value {
	purpose, _, _ := strings.Cut(words.Clip(cmp.Or(tool.Description, tool.Title, "Use "+tool.Name), 200), ". ")
	place, args := schema.Root(tool.Schema), object()
	var values []string
	for _, property := range place.Names() {
		if place.Requires(property) {
			args.Set(escapeKey(property), given())
			values = append(values, fmt.Sprintf("%s: %s", property, sample(place.Property(property))))
		}
	}
	ask := strings.TrimSuffix(purpose, ".")
	if len(values) > 0 {
		ask += " (" + strings.Join(values, ", ") + ")"
	}
	c := object(member("name", text("calls "+name)), member("ask", text(ask+".")))
	if !tool.ReadOnly {
		c.Set("stubs", object(member(name, text("Done."))))
	}
	c.Set("expect", object(member("calls", jsonx.NewArray(object(member("tool", text(name)), member("args", filled(args)))))))
	return c
}

// sample takes a value from the schema, where it gives one.
func sample(place schema.Place) string {
	if examples := place.Keyword("examples").List(); len(examples) > 0 {
		return examples[0].Plain()
	} else if choices := place.Choices(); len(choices) > 0 {
		return choices[0].Value.Plain()
	} else if value := cmp.Or(place.Keyword("default"), place.Keyword("minimum")); value != nil {
		return value.Plain()
	}
	return "any that fits"
}
