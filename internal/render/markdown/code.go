package markdown

import (
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A fence is an open block of code. Its lines are neither wrapped nor indented further, so that they can be copied.
type fence struct {
	marks  string
	quotes int
	syntax syntax
	// closer ends the comment or string that the last line left open, which has the style inside.
	closer string
	inside style
}

func opensFence(text string) bool {
	return strings.HasPrefix(text, "~~~") || (strings.HasPrefix(text, "```") && !strings.Contains(strings.TrimLeft(text, "`"), "`"))
}

func newFence(m margin, text string) *fence {
	info := strings.TrimLeft(text, text[:1])
	language, _, _ := strings.Cut(strings.TrimSpace(info), " ")
	return &fence{marks: text[:len(text)-len(info)], quotes: m.quotes, syntax: syntaxOf(strings.ToLower(language))}
}

func (s *Stream) addCode(line string) {
	f := *s.fence // A preview must leave the stream's own as it is.
	var shown row
	for range f.quotes {
		rest, quoted := strings.CutPrefix(strings.TrimLeft(line, " "), ">")
		if !quoted {
			s.fence = nil
			s.addLine(line)
			return
		}
		shown, line = shown.with(dim, "│ "), strings.TrimPrefix(rest, " ")
	}
	if text := strings.TrimSpace(line); strings.HasPrefix(text, f.marks) && strings.Trim(text, f.marks[:1]) == "" {
		s.fence = nil
		s.emit(shown.with(dim, line))
		return
	}
	if s.guessing {
		line = strings.ToValidUTF8(line[:min(len(line), s.Width*s.Height/2)], "")
	}
	s.fence = &f
	s.emit(f.highlight(shown, line))
}

func (f *fence) highlight(shown row, line string) row {
	if f.syntax.diff {
		return shown.with(diffStyle(line), line)
	}
	for at := 0; at < len(line); {
		length, style := f.token(line, at)
		shown, at = shown.add(style, line[at:at+length], at), at+length
	}
	return shown
}

func diffStyle(line string) style {
	switch line[:min(len(line), 1)] {
	case "+":
		return green
	case "-":
		return red
	case "@":
		return cyan
	}
	return plain
}

// token returns the length and style of what starts at a place in a line.
func (f *fence) token(line string, at int) (int, style) {
	rest, syntax := line[at:], f.syntax
	if f.closer != "" {
		return f.through(rest, 0), f.inside
	}
	for _, block := range syntax.blocks {
		if strings.HasPrefix(rest, block.opener) {
			f.closer, f.inside = block.closer, block.style
			return f.through(rest, len(block.opener)), block.style
		}
	}
	// A # or -- inside a word, as in $# or a URL, starts no comment.
	if syntax.comment != "" && strings.HasPrefix(rest, syntax.comment) && (at == 0 || strings.ContainsAny(line[at-1:at], " \t;")) {
		return len(rest), dim
	}
	length, style := len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || r > '~' || words.IsAlphanumeric(r) })), plain
	word := rest[:length]
	if syntax.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case length == 0 && strings.Contains(syntax.quotes, rest[:1]):
		if length = quotedLength(rest); length > 1 {
			style = green
		}
	case length == 0 || syntax.keywords == "":
		return max(length, 1), plain
	case '0' <= rest[0] && rest[0] <= '9':
		style = yellow
	case strings.Contains(" "+syntax.keywords+" ", " "+word+" "):
		style = purple
	case strings.HasPrefix(rest[length:], "("):
		style = blue
	}
	if syntax.keys && strings.HasPrefix(rest[length:], ":") && !strings.HasPrefix(rest[length:], "://") {
		style = blue
	}
	return length, style
}

// through returns the length of text up to the end of the open comment or string.
func (f *fence) through(text string, from int) int {
	end := strings.Index(text[from:], f.closer)
	if end < 0 {
		return len(text)
	}
	end, f.closer = from+end+len(f.closer), ""
	return end
}

// quotedLength returns the length of the string that text starts with, or 1 if its line does not close it.
func quotedLength(text string) int {
	for at := 1; at < min(len(text), maxReach); at++ {
		switch text[at] {
		case '\\':
			at++
		case text[0]:
			return at + 1
		}
	}
	return 1
}
