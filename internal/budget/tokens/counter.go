// Package tokens counts tokens exactly, and in time linear in the text.
package tokens

import (
	"math"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
)

const (
	// The tokenizer is quadratic within a segment, so longer ones are cut.
	maxSegment = 384
	maxMemo    = 1 << 17
	// Estimate samples a text longer than this.
	exactBytes = 512 << 10
)

// A Counter counts in one encoding, which it loads on first use. It is safe for concurrent use.
type Counter struct {
	encoder func() *tiktoken.Tiktoken
	mu      sync.Mutex
	memo    map[string]int
}

// New returns a counter for CL100K or, given any other name, O200K.
func New(encoding string) *Counter {
	return &Counter{encoder: sync.OnceValue(func() *tiktoken.Tiktoken { return load(encoding) }), memo: map[string]int{}}
}

// Load loads the encoding now, so that a later count does not wait.
func (c *Counter) Load() { c.encoder() }

// Count returns the tokens in text. It is exact but for unbroken runs of several hundred
// bytes, where it is a little high.
func (c *Counter) Count(text string) int { return c.CountUpTo(text, math.MaxInt) }

// CountUpTo is Count, but stops at some number over limit.
func (c *Counter) CountUpTo(text string, limit int) int {
	if text == "" {
		return 0
	}
	encoder := c.encoder()
	c.mu.Lock()
	defer c.mu.Unlock()
	total := 0
	for text != "" && total <= limit {
		end, forced := segmentEnd(text)
		count, known := c.memo[text[:end]]
		if !known {
			if len(c.memo) >= maxMemo {
				clear(c.memo)
			}
			count = len(encoder.EncodeOrdinary(text[:end]))
			c.memo[strings.Clone(text[:end])] = count
		}
		if total += count; forced {
			total++
		}
		text = text[end:]
	}
	return total
}

// Estimate is Count for a text of ordinary size, and extrapolates from samples for a huge one.
func (c *Counter) Estimate(text string) int {
	if len(text) <= exactBytes {
		return c.Count(text)
	}
	const samples, size = 32, 2048
	total := 0
	for i := range samples {
		at := i * (len(text) / samples)
		total += c.Count(strings.ToValidUTF8(text[at:at+size], ""))
	}
	return int(float64(total) * float64(len(text)) / (samples * size))
}

type class int

const (
	other class = iota
	letter
	mark
	digit
	space
)

func classOf(r rune) class {
	switch {
	case 'a' <= r|0x20 && r|0x20 <= 'z':
		return letter
	case '0' <= r && r <= '9':
		return digit
	case unicode.IsSpace(r):
		return space
	case r < utf8.RuneSelf:
		return other
	case unicode.IsLetter(r):
		return letter
	case unicode.IsMark(r):
		return mark
	case unicode.IsNumber(r):
		return digit
	}
	return other
}

// segmentEnd finds the first place where both encodings' patterns must start a new piece, so
// that segments can be counted apart and remembered. Forced means that there was none in reach.
func segmentEnd(text string) (end int, forced bool) {
	var before class
	digits := 0
	for at, r := range text {
		now := classOf(r)
		switch {
		case at == 0:
		case r == ' ' && before != space,
			before == letter && now != letter && now != mark && r != '\'',
			before == digit && (now != digit || digits == 3),
			before != digit && before != space && now == digit:
			return at, false
		case at >= maxSegment:
			return at, true
		}
		if now == digit {
			digits++
		}
		before = now
	}
	return len(text), false
}
