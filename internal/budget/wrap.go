package budget

import (
	"regexp"
	"strings"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

var wrapperTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(\s*/?\s*mcp_(?:resource|result))`) })

// defuse keeps foreign text from opening or closing a wrapper.
func defuse(text string) string {
	for rest := text; ; {
		at := strings.IndexByte(rest, '_')
		if at < 0 {
			return text
		}
		if at >= 3 && strings.EqualFold(rest[at-3:at], "mcp") {
			return wrapperTag().ReplaceAllString(text, "&lt;$1")
		}
		rest = rest[at+1:]
	}
}

func wrap(doc *llm.Document, state, body string) string {
	tag, attribute := "mcp_result", "tool"
	if doc.Resource {
		tag, attribute = "mcp_resource", "uri"
	}
	name := strings.NewReplacer(`"`, "%22", "<", "%3C", ">", "%3E").Replace(words.Clip(doc.Name, 200))
	head := "<" + tag + " " + attribute + `="` + name + `"`
	if state != Full {
		head += ` ref="` + doc.Ref + `"`
	}
	return head + ">\n" + defuse(body) + "\n</" + tag + ">"
}
