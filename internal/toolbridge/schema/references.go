package schema

import (
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// opened returns node with its $ref kept, inlined or dropped, and its allOf merged where the dialect lacks it.
func (a *adapter) opened(node *jsonx.Value, path string) *jsonx.Value {
	ref := node.Get("$ref")
	mergesAll := node.Get("allOf") != nil && a.lacks("allOf")
	if ref == nil && !mergesAll {
		return node
	}
	out := &jsonx.Value{Kind: jsonx.Object, Members: slices.Clone(node.Members)}
	if mergesAll {
		for _, part := range out.Delete("allOf").List() {
			absorb(out, a.opened(part, path))
		}
	}
	if ref == nil {
		return out
	}
	target := resolve(a.root, ref.Str())
	if target != nil && !a.dialect.InlineRefs && isPlainDefinition(ref.Text) && !loops(a.root, target) {
		if !slices.Contains(a.kept, ref.Text) {
			a.kept = append(a.kept, ref.Text)
		}
		return out
	}
	out.Delete("$ref")
	switch a.inlined++; {
	case target == nil:
		a.notef(path, "dropped the $ref %s, which leads nowhere", ref)
	case slices.Contains(a.open, target) || a.inlined > maxInlined || len(a.open) > a.maxOpen:
		a.notef(path, "cut off the recursive or repeated $ref %s", ref)
		if kind := target.Get("type"); kind != nil && out.Get("type") == nil {
			out.Set("type", kind)
		}
		describe(out, prompts.SchemaRecursive.With("name", strings.Replace(ref.Text[strings.LastIndexByte(ref.Text, '/')+1:], "#", "object", 1)))
	default:
		a.notef(path, "inlined the $ref %s", ref)
		a.open = append(a.open, target)
		absorb(out, a.opened(target, path))
	}
	return out
}

func isPlainDefinition(ref string) bool {
	steps := strings.Split(ref, "/")
	return len(steps) == 3 && steps[0] == "#" && (steps[1] == "$defs" || steps[1] == "definitions") && !strings.ContainsAny(steps[2], "~%")
}

// loops reports whether a schema leads back to itself without descending into the value.
func loops(root, node *jsonx.Value) bool {
	seen := map[*jsonx.Value]bool{}
	for queue := []*jsonx.Value{node}; len(queue) > 0; queue = queue[1:] {
		next := []*jsonx.Value{resolve(root, queue[0].Get("$ref").Str()), queue[0].Get("not"), queue[0].Get("if"), queue[0].Get("then"), queue[0].Get("else")}
		for _, keyword := range combinators() {
			next = append(next, queue[0].Get(keyword).List()...)
		}
		for _, entry := range slices.Concat(queue[0].Get("dependentSchemas").Fields(), queue[0].Get("dependencies").Fields()) {
			next = append(next, entry.Value)
		}
		for _, each := range next {
			if each == node {
				return true
			} else if each != nil && !seen[each] {
				seen[each], queue = true, append(queue, each)
			}
		}
	}
	return false
}

// absorb adds what from says to into, without changing any value that either holds.
func absorb(into, from *jsonx.Value) {
	for _, member := range from.Fields() {
		switch own := into.Get(member.Key); {
		case own == nil:
			into.Set(member.Key, member.Value)
		case member.Key == "required":
			into.Set("required", arrayOf(stringsOf(jsonx.NewArray(slices.Concat(own.List(), member.Value.List())...))))
		case member.Key == "properties":
			both := &jsonx.Value{Kind: jsonx.Object, Members: slices.Clone(own.Fields())}
			for _, property := range member.Value.Fields() {
				if both.Get(property.Key) == nil {
					both.Set(property.Key, property.Value)
				}
			}
			into.Set("properties", both)
		}
	}
}
