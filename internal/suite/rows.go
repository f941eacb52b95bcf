package suite

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

const (
	delimiters = ",;\t|"
	// The header is looked for among this many rows.
	headerWithin = 20
)

func columns() []string { return []string{"name", "ask", "tool", "contains"} }

// A row is a line of a table with something in it, without the empty cells at its end.
type row struct {
	line  int
	cells []string
}

func splitRows(text string, delimiter rune, limit int) ([]row, error) {
	reader := csv.NewReader(strings.NewReader(hideBareQuotes(text, delimiter)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	var rows []row
	for len(rows) != limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, err
		}
		line, _ := reader.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(strings.ReplaceAll(cells[i], bareQuote, `"`))
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			rows = append(rows, row{line, cells})
		}
	}
	return rows, nil
}

// bareQuote stands in for a quote inside an unquoted cell. Text files hold no NUL.
const bareQuote = "\x00"

// hideBareQuotes hides the quotes that people type inside cells, and drops the spaces after a quoted
// cell. The reader's own lenience would also let a quote that is never closed swallow the rows
// after it.
func hideBareQuotes(text string, delimiter rune) string {
	var out strings.Builder
	atStart, quoted, inside := true, false, false
	for _, r := range text {
		switch {
		case r == '"' && (atStart || quoted):
			atStart, quoted, inside = false, true, !inside
		case r == '"':
			out.WriteString(bareQuote)
			continue
		case inside:
		case quoted && r == ' ':
			continue
		case r == delimiter || r == '\n':
			atStart, quoted = true, false
		default:
			atStart, quoted = atStart && delimiter != '\t' && strings.TrimSpace(string(r)) == "", false
		}
		out.WriteRune(r)
	}
	return out.String()
}

// findHeader returns the delimiter and the row under which most known columns are found or,
// failing any, the widest.
func findHeader(text string) (delimiter rune, at int) {
	best := -1
	for _, candidate := range delimiters {
		rows, _ := splitRows(text, candidate, headerWithin) // A wrong delimiter may well misread quotes.
		widest := 0
		for i, r := range rows {
			known := 0
			for _, column := range columns() {
				if slices.ContainsFunc(r.cells, func(cell string) bool { return strings.EqualFold(cell, column) }) {
					known++
				}
			}
			// Without known columns, a header is the first row of several cells, and what follows agrees with it.
			score := known * 1000
			if len(r.cells) > 1 && widest <= 1 && i+1 < len(rows) && len(rows[i+1].cells) > 1 && (i > 0 || len(rows[1].cells) <= len(r.cells)) {
				score += len(r.cells)
				widest = len(r.cells)
			}
			if score > best {
				best, delimiter, at = score, candidate, i
			}
		}
	}
	if best < 0 {
		return ',', 0
	}
	return delimiter, at
}

// readRows reads a CSV file as spreadsheets and people save it.
func readRows(path string, defaults Case) ([]*Case, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fault.Usage.Errorf("cases_from: %w", err)
	}
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(strings.ToLower(first), "sep=") {
		text = "\n" + rest
	}
	delimiter, at := findHeader(text)
	rows, err := splitRows(text, delimiter, -1)
	if err == nil && at < len(rows) && len(rows[at].cells) == 1 && !strings.Contains(text, ";") {
		// Where the delimiter is a semicolon, a table of one column has none, and leaves its commas unquoted.
		if whole, err := splitRows(text, ';', -1); err == nil && slices.ContainsFunc(rows[at:], func(r row) bool { return len(r.cells) > 1 }) && len(whole) == len(rows) {
			rows = whole
		}
	}
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, errorAt(fmt.Sprintf("%s:%d", path, malformed.StartLine), `a cell that starts with " must end with one, and a " inside it is written ""`)
	}
	if len(rows) <= at+1 {
		return nil, errorAt(path+":1", "expected a header such as %s, and a row under it for each case", strings.Join(columns(), ","))
	}
	header := rows[at].cells
	for i, name := range header {
		if name != "" && slices.ContainsFunc(header[:i], func(other string) bool { return strings.EqualFold(name, other) }) {
			return nil, errorAt(fmt.Sprintf("%s:%d", path, rows[at].line), "two columns are headed %q; rename or remove one", name)
		}
	}
	var cases []*Case
	for _, r := range rows[at+1:] {
		if slices.EqualFunc(r.cells, header, strings.EqualFold) {
			continue // Files that were joined repeat their header.
		}
		c := defaults
		c.At, c.fromRow = fmt.Sprintf("%s:%d", path, r.line), true
		if len(r.cells) > len(header) {
			return nil, errorAt(c.At, "this row has %d cells and the header has %d; put a cell that holds %q in double quotes", len(r.cells), len(header), delimiter)
		}
		c.Turns = []Turn{{At: c.At, Args: map[string]string{}}}
		for i, column := range header {
			switch {
			case column == "":
			case i < len(r.cells) && r.cells[i] != "":
				c.setColumn(column, r.cells[i])
			default:
				c.Turns[0].blank = append(c.Turns[0].blank, column)
			}
		}
		cases = append(cases, &c)
	}
	return cases, nil
}

func (c *Case) setColumn(column, cell string) {
	switch strings.ToLower(column) {
	case "name":
		c.Name = cell
	case "ask":
		c.Turns[0].Ask = cell
	case "tool":
		c.Expect.Calls = []expect.Call{expect.NewCall(expect.Name{Text: cell, At: c.At})}
	case "contains":
		c.Expect.Answer.Contains = []string{cell}
	default:
		c.Turns[0].Args[column] = cell
	}
}
