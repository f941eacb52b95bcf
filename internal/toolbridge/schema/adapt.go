package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// Inlining stops after this many schemas, since references can multiply without bound.
const maxInlined = 1500

// Adapted is a schema as one dialect takes it.
type Adapted struct {
	JSON string
	// Note belongs at the end of the tool's description.
	Note    string
	Changes []Change
	// renamed maps the model's property names to the server's.
	renamed map[string]string
}

// A Change is one difference between the server's schema and the model's.
type Change struct {
	// Path leads to the property, and is "" at the root.
	Path, What string
	// Harmless means that it only saves tokens.
	Harmless bool
}

func (c Change) String() string {
	if c.Path == "" {
		return c.What
	}
	return c.Path + ": " + c.What
}

type adapter struct {
	Adapted
	dialect llm.Dialect
	root    *jsonx.Value
	// open is the schemas being inlined; kept is the definitions that stay references.
	open             []*jsonx.Value
	kept             []string
	inlined, maxOpen int
}

// Adapt returns a schema that the dialect accepts, whatever it is given.
func Adapt(schema string, dialect llm.Dialect) Adapted {
	// Definitions that refer to one another multiply when inlined, so those go less deep.
	const growth, allowance = 4, 4000
	adapted := adapt(schema, dialect, jsonx.MaxDepth/8)
	for depth := 4; depth > 0 && len(adapted.JSON) > growth*len(schema)+allowance; depth-- {
		adapted = adapt(schema, dialect, depth)
	}
	return adapted
}

func adapt(schema string, dialect llm.Dialect, maxOpen int) Adapted {
	a := &adapter{dialect: dialect, maxOpen: maxOpen}
	if a.root, _ = jsonx.Parse(schema); !a.root.Is(jsonx.Object) {
		a.root = jsonx.NewObject()
		a.notef("", "there is no schema, so it takes no arguments")
	}
	a.open = []*jsonx.Value{a.root}
	out := a.copyOf(a.flattenRoot(), "")
	for i := 0; i < len(a.kept); i++ {
		table, name, _ := strings.Cut(strings.TrimPrefix(a.kept[i], "#/"), "/")
		if out.Get(table) == nil {
			out.Set(table, jsonx.NewObject())
		}
		out.Get(table).Set(name, a.copyOf(resolve(a.root, a.kept[i]), name))
	}
	if unused := len(a.root.Get("$defs").Fields()) + len(a.root.Get("definitions").Fields()) - len(a.kept); unused > 0 && a.inlined == 0 {
		a.Changes = append(a.Changes, Change{What: fmt.Sprintf("dropped %d unused definitions", unused), Harmless: true})
	}
	a.JSON = out.String()
	return a.Adapted
}

func (a *adapter) notef(path, format string, args ...any) {
	if change := (Change{Path: path, What: fmt.Sprintf(format, args...)}); !slices.Contains(a.Changes, change) {
		a.Changes = append(a.Changes, change)
	}
}

// flattenRoot makes the root one object with properties, as every provider demands.
func (a *adapter) flattenRoot() *jsonx.Value {
	place := placeOf(a.root, a.root)
	root := &jsonx.Value{Kind: jsonx.Object, Members: slices.Clone(a.root.Members)}
	if len(place.nodes) > 1 {
		a.notef("", "merged the root's references and alternatives into one object")
		properties, required := jsonx.NewObject(), []string{}
		for _, name := range place.Names() {
			if properties.Set(name, a.merged(place, name)); place.Requires(name) {
				required = append(required, name)
			}
		}
		root.Set("properties", properties)
		root.Delete("additionalProperties")
		if root.Delete("required"); len(required) > 0 {
			root.Set("required", arrayOf(required))
		}
		a.describeAlternatives(place)
	}
	for _, keyword := range strings.Fields("$ref allOf anyOf oneOf enum const not if then else items") {
		root.Delete(keyword)
	}
	if root.Get("type").Str() != "object" {
		a.notef("", "made the root an object")
		root.Set("type", jsonx.NewString("object"))
	}
	if !root.Get("properties").Is(jsonx.Object) {
		root.Set("properties", jsonx.NewObject())
		a.Changes = append(a.Changes, Change{What: "added empty properties", Harmless: true})
	}
	return root
}

// merged is a property as any of the root's alternatives defines it.
func (a *adapter) merged(place Place, name string) *jsonx.Value {
	var forms []*jsonx.Value
	for _, node := range place.nodes {
		form := node.Get("properties").Get(name)
		if form != nil && !slices.ContainsFunc(forms, func(f *jsonx.Value) bool { return f.String() == form.String() }) {
			forms = append(forms, form)
		}
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return jsonx.NewObject(jsonx.Member{Key: "anyOf", Value: jsonx.NewArray(forms...)})
}

func (a *adapter) describeAlternatives(place Place) {
	var sets []string
	for _, alternative := range slices.Concat(place.Keyword("oneOf").List(), place.Keyword("anyOf").List()) {
		inner := placeOf(a.root, alternative)
		names := stringsOf(inner.Keyword("required"))
		if len(names) == 0 {
			names = inner.Names()
		}
		sets = append(sets, "("+strings.Join(names, ", ")+")")
	}
	if len(sets) > 1 {
		a.Note = prompts.SchemaEither.With("sets", strings.Join(sets, " or "))
	}
}

// copyOf returns an adapted copy of any schema.
func (a *adapter) copyOf(node *jsonx.Value, path string) *jsonx.Value {
	out := jsonx.NewObject()
	if !node.Is(jsonx.Object) {
		if a.notef(path, "replaced the schema %s", node); standardType(node.Str()) != "" {
			out.Set("type", node)
		}
	}
	depth := len(a.open)
	defer func() { a.open = a.open[:depth] }()
	for _, member := range a.opened(node, path).Fields() {
		if value := a.copyKeyword(member, path); value != nil {
			out.Members = append(out.Members, jsonx.Member{Key: member.Key, Value: value})
		}
	}
	a.mend(out, path)
	a.restrict(out, path)
	return out
}

func (a *adapter) copyKeyword(member jsonx.Member, path string) *jsonx.Value {
	key, value := member.Key, member.Value
	switch {
	case among(" $defs definitions $schema $id $anchor $comment $dynamicRef $dynamicAnchor dependencies ", key) || strings.HasPrefix(key, "x-"):
		return nil
	case key == "title" && (!value.Is(jsonx.String) || path == "" || squeeze(value.Text) == squeeze(path[strings.LastIndexByte(path, '.')+1:])):
		return nil // It only repeats the name.
	case among(holdsTable, key):
		table := jsonx.NewObject()
		for _, entry := range value.Fields() {
			if !entry.Value.Is(jsonx.Boolean) || entry.Value.Text == "true" {
				table.Members = append(table.Members, jsonx.Member{Key: entry.Key, Value: a.copyOf(entry.Value, strings.TrimPrefix(path+"."+entry.Key, "."))})
			}
		}
		return table
	case among(holdsList, key) || (key == "items" && value.Is(jsonx.Array)):
		list := jsonx.NewArray()
		for _, item := range value.List() {
			list.Items = append(list.Items, a.copyOf(item, path))
		}
		if len(list.Items) == 0 {
			return nil
		}
		return list
	case key == "items":
		return a.copyOf(value, path+"[]")
	case among(holdsSchema, key) && !value.Is(jsonx.Boolean):
		return a.copyOf(value, path)
	}
	return value
}

func squeeze(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '_' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func describe(node *jsonx.Value, sentence string) {
	node.Set("description", jsonx.NewString(strings.TrimSpace(node.Get("description").Str()+" "+sentence)))
}
