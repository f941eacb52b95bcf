package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Tool is one to be called by hand. Its descriptor is only a name if its server does not list it.
type Tool struct {
	servers.Tool
	server *servers.Server
	// unlisted is nil for a listed tool, and otherwise says what may have been meant.
	unlisted error
}

// FindTool resolves [SERVER:]NAME. A tool that is not listed goes to the one server that could have it.
func FindTool(pool *servers.Pool, name string) (Tool, error) {
	server, tool, err := pool.Tool(name)
	if !errors.Is(err, servers.ErrNotListed) {
		return Tool{Tool: tool, server: server}, err
	}
	if _, tool.Name = pool.Qualified(name); server != nil {
		return Tool{tool, server, err}, nil
	}
	candidates := pool.All()
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(s *servers.Server) bool { return !s.Catalog().Has("tools") })
	}
	if len(candidates) != 1 {
		return Tool{}, fmt.Errorf("%w; to try it all the same, write SERVER:%s", err, name)
	}
	return Tool{tool, candidates[0], err}, nil
}

// Fill types the given values, and in a terminal asks for those that are missing.
func (t Tool) Fill(ctx context.Context, console *term.Console, given map[string]string) (*jsonx.Value, error) {
	root := schema.Root(t.Schema)
	names := root.Names()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if len(names) > 0 && !slices.Contains(names, name) && !root.Keyword("additionalProperties").Is(jsonx.Object) {
			console.Out.Warnf("%s declares no argument %q%s", t.Name, name, suggest.Hint(name, names))
		}
	}
	arguments, err := form.Object(ctx, console, t.Schema, given)
	return arguments, t.invalid(err)
}

// ParseArguments reads arguments that were written as JSON.
func ParseArguments(text string) (*jsonx.Value, error) {
	arguments, err := jsonx.Parse(text)
	if err == nil && !arguments.Is(jsonx.Object) {
		err = fmt.Errorf("a JSON %s", arguments.Kind)
	}
	if err != nil {
		return nil, fault.Usage.Errorf(`the arguments are %w; write one object, such as {"name": "value"}`, err)
	}
	return arguments, nil
}

// Validate checks arguments against the tool's schema.
func (t Tool) Validate(arguments *jsonx.Value) error {
	return t.invalid(form.Validate(t.Schema, arguments))
}

func (t Tool) invalid(err error) error {
	if fault.KindOf(err) != fault.Usage {
		return err
	}
	return fmt.Errorf("invalid arguments: %w; `inspect %s` shows the schema", err, words.Join([]string{t.Name}))
}

// Call runs the tool, and shows its progress to the attendant. A result that reports an error is still a result.
func (t Tool) Call(ctx context.Context, attendant *form.Attendant, arguments *jsonx.Value) (Result, error) {
	const atOnce = 3
	reports, shown := 0, time.Time{}
	raw, err := t.server.CallTool(ctx, t.Name, arguments.String(), func(progress servers.Progress) {
		if reports++; reports > atOnce && time.Since(shown) < time.Second {
			return
		}
		shown = time.Now()
		defer attendant.Hold()()
		attendant.Console.Out.Linef(render.Dim, "  %s: %s", t.Name, words.Clip(toolbridge.DescribeProgress(progress), 80))
	})
	result := Result{JSON: raw, name: t.Name + "(" + words.Clip(arguments.String(), 400) + ")"}
	if err != nil {
		err = fmt.Errorf("%s:%s failed: %w", t.server.Config.Name, t.Name, err)
		if t.unlisted != nil {
			err = fault.FellShort.Wrap(errors.Join(err, t.unlisted))
		}
	} else if raw.Get("isError").Bool() {
		result.Failure = fmt.Errorf("%s:%s reported an error", t.server.Config.Name, t.Name)
		// Some servers refuse an unknown tool this way, by name. Any other error is that of a hidden tool that ran.
		if t.unlisted != nil && strings.Contains(raw.Get("content").Raw, t.Name) {
			result.Failure = fault.FellShort.Wrap(errors.Join(result.Failure, t.unlisted))
		}
	} else if err := t.checkOutput(raw); err != nil {
		defer attendant.Hold()()
		attendant.Console.Out.Warnf("the result breaks the outputSchema of %s, so strict clients will refuse it: %v", t.Name, err)
	}
	return result, err
}

func (t Tool) checkOutput(result servers.Result) error {
	promised, given := gjson.Get(t.Raw, "outputSchema"), result.Get("structuredContent")
	if !promised.IsObject() {
		return nil
	}
	if !given.Exists() {
		return errors.New("it has no structuredContent")
	}
	value, err := jsonx.Parse(given.Raw)
	if err != nil {
		return err
	}
	return schema.NewValidator(promised.Raw).Validate(value)
}

// Read reads [SERVER:]URI, or the one resource with that name. A template is first filled in from
// values, and in a terminal by asking.
func Read(ctx context.Context, pool *servers.Pool, console *term.Console, name string, values map[string]string) (Result, error) {
	name = byResourceName(pool, name)
	server, listed, err := pool.Resource(name)
	if err != nil && !errors.Is(err, servers.ErrNotListed) {
		return Result{}, err
	}
	isListedTemplate := err == nil && slices.Contains(server.Catalog().Templates, listed)
	switch _, bare := pool.Qualified(name); {
	case isListedTemplate || (len(values) > 0 && strings.Contains(name, "{")):
		if name, err = form.URI(ctx, console, server, bare, values); err != nil {
			return Result{}, err
		}
		if server != nil {
			name = server.Config.Name + ":" + name
		}
	case len(values) > 0:
		return Result{}, fault.Usage.Errorf("%s is not a template, so it takes no NAME=VALUE", name)
	}
	server, uri, raw, err := pool.Read(ctx, name)
	return Result{JSON: raw, name: uri, source: server}, err
}

// byResourceName returns the SERVER:URI of the one resource or template with a name, and otherwise the name.
func byResourceName(pool *servers.Pool, name string) string {
	only, bare := pool.Qualified(name)
	var found []string
	for _, server := range pool.All() {
		for _, resource := range slices.Concat(server.Catalog().Resources, server.Catalog().Templates) {
			if resource.URI == bare || strings.Contains(bare, "://") {
				return name
			} else if resource.Name == bare && (only == nil || only == server) {
				found = append(found, server.Config.Name+":"+resource.URI)
			}
		}
	}
	if len(found) != 1 {
		return name
	}
	return found[0]
}

// Prompt renders a server's prompt or a template, and in a terminal asks for what values lacks.
func Prompt(ctx context.Context, library mcpctx.Library, console *term.Console, name string, values map[string]string) (Result, error) {
	prompt, err := library.Find(name)
	if err == nil {
		err = form.PromptArguments(ctx, console, prompt, values)
	}
	if err == nil {
		err = prompt.Check(values)
	}
	if err != nil {
		return Result{}, err
	}
	if prompt.Server == nil {
		messages, err := prompt.Render(ctx, values)
		return Result{JSON: servers.Result(toolbridge.PromptResult(messages).String()), name: prompt.ID}, err
	}
	raw, err := prompt.Server.GetPrompt(ctx, prompt.Name, values)
	if err != nil {
		return Result{}, fmt.Errorf("cannot get the prompt %s: %w", prompt.ID, err)
	}
	return Result{JSON: raw, name: prompt.ID}, nil
}
