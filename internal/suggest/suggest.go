// Package suggest finds what a mistyped name probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// Closest returns the candidate nearest to typed, or "" if none is near.
func Closest(typed string, candidates []string) string {
	typed = strings.ToLower(typed)
	if typed == "" || len(typed) > 200 {
		return ""
	}
	best, least := "", min(len(typed)/4+2, 5)
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		edits := distance([]rune(typed), []rune(lower))
		if len(typed) > 3 && strings.Contains(lower, typed) {
			edits = min(edits, 2)
		}
		if edits < least {
			best, least = candidate, edits
		}
	}
	return best
}

// Hint returns ` (did you mean "x"?)`, or "" if no candidate is near.
func Hint(typed string, candidates []string) string {
	if closest := Closest(typed, candidates); closest != "" {
		return fmt.Sprintf(" (did you mean %q?)", closest)
	}
	return ""
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, last, row = last, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(last[j], row[j-1], last[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = last[j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
