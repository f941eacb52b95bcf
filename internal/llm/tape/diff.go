package tape

import (
	"fmt"
	"slices"
	"strings"
)

// diff shows the stretch of lines in which two texts differ: - as recorded, + as it is now.
func diff(was, now string) string {
	const most, lead, width = 8, 60, 240
	a, b := splitLines(was), splitLines(now)
	start := shared(a, b)
	var out []string
	if start > 0 {
		out = append(out, "  "+window(a[start-1], 0, width))
	}
	a, b = a[start:], b[start:]
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	// A long line, such as compact JSON, is shown from just before its first difference.
	from := 0
	if len(a) > 0 && len(b) > 0 && max(len(a[0]), len(b[0])) > width {
		from = max(0, shared([]rune(a[0]), []rune(b[0]))-lead)
	}
	side := func(mark string, lines, others []string) {
		shown := 0
		for i, line := range lines {
			switch {
			case shown == most:
				out = append(out, fmt.Sprintf("%s… and up to %d more lines", mark, len(lines)-i))
				return
			case i == 0:
				out, shown = append(out, mark+window(line, from, width)), 1
			case !slices.Contains(others[min(len(others), max(0, i-most)):min(len(others), i+most)], line):
				out, shown = append(out, mark+window(line, 0, width)), shown+1
			}
		}
	}
	side("- ", a, b)
	side("+ ", b, a)
	return strings.Join(out, "\n")
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// shared returns the length of the common start.
func shared[T comparable](a, b []T) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func window(line string, from, width int) string {
	runes := []rune(line)
	shown := string(runes[from:min(len(runes), from+width)])
	if from > 0 {
		shown = "…" + shown
	}
	if len(runes) > from+width {
		shown += "…"
	}
	return shown
}
