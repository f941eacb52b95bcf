package render

import (
	"fmt"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Messages shows messages under their roles. A document is named, not shown.
func (o *Output) Messages(messages []llm.Message) {
	for _, message := range messages {
		o.Linef(Cyan, "%s:", message.Role)
		for _, part := range message.Parts {
			switch {
			case part.Doc != nil && message.Role == llm.Result:
				o.Linef(Dim, "  %s", words.Clip(o.Secrets.Redact(part.Doc.Text), 300))
			case part.Doc != nil:
				o.Linef(Dim, "  [%s, %s]", part.Doc.Name, words.Bytes(len(part.Doc.Text)))
			case part.Image != nil:
				o.Linef(Dim, "  [a picture, %s]", part.Image.MIME)
			case part.Text != "":
				o.Linef(Plain, "  %s", strings.ReplaceAll(strings.TrimSpace(part.Text), "\n", "\n  "))
			}
		}
		for _, call := range message.Calls {
			o.Linef(Dim, "  calls %s %s", call.Name, call.Arguments)
		}
	}
}

// AsMarkdown writes messages whole, as a document. Results and attachments are fenced.
func AsMarkdown(messages []llm.Message) string {
	var out strings.Builder
	for _, message := range messages {
		if message.Role != llm.Result {
			fmt.Fprintf(&out, "## %s\n\n", strings.ToUpper(string(message.Role[:1]))+string(message.Role[1:]))
		}
		for _, part := range message.Parts {
			switch {
			case part.Focus != nil && part.Doc != nil:
				out.WriteString("More of:\n\n" + fenced(part.Doc.Name))
			case part.Doc != nil && part.Doc.Resource:
				out.WriteString("Attached:\n\n" + fenced(part.Doc.Name+"\n\n"+part.Doc.Text))
			case part.Doc != nil:
				out.WriteString("Result:\n\n" + fenced(part.Doc.Text))
			case part.Image != nil:
				out.WriteString("A picture:\n\n" + fenced(part.Image.MIME))
			case part.Text != "":
				out.WriteString(strings.TrimSpace(part.Text) + "\n\n")
			}
		}
		for _, call := range message.Calls {
			out.WriteString("Call:\n\n" + fenced(call.Name+" "+call.Arguments))
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// fenced uses a fence longer than any in the text, so that the text cannot close it.
func fenced(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n\n"
}
