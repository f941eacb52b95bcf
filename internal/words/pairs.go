package words

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Pairs reads K=V arguments that a shell has already split.
func Pairs(arguments []string) (map[string]string, error) {
	values := map[string]string{}
	for _, argument := range arguments {
		key, value, ok := strings.Cut(argument, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%q is not of the form NAME=VALUE", argument)
		}
		if _, twice := values[key]; twice {
			return nil, fmt.Errorf("%s is given twice; keep one", key)
		}
		values[key] = value
	}
	return values, nil
}

// Assign reads a typed line of arguments. K=V sets one by name. Other words fill the rest of names
// in order, and the last of those takes all that is left. The arguments in byName take no loose words.
func Assign(line string, names []string, byName ...string) (map[string]string, error) {
	values := map[string]string{}
	var loose, typed []string
	for rest := strings.TrimSpace(line); rest != ""; rest = strings.TrimSpace(rest) {
		key, after, _ := strings.Cut(rest, "=")
		looksNamed := len(key) < len(rest) && key != "" && !strings.ContainsFunc(key, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
		})
		if len(key) < len(rest) && (slices.Contains(names, key) || slices.Contains(byName, key) || (looksNamed && len(loose) == 0)) {
			values[key], rest = nextWord(after)
			continue
		}
		word, after := nextWord(rest)
		loose, typed, rest = append(loose, word), append(typed, rest[:len(rest)-len(after)]), after
	}
	open := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, given := values[name]; return given })
	if len(loose) > 0 && len(open) == 0 {
		return nil, fmt.Errorf("%q is not an argument; put a value of several words in quotes", strings.Join(typed, " "))
	}
	for i, word := range loose[:min(len(loose), len(open))] {
		if values[open[i]] = word; i == len(open)-1 && len(loose) > len(open) {
			values[open[i]] = strings.Join(typed[i:], " ")
		}
	}
	return values, nil
}

// nextWord takes a quoted string, a bracketed JSON value or a plain word. An apostrophe inside a word is text.
func nextWord(text string) (word, rest string) {
	var quote byte
	depth := 0
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case quote == '"' && c == '\\':
			at++
		case quote != 0 && c == quote && depth == 0 && (at+1 == len(text) || text[at+1] == ' '):
			if quote == '\'' {
				return text[1:at], text[at+1:]
			}
			return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(text[1:at]), text[at+1:]
		case quote != 0:
			if c == quote && depth > 0 {
				quote = 0
			}
		case (at == 0 && c == '\'') || (c == '"' && (at == 0 || depth > 0)):
			quote = c
		case (c == '[' || c == '{') && (at == 0 || depth > 0):
			depth++
		case (c == ']' || c == '}') && depth > 0:
			depth--
		case depth == 0 && (c == ' ' || c == '\t' || c == '\n'):
			return text[:at], text[at:]
		}
	}
	return text, ""
}
