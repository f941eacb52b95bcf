package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// The recordings are of a real model, mistakes and all. docs/testing.md says how to make them again.
func TestExamplesReplayAsTheDocsShow(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	w := testkit.New(t)
	if err := os.CopyFS(filepath.Join(w.Dir, "examples"), os.DirFS(filepath.Join(root, "examples"))); err != nil {
		t.Fatal(err)
	}
	for _, example := range []struct {
		command, page, outcome string
		status                 int
	}{
		{"test examples/suite.yaml", "testing.md", "5 cases: 3 passed, 2 failed", 1},
		{"trial examples/trial.yaml", "trials.md", "(5 better, 0 worse), p = 0.062", 0},
	} {
		line := example.command + " --replay examples/recordings"
		out := w.Run(example.status, strings.Fields(line)...).Stdout
		testkit.Contains(t, out, example.outcome)
		testkit.Lacks(t, out, "diverged")
		testkit.Contains(t, w.Read(filepath.Join(root, "docs", example.page)), "$ kunna-agent "+line+"\n"+out+"```")
	}
}
