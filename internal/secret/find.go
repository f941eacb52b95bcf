package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// IsName reports whether a variable, header, flag or parameter of this name holds a secret.
func IsName(name string) bool {
	name = strings.ToLower(name)
	has := func(part string) bool { return strings.Contains(name, part) }
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) > 1 && slices.Contains([]string{"file", "path", "dir", "url", "uri", "type", "mode", "method"}, words[len(words)-1]) {
		return false
	}
	return slices.ContainsFunc([]string{"token", "secret", "passw", "credential", "authorization", "cookie", "apikey", "bearer"}, has) ||
		slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains([]string{"key", "auth", "pat", "pass", "sig", "signature", "jwt"}, word) || strings.HasSuffix(word, "key")
		})
}

// InURL returns the password and the secret parameters of an address.
func InURL(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil
	}
	var found []string
	if password, ok := parsed.User.Password(); ok {
		found = append(found, password)
	} else if parsed.User != nil {
		found = append(found, parsed.User.Username())
	}
	for pair := range strings.FieldsFuncSeq(parsed.RawQuery+"&"+parsed.Fragment, func(r rune) bool { return r == '&' || r == ';' }) {
		if name, written, _ := strings.Cut(pair, "="); IsName(name) {
			// A server may or may not read a plus as a space. What cannot be decoded is empty.
			asQuery, _ := url.QueryUnescape(written)
			asPath, _ := url.PathUnescape(written)
			found = append(found, slices.Compact([]string{written, asPath, asQuery})...)
		}
	}
	return found
}

// InPath returns the part of an address's path that looks like a key, or "". Hosted servers often have
// their only credential there. A key is long, and changes between letters and digits more often than a name.
func InPath(address string) string {
	const shortest, fewestChanges = 20, 4
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	longest := ""
	for segment := range strings.SplitSeq(parsed.EscapedPath(), "/") {
		changes, before := 0, ' '
		for _, r := range segment {
			if (unicode.IsDigit(r) && unicode.IsLetter(before)) || (unicode.IsLetter(r) && unicode.IsDigit(before)) {
				changes++
			}
			before = r
		}
		if len(segment) >= max(shortest, len(longest)) && changes >= fewestChanges {
			longest = segment
		}
	}
	return longest
}
