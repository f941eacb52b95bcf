package repl

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/inspect"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func inspectorCommands() []Command {
	return []Command{
		{"inspect", "[NAME] [--check]", "Show what the servers offer, or check it", (*session).inspect},
		{"call", "[TOOL] [K=V...|JSON]", "Call a tool; --add pins the result, -o FILE saves it", (*session).callTool},
		{"read", "[NUMBER|URI] [K=V...]", "Read a resource; also with --add or -o FILE", (*session).readResource},
	}
}

func (s *session) inspect(ctx context.Context, rest string) error {
	fields := strings.Fields(rest)
	name := strings.Join(slices.DeleteFunc(slices.Clone(fields), func(word string) bool { return word == "--check" }), " ")
	survey, err := inspect.NewSurvey(s.Conversation.Pool, s.Conversation.Model.Info(ctx).Dialect, s.Conversation.Counter(ctx), unquoted(name))
	switch {
	case err != nil:
	case slices.Contains(fields, "--check"):
		survey.Check(provider.Rows()).Show(s.Out)
	default:
		survey.Show(s.Out)
	}
	return err
}

// unquoted drops the quotes that a shell would have needed around a whole text.
func unquoted(text string) string {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

// A delivery is what to do with a result.
type delivery struct {
	inspect.Destination
	add bool
}

// cutDelivery takes --add and -o FILE from either end of a line. Between them nothing is an option.
func (s *session) cutDelivery(line string) (delivery, string, error) {
	const option = `(--add|(?:-o|--output)\s+("[^"]*"|'[^']*'|[^\s"']+))`
	pattern := regexp.MustCompile(`^` + option + `(?:\s+|$)|\s+` + option + `$`)
	to := delivery{Destination: inspect.Destination{Out: s.Out, Notes: s.notes}}
	for match := pattern.FindStringSubmatchIndex(line); match != nil; match = pattern.FindStringSubmatchIndex(line) {
		if _, file := cutWord(strings.TrimSpace(line[match[0]:match[1]])); file == "" {
			to.add = true
		} else {
			to.File = s.Env.ExpandHome(unquoted(file))
		}
		line = line[:match[0]] + line[match[1]:]
	}
	return to, line, to.Check()
}

func (s *session) callTool(ctx context.Context, rest string) error {
	to, rest, err := s.cutDelivery(rest)
	if err == nil && rest == "" {
		rest, err = s.pickTool(ctx)
	}
	if err != nil || rest == "" {
		return err
	}
	name, typed := cutWord(rest)
	tool, err := inspect.FindTool(s.Conversation.Pool, name)
	if err != nil {
		return err
	}
	arguments, err := s.toolArguments(ctx, tool, typed)
	if err != nil {
		return err
	}
	result, err := tool.Call(ctx, s.Attendant, arguments)
	if err != nil {
		return err
	}
	return s.deliver(ctx, to, result)
}

// pickTool lists the servers' tools, and in a terminal returns the one chosen.
func (s *session) pickTool(ctx context.Context) (string, error) {
	field := form.Field{Name: "Which tool", Hint: "number or name", Required: true}
	all := s.Conversation.Pool.All()
	for _, server := range all {
		for _, tool := range server.Catalog().Tools {
			name := tool.Name
			if len(all) > 1 {
				name = server.Config.Name + ":" + name
			}
			field.Choices, field.Labels = append(field.Choices, name), append(field.Labels, tool.Description)
		}
	}
	if len(field.Choices) == 0 {
		return "", errors.New("no server lists a tool; /call TOOL tries one all the same")
	} else if !s.console.Interactive {
		return "", errors.New("name a tool, as in /call TOOL K=V; /tools lists them")
	}
	values := map[string]string{}
	err := form.Fill(ctx, s.console, []form.Field{field}, values)
	return values[field.Name], err
}

// toolArguments reads JSON, or K=V and loose words, which go to the required arguments if there are any.
func (s *session) toolArguments(ctx context.Context, tool inspect.Tool, typed string) (*jsonx.Value, error) {
	if raw, flagged := strings.CutPrefix(typed, "--args "); flagged || strings.HasPrefix(typed, "{") {
		arguments, err := inspect.ParseArguments(unquoted(strings.TrimSpace(raw)))
		if err != nil {
			return nil, err
		}
		return arguments, tool.Validate(arguments)
	}
	root := schema.Root(tool.Schema)
	loose := slices.DeleteFunc(root.Names(), func(name string) bool { return !root.Requires(name) })
	if len(loose) == 0 {
		loose = root.Names()
	}
	values, err := words.Assign(typed, loose, root.Names()...)
	if err != nil {
		return nil, err
	}
	return tool.Fill(ctx, s.console, values)
}

func (s *session) readResource(ctx context.Context, rest string) error {
	to, rest, err := s.cutDelivery(rest)
	if err == nil && rest == "" {
		if err = s.resources(ctx, ""); err == nil && s.console.Interactive {
			rest, err = form.Ask(ctx, s.console, "Read which (a number or a URI)?", nil)
		}
	}
	if err != nil || rest == "" {
		return err
	}
	// A URI may hold spaces, so only K=V after its first word are variables.
	name, typed := cutWord(strings.TrimPrefix(rest, "@"))
	if key, _, named := strings.Cut(typed, "="); typed != "" && (!named || strings.ContainsAny(key, ":/? ")) {
		name, typed = strings.TrimPrefix(rest, "@"), ""
	}
	if number, err := strconv.Atoi(name); err == nil {
		all := s.listedResources()
		if number < 1 || number > len(all) {
			return fmt.Errorf("there is no resource %d; /resources numbers %d", number, len(all))
		}
		name = all[number-1].id()
	}
	values, err := words.Assign(typed, nil)
	if err != nil {
		return err
	}
	result, err := inspect.Read(ctx, s.Conversation.Pool, s.console, unquoted(name), values)
	if err != nil {
		return err
	}
	return s.deliver(ctx, to, result)
}

// deliver shows a result, and pins it if that is wanted. A command or a sentence typed in place of the answer means no, and is run.
func (s *session) deliver(ctx context.Context, to delivery, result inspect.Result) error {
	if err := errors.Join(to.Deliver(result), result.Failure); err != nil && !to.add {
		return err
	} else if err != nil {
		s.notes.Error(err)
	}
	_, noModel := s.Conversation.Model.(llm.Absent)
	for asking := !to.add && !noModel && to.File == "" && s.console.Interactive; asking; {
		answer, err := form.Ask(ctx, s.console, "Add it to the conversation? [y]es, [N]o:", nil)
		if err != nil {
			return err
		}
		if strings.HasPrefix(answer, "/") || strings.Contains(answer, " ") {
			return s.handle(ctx, answer)
		}
		answer = strings.ToLower(answer)
		to.add = answer == "y" || answer == "yes"
		asking = !to.add && !slices.Contains([]string{"", "n", "no"}, answer)
	}
	if to.add {
		attachment := result.Attachment(ctx)
		s.Conversation.Pin(attachment)
		s.changed = true
		s.notes.Linef(render.Dim, "pinned %s, until /detach", attachment.URI)
	}
	return nil
}
