package skills

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

func (v view) prompts() []*mcp.Prompt {
	listed := []*mcp.Prompt{}
	for _, f := range v.files {
		if f.prompt == "" {
			continue
		}
		prompt := &mcp.Prompt{Name: f.prompt, Description: f.description}
		for _, argument := range f.template.Arguments {
			prompt.Arguments = append(prompt.Arguments, &mcp.PromptArgument{Name: argument.Name, Description: argument.Description, Required: argument.Required})
		}
		listed = append(listed, prompt)
	}
	return listed
}

func invalid(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func (v view) prompt(name string, values map[string]string) (*mcp.GetPromptResult, error) {
	at := slices.IndexFunc(v.files, func(f *file) bool { return f.prompt == name && name != "" })
	if at < 0 {
		var names []string
		for _, prompt := range v.prompts() {
			names = append(names, prompt.Name)
		}
		return nil, invalid("there is no prompt %q%s; list the prompts for those that there are", name, suggest.Hint(name, names))
	}
	f := v.files[at]
	var known, missing []string
	for _, argument := range f.template.Arguments {
		if _, given := values[argument.Name]; argument.Required && !given {
			missing = append(missing, argument.Name)
		}
		known = append(known, argument.Name)
	}
	if len(missing) > 0 {
		return nil, invalid("the prompt %s needs a value for %s", name, strings.Join(missing, " and "))
	}
	for _, given := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, given) {
			return nil, invalid("the prompt %s has no argument %q%s", name, given, suggest.Hint(given, known))
		}
	}
	result := &mcp.GetPromptResult{Description: f.description, Messages: []*mcp.PromptMessage{}}
	for _, message := range f.template.Render(values) {
		result.Messages = append(result.Messages, &mcp.PromptMessage{Role: mcp.Role(message.Role), Content: &mcp.TextContent{Text: message.Text()}})
	}
	return result, nil
}
