// Package render writes events, tables and Markdown to a terminal. Safe is the one sanitiser of foreign text.
package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isUnsafe covers what moves the cursor, starts an escape sequence or reorders a line.
func isUnsafe(r rune) bool {
	return (unicode.IsControl(r) && r != '\n' && r != '\t') || (0x202a <= r && r <= 0x202e) || (0x2066 <= r && r <= 0x2069)
}

// Safe makes text harmless in a terminal: control characters are spelled out, and a carriage return
// before a newline is dropped. It works on any piece of a stream that holds whole characters.
func Safe(text string) string { return spell(strings.ReplaceAll(text, "\r\n", "\n"), isUnsafe) }

// Exact is Safe for text that is to be approved: characters that take no space are spelled out too.
func Exact(text string) string {
	return spell(text, func(r rune) bool {
		return isUnsafe(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector)
	})
}

func spell(text string, needed func(rune) bool) string {
	if !strings.ContainsFunc(text, needed) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case !needed(r):
			out.WriteRune(r)
		case r == '\r':
			out.WriteString(`\r`)
		case r < utf8.RuneSelf:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// SafeJSON escapes what JSON may hold raw and a terminal would act on. The value stays the same.
func SafeJSON(text string) string {
	raw := func(r rune) bool { return r >= 0x7f && isUnsafe(r) }
	if !strings.ContainsFunc(text, raw) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if raw(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
