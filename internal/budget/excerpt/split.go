package excerpt

import (
	"path"
	"strings"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// A passage is a span of the text that is kept or cut as one.
type passage struct {
	start, end int32
	section    int32
	// item is the index in a JSON array, or -1.
	item int32
}

// A section is a heading's path, or a JSON container's.
type section struct {
	label string
	// title and depth are set for headings, which make the outline.
	title string
	depth int
	start int32
	// isRecord marks the parts of one record that was too large to keep whole.
	isRecord bool
}

// A layout is a text divided along its own structure.
type layout struct {
	text     string
	passages []passage
	sections []section
	// header stands before any passages of a table.
	header string
	isJSON bool
	// size is the length in bytes that prose passages keep within. Records may reach recordFactor times that.
	size int
}

const recordFactor = 4

func split(text, name, mime string, size int) *layout {
	l := &layout{text: text, size: size, sections: []section{{}}}
	trimmed := strings.TrimLeft(text, " \t\r\n")
	extension := strings.ToLower(path.Ext(name))
	switch {
	case (strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[")) && jsonx.Check(text) == nil:
		l.isJSON = true
		l.splitJSON(len(text)-len(trimmed), strings.TrimRight(trimmed, " \t\r\n"), "$")
	case strings.Contains(mime, "csv") || strings.Contains(mime, "tab-separated") || extension == ".csv" || extension == ".tsv" || looksLikeTable(text):
		l.splitTable()
	case strings.Contains(mime, "markdown") || extension == ".md" || !isCode(extension, mime):
		l.splitMarkdown()
	default:
		l.splitBlocks(0, len(text), 0)
	}
	if len(l.passages) == 0 {
		l.header, l.isJSON = "", false
		l.splitBlocks(0, len(text), 0)
	}
	return l
}

// In code a line that starts with # is a comment, not a heading.
func isCode(extension, mime string) bool {
	const extensions = " .py .sh .bash .zsh .rb .pl .r .yaml .yml .toml .ini .conf .cfg .env .tf .mk .ps1 .log "
	return strings.Contains(extensions, " "+extension+" ") || strings.Contains(mime, "/x-") || strings.Contains(mime, "yaml")
}

func (l *layout) add(start, end int, section int32) {
	for end > start && isSpace(l.text[end-1]) {
		end--
	}
	if end > start {
		l.passages = append(l.passages, passage{int32(start), int32(end), section, -1})
	}
}

func (l *layout) addSection(s section) int32 {
	l.sections = append(l.sections, s)
	return int32(len(l.sections) - 1)
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

// splitBlocks makes a passage of each paragraph, joining very short ones to the next.
func (l *layout) splitBlocks(start, end int, section int32) {
	at, content := start, start
	for line := range strings.Lines(l.text[start:end]) {
		at += len(line)
		switch blank := strings.TrimSpace(line) == ""; {
		case !blank:
			content = at
		case content <= start:
			start = at
		case content-start >= l.size/12:
			l.splitBlock(start, content, section)
			start = at
		}
	}
	l.splitBlock(start, content, section)
}

// splitBlock divides an overlong paragraph. Many short lines, as in a log, go in smaller groups.
func (l *layout) splitBlock(start, end int, section int32) {
	if end-start <= l.size {
		l.add(start, end, section)
		return
	}
	size := l.size
	if block := l.text[start:end]; strings.Count(block, "\n")*l.size/4 > len(block) {
		size = l.size / 4
		if header := markdownTableHeader(block); header != "" {
			section = l.addSection(sectionWithHeader(l.sections[section], header))
		}
	}
	l.splitRun(start, end, size, section)
}

// splitRun cuts at line ends, else at sentence ends, else between words, else between characters.
func (l *layout) splitRun(start, end, size int, section int32) {
	for end-start > size {
		cut := strings.LastIndexByte(l.text[start:start+size], '\n') + 1
		if cut == 0 {
			window := l.text[start:min(end, start+l.size)]
			if cut = strings.IndexByte(window, '\n') + 1; cut == 0 && len(window) == end-start {
				break
			} else if cut == 0 {
				// Even parts leave no scrap at the end.
				parts := (end - start + l.size - 1) / l.size
				cut = breakPoint(window[:min(len(window), (end-start)/parts*5/4)])
			}
		}
		l.add(start, start+cut, section)
		start += cut
	}
	l.add(start, end, section)
}

func breakPoint(window string) int {
	half := len(window) / 2
	for _, marks := range [][]string{{`\n`}, {". ", "? ", "! ", "。", "！", "？", "। "}, {"; ", ", ", "，", "、", "><"}, {" ", ","}} {
		best := 0
		for _, mark := range marks {
			if at := strings.LastIndex(window[half:], mark); at >= 0 {
				best = max(best, half+at+len(strings.TrimSuffix(mark, "<")))
			}
		}
		if best > 0 {
			return best
		}
	}
	cut := len(window) - 1
	for cut > half && !utf8.RuneStart(window[cut]) {
		cut--
	}
	return max(cut, 1)
}
