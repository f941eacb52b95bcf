package cli_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestAnAddressComesFromTheFlagThenTheEnvironmentThenAFile(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	endpoint := func(answer string) string { return llmtest.NewEndpoint(t, llmtest.Text(answer)).URL }
	file := w.Write("c.yaml", "model: scripted\nbase_url: "+endpoint("file"))
	testkit.Contains(t, w.Run(0, "run", "-c", file, "hi").Stdout, "file")
	w.Env = append(w.Env, "OPENAI_BASE_URL="+endpoint("environment"))
	testkit.Contains(t, w.Run(0, "run", "-c", file, "hi").Stdout, "environment")
	testkit.Contains(t, w.Run(0, "run", "-c", file, "--base-url", endpoint("flag"), "hi").Stdout, "flag")
}

func TestConnectKeepsHeadersFromOtherServers(t *testing.T) {
	t.Parallel()
	var heard atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard.Add(1)
		testkit.Lacks(t, r.Header.Get("Authorization"), "for-the-first")
		http.NotFound(w, r)
	}))
	defer other.Close()
	w, _ := scripted(t)
	if w.Pipe("/connect other="+other.URL, 0, "chat", "-H", "Authorization: Bearer for-the-first"); heard.Load() == 0 {
		t.Error("the other server was never tried")
	}
}
