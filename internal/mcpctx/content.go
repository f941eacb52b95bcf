// Package mcpctx turns prompts, resources and MCP content into messages.
package mcpctx

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// Providers refuse larger pictures.
const maxImage = 20 << 20

// ToolResult converts a call's result. All its text is one document, so that it is cut as one.
func ToolResult(tool string, result servers.Result) (parts []llm.Part, isError bool) {
	var texts []string
	var structured gjson.Result
	for key, value := range gjson.Parse(string(result)).ForEach {
		switch key.Str {
		case "isError":
			isError = value.Bool()
		case "structuredContent":
			structured = value
		case "content":
			for _, block := range value.Array() {
				if part := contentPart(block); part.Doc != nil || part.Image != nil {
					parts = append(parts, part)
				} else if part.Text != "" {
					texts = append(texts, part.Text)
				}
			}
		}
	}
	if parts = gathered(tool, parts); structured.Type != gjson.Null && !repeats(texts, structured) {
		texts = append(texts, structured.Get("@ugly").Raw)
	}
	if len(texts) == 0 && len(parts) == 0 {
		texts = []string{prompts.EmptyResult.String()}
	}
	if len(texts) == 0 {
		return parts, isError
	}
	// Long blocks stay apart, so that each is divided along its own structure.
	const long = 16 << 10
	if len(texts) > 8 || !slices.ContainsFunc(texts, func(text string) bool { return len(text) > long }) {
		texts = []string{strings.Join(texts, llm.Separator)}
	}
	documents := make([]llm.Part, len(texts))
	for i, text := range texts {
		documents[i].Doc = &llm.Document{Name: tool, Text: text}
	}
	return append(documents, parts...), isError
}

// repeats reports whether the text already says what the structured content does: it is JSON of
// about the same size, or holds the first values in it.
func repeats(texts []string, structured gjson.Result) bool {
	const sampled = 100
	isCopy := func(text string) bool {
		return len(text) > 200 && len(text)*2 > len(structured.Raw) && jsonx.Check(text) == nil
	}
	checked := 0
	var held func(gjson.Result) bool
	held = func(value gjson.Result) bool {
		if value.Type != gjson.JSON {
			checked++
			return slices.ContainsFunc(texts, func(text string) bool {
				return strings.Contains(text, value.String()) || strings.Contains(text, value.Raw)
			})
		}
		for _, inner := range value.ForEach {
			if checked < sampled && !held(inner) {
				return false
			}
		}
		return true
	}
	return slices.ContainsFunc(texts, isCopy) || (len(texts) > 0 && held(structured))
}

// gathered makes one document of many embedded texts, each under its URI, so that they are ranked together.
func gathered(tool string, parts []llm.Part) []llm.Part {
	const many = 8
	isText := func(part llm.Part) bool { return part.Doc != nil && part.Doc.Image == nil }
	var sections []string
	for _, part := range parts {
		if isText(part) {
			sections = append(sections, "## "+words.Clip(part.Doc.Name, 200)+llm.Separator+part.Doc.Text)
		}
	}
	if len(sections) <= many {
		return parts
	}
	return append([]llm.Part{{Doc: &llm.Document{Name: tool, Text: strings.Join(sections, llm.Separator)}}}, slices.DeleteFunc(parts, isText)...)
}

// contentPart converts one content block. An embedded resource is a document.
func contentPart(block gjson.Result) llm.Part {
	if block.Type == gjson.String {
		return llm.Part{Text: block.Str}
	}
	switch kind := block.Get("type").Str; kind {
	case "text":
		return llm.Part{Text: validText(block.Get("text").String())}
	case "resource":
		return llm.Part{Doc: resourceDocument(block.Get("resource"), "")}
	case "resource_link":
		about := strings.TrimSpace(block.Get("name").Str + " " + block.Get("description").Str)
		return llm.Part{Text: prompts.Link.With("uri", block.Get("uri").Str, "about", about)}
	case "image", "audio":
		data, _ := DecodeBlob(block.Get("data").Str) // What does not decode is described as it is.
		doc := Binary("", block.Get("mimeType").Str, data)
		if doc.Image != nil {
			return llm.Part{Image: doc.Image}
		}
		return llm.Part{Text: doc.Text}
	default:
		return llm.Part{Text: prompts.UnknownContent.With("type", kind, "json", words.Clip(block.Raw, 2000))}
	}
}

func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// Documents converts the result of reading uri.
func Documents(uri string, result servers.Result) []*llm.Document {
	var documents []*llm.Document
	for _, contents := range result.Get("contents").Array() {
		documents = append(documents, resourceDocument(contents, uri))
	}
	return documents
}

func resourceDocument(contents gjson.Result, uri string) *llm.Document {
	fields := contents.Map()
	uri, mime := cmp.Or(fields["uri"].Str, uri), fields["mimeType"].Str
	if blob := fields["blob"].Str; blob != "" {
		data, _ := DecodeBlob(blob) // What does not decode is described as it is.
		return Binary(uri, mime, data)
	}
	return &llm.Document{Name: uri, MIME: mime, Text: strings.TrimPrefix(validText(fields["text"].String()), "\ufeff"), Resource: true}
}

// DecodeBlob reads base64 in any of its spellings.
func DecodeBlob(blob string) ([]byte, error) {
	if strings.HasPrefix(blob, "data:") {
		_, blob, _ = strings.Cut(blob, ",")
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(blob, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(blob, "=\r\n "))
}

// Binary makes a resource of bytes: text is decoded, a picture is kept, and anything else is described.
func Binary(uri, mime string, data []byte) *llm.Document {
	doc := &llm.Document{Name: uri, MIME: mime, Resource: true}
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	about := []string{"mime", words.Clip(cmp.Or(mime, sniffed), 80), "size", words.Bytes(len(data))}
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, sniffed) && len(data) <= maxImage {
		doc.Text, doc.Image = prompts.Picture.With(about...), &llm.Image{MIME: sniffed, Data: base64.StdEncoding.EncodeToString(data)}
	} else if text, isText := textfile.Decode(data); isText && sniffed != "application/pdf" && !isMedia(mime) {
		doc.Text = text
	} else {
		doc.Text = prompts.Binary.With(about...)
	}
	return doc
}

func isMedia(mime string) bool {
	kind, _, _ := strings.Cut(mime, "/")
	return (kind == "image" || kind == "audio" || kind == "video") && !strings.Contains(mime, "xml")
}

// PromptMessages converts a rendered prompt, keeping its roles and embedded resources.
func PromptMessages(result servers.Result) []llm.Message {
	var messages []llm.Message
	for _, entry := range result.Get("messages").Array() {
		message := llm.Message{Role: llm.User}
		if entry.Get("role").Str == "assistant" {
			message.Role = llm.Assistant
		}
		for _, block := range entry.Get("content").Array() {
			message.Parts = append(message.Parts, contentPart(block))
		}
		messages = append(messages, message)
	}
	return messages
}
