package servers_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestQuirksAtTheStart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ quirks, revision, tools, output, warning string }{
		{quirks: "revision=2024-11-05", revision: "2024-11-05"},
		{quirks: "revision=2025-03-26", revision: "2025-03-26"},
		{quirks: "revision=2025-06-18", revision: "2025-06-18"},
		{quirks: "revision=2025-11-25", revision: "2025-11-25"},
		{quirks: "stateless", revision: "2026-07-28"},
		{quirks: "ignores-discover", revision: "2025-11-25"},
		{quirks: "dies-on-discover", revision: "2025-11-25"},
		{quirks: "banner", output: "Welcome\n{\"level\":\"info\"}\n[1, 2]"},
		{quirks: "unended", output: "[boot] {ready} Welcome"},
		{quirks: "flood", output: "the last of the flood"},
		{quirks: "repeats-cursor", tools: "a b bsame"},
		{quirks: "empty-cursor", tools: "a b"},
		{quirks: "no-prompts", tools: "write", warning: "listing its prompts: no such method"},
		{quirks: "malformed", tools: "odd fine", warning: "left out 2 without a name"},
	} {
		t.Run(c.quirks, func(t *testing.T) {
			t.Parallel()
			_, server := start(t, servers.Options{}, rogueEntry(t, c.quirks))
			if c.revision != "" {
				equal(t, "revision", server.Catalog().Protocol, c.revision)
			}
			if c.tools != "" {
				equal(t, "tools", toolNames(server), c.tools)
			}
			eventually(t, "its output", func() bool { return strings.Contains(server.Output(5), c.output) })
			warnings := strings.Join(server.Catalog().Warnings, "\n")
			testkit.Contains(t, warnings, c.warning)
			equal(t, "having warnings", warnings != "", c.warning != "")
			equal(t, "result", call(t.Context(), t, server, "echo", `{"n":1}`), `{"n":1}`)
		})
	}
}

func TestAnUnknownRevisionIsNamed(t *testing.T) {
	t.Parallel()
	server := newPool(t, servers.Options{}).Connect(t.Context(), []config.Server{rogueEntry(t, "revision=2031-01-01")})[0]
	failsWith(t, server.Err(), "unsupported protocol version", "2031-01-01")
}

func TestSlowServersStartSideBySide(t *testing.T) {
	t.Parallel()
	gate := filepath.Join(t.TempDir(), "gate")
	entries := []config.Server{rogueEntry(t, "gate="+gate), rogueEntry(t, "stateless eager gate="+gate), rogueEntry(t, "broken"), rogueEntry(t, "stateless gate="+gate)}
	entries[3].Name = "late"
	entries[0].Name, entries[1].Name, entries[2].Env["DB_TOKEN"] = "old", "new", "hunter2-hunter2"
	pool := newPool(t, servers.Options{Secrets: &secret.Redactor{}, Waiting: func(names []string, _ time.Duration) {
		testkit.Contains(t, strings.Join(names, " "), "old new")
		eventually(t, "both running", func() bool { return len(diary(entries[0], "pid")) > 0 && len(diary(entries[1], "pid")) > 0 })
		if err := os.WriteFile(gate, nil, 0o600); err != nil {
			t.Error(err)
		}
	}})
	started := pool.Connect(t.Context(), entries)
	if err := errors.Join(started[0].Err(), started[1].Err(), started[3].Err(), pool.Failure()); err != nil {
		t.Fatal(err)
	}
	equal(t, "the slow stateless server's revision", started[1].Catalog().Protocol, "2026-07-28")
	if runtime.GOOS == "linux" {
		equal(t, "starts of the one that read late", len(diary(entries[3], "pid")), 1)
	}
	failsWith(t, started[2].Err(), "exit status 7", "no database, with the token "+secret.Mask)
}

func TestAStartThatCannotWork(t *testing.T) {
	t.Parallel()
	stuck := rogueEntry(t, "gate="+filepath.Join(t.TempDir(), "never"))
	started := newPool(t, servers.Options{StartTimeout: 100 * time.Millisecond}).Connect(t.Context(), []config.Server{stuck, {Name: "typo", Command: "no-such-program-here"}})
	failsWith(t, started[0].Err(), "did not start within 100ms")
	failsWith(t, started[1].Err(), "not on the PATH")
	stuck.Dir = filepath.Join(t.TempDir(), "gone")
	started = newPool(t, servers.Options{}).Connect(t.Context(), []config.Server{stuck, {Name: "typo", Command: "./no-such-program"}})
	failsWith(t, started[0].Err(), "gone, is not a folder")
	failsWith(t, started[1].Err(), "does not exist")
}

