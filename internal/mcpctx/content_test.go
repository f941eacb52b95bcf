package mcpctx_test

import (
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

func TestEveryKindOfResultIsUsable(t *testing.T) {
	t.Parallel()
	embedded := `{"type":"resource","resource":{"uri":"n://1","blob":"aGk="}}`
	for result, want := range map[string]string{
		`{"content":[]}`: "(no output)",
		`{"structuredContent":{"n": 9007199254740993}}`:                                    `{"n":9007199254740993}`,
		`{"content":[{"type":"text","text":"{\"n\": 4}"}],"structuredContent":{"n":4}}`:    `{"n": 4}`,
		`{"content":[{"type":"text","text":"It went well."}],"structuredContent":{"n":4}}`: "It went well.\n\n" + `{"n":4}`,
		`{"content":[{"type":"resource_link","uri":"p://m","name":"map"}]}`:                "[Link to the resource p://m: map]",
		`{"content":[{"type":"audio","mimeType":"audio/wav","data":"AAAA"}]}`:              "[Binary content, not shown: audio/wav, 3 bytes.]",
		`{"content":[{"type":"hologram"},{"type":"text","text":"ok"}]}`:                    `[Content of type "hologram"] {"type":"hologram"}` + "\n\nok",
		`{"content":[` + embedded + "]}":                                                   "hi",
		`{"content":[` + strings.Repeat(embedded+",", 8) + embedded + "]}":                 strings.Repeat("## n://1\n\nhi\n\n", 8) + "## n://1\n\nhi",
	} {
		parts, _ := mcpctx.ToolResult("t", servers.Result(result))
		if got := (llm.Message{Parts: parts}).Text(); got != want {
			t.Errorf("%s gave %q", result, got)
		}
	}
}
