package compat

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// responsesBody is stateless: nothing is stored at the endpoint, and reasoning travels encrypted.
func (c *Client) responsesBody(request llm.Request) []byte {
	options := request.Options
	b := c.newBody(options)
	b.set("store", "false")
	if !c.noEncrypted.Load() {
		b.set("include", array([]string{jsonx.Quote(string(openai.ResponseIncludeReasoningEncryptedContent))}))
	}
	if options.MaxTokens > 0 {
		const leastAccepted = 16
		b.set("max_output_tokens", strconv.Itoa(max(options.MaxTokens, leastAccepted)))
	}
	if options.Reasoning != "" {
		reasoning := object{}.text("effort", options.Reasoning)
		if !c.noSummaries.Load() {
			reasoning = reasoning.text("summary", "auto")
		}
		b.set("reasoning", reasoning.String())
	}
	endpoint := c.id()
	b.setMessages("input", request.Messages, func(out object, message *llm.Message) object {
		return appendResponsesItems(out, message, endpoint)
	})
	if len(request.Tools) == 0 {
		return b.finish()
	}
	tools := make([]string, len(request.Tools))
	for i, tool := range request.Tools {
		// Strict is the default here, and would make every optional argument required.
		tools[i] = object{}.text("type", "function").text("name", tool.Name).text("description", tool.Description).
			raw("parameters", tool.Schema).raw("strict", "false").String()
	}
	b.set("tools", array(tools))
	if choice := options.ToolChoice; isChoiceMode(choice) {
		b.set("tool_choice", jsonx.Quote(choice))
	} else if choice != "" {
		b.set("tool_choice", object{}.text("type", "function").text("name", choice).String())
	}
	return b.finish()
}

func appendResponsesItems(out object, message *llm.Message, endpoint string) object {
	if message.Role == llm.Result {
		return out.open().text("type", "function_call_output").text("call_id", wireID(message.CallID, llm.Dialect{})).text("output", message.Text()).close()
	}
	if message.Echo != nil && message.Echo.Endpoint == endpoint {
		for _, item := range message.Echo.Items {
			out = append(out.next(), item...)
		}
	}
	if images := message.Images(); len(images) > 0 && message.Role == llm.User {
		parts := []string{object{}.text("type", "input_text").text("text", message.Text()).String()}
		for _, image := range images {
			parts = append(parts, object{}.text("type", "input_image").text("image_url", dataURL(image)).String())
		}
		out = out.open().text("type", "message").text("role", string(message.Role)).raw("content", array(parts)).close()
	} else if text := message.Text(); text != "" {
		out = out.open().text("type", "message").text("role", string(message.Role)).text("content", text).close()
	}
	for _, call := range message.Calls {
		out = out.open().text("type", "function_call").text("call_id", wireID(call.ID, llm.Dialect{})).
			text("name", wireName(call.Name)).text("arguments", call.Arguments).close()
	}
	return out
}

// addResponsesEvent takes text from the deltas, and calls and reasoning from the finished items.
func (a *assembly) addResponsesEvent(data string) error {
	event := gjson.Parse(data)
	switch kind := event.Get("type").String(); kind {
	case "response.output_text.delta", "response.refusal.delta":
		a.addText(event.Get("delta").String())
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		a.addReasoning(event.Get("delta").String())
	case "response.reasoning_summary_part.done":
		a.addReasoning("\n\n")
	case "response.output_item.done":
		a.addItem(event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		return a.addResponse(event.Get("response"))
	case "error":
		return bodyFailure(data)
	case "":
		return a.addResponse(event) // The endpoint did not stream.
	}
	return nil
}

func (a *assembly) addItem(item gjson.Result) {
	a.itemsSeen++
	switch item.Get("type").String() {
	case "function_call":
		call := &partialCall{id: item.Get("call_id").String(), name: item.Get("name").String()}
		call.arguments.WriteString(item.Get("arguments").String())
		a.calls = append(a.calls, call)
	case "reasoning":
		// Without its content an item is only a reference to something that was not stored.
		if item.Get("encrypted_content").String() != "" {
			a.echo.Items = append(a.echo.Items, json.RawMessage(item.Raw))
		}
	case "message":
		if a.text.Len() == 0 && a.thought.empty() {
			for _, part := range item.Get("content").ForEach {
				a.addText(cmp.Or(part.Get("text").String(), part.Get("refusal").String()))
			}
		}
	}
}

func (a *assembly) addResponse(response gjson.Result) error {
	if hasError(response) || response.Get("status").String() == "failed" {
		return bodyFailure(response.Raw)
	}
	if !response.Get("output").Exists() && !response.Get("status").Exists() && !response.Get("usage").Exists() {
		return nil
	}
	items := response.Get("output").Array()
	for _, item := range items[min(a.itemsSeen, len(items)):] {
		a.addItem(item)
	}
	usage := response.Get("usage")
	a.usage = llm.Usage{
		Input: int(usage.Get("input_tokens").Int()), Output: int(usage.Get("output_tokens").Int()),
		Cached: int(usage.Get("input_tokens_details.cached_tokens").Int()),
	}
	a.finished, a.reason = true, response.Get("incomplete_details.reason").String()
	return nil
}
