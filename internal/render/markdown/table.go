package markdown

import (
	"slices"
	"strings"
)

type alignment int

const (
	left alignment = iota
	centre
	right
)

const (
	columnGap = " │ "
	// A table whose columns would be squeezed below this is shown as records.
	leastColumn = 6
)

// A table is held back until it ends, since any row may widen a column.
type table struct {
	// header is a line that is a table's first if the next is a row of dashes, which gives aligns.
	header string
	aligns []alignment
	body   []string
	// widths are set once the table's start has been finished.
	widths []int
}

// addToTable reports whether a line was taken as part of a table. If not, it ends the one that is open.
func (s *Stream) addToTable(line string, mayStart bool) bool {
	t, piped := &s.table, strings.Contains(line, "|")
	switch {
	case t.aligns != nil && piped && (mayStart || strings.HasPrefix(strings.TrimSpace(line), "|")):
		if t.body = append(t.body, line); t.widths != nil {
			s.emitBody(t.widths)
		}
		return true
	case t.header != "" && t.aligns == nil && piped && strings.Trim(line, "|-: \t") == "":
		if marks, columns := splitCells(line), len(splitCells(t.header)); s.guessing || (len(marks) == columns && strings.Contains(line, "-")) {
			t.aligns = alignments(marks, columns)
			return true
		}
	}
	if s.endTable(); piped && mayStart {
		t.header = line
	}
	return t.header != ""
}

func alignments(marks []string, columns int) []alignment {
	aligns := make([]alignment, columns)
	for i, mark := range marks[:min(len(marks), columns)] {
		if strings.HasSuffix(mark, "-:") {
			if aligns[i] = right; mark[0] == ':' {
				aligns[i] = centre
			}
		}
	}
	return aligns
}

func splitCells(line string) []string {
	const escaped = "\x00" // Safe text has none.
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, escaped)
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(cell), escaped, "|"), "<br>", " ")
	}
	return cells
}

// cells returns one row for each column. Cells beyond the last column join it, so that none is lost.
func (s *Stream) cells(line string, base style) []row {
	texts, cells := splitCells(line), make([]row, len(s.table.aligns))
	if last := len(cells) - 1; len(texts) > len(cells) {
		texts = append(texts[:last], strings.Join(texts[last:], " | "))
	}
	for i, text := range texts {
		cells[i] = s.inline(text, base)
	}
	return cells
}

func (s *Stream) endTable() {
	switch t := s.table; {
	case t.aligns != nil && t.widths == nil:
		s.emitStart(s.columnWidths(false))
	case t.aligns == nil && t.header != "":
		carried := s.carried
		s.carried = nil
		s.emit(s.wrapProse(s.splitMargin(t.header))...)
		s.carried = carried
	}
	s.table = table{}
}

// freezeTable finishes the rows so far. Later ones keep their widths.
func (s *Stream) freezeTable() {
	if s.table.widths == nil {
		s.table.widths = s.columnWidths(true)
		s.emitStart(s.table.widths)
	}
}

// columnWidths narrows the widest columns until the table fits, and returns no widths if it cannot.
// With spare, it leaves room for longer cells to come.
func (s *Stream) columnWidths(spare bool) []int {
	const spareColumns = 8
	widths := slices.Repeat([]int{2}, len(s.table.aligns))
	for _, line := range append([]string{s.table.header}, s.table.body...) {
		for i, cell := range s.cells(line, plain) {
			widths[i] = max(widths[i], min(cell.width(), s.Width))
		}
	}
	room := s.Width - (len(widths)-1)*row{}.with(plain, columnGap).width()
	for _, width := range widths {
		room -= width
	}
	for ; room < 0; room++ {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest]--; widths[widest] < leastColumn {
			return []int{}
		}
	}
	for i := range widths {
		if spare {
			widths[i] += min(room/len(widths), spareColumns)
		}
	}
	return widths
}

func (s *Stream) emitStart(widths []int) {
	if len(widths) > 0 {
		s.emitCells(s.cells(s.table.header, bold), widths)
		rules := make([]string, len(widths))
		for i, width := range widths {
			rules[i] = strings.Repeat("─", width)
		}
		s.emit(row{}.with(dim, strings.Join(rules, "─┼─")))
	} else if len(s.table.body) == 0 {
		s.emitRecord("")
	}
	s.emitBody(widths)
}

func (s *Stream) emitBody(widths []int) {
	for _, line := range s.table.body {
		if len(widths) > 0 {
			s.emitCells(s.cells(line, plain), widths)
		} else {
			s.emitRecord(line)
		}
	}
	s.table.body = nil
}

func (s *Stream) emitCells(cells []row, widths []int) {
	wrapped, height := make([][]row, len(cells)), 0
	for i, cell := range cells {
		wrapped[i] = cell.wrap(widths[i], false)
		height = max(height, len(wrapped[i]))
	}
	for n := range height {
		var line row
		for i, rows := range wrapped {
			var part row
			if n < len(rows) {
				part = rows[n]
			}
			if i > 0 {
				line = line.add(dim, columnGap, 0)
			}
			free := max(0, widths[i]-part.width())
			before := free * int(s.table.aligns[i]) / int(right)
			line = append(line.add(plain, strings.Repeat(" ", before), 0), part...).add(plain, strings.Repeat(" ", free-before), 0)
		}
		s.emit(line)
	}
}

// emitRecord shows a row as one line for each cell, after its column's name.
func (s *Stream) emitRecord(line string) {
	names := s.cells(s.table.header, bold)
	for i, cell := range s.cells(line, plain) {
		s.emit(append(names[i].with(plain, ": "), cell...).wrap(s.Width, false)...)
	}
	s.gap = true
}
