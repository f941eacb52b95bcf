// Package template reads prompt templates: Markdown with {{name}} placeholders and optional front matter.
package template

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// Version is the newest format of front matter that is read.
const Version = 1

// A Template is a prompt kept in a file.
type Template struct {
	Name, Description string
	Arguments         []Argument
	body              string
}

// An Argument is a placeholder. One that the front matter does not mention is required.
type Argument struct {
	Name, Description, Default string
	Required                   bool
}

var (
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\?\{\{\s*([\pL_][\pL\pN_. -]*?)\s*\}\}`) })
	roleMarker  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^<!--\s*(user|assistant)\s*-->[ \t]*$`) })
)

// Load reads a template file.
func Load(path string) (*Template, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	return Parse(path, text)
}

// FrontMatter splits a Markdown file with \n line endings. Its YAML keeps the file's line numbers.
func FrontMatter(path, text string) (matter config.Node, body string, err error) {
	lines := strings.SplitAfter(text, "\n")
	isFence := func(line string) bool { return strings.TrimSpace(line) == "---" }
	first := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if first < 0 || !isFence(lines[first]) {
		return config.Node{File: path}, text, nil
	}
	length := slices.IndexFunc(lines[first+1:], isFence)
	if length < 0 {
		return matter, "", fault.Usage.Errorf("%s:%d: the front matter that starts here needs a closing line of ---", path, first+1)
	}
	matter, err = config.Parse(path, strings.Repeat("\n", first+1)+strings.Join(lines[first+1:first+1+length], ""))
	return matter, strings.Join(lines[first+length+2:], ""), err
}

// Parse reads a template's text. Front matter may hold other programs' keys.
func Parse(path, text string) (*Template, error) {
	matter, body, err := FrontMatter(path, text)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(body) == "" {
		return nil, fault.Usage.Errorf("%s: the template has no text", path)
	}
	var r config.Reader
	r.Version(matter, Version)
	t := &Template{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Description: r.String(matter.Get("description")), body: body}
	declared := matter.Get("arguments", "args")
	for _, entry := range declared.Entries() {
		t.Arguments = append(t.Arguments, argumentOf(&r, entry.Key, entry.Value))
	}
	for _, item := range declared.Items() {
		if item.IsMap() && declared.IsList() {
			t.Arguments = append(t.Arguments, argumentOf(&r, r.String(item.Get("name")), item))
		} else if !item.IsMap() {
			t.Arguments = append(t.Arguments, Argument{Name: r.String(item), Required: true})
		}
	}
	for _, match := range placeholder().FindAllStringSubmatch(body, -1) {
		if match[0][0] != '\\' && !slices.ContainsFunc(t.Arguments, func(a Argument) bool { return a.Name == match[1] }) {
			t.Arguments = append(t.Arguments, Argument{Name: match[1], Required: true})
		}
	}
	return t, r.Err
}

// argumentOf reads a declaration: a description alone, or a mapping. Without a default it is required unless it says otherwise.
func argumentOf(r *config.Reader, name string, node config.Node) Argument {
	if name == "" {
		r.Fail(node, "an argument needs a name")
	}
	if !node.IsMap() {
		return Argument{Name: name, Description: r.String(node), Required: true}
	}
	argument := Argument{Name: name, Description: r.String(node.Get("description")), Default: r.String(node.Get("default"))}
	argument.Required = !node.Get("default").Exists() && (!node.Get("required").Exists() || r.Bool(node.Get("required")))
	return argument
}

// Render fills the placeholders. A line <!-- assistant --> or <!-- user --> starts a message in that
// role. Values stay text: they can neither hold placeholders nor start messages.
func (t *Template) Render(values map[string]string) []llm.Message {
	var messages []llm.Message
	add := func(role llm.Role, text string) {
		if text = strings.TrimSpace(text); text != "" {
			messages = append(messages, llm.NewText(role, placeholder().ReplaceAllStringFunc(text, func(match string) string { return t.fill(match, values) })))
		}
	}
	role, start := llm.User, 0
	for _, at := range roleMarker().FindAllStringSubmatchIndex(t.body, -1) {
		add(role, t.body[start:at[0]])
		role, start = llm.Role(strings.ToLower(t.body[at[2]:at[3]])), at[1]
	}
	add(role, t.body[start:])
	return messages
}

func (t *Template) fill(match string, values map[string]string) string {
	if literal, escaped := strings.CutPrefix(match, `\`); escaped {
		return literal
	}
	name := strings.TrimSpace(match[2 : len(match)-2])
	if value := values[name]; value != "" {
		return value
	}
	return t.Arguments[slices.IndexFunc(t.Arguments, func(a Argument) bool { return a.Name == name })].Default
}
