package cli_test

import (
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestServeSkillsTakesItsScopeFromFlags(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	w.Write("skills/garden/dig/SKILL.md", "---\ntags: soil\n---\nDig deep.")
	w.Write("skills/garden/mow/SKILL.md", "Mow high.")
	w.Write("empty/README.md", "")
	testkit.Contains(t, w.Run(2, "serve", "skills", "nowhere").Stderr, "there is no folder nowhere")
	testkit.Contains(t, w.Run(2, "serve", "skills", "empty").Stderr, "holds no library")
	testkit.Contains(t, w.Run(2, "serve", "skills", "skills", "--library", "gardn").Stderr, `did you mean "garden"`)
	testkit.Contains(t, w.Run(2, "serve", "skills", "skills", "--prompts", "maybe").Stderr, "expected on or off")

	w.Flags = []string{"-s", "kunna-agent serve skills skills --tags soil"}
	testkit.Contains(t, w.Run(0, "call", "read_resource", "uri=skill://garden/dig/SKILL.md").Stdout, "Dig deep.")
	testkit.Contains(t, w.Run(1, "read", "skill://garden/mow/SKILL.md").Stderr, "read skill://garden/_index.md")
}

func TestServeAnswersAllThatWasPipedIn(t *testing.T) {
	t.Parallel()
	input := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}` + "\n"
	for _, id := range "123456789" {
		input += `{"jsonrpc":"2.0","id":` + string(id) + `,"method":"resources/read","params":{"uri":"campus://handbook"}}` + "\n"
	}
	if got := strings.Count(testkit.New(t).Pipe(input, 0, "serve", "demo").Stdout, `"result"`); got != 10 {
		t.Errorf("%d of 10 requests were answered", got)
	}
}
