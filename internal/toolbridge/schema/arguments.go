package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// ErrNotObject means that arguments are not a complete JSON object.
var ErrNotObject = errors.New("the arguments are not a complete JSON object")

// Decode reads what a model sent as the arguments for the original schema at place. It undoes the
// dialect's renaming, and lists each repair that it makes.
func (a Adapted) Decode(place Place, sent string) (arguments *jsonx.Value, repairs []string, err error) {
	if text := strings.TrimSpace(sent); text == "" || text == "null" {
		return jsonx.NewObject(), nil, nil
	}
	arguments, err = jsonx.Parse(sent)
	if arguments.Is(jsonx.String) {
		arguments, err = jsonx.Parse(arguments.Text)
		repairs = append(repairs, "decoded the arguments from a string")
	}
	if err != nil || !arguments.Is(jsonx.Object) {
		return nil, nil, ErrNotObject
	}
	return a.repair(place, arguments, "", &repairs), repairs, nil
}

// repair decodes JSON inside a string only where the schema forbids a string, and drops a null only
// where it is forbidden and the property may be left out.
func (a Adapted) repair(place Place, value *jsonx.Value, path string, repairs *[]string) *jsonx.Value {
	if value.Is(jsonx.String) && !place.allows(value) {
		if inner, err := jsonx.Parse(value.Text); err == nil && place.allows(inner) {
			*repairs = append(*repairs, fmt.Sprintf("%s: decoded %s from a string", path, inner.Kind))
			value = inner
		}
	}
	for i, item := range value.Items {
		value.Items[i] = a.repair(place.Item(i), item, path+"["+strconv.Itoa(i)+"]", repairs)
	}
	kept := value.Members[:0]
	for _, member := range value.Members {
		if original, renamed := a.renamed[member.Key]; renamed && slices.Contains(place.Names(), original) && value.Get(original) == nil {
			member.Key = original
		}
		inner, at := place.Property(member.Key), strings.TrimPrefix(path+"."+member.Key, ".")
		if member.Value.Is(jsonx.Null) && !inner.allows(member.Value) && !place.Requires(member.Key) {
			*repairs = append(*repairs, at+": left out, since it was null")
			continue
		}
		kept = append(kept, jsonx.Member{Key: member.Key, Value: a.repair(inner, member.Value, at, repairs)})
	}
	value.Members = kept
	return value
}

// allows reports whether a value's type is among those allowed here. A type that is only implied
// by properties or items rules nothing out for a validator, but says what was meant.
func (p Place) allows(value *jsonx.Value) bool {
	types := p.Types()
	return len(types) == 0 || slices.Contains(types, string(value.Kind)) ||
		(value.Is(jsonx.Number) && slices.Contains(types, "integer")) ||
		(value.Is(jsonx.Null) && p.Keyword("nullable").Plain() == "true")
}

// FromText gives what a person typed the type that the schema asks for. Where any type will do,
// JSON is read as JSON and anything else as a string.
func (p Place) FromText(text string) (*jsonx.Value, error) {
	types, trimmed := p.Types(), strings.TrimSpace(text)
	for _, choice := range p.Choices() {
		if choice.Value.Plain() == text {
			return choice.Value, nil
		}
	}
	parsed, err := jsonx.Parse(strings.TrimPrefix(trimmed, "+"))
	takesText := len(types) == 0 || slices.Contains(types, "string")
	if err == nil && !parsed.Is(jsonx.String) && p.allows(parsed) && (!takesText || len(types) == 0 || parsed.Is(jsonx.Array) || parsed.Is(jsonx.Object)) {
		return parsed, nil
	}
	if takesText {
		return jsonx.NewString(text), nil
	}
	if word := strings.ToLower(trimmed); slices.Contains(types, "boolean") && among(" true yes y on 1 false no n off 0 ", word) {
		return &jsonx.Value{Kind: jsonx.Boolean, Text: strconv.FormatBool(among(" true yes y on 1 ", word))}, nil
	}
	if number, err := strconv.ParseFloat(trimmed, 64); err == nil && p.allows(&jsonx.Value{Kind: jsonx.Number}) {
		if parsed, err := jsonx.Parse(strconv.FormatFloat(number, 'f', -1, 64)); err == nil {
			return parsed, nil
		}
	}
	hint := ""
	if slices.Contains(types, "array") || slices.Contains(types, "object") {
		hint = ", written as JSON"
	}
	return nil, fmt.Errorf("expected %s%s, not %q", strings.Join(slices.Compact(types), " or "), hint, text)
}
