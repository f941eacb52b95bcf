package markdown

import "strings"

// A margin is what the start of a line says: its indent, quotes, bullet or heading.
type margin struct {
	// first goes before the line's first row, and rest before the others.
	first, rest row
	style       style
	quotes      int
	// done is how much of the text is in rows that were finished early.
	done int
	// plain means that there is at most an indent, and verbatim that the line is indented code.
	plain, listed, verbatim bool
}

func (m *margin) add(style style, first, rest string) {
	m.first, m.rest = m.first.with(style, first), m.rest.with(style, rest)
}

func (m *margin) addBullet(bullet string) {
	m.add(cyan, bullet, strings.Repeat(" ", row{}.with(plain, bullet).width()))
	m.listed = true
}

// splitMargin returns a line's margin and its text. The margin takes at most half the width.
func (s *Stream) splitMargin(line string) (margin, string) {
	if s.carried != nil {
		return *s.carried, line
	}
	const codeIndent = 4
	var m margin
	for m.rest.width() < s.Width/2 {
		text := strings.TrimLeft(line, " \t")
		indent := strings.ReplaceAll(line[:len(line)-len(text)], "\t", tabAsShown)
		indent = indent[:min(len(indent), s.Width/2-m.rest.width())]
		m.add(plain, indent, indent)
		mark, after, spaced := strings.Cut(text, " ")
		switch {
		case strings.HasPrefix(text, ">"):
			m.add(dim, "│ ", "│ ")
			m.quotes, line = m.quotes+1, strings.TrimPrefix(text[1:], " ")
		case spaced && (mark == "-" || mark == "*" || mark == "+"):
			var bullet string
			bullet, line = bulletFor(after)
			m.addBullet(bullet)
		case spaced && isNumbered(mark):
			m.addBullet(mark + " ")
			line = strings.TrimLeft(after, " ")
		case len(indent) >= codeIndent && !s.inList && !m.listed:
			m.verbatim = true
			return m, text
		case spaced && len(mark) <= 6 && strings.Trim(mark, "#") == "":
			m.style = headingStyle(len(mark))
			if s.Paint == nil {
				return m, text
			}
			return m, strings.TrimSpace(after)
		default:
			m.plain = m.quotes == 0 && !m.listed
			return m, text
		}
	}
	return m, line
}

func bulletFor(item string) (bullet, text string) {
	switch item = strings.TrimLeft(item, " "); strings.ToLower(item[:min(len(item), 4)]) {
	case "[ ] ":
		return "☐ ", item[4:]
	case "[x] ":
		return "☑ ", item[4:]
	}
	return "• ", item
}

func isNumbered(mark string) bool {
	rest := strings.TrimLeft(mark, "0123456789")
	return len(rest) < len(mark) && len(mark) <= 6 && (rest == "." || rest == ")")
}

func headingStyle(level int) style {
	switch level {
	case 1:
		return bold | underline | purple
	case 2:
		return bold | purple
	}
	return bold
}
