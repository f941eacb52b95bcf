package author

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/agent"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Append adds a conversation to the file as a case, with any servers that the file lacks, and
// returns the case's name. The file is changed only if the result reads as a suite.
func (t *Target) Append(ctx context.Context, c *chat.Conversation, name string) (string, error) {
	content, err := textfile.Read(t.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	root, existing, err := t.read(content)
	if err != nil {
		return "", err
	}
	saved, err := t.caseOf(ctx, c, name, existing)
	if err != nil {
		return "", err
	}
	entries := object()
	for _, server := range c.Pool.All() {
		known := slices.IndexFunc(existing.Settings.Servers, func(s config.Server) bool { return s.Name == server.Config.Name })
		if known < 0 && server.Err() == nil {
			entries.Set(server.Config.Name, t.serverEntry(server.Config))
		} else if known >= 0 && existing.Settings.Servers[known].Problem == "" && existing.Settings.Servers[known].Address() != server.Config.Address() {
			c.Emit.Warnf("%s reaches the server %s in another way than this chat does, and that was kept", t.Path, server.Config.Name)
		}
	}
	if !root.Exists() {
		fresh := object(member("version", literal(suite.Version)), member("servers", filled(entries)))
		fresh.Members = append(append(fresh.Members, modelOf(ctx, c).Members...), member("cases", jsonx.NewArray(saved)))
		var encoded string
		encoded, err = encode(t.Path, fresh)
		content += encoded
	} else {
		if len(entries.Members) > 0 {
			content, err = extend(t.Path, content, "servers", entries)
		}
		if err == nil {
			content, err = extend(t.Path, content, "cases", jsonx.NewArray(saved))
		}
	}
	if err == nil {
		_, _, err = t.read(content)
	}
	if err != nil {
		return "", fmt.Errorf("cannot add to %s, which was left as it is: %w", t.Path, err)
	}
	if old, err := textfile.ReadBytes(t.Path, textfile.MaxSettings); err == nil && strings.Contains(string(old), "\r\n") {
		content = strings.ReplaceAll(content, "\n", "\r\n")
	}
	return saved.Get("name").Str(), suite.WriteFile(t.Path, []byte(content))
}

func (t *Target) read(content string) (config.Node, *suite.Suite, error) {
	root, err := config.Parse(t.Path, content)
	if err != nil {
		return root, nil, err
	}
	s, err := suite.Read(root, t.Env)
	return root, s, err
}

// modelOf names the model, and its endpoint if that was given and holds no secret.
func modelOf(ctx context.Context, c *chat.Conversation) *jsonx.Value {
	name, s := c.Model.Info(ctx).Name, c.Settings
	if _, named := s.Models[name]; named || (provider.HasPrefix(name) && s.BaseURL == "") {
		return object(member("model", text(name)))
	} else if s.BaseURL == "" || len(secret.InURL(s.BaseURL)) > 0 {
		return object()
	}
	return object(member("model", text(name)), member("base_url", text(s.BaseURL)), member("provider", text(s.Provider)))
}

// changed returns a setting where it is not the suite's already.
func changed[T comparable](value, suites T) *jsonx.Value {
	if value == suites {
		return nil
	}
	return literal(value)
}

func (t *Target) caseOf(ctx context.Context, c *chat.Conversation, name string, existing *suite.Suite) (*jsonx.Value, error) {
	var (
		turns  []*jsonx.Value
		pinned []mcpctx.Attachment
		asked  chat.Asked
	)
	for i, exchange := range c.Exchanges() {
		if stop := exchange.Outcome.Stop; stop != agent.Done && stop != "" {
			return nil, fmt.Errorf("turn %d did not finish, so it would not pass as a test; /retry or /undo it first", i+1)
		}
		calls := exchange.Outcome.Calls
		if exchange.Outcome.Stop == "" {
			calls = restoredCalls(ctx, c, c.Agent.Turns()[i])
		}
		added := slices.DeleteFunc(slices.Clone(exchange.Pins), func(pin mcpctx.Attachment) bool { return slices.ContainsFunc(pinned, pin.Same) })
		pinned = append(pinned, added...)
		asked.Answers, asked.Sampled = append(asked.Answers, exchange.Asked.Answers...), asked.Sampled || exchange.Asked.Sampled
		turn := t.pins(c, added)
		turn.Members = append(turn.Members, t.question(exchange.Input).Members...)
		turn.Set("expect", t.expectation(c, calls))
		turns = append(turns, turn)
	}
	if name == "" {
		name = words.Clip(strings.TrimSpace(turns[0].Get("prompt").Str()+" "+turns[0].Get("ask").Str()), 60)
	}
	base := t.Secrets.Redact(name)
	name = base
	for n := 2; slices.ContainsFunc(existing.Cases, func(other *suite.Case) bool { return other.Name == name }); n++ {
		name = fmt.Sprintf("%s (%d)", base, n)
	}
	s, own := c.Settings, existing.Settings
	saved := object(
		member("name", text(name)), member("system", changed(s.System, own.System)), member("budget", changed(c.Agent.Budget, own.Budget)),
		member("resource_budget", changed(c.Agent.ResourceBudget, own.ResourceBudget)), member("no_builtins", changed(s.NoBuiltins, own.NoBuiltins)),
		member("temperature", literal(s.Temperature)), member("seed", literal(s.Seed)), member("reasoning", changed(s.Reasoning, own.Reasoning)),
		member("tool_choice", changed(s.ToolChoice, own.ToolChoice)), member("elicit", answersOf(asked)),
	)
	if asked.Sampled {
		saved.Set("sampling", text("allow"))
	}
	if len(turns) == 1 {
		saved.Members = append(saved.Members, turns[0].Members...)
	} else {
		saved.Set("turns", list(turns))
	}
	return jsonx.Parse(t.Secrets.RedactJSON(saved.String()))
}

func (t *Target) pins(c *chat.Conversation, pins []mcpctx.Attachment) *jsonx.Value {
	var resources, files []string
	for _, pin := range pins {
		switch owners, _, _ := c.Pool.Owners(pin.URI); {
		case pin.Path != "":
			files = append(files, t.relative(pin.Path))
		case pin.Server == "":
			c.Emit.Warnf("%s is neither a file nor a server's resource, so the case does not attach it", pin.URI)
		case len(owners) > 1:
			resources = append(resources, pin.Server+":"+pin.URI)
		default:
			resources = append(resources, pin.URI)
		}
	}
	return object(member("resources", texts(resources)), member("files", texts(files)))
}

// answersOf gives a form that was accepted as its values, and any other answer as its action.
func answersOf(asked chat.Asked) *jsonx.Value {
	var answers []*jsonx.Value
	for _, answer := range asked.Answers {
		values, _ := jsonx.Parse(answer.Content) // Only an accepted form has any.
		if answer.Action != servers.Accept || !values.Is(jsonx.Object) {
			values = text(answer.Action)
		}
		answers = append(answers, values)
	}
	return list(answers)
}

func (t *Target) question(input chat.Input) *jsonx.Value {
	asked, args := []string{}, object()
	for _, message := range input.Messages {
		if message.Role == llm.User {
			asked = append(asked, message.OwnText())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(input.Args)) {
		args.Set(name, jsonx.NewString(input.Args[name]))
	}
	prompt := input.Prompt
	if mcpctx.IsPath(prompt) && textfile.IsFile(prompt) {
		prompt = "./" + t.relative(prompt)
	}
	return object(member("prompt", text(prompt)), member("args", filled(args)), member("ask", text(strings.TrimSpace(strings.Join(append(asked, input.Text), llm.Separator)))))
}
