package compat

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// An object writes a JSON object member by member, in the order given.
type object []byte

func (o object) raw(key, value string) object {
	if len(o) == 0 {
		o = append(o, '{')
	} else if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(append(jsonx.AppendString(o, key), ':'), value...)
}

func (o object) text(key, value string) object { return jsonx.AppendString(o.raw(key, ""), value) }

// open starts an object as the next element of the array that o ends in.
func (o object) open() object { return append(o.next(), '{') }

func (o object) close() object { return append(o, '}') }

func (o object) next() object {
	if o[len(o)-1] == '[' {
		return o
	}
	return append(o, ',')
}

func (o object) String() string { return string(o) + "}" }

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func dataURL(image *llm.Image) string { return "data:" + image.MIME + ";base64," + image.Data }

// A body is a request's top-level fields. Those in the endpoint's own Body replace ours; null removes one.
type body struct {
	object
	extra *jsonx.Value
}

func (b *body) set(key, value string) {
	if b.extra.Get(key) == nil {
		b.object = b.raw(key, value)
	}
}

// setMessages writes an array in place, since every request repeats the whole conversation.
func (b *body) setMessages(key string, messages []llm.Message, write func(object, *llm.Message) object) {
	if b.extra.Get(key) != nil {
		return
	}
	const perMessage = 64
	size := 0
	for i := range messages {
		size += perMessage
		for _, part := range messages[i].Parts {
			size += len(part.Text)
		}
	}
	b.object = slices.Grow(b.object, size).raw(key, "[")
	for i := range messages {
		b.object = write(b.object, &messages[i])
	}
	b.object = append(b.object, ']')
}

func (c *Client) newBody(options llm.Options) *body {
	b := &body{extra: c.Body}
	b.set("model", jsonx.Quote(c.Model))
	b.set("stream", "true")
	if options.Temperature != nil {
		b.set("temperature", strconv.FormatFloat(*options.Temperature, 'g', -1, 64))
	}
	return b
}

func (b *body) finish() []byte {
	for _, member := range b.extra.Fields() {
		if !member.Value.Is(jsonx.Null) {
			b.object = b.raw(member.Key, member.Value.String())
		}
	}
	return b.close()
}

func isChoiceMode(choice string) bool {
	return choice == "auto" || choice == "none" || choice == "required"
}

func (c *Client) chatBody(request llm.Request, dialect llm.Dialect) []byte {
	options := request.Options
	b := c.newBody(options)
	if !dialect.NoStreamOptions && !c.noStreamOptions.Load() {
		b.set("stream_options", `{"include_usage":true}`)
	}
	if options.Seed != nil {
		b.set(cmp.Or(dialect.SeedField, "seed"), strconv.Itoa(*options.Seed))
	}
	if options.MaxTokens > 0 {
		b.set(cmp.Or(dialect.MaxTokensField, "max_tokens"), strconv.Itoa(options.MaxTokens))
	}
	if options.Reasoning != "" {
		b.set("reasoning_effort", jsonx.Quote(options.Reasoning))
	}
	if len(options.Stop) > 0 {
		stops := make([]string, len(options.Stop))
		for i, stop := range options.Stop {
			stops[i] = jsonx.Quote(stop)
		}
		b.set("stop", array(stops))
	}
	endpoint := c.id()
	b.setMessages("messages", request.Messages, func(out object, message *llm.Message) object {
		return appendChatMessage(out, message, dialect, endpoint)
	})
	if tools := request.Tools; len(tools) > 0 {
		switch choice := options.ToolChoice; {
		case isChoiceMode(choice):
			b.set("tool_choice", jsonx.Quote(choice))
		case choice != "" && dialect.NoNamedChoice:
			tools = slices.DeleteFunc(slices.Clone(tools), func(tool llm.Tool) bool { return tool.Name != choice })
			b.set("tool_choice", `"required"`)
		case choice != "":
			b.set("tool_choice", `{"type":"function","function":{"name":`+jsonx.Quote(choice)+"}}")
		}
		b.set("tools", string(llm.ToolsJSON(tools)))
	}
	return b.finish()
}

func appendChatMessage(out object, message *llm.Message, dialect llm.Dialect, endpoint string) object {
	out = out.open().text("role", string(message.Role))
	if images := message.Images(); len(images) > 0 && message.Role == llm.User {
		parts := []string{object{}.text("type", "text").text("text", message.Text()).String()}
		for _, image := range images {
			parts = append(parts, object{}.text("type", "image_url").raw("image_url", object{}.text("url", dataURL(image)).String()).String())
		}
		out = out.raw("content", array(parts))
	} else if text := message.Text(); text == "" && len(message.Calls) > 0 {
		out = out.raw("content", "null")
	} else {
		out = out.text("content", text)
	}
	if message.Role == llm.Result {
		out = out.text("tool_call_id", wireID(message.CallID, dialect))
	}
	ours := message.Echo != nil && message.Echo.Endpoint == endpoint
	if ours {
		for _, key := range slices.Sorted(maps.Keys(message.Echo.Fields)) {
			out = out.raw(key, string(message.Echo.Fields[key]))
		}
	}
	if dialect.NeedsReasoning && message.Role == llm.Assistant && (!ours || message.Echo.Fields["reasoning_content"] == nil) {
		out = out.text("reasoning_content", "")
	}
	calls := make([]string, len(message.Calls))
	for i, call := range message.Calls {
		entry := object{}.text("id", wireID(call.ID, dialect)).text("type", "function").
			raw("function", object{}.text("name", wireName(call.Name)).text("arguments", call.Arguments).String())
		if extra, err := jsonx.Parse(string(call.Extra)); ours && err == nil {
			for _, member := range extra.Fields() {
				entry = entry.raw(member.Key, member.Value.String())
			}
		} else if !ours && i == 0 && dialect.ForeignCallExtra != "" {
			entry = entry.raw("extra_content", dialect.ForeignCallExtra)
		}
		calls[i] = entry.String()
	}
	if len(calls) > 0 {
		out = out.raw("tool_calls", array(calls))
	}
	return out.close()
}

// wireID returns a call's id, or a stand-in where the endpoint would refuse it. One id always gives the same.
func wireID(id string, dialect llm.Dialect) string {
	const shortID, longestID = 9, 40
	illegal := func(r rune) bool { return !words.IsAlphanumeric(r) && (dialect.ShortIDs || (r != '_' && r != '-')) }
	if len(id) <= longestID && !strings.ContainsFunc(id, illegal) && (!dialect.ShortIDs || len(id) == shortID) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])[:shortID]
}

// wireName keeps a name that the model made up from spoiling every later request.
func wireName(name string) string {
	name = strings.Map(func(r rune) rune {
		if words.IsAlphanumeric(r) || r == '-' {
			return r
		}
		return '_'
	}, cmp.Or(name, "_"))
	return name[:min(len(name), 64)]
}
