package schema

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Validator checks values against a schema, which it compiles on first use. Parts of the schema
// that are broken or need the network allow anything: the server has the last word.
type Validator struct {
	compiled func() (*jsonschema.Resolved, error)
}

// NewValidator returns a validator for a schema's JSON.
func NewValidator(schema string) *Validator {
	return &Validator{sync.OnceValues(func() (*jsonschema.Resolved, error) { return compile(schema) })}
}

// Err returns why the schema cannot be used at all, in which case everything is valid.
func (v *Validator) Err() error {
	_, err := v.compiled()
	return err
}

func compile(text string) (*jsonschema.Resolved, error) {
	root, err := jsonx.Parse(text)
	if err != nil || !root.Is(jsonx.Object) {
		return nil, errors.New("the schema is not a JSON object")
	}
	if strings.Contains(root.Delete("$schema").Str(), "draft-0") {
		root.Set("$schema", jsonx.NewString("http://json-schema.org/draft-07/schema#"))
	}
	loosen(root, root)
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(root.String()), &schema); err != nil {
		return nil, err
	}
	return schema.Resolve(nil)
}

// loosen removes what the validator would refuse or never finish.
func loosen(root, node *jsonx.Value) {
	if !node.Is(jsonx.Object) {
		return
	}
	if ref := node.Get("$ref"); ref != nil && (resolve(root, ref.Str()) == nil || !strings.HasPrefix(ref.Text, "#") || loops(root, node)) {
		node.Delete("$ref")
	}
	if node.Get("type") != nil {
		types := typesOf(jsonx.NewObject(jsonx.Member{Key: "type", Value: node.Delete("type")}))
		if len(types) > 0 && node.Get("nullable").Plain() == "true" && !slices.Contains(types, "null") {
			types = append(types, "null")
		}
		if len(types) == 1 {
			node.Set("type", jsonx.NewString(types[0]))
		} else if len(types) > 1 {
			node.Set("type", arrayOf(types))
		}
	}
	node.Members = slices.DeleteFunc(node.Members, func(member jsonx.Member) bool {
		if member.Key == "pattern" {
			_, err := regexp.Compile(member.Value.Text)
			return err != nil || !wellFormed(member)
		}
		// Decimal steps fail in binary floating point, and huge bounds overflow.
		return !wellFormed(member) || among(" $id id $dynamicRef ", member.Key) || (among(holdsTable, member.Key) && !member.Value.Is(jsonx.Object)) ||
			(member.Key == "multipleOf" && strings.ContainsAny(member.Value.Text, ".e")) || (among(" maxLength maxItems ", member.Key) && len(member.Value.Text) > 9)
	})
	for _, inner := range subschemas(node) {
		loosen(root, inner)
	}
}

// Validate returns what is wrong with a value, naming the property.
func (v *Validator) Validate(value *jsonx.Value) error {
	resolved, _ := v.compiled()
	if resolved == nil {
		return nil
	}
	var instance any
	if err := json.Unmarshal([]byte(value.String()), &instance); err != nil {
		return err
	}
	if err := resolved.Validate(instance); err != nil {
		return errors.New(tidy(err.Error()))
	}
	return nil
}

// ValidateProperty checks one member by itself, whatever the others may be.
func (v *Validator) ValidateProperty(name string, value *jsonx.Value) error {
	err := v.Validate(jsonx.NewObject(jsonx.Member{Key: name, Value: value}))
	if err == nil || (!strings.HasPrefix(err.Error(), name+":") && !strings.HasPrefix(err.Error(), name+".")) {
		return nil
	}
	return err
}

// tidy replaces the library's chain of "validating POINTER:" with the path of the property.
func tidy(message string) string {
	var path []string
	for {
		rest, found := strings.CutPrefix(message, "validating ")
		pointer, after, more := strings.Cut(rest, ": ")
		if !found || !more {
			break
		}
		if steps := strings.Split(pointer, "/"); len(steps) > 2 && steps[len(steps)-2] == "properties" {
			path = append(path, steps[len(steps)-1])
		}
		message = after
	}
	if message = words.Clip(strings.TrimPrefix(message, "required: "), 400); len(path) > 0 {
		return strings.Join(path, ".") + ": " + message
	}
	return message
}
