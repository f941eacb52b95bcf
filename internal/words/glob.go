package words

import (
	"path"
	"strings"
)

// Glob reports whether text matches pattern. Unlike a path's, its * and ? match slashes too.
// A malformed pattern matches only itself.
func Glob(pattern, text string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
	return matched || pattern == text
}
