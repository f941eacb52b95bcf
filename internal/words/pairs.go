package words

import (
	"encoding/json"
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

// nextWord takes a quoted string, a JSON array or object, or a plain word. An apostrophe inside a word is text.
func nextWord(text string) (word, rest string) {
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(text)).Decode(&value) == nil && endsWord(text[len(value):]) {
			return string(value), text[len(value):]
		}
	}
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		for at := 1; at < len(text); at++ {
			switch {
			case text[0] == '"' && text[at] == '\\':
				at++
			case text[at] != text[0] || !endsWord(text[at+1:]):
			case text[0] == '"':
				return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(text[1:at]), text[at+1:]
			default:
				return text[1:at], text[at+1:]
			}
		}
	}
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func endsWord(rest string) bool { return rest == "" || unicode.IsSpace(rune(rest[0])) }
