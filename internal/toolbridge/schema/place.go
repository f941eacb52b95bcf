package schema

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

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
