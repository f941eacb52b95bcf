package compat

import "strings"

const openTag, closeTag = "<think>", "</think>"

// thinkTags separates reasoning that a model put in tags before its answer. A tag may be split
// between pieces. One that appears later in the answer is part of the answer.
type thinkTags struct {
	state int
	held  string
}

const (
	beforeText = iota
	inThought
	afterThought
	inAnswer
)

func (t *thinkTags) empty() bool { return t.state == beforeText && t.held == "" }

func (t *thinkTags) split(piece string) (reasoning, answer string) {
	text := t.held + piece
	for t.held = ""; t.state != inAnswer; {
		if t.state == inThought {
			thought, rest, closed := strings.Cut(text, closeTag)
			if at := strings.LastIndexByte(thought, '<'); !closed && at >= 0 && strings.HasPrefix(closeTag, thought[at:]) {
				thought, t.held = thought[:at], thought[at:]
			}
			if reasoning += thought; !closed {
				return reasoning, ""
			}
			t.state, text = afterThought, rest
		}
		start := strings.TrimLeft(text, " \t\r\n")
		if t.state == afterThought {
			text = start
		}
		switch {
		case strings.HasPrefix(start, openTag):
			t.state, text = inThought, start[len(openTag):]
		case strings.HasPrefix(openTag, start):
			t.held = text
			return reasoning, ""
		default:
			t.state = inAnswer
		}
	}
	return reasoning, text
}

// flush returns what was held back in case it was a tag.
func (t *thinkTags) flush() (reasoning, answer string) {
	if t.state == inThought {
		return t.held, ""
	}
	return "", t.held
}
