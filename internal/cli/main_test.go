package cli_test

import (
	"os"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Main(m)) }

// scripted returns a world whose every command uses a scripted model.
func scripted(t *testing.T, replies ...llmtest.Reply) (*testkit.World, *llmtest.Endpoint) {
	t.Helper()
	w, model := testkit.New(t), llmtest.NewEndpoint(t, replies...)
	w.Flags = model.Flags()
	return w, model
}
