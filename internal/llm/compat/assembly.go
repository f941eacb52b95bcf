package compat

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// An assembly builds a reply from the events of a stream.
type assembly struct {
	emit            func(llm.Delta)
	text, reasoning strings.Builder
	thought         thinkTags
	tools           []llm.Tool
	calls           []*partialCall
	echo            llm.Echo
	// echoReasoning means that the reasoning came as reasoning_content, and goes back as that.
	echoReasoning bool
	details       []*jsonx.Value
	itemsSeen     int

	usage    llm.Usage
	finished bool
	reason   string
}

func newAssembly(endpoint string, tools []llm.Tool, emit func(llm.Delta)) *assembly {
	return &assembly{emit: emit, tools: tools, echo: llm.Echo{Endpoint: endpoint}}
}

func (a *assembly) addText(piece string) {
	reasoning, text := a.thought.split(piece)
	a.addReasoning(reasoning)
	a.addAnswer(text)
}

func (a *assembly) addAnswer(text string) {
	if text != "" {
		a.text.WriteString(text)
		a.emit(llm.Delta{Text: text})
	}
}

func (a *assembly) addReasoning(piece string) {
	if piece != "" {
		a.reasoning.WriteString(piece)
		a.emit(llm.Delta{Reasoning: piece})
	}
}

func (a *assembly) keep(field, value string) {
	if a.echo.Fields == nil {
		a.echo.Fields = map[string]json.RawMessage{}
	}
	a.echo.Fields[field] = json.RawMessage(value)
}

// partial is the text so far.
func (a *assembly) partial() llm.Reply {
	return llm.Reply{Message: llm.NewText(llm.Assistant, a.text.String()), Usage: a.usage}
}

// result is the whole reply. Every call gets an id that no other in the request has.
func (a *assembly) result(request llm.Request) (llm.Reply, error) {
	if !a.finished {
		return a.partial(), &failure{kind: broken, message: "the reply ended before it was finished"}
	}
	reasoning, text := a.thought.flush()
	a.addReasoning(reasoning)
	a.addAnswer(text)
	if a.reason == "error" || (a.reason == "content_filter" && a.text.Len() == 0) {
		return a.partial(), &failure{message: "the reply was stopped, with the reason " + a.reason}
	}
	reply := a.partial()
	message := &reply.Message
	message.Reasoning, reply.Truncated = a.reasoning.String(), a.reason == "length" || a.reason == "max_output_tokens"
	// Some chat templates open the tag themselves, so only its end arrives.
	thought, answer, found := strings.Cut(message.Text(), closeTag)
	if isQuoted := strings.TrimRight(thought, " `\"'") != thought; found && message.Reasoning == "" && !isQuoted && !strings.Contains(thought, openTag) {
		message.Reasoning, message.Parts[0].Text = strings.TrimSpace(thought), strings.TrimSpace(answer)
	}
	if a.echoReasoning {
		a.keep("reasoning_content", jsonx.Quote(a.reasoning.String()))
	}
	if len(a.details) > 0 {
		a.keep("reasoning_details", jsonx.NewArray(a.details...).String())
	}
	if len(a.calls) > 0 || len(a.echo.Fields) > 0 || len(a.echo.Items) > 0 {
		message.Echo = &a.echo
	}
	taken := map[string]bool{"": true}
	for _, earlier := range request.Messages {
		taken[earlier.CallID] = true
	}
	if n := len(a.calls); n > 0 && reply.Truncated && a.calls[n-1].arguments.Len() == 0 {
		a.calls[n-1].arguments.WriteString("{") // It was cut short before its arguments, and must not run without them.
	}
	for _, partial := range a.calls {
		call := llm.Call{ID: partial.id, Name: partial.name, Arguments: partial.arguments.String()}
		if call.Name == "" && call.Arguments == "" {
			continue
		}
		for n := len(taken); taken[call.ID]; n++ {
			call.ID = "call_" + strconv.Itoa(n)
		}
		if len(partial.extra.Fields()) > 0 {
			call.Extra = json.RawMessage(partial.extra.String())
		}
		taken[call.ID], message.Calls = true, append(message.Calls, call)
	}
	return reply, nil
}
