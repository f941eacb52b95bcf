//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestPythonClientUsesTheBuiltInServers(t *testing.T) {
	for _, c := range []struct {
		args []string
		// plan is members of the client's plan, and want is text by its path in what the client saw.
		plan string
		want map[string]string
	}{
		{
			[]string{"demo"},
			`"read":"campus://sensors/B4","prompt":["campus-report",{"building":"B4"}],"call":["read-sensor",{"building":"B4","metric":"co2"}]`,
			map[string]string{
				"tools": "book-room", "prompts": "campus-report", "listed.#": "3", "listed.1.contents.0.text": "## Directory",
				"read.contents.0.text": "Linden Library", "prompt.messages.1.content.text": "short report", "call.content.0.text": "ppm",
			},
		},
		{
			[]string{"skills", "../testdata/skills", "--resources", "off"},
			`"read":"skill://garden/compost/SKILL.md","prompt":["plan-bed",{"bed":"leeks"}],"call":["read_resource",{"uri":"skill://garden/beds/roses/prune/_manifest"}]`,
			map[string]string{
				"tools": "read_resource", "prompts": "plan-bed", "listed.#": "5", "listed.0.contents.0.text": "skill://garden/compost/SKILL.md",
				"read.contents.0.text": "two parts brown", "prompt.messages.0.content.text": "bed of leeks", "call.content.0.text": "heights.csv",
			},
		},
	} {
		t.Run(c.args[0], func(t *testing.T) {
			argv, port := append([]string{testkit.Binary(), "serve"}, c.args...), freePort(t)
			onStdio, err := json.Marshal(argv)
			if err != nil {
				t.Fatal(err)
			}
			listen(t, port, nil, append(argv, "--http", port)...)
			for transport, server := range map[string]string{"stdio": string(onStdio), "http": `"http://127.0.0.1:` + port + `/mcp"`} {
				for mode, protocol := range map[string]string{"auto": "2026-07-28", "legacy": "2025-11-25"} {
					t.Run(transport+"/"+protocol, func(t *testing.T) {
						seen := runPythonClient(t, fmt.Sprintf(`{"server":%s,"mode":%q,%s}`, server, mode, c.plan))
						testkit.Contains(t, seen.Get("protocol").Str, protocol)
						for path, want := range c.want {
							testkit.Contains(t, seen.Get(path).String(), want)
						}
					})
				}
			}
		})
	}
}

func runPythonClient(t *testing.T, plan string) gjson.Result {
	t.Helper()
	var stderr strings.Builder
	client := exec.CommandContext(t.Context(), "python", "testdata/sdk_client.py", plan)
	client.Stderr = &stderr
	output, err := client.Output()
	if err != nil {
		t.Fatalf("%v; run these tests with `make e2e`\n%s", err, &stderr)
	}
	return gjson.ParseBytes(output)
}
