package form

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Object asks for the properties of a JSON Schema that given lacks, and returns them all, typed and valid.
// If any were given, it asks only for the required ones. Without a terminal it asks nothing.
func Object(ctx context.Context, console *term.Console, inputSchema string, given map[string]string) (*jsonx.Value, error) {
	if !console.Interactive {
		return Typed(inputSchema, given)
	}
	root, validator := schema.Root(inputSchema), schema.NewValidator(inputSchema)
	var fields []Field
	for _, name := range propertyNames(root) {
		field := propertyField(root, name, validator)
		if text, isGiven := given[name]; isGiven {
			if err := field.Check(text); err != nil {
				return nil, fault.Usage.Wrap(err)
			}
		} else if field.Required || len(given) == 0 {
			fields = append(fields, field)
		}
	}
	for {
		values := map[string]string{}
		maps.Copy(values, given)
		if err := Fill(ctx, console, fields, values); err != nil {
			return nil, err
		}
		object, err := Typed(inputSchema, values)
		if err == nil || len(given) > 0 || len(fields) == 0 {
			return object, err
		}
		// Each value was valid alone, so it is their combination that is not.
		console.Out.Linef(render.Red, "  %v", err)
	}
}

// propertyNames returns the declared properties, then any that are only required.
func propertyNames(root schema.Place) []string {
	names := root.Names()
	for _, item := range root.Keyword("required").List() {
		if name := item.Str(); root.Requires(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Typed gives each value the type that the schema asks for, and validates the whole.
func Typed(inputSchema string, values map[string]string) (*jsonx.Value, error) {
	root, object := schema.Root(inputSchema), jsonx.NewObject()
	for _, name := range slices.Concat(root.Names(), slices.Sorted(maps.Keys(values))) {
		if text, given := values[name]; given {
			value, err := root.Property(name).FromText(text)
			if err != nil {
				return nil, fault.Usage.Errorf("%s: %w", name, err)
			}
			object.Set(name, value)
		}
	}
	return object, Validate(inputSchema, object)
}

// Validate says, in words for a person, what a JSON Schema finds wrong with an object.
func Validate(inputSchema string, object *jsonx.Value) error {
	root, validator := schema.Root(inputSchema), schema.NewValidator(inputSchema)
	err := validator.Validate(object)
	if err == nil {
		return nil
	}
	for _, member := range object.Fields() {
		if err := validateProperty(root, validator, member); err != nil {
			return fault.Usage.Wrap(err)
		}
	}
	missing := slices.DeleteFunc(propertyNames(root), func(name string) bool { return !root.Requires(name) || object.Get(name) != nil })
	if len(missing) > 0 {
		return fault.Usage.Errorf("missing the required %s", strings.Join(missing, " and "))
	}
	return fault.Usage.Wrap(err)
}

// validateProperty rewords the commonest refusals, which the validator puts in its own terms.
func validateProperty(root schema.Place, validator *schema.Validator, member jsonx.Member) error {
	err := validator.ValidateProperty(member.Key, member.Value)
	if err == nil {
		return nil
	}
	place, shown := root.Property(member.Key), words.Clip(member.Value.String(), 80)
	if choices := choiceTexts(place); len(choices) > 0 {
		return fmt.Errorf("%s: expected one of %s, not %s", member.Key, words.Clip(strings.Join(choices, ", "), 400), shown)
	}
	if member.Value.Is(jsonx.Number) && place.Keyword("multipleOf") == nil && (slices.Contains(place.Types(), "integer") || slices.Contains(place.Types(), "number")) {
		return fmt.Errorf("%s: expected %s, not %s", member.Key, typeHint(place), shown)
	}
	return err
}

func choiceTexts(place schema.Place) []string {
	var texts []string
	for _, choice := range place.Choices() {
		texts = append(texts, choice.Value.Plain())
	}
	return texts
}

// typeHint says what a place takes, with the bounds of a number or the format of a string.
func typeHint(place schema.Place) string {
	hint := strings.Join(slices.Compact(slices.DeleteFunc(place.Types(), func(name string) bool { return name == "null" })), " or ")
	switch hint {
	case "string":
		return words.Clip(place.Keyword("format").Str(), 30)
	case "boolean":
		return yesOrNo
	case "array", "object":
		return "JSON " + hint
	}
	var bounds []string
	for _, bound := range [][2]string{{"minimum", "from"}, {"exclusiveMinimum", "above"}, {"maximum", "up to"}, {"exclusiveMaximum", "below"}} {
		// Generated schemas give every integer the bounds of a double, which say nothing.
		if value := place.Keyword(bound[0]); value.Is(jsonx.Number) && !strings.HasSuffix(value.Text, "9007199254740991") {
			bounds = append(bounds, bound[1], value.Text)
		}
	}
	return strings.TrimSpace(hint + " " + strings.Join(bounds, " "))
}

const yesOrNo = "yes or no"

func propertyField(root schema.Place, name string, validator *schema.Validator) Field {
	place := root.Property(name)
	field := Field{Name: name, Required: root.Requires(name), Description: place.Keyword("description").Str(), Choices: choiceTexts(place)}
	if title := place.Keyword("title").Str(); field.Description == "" && !strings.EqualFold(title, strings.ReplaceAll(name, "_", " ")) {
		field.Description = title
	}
	if fallback := place.Keyword("default"); fallback != nil && !fallback.Is(jsonx.Null) {
		field.Default = fallback.Plain()
	}
	for _, choice := range place.Choices() {
		field.Labels = append(field.Labels, choice.Title)
	}
	if len(field.Choices) == 0 {
		field.Hint = typeHint(place)
	}
	if field.Hint == yesOrNo {
		field.Default = strings.NewReplacer("true", "yes", "false", "no").Replace(field.Default)
	}
	if items := place.Item(0).Choices(); len(items) > 0 {
		field.Description += " Any of:"
		for _, choice := range items {
			field.Description += " " + choice.Value.String()
		}
	} else if names := place.Names(); len(names) > 0 {
		field.Description += " Its keys: " + strings.Join(names, ", ")
	}
	field.Check = func(text string) error {
		value, err := place.FromText(text)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return validateProperty(root, validator, jsonx.Member{Key: name, Value: value})
	}
	return field
}

// PromptArguments asks for the arguments of a prompt that values lacks. If any were given, it asks
// only for the required ones. Without a terminal it asks nothing.
func PromptArguments(ctx context.Context, console *term.Console, prompt mcpctx.Prompt, values map[string]string) error {
	var fields []Field
	for _, argument := range prompt.Arguments {
		field := Field{Name: argument.Name, Description: argument.Description, Default: argument.Default, Required: argument.Required}
		if prompt.Server != nil {
			field.Suggest = suggester(ctx, prompt.Server, servers.Completion{Prompt: prompt.Name, Argument: argument.Name})
		}
		if console.Interactive && (argument.Required || len(values) == 0) {
			fields = append(fields, field)
		}
	}
	return Fill(ctx, console, fields, values)
}

func suggester(ctx context.Context, server *servers.Server, completion servers.Completion) func(string, map[string]string) []string {
	return func(typed string, others map[string]string) []string {
		completion.Typed, completion.Others = typed, others
		return server.Complete(ctx, completion)
	}
}

// URI expands an RFC 6570 template, asking for the variables that values lacks. Those in its query
// are optional. Server, which may be nil, suggests values.
func URI(ctx context.Context, console *term.Console, server *servers.Server, uriTemplate string, values map[string]string) (string, error) {
	template, err := uritemplate.New(uriTemplate)
	if err != nil {
		return "", fault.Usage.Errorf("%s is not a valid URI template: %w", uriTemplate, err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(template.Varnames(), name) {
			return "", fault.Usage.Errorf("%s has no variable %q%s", uriTemplate, name, suggest.Hint(name, template.Varnames()))
		}
	}
	path, _, _ := strings.Cut(strings.ReplaceAll(uriTemplate, "{&", "{?"), "{?")
	inPath, _ := uritemplate.New(path) // It is the start of a valid template, cut between expressions.
	var fields []Field
	for _, name := range template.Varnames() {
		field := Field{Name: name, Required: inPath != nil && slices.Contains(inPath.Varnames(), name)}
		if server != nil {
			field.Suggest = suggester(ctx, server, servers.Completion{Template: uriTemplate, Argument: name})
		}
		if _, given := values[name]; console.Interactive && (field.Required || len(values) == 0) {
			fields = append(fields, field)
		} else if field.Required && !given {
			return "", fault.Usage.Errorf("%s needs %s; add %s=VALUE, or type the whole URI", uriTemplate, name, name)
		}
	}
	if err := Fill(ctx, console, fields, values); err != nil {
		return "", err
	}
	variables := uritemplate.Values{}
	for name, value := range values {
		// An exploded path, as in {/path*}, is a list of segments.
		if variables.Set(name, uritemplate.String(value)); strings.Contains(uriTemplate, "{/"+name+"*}") {
			variables.Set(name, uritemplate.List(strings.Split(strings.TrimPrefix(value, "/"), "/")...))
		}
	}
	uri, err := template.Expand(variables)
	if err != nil {
		return "", fmt.Errorf("cannot expand %s: %w", uriTemplate, err)
	}
	return uri, nil
}
