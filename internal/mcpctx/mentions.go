package mcpctx

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kunna-agent/kunna-agent/internal/servers"
)

// Mentions returns the [SERVER:]URI of each @ word in a line that names a resource. Punctuation
// that ends the sentence is not part of it.
func Mentions(pool *servers.Pool, line string) []string {
	const maxMentions = 100
	var found []string
	for at := 0; at < len(line) && len(found) < maxMentions; at++ {
		if line[at] != '@' || (at > 0 && isWordByte(line[at-1])) {
			continue
		}
		word := line[at+1:]
		if end := strings.IndexFunc(word, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune("。，、？！；：）」—–", r)
		}); end >= 0 {
			word = word[:end]
		}
		word, _, _ = strings.Cut(strings.Replace(word, ";@", ",@", 1), ",@")
		if name := mentioned(pool, word); name != "" && !slices.Contains(found, name) {
			found = append(found, name)
		}
		at += len(word)
	}
	return found
}

func isWordByte(b byte) bool {
	return b == '_' || b == '.' || ('0' <= b && b <= '9') || ('a' <= b|0x20 && b|0x20 <= 'z')
}

// mentioned takes the longest listed URI that word starts with, or else the word without its punctuation if it could be a URI.
func mentioned(pool *servers.Pool, word string) string {
	const maxURI = 4096
	if len(word) > maxURI {
		return ""
	}
	for word != "" {
		if _, _, err := pool.Resource(word); err == nil {
			return word
		}
		shorter := strings.TrimSuffix(strings.TrimSuffix(word, "'s"), "’s")
		if runes := []rune(word); shorter == word && strings.ContainsRune(".,;:!?)]}>\"'`*”’…", runes[len(runes)-1]) {
			if runes[len(runes)-1] != ')' || strings.Count(word, "(") < strings.Count(word, ")") {
				shorter = string(runes[:len(runes)-1])
			}
		}
		if shorter == word {
			break
		}
		word = shorter
	}
	if owners, _, known := pool.Owners(word); known || (len(owners) > 0 && strings.Contains(word, "://")) {
		return word
	}
	return ""
}
