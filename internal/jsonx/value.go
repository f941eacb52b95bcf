// Package jsonx handles foreign JSON without losing key order or the digits of numbers.
package jsonx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting accepted in foreign JSON.
const MaxDepth = 256

// A Kind is a JSON type, by its JSON Schema name.
type Kind string

// The kinds.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// A Value is a JSON value that can be edited. Its reading methods accept nil as "absent".
type Value struct {
	Kind Kind
	// Text is a string's content, or the literal of another scalar.
	Text    string
	Items   []*Value
	Members []Member
}

// A Member is one key of an object, with its value.
type Member struct {
	Key   string
	Value *Value
}

// NewString returns a string value.
func NewString(text string) *Value { return &Value{Kind: String, Text: text} }

// NewObject returns an object with the given members.
func NewObject(members ...Member) *Value { return &Value{Kind: Object, Members: members} }

// NewArray returns an array of the given items.
func NewArray(items ...*Value) *Value { return &Value{Kind: Array, Items: items} }

// ErrTooDeep reports nesting past MaxDepth.
var ErrTooDeep = fmt.Errorf("JSON nested more than %d levels deep", MaxDepth)

// Check reports why text is not acceptable JSON.
func Check(text string) error {
	if tooDeep(text) {
		return ErrTooDeep
	}
	if !gjson.Valid(text) {
		return errors.New("not valid JSON")
	}
	return nil
}

func tooDeep(text string) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > MaxDepth {
				return true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return false
}

// Parse reads one JSON value.
func Parse(text string) (*Value, error) {
	if err := Check(text); err != nil {
		return nil, err
	}
	return build(gjson.Parse(text)), nil
}

func build(node gjson.Result) *Value {
	switch {
	case node.IsObject():
		value := NewObject()
		seen := map[string]bool{}
		for key, member := range node.ForEach {
			if seen[key.Str] {
				value.Set(key.Str, build(member))
				continue
			}
			seen[key.Str] = true
			value.Members = append(value.Members, Member{key.Str, build(member)})
		}
		return value
	case node.IsArray():
		value := NewArray()
		for _, item := range node.ForEach {
			value.Items = append(value.Items, build(item))
		}
		return value
	case node.Type == gjson.String:
		return NewString(node.Str)
	case node.Type == gjson.Number:
		return &Value{Kind: Number, Text: node.Raw}
	case node.IsBool():
		return &Value{Kind: Boolean, Text: node.String()}
	}
	return &Value{Kind: Null, Text: "null"}
}

// Is reports whether v is present and of the kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Str returns a string's content, and "" for anything else.
func (v *Value) Str() string {
	if !v.Is(String) {
		return ""
	}
	return v.Text
}

// Plain returns a string's content, and the JSON of anything else.
func (v *Value) Plain() string {
	if v.Is(String) {
		return v.Text
	}
	return v.String()
}

// List returns an array's items, and nil for anything else.
func (v *Value) List() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// Fields returns an object's members, and nil for anything else.
func (v *Value) Fields() []Member {
	if v == nil {
		return nil
	}
	return v.Members
}

// Get returns the member called key, or nil.
func (v *Value) Get(key string) *Value {
	for _, member := range v.Fields() {
		if member.Key == key {
			return member.Value
		}
	}
	return nil
}

// Set replaces the member called key, or adds it at the end.
func (v *Value) Set(key string, value *Value) {
	for i := range v.Members {
		if v.Members[i].Key == key {
			v.Members[i].Value = value
			return
		}
	}
	v.Members = append(v.Members, Member{key, value})
}

// Delete removes the member called key and returns it, or nil.
func (v *Value) Delete(key string) *Value {
	old := v.Get(key)
	if old != nil {
		v.Members = slices.DeleteFunc(v.Members, func(m Member) bool { return m.Key == key })
	}
	return old
}

// Clone returns a deep copy.
func (v *Value) Clone() *Value {
	if v == nil {
		return nil
	}
	clone := &Value{Kind: v.Kind, Text: v.Text}
	for _, item := range v.Items {
		clone.Items = append(clone.Items, item.Clone())
	}
	for _, member := range v.Members {
		clone.Members = append(clone.Members, Member{member.Key, member.Value.Clone()})
	}
	return clone
}
