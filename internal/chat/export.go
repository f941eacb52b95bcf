package chat

import (
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
)

// An Export is a whole conversation as JSON, for other programs.
type Export struct {
	Version  int               `json:"version"`
	ID       string            `json:"id"`
	Model    string            `json:"model"`
	Pins     []exportedDoc     `json:"pins"`
	Messages []exportedMessage `json:"messages"`
}

type exportedDoc struct {
	URI  string `json:"uri"`
	Text string `json:"text"`
}

type exportedMessage struct {
	Role      llm.Role      `json:"role"`
	Content   string        `json:"content"`
	Reasoning string        `json:"reasoning,omitempty"`
	Resources []exportedDoc `json:"resources,omitempty"`
	Images    []*llm.Image  `json:"images,omitempty"`
	Calls     []llm.Call    `json:"calls,omitempty"`
	CallID    string        `json:"call_id,omitempty"`
}

// NewExport gathers a conversation, with nothing cut.
func NewExport(id, model string, turns []budget.Turn, pins []mcpctx.Attachment) Export {
	export := Export{Version: 1, ID: id, Model: model, Pins: []exportedDoc{}, Messages: []exportedMessage{}}
	for _, pin := range pins {
		for _, doc := range pin.Docs {
			export.Pins = append(export.Pins, exportedDoc{doc.Name, doc.Text})
		}
	}
	for _, message := range slices.Concat(turns...) {
		exported := exportedMessage{Role: message.Role, Reasoning: message.Reasoning, Images: message.Images(), Calls: message.Calls, CallID: message.CallID}
		var own llm.Message
		for _, part := range message.Parts {
			if part.Doc != nil && part.Doc.Resource {
				exported.Resources = append(exported.Resources, exportedDoc{part.Doc.Name, part.Doc.Text})
			} else {
				own.Parts = append(own.Parts, part)
			}
		}
		exported.Content = own.Text()
		export.Messages = append(export.Messages, exported)
	}
	return export
}
