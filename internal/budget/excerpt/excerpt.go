// Package excerpt chooses the passages of a text that best answer a question, within a number of tokens.
package excerpt

import (
	"math/bits"
	"slices"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/rank"
)

const (
	// Below this coverage a question is as much about the whole as about its matches.
	weakCoverage = 0.34
	// A passage gains this share of its better neighbour's score, since prose runs on.
	neighbourShare = 0.25
	// Choosing stops after this many passages in a row did not fit.
	patience = 12
)

// A Source is a text to take excerpts from. It remembers its last division and ranking, so it is
// not safe for concurrent use.
type Source struct {
	text, name, mime string
	counter          *tokens.Counter

	layout  *layout
	query   []rank.Field
	ranking *rank.Ranking
}

// NewSource returns a source. Its name and MIME type are hints to its structure.
func NewSource(text, name, mime string, counter *tokens.Counter) *Source {
	return &Source{text: text, name: name, mime: mime, counter: counter}
}

// A Span is a range of bytes in the source.
type Span struct{ Start, End int }

// An Excerpt is passages in their original order, each under its position.
type Excerpt struct {
	Text string
	// Spans are the passages kept. Key is those that matched best, or all if none matched.
	Spans, Key []Span
	// Next is where a page ends, or 0 if nothing follows.
	Next int
}

// Covers reports whether e already shows what matters in other.
func (e Excerpt) Covers(other Excerpt) bool {
	for _, key := range other.Key {
		if !slices.ContainsFunc(e.Spans, func(s Span) bool { return s.Start <= key.Start && key.End <= s.End }) {
			return false
		}
	}
	return len(other.Key) > 0
}

// Passages are from leastSize to greatestSize bytes at most.
const leastSize, greatestSize = 120, 1800

// sizeFor is a passage size that lets several passages fit in limit tokens.
func sizeFor(limit int) int {
	size := greatestSize
	for size > leastSize && size > limit*3/2 {
		size /= 2
	}
	return size
}

func (s *Source) divide(size int) *layout {
	if s.layout == nil || s.layout.size != size {
		s.layout, s.ranking = split(s.text, s.name, s.mime, size), nil
	}
	return s.layout
}

// For returns the passages that best match query, in at most limit tokens. If the query matches
// nothing it returns an outline and an even spread.
func (s *Source) For(query []rank.Field, limit int) Excerpt {
	var (
		l       *layout
		ranking *rank.Ranking
		best    []int
	)
	// The best match is divided more finely until it fits.
	for size := sizeFor(limit); ; size /= 2 {
		l = s.divide(size)
		ranking = s.rank(query)
		if best = ranking.Best(limit/4 + patience); len(best) == 0 || size <= leastSize || newPicker(l, s.counter, limit).take(best[0], limit) {
			break
		}
	}
	pick := newPicker(l, s.counter, limit)
	switch {
	case ranking.Coverage >= weakCoverage:
		pick.takeAll(best, limit)
	case ranking.Coverage > 0:
		pick.takeAll(best, limit*2/3)
	case len(query) > 1:
		// Only the later fields matched, as when "why?" follows a question.
		pick.takeAll(best, limit/2)
	}
	key := 0
	for key < len(pick.chosen) && ranking.Scores[pick.chosen[key]] >= ranking.Scores[best[0]]/3 {
		key++
	}
	if ranking.Coverage < weakCoverage {
		pick.takeOutline()
	}
	pick.takeAll(spread(len(l.passages), limit), limit)
	if ranking.Coverage == 0 {
		key = len(pick.chosen)
	}
	return pick.excerpt(key)
}

// From returns the passages from offset on, in at most limit tokens.
func (s *Source) From(offset, limit int) Excerpt {
	l := s.divide(sizeFor(limit))
	first, _ := slices.BinarySearchFunc(l.passages, offset+1, func(p passage, at int) int { return int(p.end) - at })
	pick := newPicker(l, s.counter, limit)
	if pick.header != l.header && offset < len(l.header) {
		return s.rawPage(offset, limit)
	}
	for i := first; i < len(l.passages); i++ {
		if !pick.take(i, limit) {
			break
		}
	}
	if len(pick.chosen) == 0 && first < len(l.passages) {
		return s.rawPage(max(offset, int(l.passages[first].start)), limit)
	}
	page := pick.excerpt(0)
	if next := first + len(page.Spans); next < len(l.passages) {
		page.Next = int(l.passages[next].start)
	}
	return page
}

func (s *Source) rank(query []rank.Field) *rank.Ranking {
	if s.ranking != nil && slices.Equal(s.query, query) {
		return s.ranking
	}
	l := s.layout
	ranking := rank.Rank(query, len(l.passages), func(i int, fields []rank.Field) []rank.Field {
		p := l.passages[i]
		return append(fields, rank.Field{Text: l.text[p.start:p.end], Weight: 1}, rank.Field{Text: l.sections[p.section].label, Weight: 1})
	})
	if !l.isJSON && l.header == "" {
		own := slices.Clone(ranking.Scores)
		for i := range own {
			var before, after float32
			if i > 0 && l.passages[i-1].section == l.passages[i].section {
				before = own[i-1]
			}
			if i+1 < len(own) && l.passages[i+1].section == l.passages[i].section {
				after = own[i+1]
			}
			ranking.Scores[i] += neighbourShare * max(before, after)
		}
	}
	l.liftRecords(ranking.Scores)
	s.query, s.ranking = query, &ranking
	return s.ranking
}

// spread orders up to limit of count positions so that any prefix covers the range evenly: both ends, the middle, the quarters.
func spread(count, limit int) []int {
	if count == 0 {
		return nil
	}
	order := []int{0, count - 1}
	for i := 1; i < min(2*count, limit); i++ {
		order = append(order, int(uint64(bits.Reverse32(uint32(i)))*uint64(count)>>32))
	}
	return order
}
