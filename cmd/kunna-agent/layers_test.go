package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kunna-agent/kunna-agent/"

// floors lists the packages from the top. A package imports only those after it, and its own family.
const floors = "cmd cli repl inspect suite form term oauth render chat store agent toolbridge mcpctx serve template servers budget rank event llm " +
	"config trace secret textfile proc suggest words jsonx fault prompts"

func family(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/"), "/")
	return name
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	order := strings.Fields(floors)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, ";")
		path, own := fields[0], family(fields[0])
		if !strings.HasPrefix(path, module) {
			continue
		}
		if !slices.Contains(order, own) || strings.HasSuffix(path, "test") {
			t.Errorf("%s is in the program, and has no floor", path)
		}
		for imported := range strings.FieldsSeq(fields[1]) {
			if strings.HasPrefix(imported, module) && slices.Index(order, family(imported)) < slices.Index(order, own) {
				t.Errorf("%s imports %s, which is above it", path, imported)
			}
			if strings.Contains(imported, "go-openai") && !strings.Contains(path, "/llm/") {
				t.Errorf("%s imports go-openai", path)
			}
		}
		for _, banned := range []string{"modelcontextprotocol", "readline", "x/term"} {
			if (own == "agent" || own == "budget") && strings.Contains(fields[2], banned) {
				t.Errorf("%s depends on %s", path, banned)
			}
		}
	}
}
