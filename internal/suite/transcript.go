package suite

import (
	"fmt"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Reports keep this many bytes of a call's result and of a document.
const (
	longestResult   = 2_000
	longestDocument = 8_000
)

// An Entry is one item of a transcript.
type Entry struct {
	// Kind is a role, "resource", "reasoning" or "call".
	Kind, Title, Text string
}

func clipText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[%s more]", strings.ToValidUTF8(text[:limit], ""), words.Bytes(len(text)-limit))
}

// transcript lists a conversation. Calls are those of its messages, in order.
func transcript(c *chat.Conversation, calls []event.Call) []Entry {
	entries := []Entry{{string(llm.System), "", c.Agent.System}}
	document := func(doc *llm.Document) {
		entries = append(entries, Entry{"resource", doc.Name, clipText(c.Pool.Redact(doc.Text), longestDocument)})
	}
	for _, doc := range c.Agent.Pins {
		document(doc)
	}
	for _, turn := range c.Agent.Turns() {
		for _, message := range turn {
			if message.Role == llm.Result {
				continue
			}
			for _, part := range message.Parts {
				if part.Doc != nil {
					document(part.Doc)
				}
			}
			if message.Reasoning != "" {
				entries = append(entries, Entry{"reasoning", "", message.Reasoning})
			}
			if text := message.OwnText(); text != "" || len(message.Calls) == 0 {
				entries = append(entries, Entry{string(message.Role), "", text})
			}
			made := calls[:min(len(calls), len(message.Calls))]
			for _, call := range made {
				text := string(call.Arguments)
				if call.Sent != "" {
					text = strings.Join(append([]string{text, "sent as " + call.Sent}, call.Repairs...), "\n")
				}
				entries = append(entries, Entry{"call", call.Name(), text}, Entry{"result", string(call.Status), clipText(c.Pool.Redact(call.Result), longestDocument)})
			}
			calls = calls[len(made):]
		}
	}
	return entries
}
