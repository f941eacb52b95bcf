package rank

import (
	"strconv"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A script class decides how a run of characters becomes terms.
type script int8

const (
	gap      script = iota
	alphabet        // words between spaces
	number
	ideograph // Chinese, Japanese and Korean: single characters and pairs
	unspaced  // Thai and its neighbours: runs of three
)

// A glyph is one character without case or accent.
type glyph struct {
	r      rune
	script script
	upper  bool
}

// A scanner turns text into terms. It reuses its buffers, so one serves a whole collection.
type scanner struct {
	emit func(term)
	// onWord, if set, sees each word before its terms are emitted.
	onWord func([]rune)

	folded   map[rune][]glyph
	run      []rune
	last     glyph
	whole    uint64 // the hash of the identifier that run is part of
	parts    int
	lastStem uint64
	length   int
}

// scan emits the terms of text and returns its length in words.
func (s *scanner) scan(text string) int {
	s.length, s.lastStem = 0, 0
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r == '\\' {
			r, size = unescape(text[i:])
		} else if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[i:])
		}
		i += size
		switch {
		case 'a' <= r && r <= 'z':
			s.add(glyph{r, alphabet, false})
		case 'A' <= r && r <= 'Z':
			s.add(glyph{r | 0x20, alphabet, true})
		case '0' <= r && r <= '9':
			s.add(glyph{r, number, false})
		case r < utf8.RuneSelf:
			s.add(glyph{})
		case 0x4e00 <= r && r <= 0x9fff, 0xac00 <= r && r <= 0xd7a3:
			s.add(glyph{r, ideograph, false})
		default:
			for _, g := range s.fold(r) {
				s.add(g)
			}
		}
	}
	s.add(glyph{})
	return s.length
}

// unescape reads a JSON escape, because results often hold their text that way.
func unescape(text string) (r rune, size int) {
	if len(text) >= 6 && text[1] == 'u' {
		if code, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(code), 6
		}
	}
	if len(text) >= 2 && (text[1] == 'n' || text[1] == 't' || text[1] == 'r') {
		return ' ', 2
	}
	return ' ', 1
}

func (s *scanner) add(g glyph) {
	inIdentifier := g.script == alphabet || g.script == number
	if len(s.run) > 0 && (g.script != s.last.script || (g.upper && !s.last.upper) || len(s.run) == maxRun) {
		s.emitRun()
		s.run = s.run[:0]
	}
	if inIdentifier {
		s.whole = mix(s.whole, g.r)
	} else {
		if s.parts > 1 {
			s.emit(term{finish(s.whole, wordTerm), wordTerm, 1})
		}
		s.whole, s.parts = 0, 0
	}
	if g.script != gap {
		s.run = append(s.run, g.r)
	}
	s.last = g
}

func (s *scanner) fold(r rune) []glyph {
	glyphs, known := s.folded[r]
	if known {
		return glyphs
	}
	for _, base := range norm.NFKD.String(string(r)) {
		lower := unicode.ToLower(base)
		spelled := string(lower)
		if plain := variantOf(lower); plain != "" {
			spelled = plain
		}
		for _, each := range spelled {
			if class, kept := scriptOf(each); kept {
				glyphs = append(glyphs, glyph{each, class, lower != base})
			}
		}
	}
	if s.folded == nil {
		s.folded = map[rune][]glyph{}
	}
	s.folded[r] = glyphs
	return glyphs
}

// variantOf covers the letters that have a plain spelling but no decomposition. Greek and Cyrillic
// letters become Latin ones where one will do, since names are often written in either.
func variantOf(r rune) string {
	const (
		variants = "øłđıةى" + "αβγδεζηικλμνξοπρσςτυφω" + "абвгдезиіклмнопрстуфыэ"
		plain    = "oldiهي" + "avgdeziiklmnxoprsstufo" + "abvgdeziiklmnoprstufye"
	)
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	}
	for i, variant := range []rune(variants) {
		if r == variant {
			return string([]rune(plain)[i])
		}
	}
	return ""
}

// scriptOf classes a character. Accents and invisible joiners are not kept.
func scriptOf(r rune) (class script, kept bool) {
	isMark := unicode.IsMark(r)
	switch {
	case unicode.IsDigit(r):
		return number, true
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) && (isMark || unicode.IsLetter(r)):
		return unspaced, true
	case isMark && 0x900 <= r && r <= 0xdff: // Indic vowel signs are part of the spelling.
		return alphabet, true
	case isMark || r == 'ـ' || (unicode.Is(unicode.Cf, r) && r != '\u200b'):
		return gap, false
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
		return ideograph, true
	case unicode.IsLetter(r):
		return alphabet, true
	}
	return gap, true
}
