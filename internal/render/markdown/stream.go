// Package markdown renders Markdown for a terminal as it arrives. A line of the source stays a line,
// and whatever is not markup, such as HTML, stays text.
package markdown

import (
	"slices"
	"strings"
)

// A Stream renders one document, whose text must already be safe for a terminal.
type Stream struct {
	// Paint gives text a style, named by the parameters of an SGR sequence. If it is nil, the marks of
	// emphasis, code and headings are kept instead.
	Paint func(style, text string) string
	// Width and Height are the room for rows that may still change. They can be set between writes.
	Width, Height int

	// pending is the line that has not ended. If its start was finished early, carried has its margin.
	pending string
	carried *margin
	fence   *fence
	table   table
	// started means that there has been a row, and gap that an empty one is due before the next.
	started, gap, inList bool
	// guessing means that the line is not over, so that what is open is taken to close later.
	guessing bool
	rows     []row
}

// Write takes the next piece. It returns the rows that are now final, and those after them that may still change.
func (s *Stream) Write(text string) (finished, open []string) {
	for line := range strings.Lines(text) {
		if s.pending += line; strings.HasSuffix(line, "\n") {
			s.endLine()
		}
	}
	rows := s.preview()
	if len(s.fitting(rows)) < len(rows) {
		s.makeRoom()
		rows = s.preview()
	}
	return s.take(), s.paint(s.fitting(rows))
}

// Close ends the document, and returns the rest of its rows.
func (s *Stream) Close() []string {
	if s.pending != "" {
		s.endLine()
	}
	s.endTable()
	return s.take()
}

func (s *Stream) take() []string {
	rows := s.rows
	s.rows = nil
	return s.paint(rows)
}

func (s *Stream) endLine() {
	s.addLine(strings.TrimSuffix(s.pending, "\n"))
	s.pending, s.carried = "", nil
}

// preview returns the rows that ending the document here would add.
func (s *Stream) preview() []row {
	trial := *s
	trial.rows, trial.guessing = nil, true
	// A line of marks alone could still become anything.
	if strings.Trim(s.pending, " \t#*_`~+->") != "" {
		trial.addLine(s.pending)
	}
	trial.endTable()
	return trial.rows
}

// fitting returns as many rows as fit the height. A row wider than the terminal takes several.
func (s *Stream) fitting(rows []row) []row {
	used := 0
	for i, r := range rows {
		if used += 1 + max(0, r.width()-1)/max(1, s.Width-1); used > s.Height {
			return rows[:i]
		}
	}
	return rows
}

// makeRoom finishes the start of a table or paragraph that has grown too tall to be drawn again.
func (s *Stream) makeRoom() {
	if s.table.aligns != nil {
		s.freezeTable()
		return
	}
	s.endTable()
	m, text := s.splitMargin(s.pending)
	if s.fence != nil || (s.carried == nil && opensFence(text)) {
		return
	}
	rows := s.wrapProse(m, text)
	done := len(rows) - max(1, s.Height/2)
	if done <= 0 {
		return
	}
	s.emit(rows[:done]...)
	// The text is kept from the last space outside any markup, so that what spans the break still pairs up.
	from := rows[done][len(m.rest)].source
	kept := 0
	for _, g := range s.inline(text, plain) {
		if g.source <= from && ((g.text == " " && g.style == plain) || kept < from-maxReach) {
			kept = g.source
		}
	}
	s.pending, s.carried = text[kept:], &margin{first: m.rest, rest: m.rest, style: m.style, verbatim: m.verbatim, done: from - kept}
}

func (s *Stream) emit(rows ...row) {
	if s.gap {
		s.rows = append(s.rows, nil)
	}
	s.rows, s.started, s.gap = append(s.rows, rows...), true, false
}

func (s *Stream) addLine(line string) {
	if s.fence != nil {
		s.addCode(line)
		return
	}
	m, text := s.splitMargin(line)
	if s.carried == nil && s.addToTable(line, m.plain && !opensFence(text)) {
		return
	}
	switch {
	case s.carried != nil:
		s.emit(s.wrapProse(m, text)...)
	case strings.TrimSpace(line) == "":
		s.gap = s.started
	case opensFence(text):
		s.fence = newFence(m, text)
		s.emit(m.first.with(dim, text))
	case isRule(line):
		s.emit(row{}.with(dim, strings.Repeat("─", s.Width)))
	default:
		s.inList = m.listed || (s.inList && len(m.first) > 0)
		s.emit(s.wrapProse(m, text)...)
	}
}

func isRule(line string) bool {
	marks := strings.ReplaceAll(strings.TrimSpace(line), " ", "")
	return len(marks) >= 3 && strings.ContainsAny(marks[:1], "-*_") && strings.Trim(marks, marks[:1]) == ""
}

// wrapProse returns the rows of a line's text, each after its margin.
func (s *Stream) wrapProse(m margin, text string) []row {
	var content row
	if m.verbatim {
		content = content.with(plain, text)
	} else {
		content = s.inline(text, m.style)
	}
	content = slices.DeleteFunc(content, func(g glyph) bool { return g.source < m.done })
	rows := content.wrap(s.Width-m.rest.width(), true)
	for i := range rows {
		rows[i], m.first = slices.Concat(m.first, rows[i]), m.rest
	}
	return rows
}
