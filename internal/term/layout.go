package term

import (
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render"
)

const (
	continuation = "  "
	tabAsShown   = "    "
	plainStyle   = "\x1b[0m"
)

// A layout breaks a prompt and its line into rows that stop short of the right edge.
type layout struct {
	width  int
	rows   []string
	row    strings.Builder
	column int
	// style is the escape sequence in force, which each row must open for itself.
	style  string
	cursor render.Position
}

// layOut returns the rows that show a draft, and the cursor's place among them.
func layOut(out *render.Output, prompt string, d draft, pastes folds, width int) ([]string, render.Position) {
	l := &layout{width: width}
	l.add(prompt, false)
	for pos, next := 0, 0; pos < len(d.line); pos = next {
		next = d.after(pos)
		switch r, atCursor := d.line[pos], pos <= d.pos && d.pos < next; {
		case isFolded(r):
			l.add(out.Paint(render.Cyan, pastes.label(r)), atCursor)
		case r == '\n':
			l.add("\n"+continuation, atCursor)
		default:
			l.add(render.Safe(string(d.line[pos:next])), atCursor)
		}
	}
	if d.pos >= len(d.line) {
		l.cursor = l.here()
	}
	return append(l.rows, l.row.String()), l.cursor
}

func (l *layout) here() render.Position { return render.Position{Line: len(l.rows), Column: l.column} }

func (l *layout) add(painted string, atCursor bool) {
	for cell, size := range render.Cells(strings.ReplaceAll(painted, "\t", tabAsShown)) {
		if l.column > 0 && l.column+size >= l.width {
			l.breakRow()
		}
		if atCursor {
			l.cursor, atCursor = l.here(), false
		}
		if cell == "\n" {
			l.breakRow()
			continue
		}
		if cell[0] == '\x1b' {
			l.style = strings.TrimPrefix(cell, plainStyle)
		}
		l.row.WriteString(cell)
		l.column += size
	}
}

func (l *layout) breakRow() {
	if l.style != "" {
		l.row.WriteString(plainStyle)
	}
	l.rows, l.column = append(l.rows, l.row.String()), 0
	l.row.Reset()
	l.row.WriteString(l.style)
}
