package testkit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

// screen is as much of a terminal as the program uses. The second column of a wide character holds "".
type screen struct {
	rows               [][]string
	row, column, width int
}

// Screen plays output on a terminal of some width and no bottom, and returns its rows, with ‸ at the cursor.
func Screen(output string, width int) string {
	s := &screen{rows: [][]string{nil}, width: width}
	for _, match := range regexp.MustCompile(`\x1b\[([0-9;?]*)([A-Za-z]?)|[\r\n]|[^\x1b\r\n]+`).FindAllStringSubmatch(output, -1) {
		switch text := match[0]; text[0] {
		case '\x1b':
			count, _ := strconv.Atoi(match[1]) // None means one.
			s.control(match[2], max(count, 1))
		case '\r':
			s.column = 0
		case '\n':
			s.nextRow()
		default:
			for characters := uniseg.NewGraphemes(text); characters.Next(); {
				s.put(characters.Str(), characters.Width())
			}
		}
	}
	s.pad(s.column)
	s.rows[s.row] = slices.Insert(s.rows[s.row], s.column, "‸")
	var text strings.Builder
	for _, row := range s.rows {
		text.WriteString(strings.TrimRight(strings.Join(row, ""), " ") + "\n")
	}
	return text.String()
}

func (s *screen) control(command string, count int) {
	switch command {
	case "A":
		s.row = max(0, s.row-count)
	case "C":
		s.column = min(s.width-1, s.column+count)
	case "H":
		s.row, s.column = 0, 0
	case "J":
		s.rows = s.rows[:s.row+1]
		fallthrough
	case "K":
		s.rows[s.row] = s.rows[s.row][:min(s.column, len(s.rows[s.row]))]
	}
}

func (s *screen) nextRow() {
	if s.row, s.column = s.row+1, 0; s.row == len(s.rows) {
		s.rows = append(s.rows, nil)
	}
}

func (s *screen) pad(columns int) {
	for len(s.rows[s.row]) < columns {
		s.rows[s.row] = append(s.rows[s.row], " ")
	}
}

func (s *screen) put(character string, size int) {
	if s.column+size > s.width {
		s.nextRow()
	}
	s.pad(s.column + size)
	for range size {
		s.rows[s.row][s.column], character = character, ""
		s.column++
	}
}
