// Package schema adapts tools' JSON Schemas to a provider's dialect, and checks and repairs
// arguments against the originals.
package schema

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// Keywords by what they hold. A name inside a table is never a keyword.
const (
	holdsTable  = " properties patternProperties dependentSchemas $defs definitions "
	holdsList   = " anyOf oneOf allOf prefixItems "
	holdsSchema = " items additionalItems additionalProperties unevaluatedItems unevaluatedProperties propertyNames contains not if then else "
)

func among(list, word string) bool { return strings.Contains(list, " "+word+" ") }

func combinators() [3]string { return [3]string{"allOf", "anyOf", "oneOf"} }

// subschemas returns the schemas directly inside node.
func subschemas(node *jsonx.Value) []*jsonx.Value {
	var found []*jsonx.Value
	for _, member := range node.Fields() {
		switch {
		case among(holdsTable, member.Key):
			for _, entry := range member.Value.Fields() {
				found = append(found, entry.Value)
			}
		case among(holdsList, member.Key) || among(holdsSchema, member.Key):
			if found = append(found, member.Value.List()...); member.Value.Is(jsonx.Object) {
				found = append(found, member.Value)
			}
		}
	}
	return found
}

// resolve follows a $ref within root: a JSON pointer, or an anchor. It never fetches.
func resolve(root *jsonx.Value, ref string) *jsonx.Value {
	base, fragment, _ := strings.Cut(ref, "#")
	node := root
	if base != "" {
		node = search(root, "$id", base)
	}
	fragment, err := url.PathUnescape(fragment)
	if err != nil || ref == "" {
		return nil
	}
	if fragment != "" && fragment[0] != '/' {
		return search(node, "$anchor", fragment)
	}
	for _, step := range strings.Split(fragment, "/")[1:] {
		if at, err := strconv.Atoi(step); err == nil && at >= 0 && at < len(node.List()) {
			node = node.Items[at]
		} else {
			node = node.Get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	if !node.Is(jsonx.Object) && !node.Is(jsonx.Boolean) {
		return nil
	}
	return node
}

func search(node *jsonx.Value, keyword, value string) *jsonx.Value {
	if node.Get(keyword).Str() == value {
		return node
	}
	for _, inner := range subschemas(node) {
		if found := search(inner, keyword, value); found != nil {
			return found
		}
	}
	return nil
}

// A Place is the schemas that describe one value, with references and combinators opened up.
type Place struct {
	root  *jsonx.Value
	nodes []*jsonx.Value
}

// Root returns the place of a tool's arguments. A schema that is not JSON describes nothing.
func Root(schema string) Place {
	root, _ := jsonx.Parse(schema)
	return placeOf(root, root)
}

func placeOf(root *jsonx.Value, nodes ...*jsonx.Value) Place {
	place := Place{root: root}
	for len(nodes) > 0 {
		node := nodes[0]
		if nodes = nodes[1:]; !node.Is(jsonx.Object) || slices.Contains(place.nodes, node) {
			continue
		}
		place.nodes = append(place.nodes, node)
		nodes = append(nodes, resolve(root, node.Get("$ref").Str()))
		for _, keyword := range combinators() {
			nodes = append(nodes, node.Get(keyword).List()...)
		}
	}
	return place
}

// Keyword returns the first value of a keyword here, or nil.
func (p Place) Keyword(keyword string) *jsonx.Value {
	for _, node := range p.nodes {
		if value := node.Get(keyword); value != nil {
			return value
		}
	}
	return nil
}

// Names returns the declared properties, in order.
func (p Place) Names() []string {
	var names []string
	for _, node := range p.nodes {
		for _, property := range node.Get("properties").Fields() {
			if !slices.Contains(names, property.Key) {
				names = append(names, property.Key)
			}
		}
	}
	return names
}

// Requires reports whether a property is required whichever alternative is taken.
func (p Place) Requires(name string) bool {
	always := slices.Clone(p.nodes[:min(len(p.nodes), 1)])
	for i := 0; i < len(always); i++ {
		if slices.Contains(stringsOf(always[i].Get("required")), name) {
			return true
		}
		for _, next := range append([]*jsonx.Value{resolve(p.root, always[i].Get("$ref").Str())}, always[i].Get("allOf").List()...) {
			if !slices.Contains(always, next) {
				always = append(always, next)
			}
		}
	}
	return false
}

// Property returns the place of a member.
func (p Place) Property(name string) Place {
	var declared, additional []*jsonx.Value
	for _, node := range p.nodes {
		if property := node.Get("properties").Get(name); property != nil {
			declared = append(declared, property)
		}
		additional = append(additional, node.Get("additionalProperties"))
	}
	if len(declared) == 0 {
		declared = additional
	}
	return placeOf(p.root, declared...)
}

// Item returns the place of an array's item.
func (p Place) Item(index int) Place {
	var nodes []*jsonx.Value
	for _, node := range p.nodes {
		if tuple := slices.Concat(node.Get("prefixItems").List(), node.Get("items").List()); index < len(tuple) {
			nodes = append(nodes, tuple[index])
		} else {
			nodes = append(nodes, node.Get("items"))
		}
	}
	return placeOf(p.root, nodes...)
}

// A Choice is one of the only values that are allowed.
type Choice struct {
	Value *jsonx.Value
	Title string
}

// Choices returns the values of enums and consts here, unless an alternative allows others too.
func (p Place) Choices() []Choice {
	var choices []Choice
	for i, node := range p.nodes {
		titles := stringsOf(node.Get("enumNames"))
		for n, value := range node.Get("enum").List() {
			if choices = append(choices, Choice{Value: value}); n < len(titles) {
				choices[len(choices)-1].Title = titles[n]
			}
		}
		if value := node.Get("const"); value != nil {
			choices = append(choices, Choice{value, node.Get("title").Str()})
		} else if kind := node.Get("type"); i > 0 && kind != nil && kind.Str() != "null" && node.Get("enum") == nil && p.nodes[0].Get("enum") == nil {
			return nil
		}
	}
	return choices
}

// Types returns the JSON Schema types that are allowed here. None means any.
func (p Place) Types() []string {
	var types []string
	for i, node := range p.nodes {
		own := typesOf(node)
		delegates := node.Get("$ref") != nil || node.Get("anyOf") != nil || node.Get("oneOf") != nil || node.Get("allOf") != nil
		if len(own) == 0 && !delegates && (i == 0 || len(typesOf(p.nodes[0])) == 0) {
			return nil
		}
		types = append(types, own...)
	}
	return types
}

// typesOf returns one schema's types, as declared or as its other keywords imply.
func typesOf(node *jsonx.Value) []string {
	var types []string
	for _, name := range stringsOf(node.Get("type")) {
		if name = standardType(name); name != "" && !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	if len(types) > 0 {
		return types
	}
	values := node.Get("enum").List()
	if value := node.Get("const"); value != nil {
		values = []*jsonx.Value{value}
	}
	for _, value := range values {
		if !slices.Contains(types, string(value.Kind)) {
			types = append(types, string(value.Kind))
		}
	}
	if len(types) == 0 && node.Get("properties") != nil {
		return []string{"object"}
	} else if len(types) == 0 && node.Get("items") != nil {
		return []string{"array"}
	}
	return types
}

// standardType reads a type's name as servers in various languages write it, and gives "" for none.
func standardType(name string) string {
	switch name = strings.ToLower(name); name {
	case "string", "number", "integer", "boolean", "array", "object", "null":
		return name
	case "str", "text":
		return "string"
	case "float", "double":
		return "number"
	case "int", "long":
		return "integer"
	case "bool":
		return "boolean"
	case "list", "tuple":
		return "array"
	case "dict", "map":
		return "object"
	}
	return ""
}

// stringsOf returns a string, or the strings in an array.
func stringsOf(value *jsonx.Value) []string {
	if value.Is(jsonx.String) {
		return []string{value.Text}
	}
	var found []string
	for _, item := range value.List() {
		if item.Is(jsonx.String) && !slices.Contains(found, item.Text) {
			found = append(found, item.Text)
		}
	}
	return found
}

func arrayOf(texts []string) *jsonx.Value {
	array := jsonx.NewArray()
	for _, text := range texts {
		array.Items = append(array.Items, jsonx.NewString(text))
	}
	return array
}
