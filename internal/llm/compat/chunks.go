package compat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

func hasError(event gjson.Result) bool {
	found := event.Get("error")
	return found.Type == gjson.JSON || found.Str != ""
}

// addChunk takes one Chat Completions chunk, or a whole completion.
func (a *assembly) addChunk(data string) error {
	chunk := gjson.Parse(data)
	if chunk.IsArray() {
		chunk = chunk.Get("0")
	}
	choice := chunk.Get("choices.0")
	if hasError(chunk) || chunk.Get("object").Str == "error" {
		return bodyFailure(chunk.Raw)
	} else if hasError(choice) {
		return bodyFailure(choice.Raw)
	}
	for _, usage := range []gjson.Result{chunk.Get("usage"), chunk.Get("x_groq.usage")} {
		if usage.Get("prompt_tokens").Exists() {
			a.usage = llm.Usage{
				Input: int(usage.Get("prompt_tokens").Int()), Output: int(usage.Get("completion_tokens").Int()),
				Cached: int(max(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int())),
			}
		}
	}
	delta := choice.Get("delta")
	if whole := choice.Get("message"); !delta.Exists() && whole.Exists() {
		delta, a.finished = whole, true
	}
	if reason := choice.Get("finish_reason").String(); reason != "" {
		a.finished, a.reason = true, reason
	}
	reasoning := delta.Get("reasoning_content").Str
	a.echoReasoning = a.echoReasoning || reasoning != ""
	a.addReasoning(cmp.Or(reasoning, delta.Get("reasoning").Str))
	a.addContent(delta.Get("content"))
	a.addAnswer(delta.Get("refusal").Str)
	for _, detail := range delta.Get("reasoning_details").Array() {
		a.addDetail(detail.Raw)
	}
	for _, field := range signatureFields() {
		if value := delta.Get(field); value.Type != gjson.Null {
			a.keep(field, value.Raw)
		}
	}
	for _, piece := range delta.Get("tool_calls").Array() {
		a.addCallPiece(piece)
	}
	return nil
}

func signatureFields() [2]string { return [2]string{"extra_content", "thought_signature"} }

func (a *assembly) addContent(content gjson.Result) {
	if !content.IsArray() {
		a.addText(content.Str)
		return
	}
	for _, part := range content.ForEach {
		a.addText(cmp.Or(part.Str, part.Get("text").Str))
		for _, thought := range part.Get("thinking").Array() {
			a.addReasoning(cmp.Or(thought.Str, thought.Get("text").Str))
		}
	}
}

// addDetail joins the pieces of one block of reasoning, whose signature covers its whole text.
func (a *assembly) addDetail(raw string) {
	detail, err := jsonx.Parse(raw)
	if err != nil || !detail.Is(jsonx.Object) {
		return
	}
	if n := len(a.details); n > 0 {
		last, kind := a.details[n-1], detail.Get("type").Str()
		if field := strings.TrimPrefix(kind, "reasoning."); (field == "text" || field == "summary") &&
			last.Get("type").Str() == kind && last.Get("index").String() == detail.Get("index").String() && last.Get("signature").Str() == "" {
			joined := last.Get(field).Str() + detail.Get(field).Str()
			for _, member := range detail.Members {
				if !member.Value.Is(jsonx.Null) {
					last.Set(member.Key, member.Value)
				}
			}
			last.Set(field, jsonx.NewString(joined))
			return
		}
	}
	a.details = append(a.details, detail)
}

type partialCall struct {
	index, id, name string
	arguments       strings.Builder
	extra           *jsonx.Value
}

// complete reports whether the arguments so far are a whole JSON value.
func (p *partialCall) complete() bool { return jsonx.Check(p.arguments.String()) == nil }

// endsBefore reports whether a piece cannot be more of this call. Named means that the call has the name of a tool.
func (p *partialCall) endsBefore(id, name, arguments string, named bool) bool {
	sofar, newID := strings.TrimSpace(p.arguments.String()), id != "" && id != p.id
	opens := strings.HasPrefix(strings.TrimSpace(arguments), "{")
	switch {
	case name != "" && name != p.name && p.name != "":
		return newID || named || sofar != ""
	case sofar == "":
		return name != "" && p.name != "" && newID && p.index == "" && (arguments == "" || jsonx.Check(arguments) == nil)
	case opens && name != "" && newID && !strings.ContainsAny(sofar[len(sofar)-1:], ":,[") && jsonx.Check(arguments) == nil:
		return true // This call was cut short.
	}
	// At one index, a new id with the same name and nothing else is this call's tail.
	return (opens || (name != "" && newID && (arguments != "" || p.index == ""))) && p.complete()
}

// addCallPiece adds to the call that a piece belongs to. Indexes and ids are missing, repeated or
// unstable on some endpoints, so a piece also starts a new call when it cannot continue the last.
func (a *assembly) addCallPiece(piece gjson.Result) {
	index, id := piece.Get("index").String(), piece.Get("id").String()
	name, arguments := piece.Get("function.name").String(), piece.Get("function.arguments").String()
	call := a.callFor(index, id)
	switch {
	case call == nil:
	case id != "" && id == call.id && arguments == call.arguments.String() && (name == "" || name == call.name) && call.complete():
		arguments = "" // The whole call again.
	case call.arguments.String() == "{}" && strings.HasPrefix(arguments, "{") && name == "":
		call.arguments.Reset() // A placeholder, then the real arguments.
	case call.endsBefore(id, name, arguments, slices.ContainsFunc(a.tools, func(tool llm.Tool) bool { return tool.Name == call.name })):
		name, call = cmp.Or(name, call.name), nil
	}
	if call == nil {
		call = &partialCall{index: index, extra: jsonx.NewObject()}
		a.calls = append(a.calls, call)
	}
	if call.id = cmp.Or(call.id, id); name != call.name && call.arguments.Len() == 0 {
		call.name += name
	}
	call.name = cmp.Or(call.name, name)
	call.arguments.WriteString(arguments)
	for _, field := range signatureFields() {
		if value, err := jsonx.Parse(piece.Get(field).Raw); err == nil && !value.Is(jsonx.Null) {
			call.extra.Set(field, value)
		}
	}
}

// callFor returns the latest call at index, preferring one with the id.
func (a *assembly) callFor(index, id string) *partialCall {
	var latest *partialCall
	for _, call := range slices.Backward(a.calls) {
		if index != "" && call.index != index {
			continue
		}
		if id == "" || call.id == id {
			return call
		}
		latest = cmp.Or(latest, call)
	}
	return latest
}
