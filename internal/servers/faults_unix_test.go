//go:build unix

package servers_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

// running returns the server's processes that have neither gone nor become zombies, which only init can reap.
func running(entry config.Server) (pids []int) {
	for _, text := range diary(entry, "pid") {
		pid, err := strconv.Atoi(text)
		status, _ := os.ReadFile("/proc/" + text + "/stat") // Only Linux has it.
		// Another program may have been given the number since.
		ours := len(status) == 0 || strings.Contains(string(status), "(servers.test)")
		if err == nil && ours && syscall.Kill(pid, 0) == nil && !strings.Contains(string(status), ") Z ") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func signalLatest(entry config.Server, signal syscall.Signal) {
	if pids, all := running(entry), diary(entry, "pid"); len(pids) > 0 && strconv.Itoa(pids[len(pids)-1]) == all[len(all)-1] {
		_ = syscall.Kill(pids[len(pids)-1], signal) // It may have just died.
	}
}

func TestNothingOutlivesThePool(t *testing.T) {
	t.Parallel()
	entry := rogueEntry(t, "wrapper")
	pool, _ := start(t, servers.Options{}, entry)
	equal(t, "processes", len(running(entry)), 2)
	for _, pid := range running(entry) {
		if group, _ := syscall.Getpgid(pid); group == syscall.Getpgrp() {
			t.Error("the server is in our process group, where Ctrl-C would reach it")
		}
	}
	pool.Close()
	eventually(t, "both gone", func() bool { return len(running(entry)) == 0 })
}

// A flakyWeb is an HTTP server with the rogue's write tool. A restart forgets its sessions.
type flakyWeb struct {
	stateless bool
	mu        sync.Mutex
	handler   http.Handler
	all       []*mcp.Server
	wrote     []string
}

func (f *flakyWeb) restart() {
	server := mcp.NewServer(&mcp.Implementation{Name: "web"}, nil)
	server.AddTool(&mcp.Tool{Name: fmt.Sprint("write_", f.stateless), InputSchema: map[string]string{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ok"}}}, nil
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handler, f.all = streamable(server, f.stateless), append(f.all, server)
}

// ServeHTTP counts a call as written as soon as it arrives, unless it is refused for its session.
func (f *flakyWeb) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arguments := peek(r).Get("params.arguments")
	f.mu.Lock()
	handler, known := f.handler, f.stateless
	for session := range f.all[len(f.all)-1].Sessions() {
		known = known || session.ID() == r.Header.Get("Mcp-Session-Id")
	}
	if known && arguments.Exists() {
		f.wrote = append(f.wrote, arguments.Get("key").Raw)
	}
	f.mu.Unlock()
	switch then := arguments.Get("then").Str; {
	case known && then == "die":
		f.restart()
		panic(http.ErrAbortHandler)
	case known && then == "hang":
		<-r.Context().Done()
	default:
		handler.ServeHTTP(w, r)
	}
}

// The model makes the calls that the user's last line lists, and then answers.
func obey(w http.ResponseWriter, request llmtest.Request) {
	last := request.Get("messages.@reverse.0")
	if last.Get("role").Str == "tool" {
		llmtest.Text("done")(w, request)
		return
	}
	said := request.Said("user")
	var calls []string
	for _, each := range gjson.Parse(said[strings.LastIndex(said, "\n")+1:]).Array() {
		calls = append(calls, each.Get("tool").Str, each.Raw)
	}
	llmtest.Calls(calls...)(w, request)
}

// TestFiveHundredTurnsOfFaults is not parallel, so that every new goroutine is its own. FAULT_SEED picks another run.
func TestFiveHundredTurnsOfFaults(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	seed, _ := strconv.ParseUint(os.Getenv("FAULT_SEED"), 10, 64) // Unset is 0.
	random := rand.New(rand.NewPCG(seed, 6))

	local, webs := rogueEntry(t, ""), []*flakyWeb{{stateless: true}, {stateless: false}}
	entries, disconnect := []config.Server{local}, []func(){}
	for _, web := range webs {
		web.restart()
		listener := serveHTTP(t, web)
		entries, disconnect = append(entries, config.Server{Name: fmt.Sprint("web-", web.stateless), URL: listener.URL}), append(disconnect, listener.CloseClientConnections)
		t.Cleanup(func() {
			for _, server := range web.all {
				for session := range server.Sessions() {
					_ = session.Close() // Its client has gone.
				}
			}
		})
	}
	pool := newPool(t, servers.Options{Timeout: 100 * time.Millisecond})
	pool.Connect(t.Context(), entries)
	endpoint := llmtest.NewEndpoint(t) // It fails the test on an invalid history.
	endpoint.Otherwise(obey)
	settings := config.Settings{BaseURL: endpoint.URL, Model: "scripted", Allow: []string{"*"}}
	model, err := provider.Opener{}.Open(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	conversation := chat.New(chat.Options{Settings: settings, Pool: pool, Model: model, Counters: tokens.NewCounters(), Emit: func(event.Event) {}})

	tools, statuses, succeeded := []string{"write", "write_true", "write_false"}, map[string]int{}, []string{}
	for turn := range 500 {
		if turn%20 == 0 {
			conversation.Clear(nil) // A long history costs time, and adds no fault.
		}
		var calls []string
		for i := range 1 + random.IntN(3) {
			then := map[int]string{0: "die", 1: "die", 2: "hang"}[random.IntN(60)]
			calls = append(calls, fmt.Sprintf(`{"tool":%q,"key":%d,"then":%q}`, tools[random.IntN(3)], turn*10+i, then))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		strike, web := func() {}, random.IntN(2)
		switch fault := random.IntN(100); {
		case fault < 5:
			strike = func() { signalLatest(local, syscall.SIGKILL) }
		case fault < 8:
			signalLatest(local, syscall.SIGSTOP)
		case fault < 16:
			strike = webs[web].restart
		case fault < 20:
			strike = func() { webs[web].restart(); disconnect[web]() }
		case fault < 35:
			strike = cancel
		}
		struck := make(chan struct{})
		time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, func() { strike(); close(struck) })
		outcome, err := conversation.Send(ctx, chat.Input{Text: "[" + strings.Join(calls, ",") + "]"})
		if <-struck; err != nil && !errors.Is(err, context.Canceled) {
			t.Logf("the local server's last steps: %q", diary(local, "")[max(0, len(diary(local, ""))-8):])
			t.Fatalf("turn %d hung or failed: %v", turn, err)
		}
		cancel()
		signalLatest(local, syscall.SIGCONT)
		statuses[outcome.Stop]++
		for _, made := range outcome.Calls {
			if statuses["call "+string(made.Status)]++; made.Status == "ok" {
				succeeded = append(succeeded, gjson.GetBytes(made.Arguments, "key").Raw)
			}
		}
	}
	for _, server := range pool.All() {
		eventually(t, server.Config.Name+" work again", func() bool {
			pool.Refresh(t.Context())
			_, err := server.CallTool(t.Context(), toolNames(server), fmt.Sprintf(`{"key":"%d"}`, random.Int()), nil)
			return err == nil
		})
	}
	pool.Close()

	written := map[string]int{}
	for _, web := range webs {
		web.mu.Lock()
		defer web.mu.Unlock()
	}
	for _, key := range slices.Concat(diary(local, "wrote"), webs[0].wrote, webs[1].wrote) {
		if written[key]++; written[key] > 1 {
			t.Errorf("call %s was made again", key)
		}
	}
	for _, key := range succeeded {
		equal(t, "writes of the successful call "+key, written[key], 1)
	}
	equal(t, "processes left", len(running(local)), 0)
	t.Logf("seed %d: %v; %d starts", seed, statuses, len(diary(local, "pid")))
	if statuses["call ok"] == 0 || statuses["call error"] == 0 || statuses["cancelled"] == 0 || len(diary(local, "pid")) < 2 {
		t.Error("some kind of fault never happened")
	}
}
