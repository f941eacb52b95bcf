package servers_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// answering accepts every elicitation with content.
func answering(ctx context.Context, content string) context.Context {
	return servers.WithAsker(ctx, servers.Asker{Elicit: func(context.Context, servers.Elicitation) servers.Answer {
		return servers.Answer{Action: servers.Accept, Content: content}
	}})
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, entry config.Server, revision string) { //nolint:thelper // It is the test.
		ctx := t.Context()
		pool, server := start(t, servers.Options{}, entry)
		equal(t, "revision", server.Catalog().Protocol, revision)
		var reports []servers.Progress
		if _, err := server.CallTool(ctx, "work", `{}`, func(p servers.Progress) { reports = append(reports, p) }); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(reports, []servers.Progress{{Done: 1, Total: 2, Message: "half"}}) {
			t.Errorf("progress: %v", reports)
		}
		testkit.Contains(t, server.Output(5), "[warning] low water")
		equal(t, "completions", strings.Join(server.Complete(ctx, servers.Completion{Prompt: "survey", Argument: "where", Typed: "nor"}), " "), "north")
		before := server.Watch(ctx, "pond://level")
		eventually(t, "an update", func() bool {
			call(ctx, t, server, "touch", `{}`)
			return server.Watch(ctx, "pond://level") > before
		})
		call(ctx, t, server, "grow", `{}`)
		eventually(t, "the new tool", func() bool {
			pool.Refresh(ctx)
			return strings.Contains(toolNames(server), "new-n")
		})
	})
}

func TestServersAskBack(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, entry config.Server, _ string) { //nolint:thelper // It is the test.
		_, server := start(t, servers.Options{Roots: []string{"/srv/my pond"}}, entry)
		ctx := servers.WithAsker(t.Context(), servers.Asker{
			Elicit: func(_ context.Context, question servers.Elicitation) servers.Answer {
				if question.URL != "https://pond.example/pay" {
					equal(t, "the form, in its order", question.Schema, pondForm)
				}
				return servers.Answer{Action: servers.Accept, Content: `{"where":"north"}`}
			},
			Sample: func(_ context.Context, request servers.Sampling) (llm.Reply, string, error) {
				equal(t, "the limit", request.Options.MaxTokens, 9)
				return llm.Reply{Message: llm.NewText(llm.Assistant, request.Messages[0].Text()+": tench")}, "small", nil
			},
		})
		for tool, wanted := range map[string]string{"form": "north", "visit": "accept", "sample": "Name a fish: tench", "roots": "file:///srv/my%20pond"} {
			testkit.Contains(t, string(call(ctx, t, server, tool, `{}`)), wanted)
		}
		prompt, err := server.GetPrompt(ctx, "survey", nil)
		resource, again := server.ReadResource(ctx, "pond://level")
		if !strings.Contains(string(prompt), "north") || !strings.Contains(string(resource), "north") {
			t.Errorf("the prompt gave %s (%v), and the resource %s (%v)", prompt, err, resource, again)
		}
		testkit.Contains(t, string(call(t.Context(), t, server, "form", `{}`)), "decline")
		_, err = server.CallTool(t.Context(), "sample", `{}`, nil)
		failsWith(t, err, "sampling was declined")
	})
}

func TestTheTimeLimitWaitsForAPerson(t *testing.T) {
	t.Parallel()
	const limit = time.Second
	_, server := start(t, servers.Options{Timeout: limit}, config.Server{Name: "pond", URL: serveHTTP(t, streamable(sdkServer(), true)).URL})
	slow := servers.WithAsker(t.Context(), servers.Asker{Elicit: func(context.Context, servers.Elicitation) servers.Answer {
		time.Sleep(limit * 3 / 2)
		return servers.Answer{Action: servers.Cancel}
	}})
	testkit.Contains(t, string(call(slow, t, server, "form", `{}`)), "cancel")
}

func TestQuestionsGoToTheCallerNotToWhoeverConnected(t *testing.T) {
	t.Parallel()
	everyWay(t, func(t *testing.T, entry config.Server, _ string) { //nolint:thelper // It is the test.
		server := newPool(t, servers.Options{}).Connect(answering(t.Context(), `{"where":"first"}`), []config.Server{entry})[0]
		testkit.Contains(t, string(call(answering(t.Context(), `{"where":"second"}`), t, server, "form", `{}`)), "second")
	})
}
