package compat

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// number returns the first number that one of the patterns captures, or 0.
func (f *failure) number(patterns ...string) int {
	for _, pattern := range patterns {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(f.body); match != nil {
			number, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")) // Too many digits give 0 or the largest int.
			return number
		}
	}
	return 0
}

// refusal recognises the causes that a changed request can avoid.
func (f *failure) refusal(request llm.Request) *llm.RefusalError {
	const n = `(\d[\d,]*)`
	hasImages := slices.ContainsFunc(request.Messages, func(m llm.Message) bool { return len(m.Images()) > 0 })
	malformed := f.status == http.StatusBadRequest || f.status == http.StatusUnprocessableEntity
	switch {
	case f.kind != refused || f.status == http.StatusUnauthorized:
		return nil
	case f.status == http.StatusRequestEntityTooLarge || f.mentions("context_length_exceeded", "maximum context length", "reduce the length",
		"too large for model", "prompt is too long", "input token count", "available context size", "than the context length",
		"exceeds the context", "maximum prompt length", "request too large", "maximum model length", "context the overflows"):
		return &llm.RefusalError{
			Cause: llm.Overflow,
			Window: f.number(`context length (?:is|of)(?: only)? `+n, `too large for model with `+n, `> `+n+` maximum`, `tokens allowed \(?`+n,
				`"n_ctx":\s*`+n, `context size \(`+n, `n_ctx: `+n, `context length \(`+n, `limit(?: of|:)? `+n, `(?:prompt|model) length (?:is|of) `+n),
			Counted: f.number(`resulted in `+n, `too long: `+n, `input token count \(`+n, `"n_prompt_tokens":\s*`+n, `prompt contains `+n, `request has `+n),
		}
	case len(request.Tools) > 0 && f.mentions("does not support tools", "support tool use", "tools is not supported", "tools are not supported",
		"tool calling is not supported", "function calling is not", "not support function calling", "requires --jinja", "enable-auto-tool-choice"):
		return &llm.RefusalError{Cause: llm.NoTools}
	case malformed && f.blamedTool(request.Tools) != "":
		return &llm.RefusalError{Cause: llm.BadTool, Tool: f.blamedTool(request.Tools)}
	case hasImages && (malformed || f.mentions("image", "vision", "multimodal")):
		return &llm.RefusalError{Cause: llm.NoImages}
	}
	return nil
}

// blamedTool finds the tool that a refusal names, by position or by name.
func (f *failure) blamedTool(tools []llm.Tool) string {
	for _, pattern := range []string{`function_?declarations\[(\d+)\]`, `tools\[(\d+)\]`, `tools[./](\d+)\b`} {
		if at := f.number(pattern); regexp.MustCompile(pattern).MatchString(f.body) && at < len(tools) {
			return tools[at].Name
		}
	}
	for _, tool := range tools {
		if f.mentions("schema for function '" + strings.ToLower(tool.Name) + "'") {
			return tool.Name
		}
	}
	return ""
}
