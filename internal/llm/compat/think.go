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
	t.held = ""
	if t.state == beforeText {
		start := strings.TrimLeft(text, " \n")
		switch {
		case strings.HasPrefix(start, openTag):
			t.state, text = inThought, start[len(openTag):]
		case strings.HasPrefix(openTag, start):
			t.held = text
			return "", ""
		default:
			t.state = inAnswer
		}
	}
	if t.state == inThought {
		var closed bool
		if reasoning, text, closed = strings.Cut(text, closeTag); !closed {
			if at := strings.LastIndexByte(reasoning, '<'); at >= 0 && strings.HasPrefix(closeTag, reasoning[at:]) {
				reasoning, t.held = reasoning[:at], reasoning[at:]
			}
			return reasoning, ""
		}
		t.state = afterThought
	}
	if t.state == afterThought {
		if text = strings.TrimLeft(text, " \n"); text != "" {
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
