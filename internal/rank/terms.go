package rank

import (
	"slices"
	"strings"
)

// A kind is a way in which two texts can be alike.
type kind uint8

const (
	wordTerm     kind = iota + 1
	stemTerm          // the start of a word; a pair of ideographs; three unspaced letters
	fragmentTerm      // letters inside a word, which find compounds and prefixes; one ideograph
	phraseTerm        // two stems in a row
)

// A term is a hashed feature of a text, with its weight in a query.
type term struct {
	hash   uint64
	kind   kind
	weight float32
}

const (
	maxRun     = 256
	stemLength = 5
)

func mix(hash uint64, r rune) uint64 { return (hash + uint64(r)) * 0x9e3779b97f4a7c15 }

func finish(hash uint64, k kind) uint64 { return mix(hash^hash>>29, rune(k)) }

func hashOf(runes []rune, k kind) uint64 {
	var hash uint64
	for _, r := range runes {
		hash = mix(hash, r)
	}
	return finish(hash, k)
}

func (s *scanner) emitRun() {
	if s.onWord != nil {
		s.onWord(s.run)
	}
	switch s.last.script {
	case ideograph:
		s.emitGrams(1, fragmentTerm, 0.5)
		s.emitGrams(2, stemTerm, 1)
		s.length += (len(s.run) + 1) / 2
	case unspaced:
		s.emitGrams(3, stemTerm, 0.5)
		s.length += (len(s.run) + 3) / 4
	default:
		s.emitWord()
		s.parts++
		s.length++
	}
}

func (s *scanner) emitGrams(size int, k kind, weight float32) {
	size = min(size, len(s.run))
	for at := 0; at+size <= len(s.run); at++ {
		s.emit(term{hashOf(s.run[at:at+size], k), k, weight})
	}
}

func (s *scanner) emitWord() {
	if isArabic(s.run[0]) {
		s.run = withoutArticle(s.run)
	}
	stem := s.run
	if s.last.script == alphabet {
		stem = stemOf(s.run)
		size := 4
		if 0x590 <= s.run[0] && s.run[0] <= 0x6ff { // Hebrew and Arabic roots are short.
			size = 3
		}
		if len(s.run) >= size {
			s.emitGrams(size, fragmentTerm, 2/float32(max(2, len(s.run)-size+1)))
		}
	}
	stemHash := hashOf(stem, stemTerm)
	s.emit(term{hashOf(s.run, wordTerm), wordTerm, 0.4})
	s.emit(term{stemHash, stemTerm, 1})
	if s.lastStem != 0 {
		s.emit(term{finish(s.lastStem*31+stemHash, phraseTerm), phraseTerm, 0.5})
	}
	s.lastStem = stemHash
}

func isArabic(r rune) bool { return 0x620 <= r && r <= 0x64a }

// withoutArticle drops "the", and the particle before it, which Arabic joins to a word.
func withoutArticle(word []rune) []rune {
	for _, article := range []string{"ال", "لل", "وال", "بال", "كال", "فال", "ولل"} {
		if size := len(article) / 2; len(word) >= size+2 && string(word[:size]) == article {
			return append(word[:0], word[size:]...)
		}
	}
	return word
}

// stemOf drops the endings that many languages inflect with, and keeps the start of what is left.
func stemOf(word []rune) []rune {
	ends := func(suffix string) bool {
		at := len(word) - len(suffix)
		for i := 0; at >= 3 && i < len(suffix); i++ {
			if word[at+i] != rune(suffix[i]) {
				return false
			}
		}
		return at >= 3
	}
	switch {
	case len(word) > stemLength+3:
	case isArabic(word[0]) && len(word) > 4 && slices.Contains([]string{"ات", "ون", "ين", "ها", "يه", "ان", "هم"}, string(word[len(word)-2:])):
		word = word[:len(word)-2]
	case ends("ing"):
		word = word[:len(word)-3]
	case ends("ed"), ends("en"), ends("es"):
		word = word[:len(word)-2]
	case ends("s") && !ends("ss"):
		word = word[:len(word)-1]
	}
	if len(word) > 3 && len(word) <= stemLength && strings.ContainsRune("aeiouyьюяهي", word[len(word)-1]) {
		word = word[:len(word)-1]
	}
	return word[:min(len(word), stemLength)]
}

// fillers are words that frame a request without saying what it is about, without accents.
const fillers = " a about all an and any are as at be by can could did do does for from give has have how i in is it its me my " +
	"of on or please s say says show tell that the their there these this to us was we were what when where which who why will " +
	"with would you your brief briefly content contents describe doc document explain file gist key main outline overview points " +
	"resource short sum summarise summarize summary text tldr up " +
	"al con cual cuando de del donde el en es esta este esto la las los para por que quien se un una y documento resume resumen resumir " +
	"ce des du est et le les une ceci resumer das dem den der die dies dieses dokument ein eine fasse ist und von wer wie zusammen zusammenfassung " +
	"总结 总结一下 概括 摘要 要約 要約して "

func isFiller(word []rune) bool { return strings.Contains(fillers, " "+string(word)+" ") }
