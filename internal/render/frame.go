package render

import (
	"fmt"
	"iter"
	"strings"

	"github.com/rivo/uniseg"
)

// A Frame is the lines at the bottom of a terminal that are still changing. It must fit the height.
type Frame struct {
	// Lines are already painted, and hold no tab or newline.
	Lines []string
	// Cursor is where the cursor rests; nil is the end. With a cursor, no line may reach the right edge.
	Cursor *Position
}

// A Position is a line of a frame and a column, both from 0.
type Position struct{ Line, Column int }

// Draw replaces the last frame with finished lines, each ending in a newline, and a new frame below
// them. It writes only what changed. The output must have a Cursor.
func (o *Output) Draw(finished string, frame Frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.draw(finished, frame)
}

func (o *Output) draw(finished string, frame Frame) {
	old, width := o.frame, o.Width()
	before, after := strings.Join(old.Lines, "\n"), finished+strings.Join(frame.Lines, "\n")
	resized := width != o.frameWidth && before != ""
	var out strings.Builder
	if old.Cursor == nil && !resized && strings.HasPrefix(after, before) {
		out.WriteString(after[len(before):])
	} else {
		kept := 0
		for ; !resized && kept < old.cursorLine() && strings.HasPrefix(after, old.Lines[kept]+"\n"); kept++ {
			after = after[len(old.Lines[kept])+1:]
		}
		// Erasing all below from the top left corner makes some terminals save the screen, so that starts one column in.
		out.WriteString("\r" + move(old.rowsToCursor(kept, width), 'A') + "\x1b[K\x1b[C\x1b[J\r" + after)
	}
	if at := frame.Cursor; at != nil {
		out.WriteString("\r" + move(len(frame.Lines)-1-at.Line, 'A') + move(at.Column, 'C'))
	}
	if o.frame, o.frameWidth = frame, width; out.Len() > 0 {
		o.write(out.String())
	}
}

func move(count int, direction byte) string {
	if count <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", count, direction)
}

func (f Frame) cursorLine() int {
	if f.Cursor != nil {
		return f.Cursor.Line
	}
	return len(f.Lines) - 1
}

// rowsToCursor counts the rows from the start of a line down to the cursor. A terminal that has been
// made narrower has wrapped the lines again.
func (f Frame) rowsToCursor(from, width int) (rows int) {
	for i := from; i <= f.cursorLine(); i++ {
		if f.Cursor != nil && i == f.Cursor.Line {
			return rows + min(f.Cursor.Column/width, rowsOf(f.Lines[i], width)-1)
		}
		rows += rowsOf(f.Lines[i], width)
	}
	return rows - 1
}

func rowsOf(painted string, width int) int {
	rows, used := 1, 0
	for _, size := range Cells(painted) {
		if used += size; used > width {
			rows, used = rows+1, size
		}
	}
	return rows
}

// Cells yields each character of painted text, with the columns that it takes. A change of style takes none.
func Cells(painted string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for rest := painted; rest != ""; {
			cell, _, size, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
			if cell == "\x1b" {
				cell = rest[:max(1, strings.IndexByte(rest, 'm')+1)]
			}
			if rest = rest[len(cell):]; !yield(cell, size) {
				return
			}
		}
	}
}