func TestACommandIsFoundOnItsOwnPath(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "")
	entry.Env["PATH"], entry.Command = filepath.Split(entry.Command)
	_, server := start(t, servers.Options{}, entry)
	equal(t, "tools", toolNames(server), "write")
}

func TestDeathInACall(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "dies-on-first-read")
	_, server := start(t, servers.Options{}, entry)
	_, err := server.CallTool(t.Context(), "write", `{"key":1,"then":"die"}`, nil)
	failsWith(t, err, "the outcome is unknown", "out of memory")
	call(t.Context(), t, server, "write", `{"key":2}`)
	equal(t, "writes", strings.Join(diary(entry, "wrote"), " "), "1 2")
	if _, err := server.ReadResource(t.Context(), "pond://x"); err != nil {
		t.Errorf("a read is harmless, and should have been sent again: %v", err)
	}
}

func TestACallThatTimesOutIsCancelled(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "")
	pool, server := start(t, servers.Options{Timeout: 200 * time.Millisecond}, entry)
	_, err := server.CallTool(t.Context(), "hang", `{}`, nil)
	failsWith(t, err, "did not answer within 200ms", "--tool-timeout")
	pool.Close()
	equal(t, "cancellations", len(diary(entry, "got notifications/cancelled")), 1)
}

func TestAnInterruptedCallLeavesTheServerUp(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "")
	_, server := start(t, servers.Options{}, entry)
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	if _, err := server.CallTool(ctx, "hang", `{}`, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	call(t.Context(), t, server, "write", `{}`)
	equal(t, "starts", len(diary(entry, "pid")), 1)
}

func TestAServerThatStopsReading(t *testing.T) {
	t.Parallel()
	_, server := start(t, servers.Options{Timeout: 200 * time.Millisecond}, rogueEntry(t, ""))
	for _, tool := range []string{"freeze", "echo"} {
		_, err := server.CallTool(t.Context(), tool, `{"text":"`+strings.Repeat("x", 200_000)+`"}`, nil)
		failsWith(t, err, "timed out")
	}
	eventually(t, "a new process answer", func() bool {
		_, err := server.CallTool(t.Context(), "echo", `{}`, nil)
		return err == nil
	})
}

func TestResultsArriveAsTheyWereSent(t *testing.T) {
	t.Parallel()
	_, server := start(t, servers.Options{}, rogueEntry(t, ""))
	for _, result := range []string{
		`{"structuredContent":{"z":12345678901234567890,"a":1}}`,
		`{"content":[{"type":"resource_link","uri":"pond://a","name":"a"},{"type":"resource","resource":{"uri":"pond://b","blob":"aGk="}}]}`,
		`{"content":[{"type":"hologram"},{"type":"text","text":"kept"}],"isError":"no"}`,
		`{"content":[{"type":"text","text":"` + strings.Repeat("x", 17<<20) + `"}]}`,
	} {
		if got := call(t.Context(), t, server, "echo", result); string(got) != result {
			t.Errorf("got %.200s, want %.200s", got, result)
		}
	}
}

func TestOddRepliesAreErrorsAndSpareTheConnection(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "stateless")
	_, server := start(t, servers.Options{}, entry)
	deep := strings.Repeat("[", jsonx.MaxDepth) + strings.Repeat("]", jsonx.MaxDepth)
	for reply, wanted := range map[string]string{
		`"result":{"resultType":"task","taskId":"1"}`: `type "task"`,
		`"result":null`:                                                "without a result",
		`"error":"the pond is dry"`:                                    "the pond is dry",
		`"error":{"code":"E","message":7}`:                             "7",
		`"result":{"deep":` + deep + `}`:                               "nested more than 256 levels",
		`"error":{"code":1,"message":"m","data":` + deep + `}`:         "nested more than 256 levels",
		`"result":{"resultType":"input_required","requestState":"on"}`: "limit of 10 round trips",
	} {
		_, err := server.CallTool(t.Context(), "reply", `{"with":`+jsonx.Quote(reply)+`}`, nil)
		failsWith(t, err, wanted)
	}
	equal(t, "starts", len(diary(entry, "pid")), 1)
}

