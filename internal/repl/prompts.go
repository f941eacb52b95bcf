package repl

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func (s *session) prompts(context.Context, string) error {
	var rows [][]render.Cell
	for i, prompt := range s.Conversation.Library.All() {
		arguments := prompt.ArgumentNames()
		for n, argument := range prompt.Arguments {
			if !argument.Required {
				arguments[n] = "[" + argument.Name + "]"
			}
		}
		rows = append(rows, []render.Cell{
			render.NumberCell(i + 1), {Text: prompt.Name, Style: render.Cyan}, {Text: strings.Join(arguments, " ")},
			{Text: "(" + prompt.Source + ") " + prompt.Description, Style: render.Dim},
		})
	}
	s.Out.Table(rows)
	return nil
}

func (s *session) prompt(ctx context.Context, rest string) error {
	if rest == "" {
		err := s.prompts(ctx, "")
		if err == nil && s.console.Interactive {
			rest, err = form.Ask(ctx, s.console, "Which prompt (number or name)?", nil)
		}
		if err != nil || rest == "" {
			return err
		}
	}
	name, rest := cutWord(rest)
	if number, err := strconv.Atoi(name); err == nil {
		all := s.Conversation.Library.All()
		if number < 1 || number > len(all) {
			return fmt.Errorf("there is no prompt %d; /prompts numbers them from 1 to %d", number, len(all))
		}
		name = all[number-1].ID
	}
	return s.usePrompt(ctx, s.Env.ExpandHome(name), rest, nil)
}

// usePrompt asks for what is missing, previews and sends. With piped input it sends at once.
func (s *session) usePrompt(ctx context.Context, name, typed string, given map[string]string) error {
	prompt, err := s.Conversation.Library.Find(name)
	if err != nil {
		return err
	}
	values, err := assign(prompt, typed)
	if err != nil {
		return err
	}
	maps.Copy(values, given)
	if err := form.PromptArguments(ctx, s.console, prompt, values); err != nil {
		return err
	}
	input := chat.Input{Prompt: prompt.ID, Args: values}
	if !s.console.Interactive {
		return s.send(ctx, input)
	}
	if input.Rendered, err = prompt.Render(ctx, values); err != nil {
		return err
	}
	for {
		messages := slices.Concat(input.Rendered, input.Messages)
		s.Out.Messages(messages)
		cost := 0
		for _, message := range messages {
			cost += s.Conversation.Counter(ctx).Estimate(message.Text())
		}
		choice, err := form.Choose(ctx, s.console, words.Count(cost, "token")+".", "send", "send", "edit", "drop")
		if err != nil || choice == "drop" {
			return err
		}
		if choice == "send" {
			return s.send(ctx, input)
		}
		if edited, err := s.editMessages(ctx, messages); err != nil {
			s.notes.Error(err)
		} else {
			input = chat.Input{Messages: edited}
		}
	}
}

// assign reads typed arguments. Loose words go to the required ones, if there are any.
func assign(prompt mcpctx.Prompt, typed string) (map[string]string, error) {
	var required, optional []string
	for _, argument := range prompt.Arguments {
		if argument.Required {
			required = append(required, argument.Name)
		} else {
			optional = append(optional, argument.Name)
		}
	}
	if len(required) == 0 {
		required, optional = optional, nil
	}
	return words.Assign(typed, required, optional...)
}

// editMessages opens the messages' text in the editor. Each attachment is a line that can be moved or removed.
func (s *session) editMessages(ctx context.Context, messages []llm.Message) ([]llm.Message, error) {
	var text strings.Builder
	attached := map[string]llm.Part{}
	for _, message := range messages {
		fmt.Fprintf(&text, "<!-- %s -->\n", message.Role)
		for _, part := range message.Parts {
			line := part.Text
			if part.Doc != nil || part.Image != nil {
				line = fmt.Sprintf("<!-- attachment %d -->", len(attached)+1)
				attached[line] = part
			}
			text.WriteString(line + "\n\n")
		}
	}
	saved, err := s.console.Edit(ctx, text.String(), ".md")
	if err != nil {
		return nil, err
	}
	edited, pending := []llm.Message{{Role: llm.User}}, ""
	for line := range strings.Lines(saved + "\n<!-- user -->") {
		marker := strings.TrimSpace(line)
		part, isAttachment := attached[marker]
		if !isAttachment && marker != "<!-- user -->" && marker != "<!-- assistant -->" {
			pending += line
			continue
		}
		last := &edited[len(edited)-1]
		if pending = strings.TrimSpace(pending); pending != "" {
			last.Parts = append(last.Parts, llm.Part{Text: pending})
		}
		if pending = ""; isAttachment {
			last.Parts = append(last.Parts, part)
		} else {
			edited = append(edited, llm.Message{Role: llm.Role(strings.Fields(marker)[1])})
		}
	}
	if edited = slices.DeleteFunc(edited, func(m llm.Message) bool { return len(m.Parts) == 0 }); len(edited) == 0 {
		return nil, errEmptyEdit
	}
	return edited, nil
}
