package servers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// DefaultTimeout limits a call, a read or a prompt.
const DefaultTimeout = 2 * time.Minute

// A Result is an MCP result's JSON, exactly as the server sent it.
type Result string

// Get returns a field of the result.
func (r Result) Get(path string) gjson.Result { return gjson.Get(string(r), path) }

// Expires returns when the result's ttlMs lapses, counted from now. It is zero if there is none.
func (r Result) Expires() time.Time {
	if ttl := r.Get("ttlMs"); ttl.Type == gjson.Number {
		return after(ttl.Int())
	}
	return time.Time{}
}

// Progress is a server's report on a call. Total is 0 if unknown.
type Progress struct {
	Done, Total float64
	Message     string
}

// request runs an operation within the time limit, and refuses a result that is not a finished one.
func (s *Server) request(ctx context.Context, harmless bool, operation func(context.Context, *link) error) (Result, error) {
	ctx, cancel := s.deadline(ctx, cmp.Or(s.options.Timeout, DefaultTimeout), "answer")
	defer cancel()
	raw, err := s.do(ctx, harmless, operation)
	if s.visitURLs(ctx, err) {
		raw, err = s.do(ctx, harmless, operation)
	}
	if errors.Is(err, errTimeout) {
		return "", fmt.Errorf("%w (see --tool-timeout)", err)
	} else if err != nil {
		return "", err
	}
	result := Result(raw)
	if kind := result.Get("resultType").Str; (kind != "" && kind != "complete") || (result.Get("task").IsObject() && !result.Get("content").Exists()) {
		return "", fmt.Errorf("the server answered with a result of type %q, which was not asked for and is not supported", cmp.Or(kind, "task"))
	}
	if !gjson.Parse(raw).IsObject() {
		return "", errors.New("the server answered without a result")
	}
	return result, nil
}

// meta asks a stateless server for its log messages, which it sends only if each request does.
func (l *link) meta() mcp.Meta {
	if l.stateless() && l.info.Has("logging") {
		return mcp.Meta{mcp.MetaKeyLogLevel: logLevel} //nolint:staticcheck // Deprecated, and servers still use it.
	}
	return mcp.Meta{}
}

// CallTool calls a tool with a JSON object of arguments. A call whose outcome is unknown is never
// sent again. Progress may be nil.
func (s *Server) CallTool(ctx context.Context, name, arguments string, progress func(Progress)) (Result, error) {
	token := "p" + strconv.FormatInt(s.tokens.Add(1), 10)
	if progress != nil {
		defer s.relayProgress(token, progress)()
	}
	return s.request(ctx, false, func(ctx context.Context, l *link) error {
		params := &mcp.CallToolParams{Meta: l.meta(), Name: name, Arguments: json.RawMessage(arguments)}
		if progress != nil {
			params.SetProgressToken(token)
		}
		_, err := l.session.CallTool(ctx, params)
		return err
	})
}

// relayProgress passes reports on until stop returns. Showing one may wait for the terminal, which must not hold up the connection.
func (s *Server) relayProgress(token string, report func(Progress)) (stop func()) {
	const backlog = 64
	reports := make(chan Progress, backlog)
	s.mu.Lock()
	s.progress[token] = reports
	s.mu.Unlock()
	var relay sync.WaitGroup
	relay.Go(func() {
		for each := range reports {
			report(each)
		}
	})
	return func() {
		s.mu.Lock()
		delete(s.progress, token)
		s.mu.Unlock()
		close(reports)
		relay.Wait()
	}
}

// GetPrompt renders a prompt.
func (s *Server) GetPrompt(ctx context.Context, name string, arguments map[string]string) (Result, error) {
	return s.request(ctx, true, func(ctx context.Context, l *link) error {
		_, err := l.session.GetPrompt(ctx, &mcp.GetPromptParams{Meta: l.meta(), Name: name, Arguments: arguments})
		return err
	})
}

// ReadResource reads a URI, listed or not.
func (s *Server) ReadResource(ctx context.Context, uri string) (Result, error) {
	return s.request(ctx, true, func(ctx context.Context, l *link) error {
		_, err := l.session.ReadResource(ctx, &mcp.ReadResourceParams{Meta: l.meta(), URI: uri})
		return err
	})
}

// Watch subscribes to a resource where the server allows it, and returns a number that rises
// whenever the resource may have changed.
func (s *Server) Watch(ctx context.Context, uri string) int {
	s.mu.Lock()
	revision, l := s.revisions[uri], s.link
	s.revisions[uri] = revision
	wanted := l != nil && l.info.Has("resources.subscribe") && (!l.subscribed[uri] || l.dead.Load())
	s.mu.Unlock()
	if !wanted {
		return revision
	}
	// Without a subscription the resource is still pinned, as it was read.
	_, _ = s.request(ctx, true, func(ctx context.Context, l *link) error {
		s.mu.Lock()
		l.subscribed[uri] = true
		s.mu.Unlock()
		return l.session.Subscribe(ctx, &mcp.SubscribeParams{URI: uri})
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revisions[uri]
}

// Unwatch undoes Watch.
func (s *Server) Unwatch(ctx context.Context, uri string) {
	s.mu.Lock()
	l := s.link
	subscribed := l != nil && l.subscribed[uri]
	if delete(s.revisions, uri); subscribed {
		delete(l.subscribed, uri)
	}
	s.mu.Unlock()
	if subscribed {
		ctx, cancel := context.WithTimeout(ctx, discoverWait)
		defer cancel()
		_ = l.session.Unsubscribe(ctx, &mcp.UnsubscribeParams{URI: uri}) // At worst, notifications go on and are ignored.
	}
}

// A Completion asks for the values that an argument of a prompt or a URI template could take.
type Completion struct {
	// One of Prompt and Template is set.
	Prompt, Template string
	Argument, Typed  string
	Others           map[string]string
}

// Complete returns the server's suggestions, and none if it has none or is slow.
func (s *Server) Complete(ctx context.Context, c Completion) []string {
	// The oldest revision has completions but no capability for them.
	if info := s.Catalog().Info; !info.Has("completions") && info.Protocol != "2024-11-05" {
		return nil
	}
	params := &mcp.CompleteParams{
		Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: c.Prompt},
		Argument: mcp.CompleteParamsArgument{Name: c.Argument, Value: c.Typed},
	}
	if c.Template != "" {
		params.Ref = &mcp.CompleteReference{Type: "ref/resource", URI: c.Template}
	}
	if len(c.Others) > 0 {
		params.Context = &mcp.CompleteContext{Arguments: c.Others}
	}
	ctx, cancel := context.WithTimeout(quietly(ctx), discoverWait)
	defer cancel()
	result, _ := s.request(ctx, true, func(ctx context.Context, l *link) error { // A failure is no suggestions.
		_, err := l.session.Complete(ctx, params)
		return err
	})
	var values []string
	for _, value := range result.Get("completion.values").Array() {
		values = append(values, value.String())
	}
	return values
}
