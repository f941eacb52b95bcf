package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Clip puts text on one line of at most limit characters.
func Clip(text string, limit int) string {
	head := text[:min(len(text), limit*16)]
	runes := []rune(strings.Join(strings.Fields(strings.ToValidUTF8(head, "")), " "))
	if len(runes) <= limit && len(head) == len(text) {
		return string(runes)
	}
	return strings.TrimSpace(string(runes[:max(0, min(len(runes), limit-1))])) + "…"
}

// Number writes n with thousands separated.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count writes n with a noun that takes s in the plural.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Bytes writes a size for people.
func Bytes(n int) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
	case n >= 1<<10:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	}
	return Count(n, "byte")
}
