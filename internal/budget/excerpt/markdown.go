package excerpt

import (
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// splitMarkdown files each paragraph under the headings above it.
func (l *layout) splitMarkdown() {
	var (
		open    []section
		current int32
		start   int
		at      int
		fenced  bool
	)
	for line := range strings.Lines(l.text) {
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			fenced = !fenced
		}
		if depth, title := headingOf(line); depth > 0 && !fenced {
			l.splitBlocks(start, at, current)
			open = slices.DeleteFunc(open, func(s section) bool { return s.depth >= depth })
			heading := section{label: title, title: title, depth: depth, start: int32(at)}
			// The document's own title would be in every label, and say nothing.
			if n := len(open); n > 0 && (open[n-1].depth > 1 || open[n-1].start > 200) {
				heading.label = open[n-1].label + " > " + title
			}
			open, current, start = append(open, heading), l.addSection(heading), at
		}
		at += len(line)
	}
	l.splitBlocks(start, at, current)
}

func headingOf(line string) (depth int, title string) {
	rest := strings.TrimLeft(line, "#")
	if depth = len(line) - len(rest); depth < 1 || depth > 6 || !strings.HasPrefix(rest, " ") {
		return 0, ""
	}
	return depth, words.Clip(strings.Trim(rest, "# \r\n"), 80)
}

// markdownTableHeader returns the column names of the table that block starts with, if it does.
func markdownTableHeader(block string) string {
	lines := strings.SplitN(block, "\n", 6)
	for i := 1; i < len(lines)-1; i++ {
		if strings.Contains(lines[i], "-") && strings.Contains(lines[i], "|") && strings.Trim(lines[i], "|-: \r") == "" {
			return words.Clip(lines[i-1], 300)
		}
	}
	return ""
}

func sectionWithHeader(parent section, header string) section {
	return section{label: strings.TrimSpace(parent.label + " " + header)}
}
