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
