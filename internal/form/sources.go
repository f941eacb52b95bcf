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
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
)

// Object asks for the properties of a JSON Schema that given lacks, and returns them all, typed and valid.
// Without a terminal it asks nothing.
func Object(ctx context.Context, console *term.Console, inputSchema string, given map[string]string) (*jsonx.Value, error) {
	root, values := schema.Root(inputSchema), map[string]string{}
	maps.Copy(values, given)
	validator := schema.NewValidator(inputSchema)
	var fields []Field
	for _, name := range root.Names() {
		fields = append(fields, propertyField(root, name, validator))
	}
	for {
		if console.Interactive {
			if err := Fill(ctx, console, fields, values); err != nil {
				return nil, err
			}
		}
		object, err := Typed(inputSchema, values)
		if err == nil || !console.Interactive || len(given) > 0 || len(fields) == 0 {
			return object, err
		}
		// Each value was valid alone, so it is their combination that is not.
		console.Out.Linef(render.Red, "  %v", err)
		clear(values)
	}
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
	return object, fault.Usage.Wrap(schema.NewValidator(inputSchema).Validate(object))
}

func propertyField(root schema.Place, name string, validator *schema.Validator) Field {
	place := root.Property(name)
	field := Field{Name: name, Required: root.Requires(name), Description: place.Keyword("description").Str()}
	if title := place.Keyword("title").Str(); field.Description == "" && !strings.EqualFold(title, name) {
		field.Description = title
	}
	if fallback := place.Keyword("default"); fallback != nil && !fallback.Is(jsonx.Null) {
		field.Default = fallback.Plain()
	}
	for _, choice := range place.Choices() {
		field.Choices, field.Labels = append(field.Choices, choice.Value.Plain()), append(field.Labels, choice.Title)
	}
	types := slices.Compact(slices.DeleteFunc(place.Types(), func(name string) bool { return name == "null" }))
	switch hint := strings.Join(types, " or "); {
	case len(field.Choices) > 0 || hint == "string":
	case hint == "boolean":
		field.Hint, field.Default = "yes or no", strings.NewReplacer("true", "yes", "false", "no").Replace(field.Default)
	case hint == "array" || hint == "object":
		field.Hint = "JSON " + hint
		for _, choice := range place.Item(0).Choices() {
			field.Description += " " + choice.Value.String()
		}
	default:
		field.Hint = hint
	}
	field.Check = func(text string) error {
		value, err := place.FromText(text)
		if err != nil {
			return err
		}
		return validator.ValidateProperty(name, value)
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
		if !slices.Contains(template.Varnames(), name) {
			return "", fault.Usage.Errorf("%s has no variable %q", uriTemplate, name)
		}
		variables.Set(name, uritemplate.String(value))
	}
	uri, err := template.Expand(variables)
	if err != nil {
		return "", fmt.Errorf("cannot expand %s: %w", uriTemplate, err)
	}
	return uri, nil
}
