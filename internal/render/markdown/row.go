package markdown

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// A style is a set of these. Of two colours, the later shows.
type style uint16

const (
	bold style = 1 << iota
	dim
	italic
	underline
	struck
	red
	green
	yellow
	blue
	purple
	cyan
	plain style = 0
)

func (s style) parameters() string {
	var chosen []string
	for bit, parameter := range [...]string{"1", "2", "3", "4", "9", "31", "32", "33", "34", "35", "36"} {
		if s&(1<<bit) != 0 {
			chosen = append(chosen, parameter)
		}
	}
	return strings.Join(chosen, ";")
}

const tabAsShown = "    "

// A glyph is one character as it is shown.
type glyph struct {
	text  string
	width int
	style style
	// source is where in its line the character came from.
	source int
}

type row []glyph

// with returns the row followed by text, and leaves the row as it was.
func (r row) with(style style, text string) row { return slices.Clip(r).add(style, text, 0) }

// add appends text that starts at source in its line.
func (r row) add(style style, text string, source int) row {
	for state := -1; text != ""; {
		g := glyph{style: style, source: source}
		g.text, text, g.width, state = uniseg.FirstGraphemeClusterInString(text, state)
		if source += len(g.text); g.text == "\t" {
			r = r.add(style, tabAsShown, g.source)
			for i := range len(tabAsShown) {
				r[len(r)-1-i].source = g.source
			}
		} else {
			r = append(r, g)
		}
	}
	return r
}

func (r row) width() (width int) {
	for _, g := range r {
		width += g.width
	}
	return width
}

func (r row) String() string {
	var text strings.Builder
	for _, g := range r {
		text.WriteString(g.text)
	}
	return text.String()
}

func (r row) trimEnd() row {
	for len(r) > 0 && r[len(r)-1].text == " " {
		r = r[:len(r)-1]
	}
	return r
}

// breaksBefore reports whether a row may end before r[i]: after a space, and between wide characters.
func (r row) breaksBefore(i int) bool {
	return r[i].text != " " && (r[i-1].text == " " || ((r[i-1].width == 2 || r[i].width == 2) &&
		!strings.ContainsAny(r[i].text, "。，、？！；：）」』.,)") && !strings.ContainsAny(r[i-1].text, "（「『(")))
}

// wrap breaks a row into at least one of at most width columns. With keepLinks, a URL that is too long is
// left for the terminal to wrap, so that it can still be opened.
func (r row) wrap(width int, keepLinks bool) []row {
	const longestLink = 500
	var rows []row
	for r = r.trimEnd(); ; {
		end, soft := 0, 0
		for used := 0; end < len(r) && (end == 0 || r[end].text == " " || used+r[end].width <= width); end++ {
			if used += r[end].width; end+1 < len(r) && r.breaksBefore(end+1) {
				soft = end + 1
			}
		}
		if soft > 0 && end < len(r) {
			end = soft
		} else if keepLinks && end < len(r) && strings.Contains(r[:end].String(), "://") {
			for end < min(len(r), longestLink) && !r.breaksBefore(end) {
				end++
			}
		}
		// The first glyph stays even if it is a space, since it says where the row came from.
		if rows, r = append(rows, r[:max(len(r[:end].trimEnd()), min(end, 1))]), r[end:]; len(r) == 0 {
			return rows
		}
	}
}

func (s *Stream) paint(rows []row) []string {
	lines := make([]string, len(rows))
	for i, r := range rows {
		if s.Paint == nil {
			lines[i] = r.trimEnd().String()
			continue
		}
		var line strings.Builder
		for r = r.trimEnd(); len(r) > 0; {
			end := 1
			for end < len(r) && r[end].style == r[0].style {
				end++
			}
			line.WriteString(s.Paint(r[0].style.parameters(), r[:end].String()))
			r = r[end:]
		}
		lines[i] = line.String()
	}
	return lines
}
