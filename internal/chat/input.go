package chat

import (
	"context"
	"errors"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

// Input is what opens a turn: a prompt, text, or both.
type Input struct {
	// Prompt is anything that Library.Find takes.
	Prompt string
	Args   map[string]string
	// Rendered, if set, is the prompt as it was previewed. It is sent once; a retry renders it again.
	Rendered []llm.Message
	// Messages, if set, stand in for a prompt.
	Messages []llm.Message
	// Text follows the prompt. Each @URI in it attaches a resource to this turn.
	Text string
	// Attached belongs to this turn alone.
	Attached []llm.Part
}

// Compose resolves input to messages.
func (c *Conversation) Compose(ctx context.Context, input Input) ([]llm.Message, error) {
	messages := slices.Concat(input.Rendered, input.Messages)
	if input.Prompt != "" && len(messages) == 0 {
		prompt, err := c.Library.Find(input.Prompt)
		if err != nil {
			return nil, err
		}
		if messages, err = prompt.Render(c.Context(ctx), input.Args); err != nil {
			return nil, err
		}
	}
	attached := slices.Clone(input.Attached)
	for _, name := range mcpctx.Mentions(c.Pool, input.Text) {
		attachment, err := mcpctx.ReadResource(c.Context(ctx), c.Pool, name)
		if _, _, unlisted := c.Pool.Resource(name); err != nil && (!errors.Is(unlisted, servers.ErrNotListed) || ctx.Err() != nil) {
			return nil, err
		} else if err != nil {
			c.Emit.Warnf("@%s stays as text: %v", name, err)
		} else if !slices.ContainsFunc(c.pins, attachment.Same) {
			attached = append(attached, attachment.Parts()...)
		}
	}
	// Everything that the user says at the end is one question, with its attachments before it.
	question := llm.Message{Role: llm.User}
	for len(messages) > 0 && messages[len(messages)-1].Role == llm.User {
		question.Parts = slices.Concat(messages[len(messages)-1].Parts, question.Parts)
		messages = messages[:len(messages)-1]
	}
	if question.Parts = slices.Concat(attached, question.Parts); input.Text != "" {
		question.Parts = append(question.Parts, llm.Part{Text: input.Text})
	}
	return append(messages, question), nil
}
