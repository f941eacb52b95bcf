package render

import (
	"strings"

	"github.com/rivo/uniseg"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Cell is one line of text in a table.
type Cell struct {
	Text  string
	Style Style
	// Right aligns it as a number.
	Right bool
}

// NumberCell returns a cell for a count.
func NumberCell(n int) Cell { return Cell{Text: words.Number(n), Right: true} }

// Table writes rows in columns. The last column is cut to fit the width.
func (o *Output) Table(rows [][]Cell) {
	const gap, widestColumn, leastForLast = 2, 60, 12
	var widths []int
	texts := make([][]string, len(rows))
	for r, row := range rows {
		for c, cell := range row {
			if c == len(widths) {
				widths = append(widths, 0)
			}
			texts[r] = append(texts[r], Safe(words.Clip(o.Secrets.Redact(cell.Text), 400)))
			widths[c] = max(widths[c], min(uniseg.StringWidth(texts[r][c]), widestColumn))
		}
	}
	var out strings.Builder
	for r, row := range rows {
		line, used := "", 0
		for c, cell := range row {
			text := texts[r][c]
			if c == len(widths)-1 && c > 0 && !cell.Right {
				text = Fit(text, max(o.Width()-used-gap-1, leastForLast))
			}
			padding := strings.Repeat(" ", max(0, widths[c]-uniseg.StringWidth(text)))
			if used += gap + len(padding) + uniseg.StringWidth(text); cell.Right {
				line += "  " + padding + o.Paint(cell.Style, text)
			} else {
				line += "  " + o.Paint(cell.Style, text) + padding
			}
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	o.Raw(out.String())
}

// Fit cuts one line of safe text to a number of columns.
func Fit(text string, columns int) string {
	if uniseg.StringWidth(text) <= columns {
		return text
	}
	end, used := 0, 0
	for clusters := uniseg.NewGraphemes(text); clusters.Next(); {
		if used += clusters.Width(); used >= columns {
			break
		}
		_, end = clusters.Positions()
	}
	return text[:end] + "…"
}
