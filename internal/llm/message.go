// Package llm defines messages and the Model interface, apart from any provider.
package llm

import (
	"encoding/json"
	"strings"
)

// A Role says who a message is from.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Result    Role = "tool"
)

// A Message is one entry of a conversation. Once in a transcript it is never changed.
type Message struct {
	Role  Role
	Parts []Part

	// Calls, Reasoning and Echo belong to the assistant.
	Calls     []Call
	Reasoning string
	Echo      *Echo

	// CallID ties a result to its call. Found names the tools that the result reveals.
	CallID string
	Found  []string
}

// A Part is text, a document or an image.
type Part struct {
	Text  string
	Doc   *Document
	Image *Image
	// Focus says which part of Doc was asked for.
	Focus *Focus
}

// A Document is foreign text that the budget may cut. It is shared and never changed.
type Document struct {
	// Ref is unique in its conversation. The model uses it to ask for more.
	Ref string
	// Name is a resource's URI, or the tool that gave a result.
	Name     string
	MIME     string
	Text     string
	Resource bool
	// Image is set for a resource that is a picture. Text then describes it.
	Image *Image
}

// A Focus selects from a document: by Query if it has one, else by reading on from Offset.
type Focus struct {
	Query  string `json:"query,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

// An Image is a picture, with Data in base64.
type Image struct {
	MIME string `json:"mime"`
	Data string `json:"data"`
}

// A Call is the model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is exactly what the model sent, which may not be JSON.
	Arguments string `json:"arguments"`
	// Extra is provider data that returns with the call, under the message's Echo rule.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// An Echo is provider data, such as signed reasoning, that goes back unchanged and only to Endpoint.
type Echo struct {
	Endpoint string `json:"endpoint"`
	// Fields are members of a Chat Completions message.
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
	// Items are Responses reasoning items.
	Items []json.RawMessage `json:"items,omitempty"`
}

// NewText returns a message of one text part.
func NewText(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Text: text}}}
}

// Separator stands between the texts of a message's parts.
const Separator = "\n\n"

// Text returns the message's text and whole documents, joined.
func (m Message) Text() string { return m.join(true) }

// OwnText returns the message's text without its documents.
func (m Message) OwnText() string { return m.join(false) }

func (m Message) join(documents bool) string {
	if len(m.Parts) == 1 && m.Parts[0].Doc == nil {
		return m.Parts[0].Text
	}
	texts := make([]string, 0, len(m.Parts))
	for _, part := range m.Parts {
		if part.Doc != nil && documents {
			texts = append(texts, part.Doc.Text)
		} else if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, Separator)
}

// EchoedText returns the reasoning, if it is sent back as text.
func (m Message) EchoedText() string {
	if m.Echo == nil || len(m.Echo.Fields) == 0 {
		return ""
	}
	return m.Reasoning
}

// Images returns the message's pictures.
func (m Message) Images() []*Image {
	var images []*Image
	for _, part := range m.Parts {
		if part.Image != nil {
			images = append(images, part.Image)
		}
	}
	return images
}
