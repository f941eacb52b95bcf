package excerpt

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// splitJSON makes a passage of each element of the container at offset, and descends into any
// that is too large to keep whole. Small neighbours that are not records share a passage.
func (l *layout) splitJSON(offset int, raw, path string) {
	container := gjson.Parse(raw)
	here := l.addSection(section{label: path, isRecord: container.IsObject() && strings.HasSuffix(path, "]")})
	index, groupOpen := int32(-1), false
	for key, value := range container.ForEach {
		start, end := offset+value.Index, offset+value.Index+len(value.Raw)
		if container.IsArray() {
			index++
		}
		if len(value.Raw) > l.size*recordFactor || (len(value.Raw) > l.size && holdsList(value)) {
			inner := path + "[" + strconv.Itoa(int(index)) + "]"
			if index < 0 {
				inner = path + "." + words.Clip(key.Str, 60)
			}
			if value.Type == gjson.JSON {
				l.splitJSON(start, value.Raw, inner)
			} else {
				l.splitRun(start, end, l.size, l.addSection(section{label: inner}))
			}
			groupOpen = false
			continue
		}
		if index < 0 {
			start = offset + key.Index
		}
		isRecord := value.Type == gjson.JSON && len(value.Raw) > 12
		if last := len(l.passages) - 1; groupOpen && !isRecord && end-int(l.passages[last].start) <= l.size/4 {
			l.passages[last].end = int32(end)
			continue
		}
		l.passages, groupOpen = append(l.passages, passage{int32(start), int32(end), here, index}), !isRecord
	}
}

// liftRecords ranks the parts of a divided record together, by its best part.
func (l *layout) liftRecords(scores []float32) {
	best := map[int32]float32{}
	for i, p := range l.passages {
		if l.sections[p.section].isRecord {
			best[p.section] = max(best[p.section], scores[i])
		}
	}
	for i := 0; i < len(scores) && len(best) > 0; i++ {
		if top, divided := best[l.passages[i].section]; divided {
			scores[i] = top + scores[i]/100
		}
	}
}

// holdsList tells a list of records from one large record.
func holdsList(value gjson.Result) bool {
	return value.IsArray() && value.Get("0").Type == gjson.JSON
}

// looksLikeTable reports whether the first lines have the same number of one delimiter.
func looksLikeTable(text string) bool {
	const sample = 8
	lines := strings.SplitN(text[:min(len(text), 16<<10)], "\n", sample+1)
	if len(lines) <= sample || strings.ContainsAny(lines[0], "{[") || strings.Contains(lines[0], ", ") {
		return false
	}
	digits := 0
	for _, r := range lines[0] {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	for _, delimiter := range []string{",", "\t", ";"} {
		columns := fieldCount(lines[0], delimiter)
		same := columns > 1 && digits*6 < len(lines[0])
		for _, line := range lines[1:sample] {
			same = same && fieldCount(line, delimiter) == columns
		}
		if same {
			return true
		}
	}
	return false
}

func fieldCount(line, delimiter string) int {
	count := 1
	for i, part := range strings.Split(line, `"`) {
		if i%2 == 0 {
			count += strings.Count(part, delimiter)
		}
	}
	return count
}

const maxHeader = 64 << 10

// splitTable makes a passage of each row. The header is the first row of several columns, with any title above it.
func (l *layout) splitTable() {
	start, at, quotes := 0, 0, 0
	for line := range strings.Lines(l.text) {
		at += len(line)
		// A quoted field may hold line breaks; a stray quote must not swallow the table.
		if quotes += strings.Count(line, `"`); quotes%2 == 1 && at-start < l.size*recordFactor && at < len(l.text) {
			continue
		}
		quotes = 0
		switch {
		case l.header == "" && at <= maxHeader:
			if !strings.ContainsAny(strings.Trim(line, ",;\t\r\n"), ",;\t|") && at < 200 && at < len(l.text) {
				continue
			}
			l.header = strings.TrimRight(l.text[:at], "\r\n")
		case at-start > l.size*recordFactor:
			l.splitRun(start, at, l.size, l.addSection(section{isRecord: true}))
		default:
			l.add(start, at, 0)
		}
		start = at
	}
}
