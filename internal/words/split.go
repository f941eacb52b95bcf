// Package words splits, matches and shortens what people type and read.
package words

import (
	"errors"
	"strings"
	"unicode"
)

// Split divides a command line as a POSIX shell would, with no expansion.
func Split(line string) ([]string, error) {
	var (
		words   []string
		word    strings.Builder
		started bool
		quote   rune
	)
	runes := []rune(line)
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && quote != '\'' && i+1 < len(runes) && escapable(runes[i+1], quote):
			i++
			word.WriteRune(runes[i])
			started = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, started = r, true
		case quote == 0 && unicode.IsSpace(r):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteRune(r)
			started = true
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if started {
		words = append(words, word.String())
	}
	return words, nil
}

// A backslash before a letter or digit stays, so that Windows paths survive.
func escapable(next, quote rune) bool {
	if quote == '"' {
		return strings.ContainsRune("\"\\$`", next)
	}
	return !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

// Join is the inverse of Split.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t\n\"'\\$`*?&|;<>()#") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// IsAlphanumeric reports whether r is an ASCII letter or digit.
func IsAlphanumeric(r rune) bool { return ('0' <= r && r <= '9') || ('a' <= r|0x20 && r|0x20 <= 'z') }
