package term

import (
	"strings"
	"unicode"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Text up to this size is edited in place.
const maxUnfoldedBytes, maxUnfoldedLines = 2000, 12

// folds holds long texts. In a line, each is one rune from beyond Unicode, so that it is drawn at
// once and deleted whole.
type folds []string

const firstFold = unicode.MaxRune + 1

func isFolded(r rune) bool { return r >= firstFold }

func isLong(text string) bool {
	return len(text) > maxUnfoldedBytes || strings.Count(text, "\n") > maxUnfoldedLines
}

// fold returns the runes that stand for text in a line.
func (f *folds) fold(text string) []rune {
	if !isLong(text) {
		return []rune(text)
	}
	*f = append(*f, text)
	return []rune{firstFold + rune(len(*f)-1)}
}

func (f folds) unfold(line []rune) string {
	var text strings.Builder
	for _, r := range line {
		if isFolded(r) {
			text.WriteString(f[r-firstFold])
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

func (f folds) label(r rune) string {
	text := f[r-firstFold]
	return "[pasted " + words.Count(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line") + ", " + words.Bytes(len(text)) + "]"
}
