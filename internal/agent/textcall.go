package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// isCallAsText reports whether a reply is a call to an offered tool, or ends in one, in one of the
// forms that chat templates use. Prose that mentions or quotes a call is an answer.
func isCallAsText(text string, tools []llm.Tool) bool {
	offered := func(name string) bool {
		return slices.ContainsFunc(tools, func(tool llm.Tool) bool { return tool.Name == name })
	}
	text = strings.TrimSpace(text)
	if at := strings.Index(text, "\n<tool_call>"); at >= 0 && strings.HasSuffix(text, "</tool_call>") {
		text = text[at+1:]
	}
	for _, opening := range []string{"```json", "```", "<tool_call>", "[TOOL_CALLS]", "<|python_tag|>"} {
		text = strings.TrimSpace(strings.TrimPrefix(text, opening))
	}
	if rest, ok := strings.CutPrefix(text, "<function="); ok {
		name, _, _ := strings.Cut(rest, ">")
		return offered(name)
	}
	if name, _, ok := strings.Cut(text, "[ARGS]"); ok {
		return offered(name)
	}
	text, _, _ = strings.Cut(strings.TrimSuffix(text, "```"), "</tool_call>")
	call, err := jsonx.Parse(text)
	if err != nil {
		return false
	}
	if items := call.List(); len(items) > 0 {
		call = items[0]
	}
	call = cmp.Or(call.Get("function"), call)
	return offered(call.Get("name").Str()) && cmp.Or(call.Get("arguments"), call.Get("parameters")) != nil
}