func TestTooLargeAMessageSparesOtherServers(t *testing.T) {
	t.Parallel()
	other := rogueEntry(t, "")
	other.Name = "other"
	started := newPool(t, servers.Options{}).Connect(t.Context(), []config.Server{rogueEntry(t, ""), other})
	_, err := started[0].CallTool(t.Context(), "huge", `{}`, nil)
	failsWith(t, err, "larger than the limit of 128 MiB")
	for _, server := range started {
		call(t.Context(), t, server, "echo", `{}`)
	}
	equal(t, "the other's starts", len(diary(other, "pid")), 1)
}

func TestAnEndlessListIsCutOff(t *testing.T) {
	t.Parallel()
	_, server := start(t, servers.Options{}, rogueEntry(t, "endless"))
	equal(t, "tools", len(server.Catalog().Tools), 10_000)
	testkit.Contains(t, strings.Join(server.Catalog().Warnings, ""), "limit of 10000 pages")
}

func TestEndlessQuestionsEndTheCall(t *testing.T) {
	t.Parallel()
	_, server := start(t, servers.Options{}, rogueEntry(t, ""))
	_, err := server.CallTool(answering(t.Context(), `{}`), "ask", `{"times":101}`, nil)
	failsWith(t, err, "limit of 100 questions")
}

func TestListsAreReadAgainWhenTheyChangeOrLapse(t *testing.T) {
	t.Parallel()
	pool, server := start(t, servers.Options{}, rogueEntry(t, ""))
	equal(t, "servers listed again without cause", len(pool.Refresh(t.Context())), 0)
	call(t.Context(), t, server, "grow", `{}`)
	equal(t, "tools within the turn", toolNames(server), "write")
	pool.Refresh(t.Context())
	equal(t, "tools in the next", toolNames(server), "write new")
	pool, _ = start(t, servers.Options{}, rogueEntry(t, "short-lived"))
	eventually(t, "the list lapse", func() bool { return len(pool.Refresh(t.Context())) == 1 })
}

func TestAStalledServerDoesNotHoldUpTheNextTurn(t *testing.T) {
	t.Parallel()
	pool, server := start(t, servers.Options{Timeout: 500 * time.Millisecond}, rogueEntry(t, ""))
	call(t.Context(), t, server, "grow", `{}`)
	_, err := server.CallTool(t.Context(), "freeze", `{}`, nil)
	failsWith(t, err, "timed out")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for range 2 {
		equal(t, "servers tried", len(pool.Refresh(ctx)), 1)
		failsWith(t, server.Err(), "did not finish its lists")
		equal(t, "tools", toolNames(server), "write")
	}
}

func TestATypedURIPassesUntouched(t *testing.T) {
	t.Parallel()
	pool, _ := start(t, servers.Options{}, rogueEntry(t, ""))
	for _, uri := range []string{"pond://page/north%2Fend", "pond://Unlisted/a b?c=d&e#f", "other:thing"} {
		_, _, result, err := pool.Read(t.Context(), uri)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the URI", result.Get("contents.0.uri").Str, uri)
	}
}

func TestAServerGetsOnlyASafeEnvironment(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "")
	entry.Env["POND_TOKEN"], entry.Env["LANG"] = "its-own", "cy_GB"
	_, server := start(t, servers.Options{Env: config.Env{
		"PATH=/bin", "LANG=C", "https_proxy=proxy", "UV_CACHE_DIR=/uv", "OPENAI_API_KEY=leak", "AWS_SECRET_ACCESS_KEY=leak", "NODE_AUTH_TOKEN=leak", "DATABASE_URL=leak",
	}}, entry)
	env := call(t.Context(), t, server, "env", `{}`).Get("env").Str
	testkit.Contains(t, env, "PATH=/bin", "https_proxy=proxy", "UV_CACHE_DIR=/uv", "POND_TOKEN=its-own", "LANG=cy_GB")
	testkit.Lacks(t, env, "leak", "LANG=C")
}
