// Package rank orders texts by how well they match a query, with BM25, in any script.
// It scans the texts for each query and keeps no index, so its memory follows the matches.
package rank

import (
	"cmp"
	"math"
	"slices"
)

// BM25's parameters.
const (
	saturation   = 1.0
	lengthWeight = 0.8
)

const (
	fillerWeight = 0.1
	// Only the two ends of a longer query are read.
	maxQueryBytes = 4096
)

// A Field is a text with its importance, in a query or an item.
type Field struct {
	Text   string
	Weight float32
}

// A Ranking gives each item's score for one query.
type Ranking struct {
	Scores []float32
	// Coverage is the share, from 0 to 1, of the first query field's telling words that any item has.
	Coverage float64
}

type queryTerm struct {
	weight  float32
	telling bool
	items   int
	tally   float32 // in the item being scanned
}

type query struct {
	terms []queryTerm
	index map[uint64]int32
	// filter rejects most other terms faster than index can.
	filter [1 << 10]uint64
}

func parse(fields []Field) *query {
	q := &query{index: map[uint64]int32{}}
	for position, field := range fields {
		filler := false
		s := scanner{onWord: func(word []rune) { filler = isFiller(word) }}
		s.emit = func(t term) {
			at, known := q.index[t.hash]
			if !known {
				at = int32(len(q.terms))
				q.index[t.hash], q.terms = at, append(q.terms, queryTerm{})
				q.filter[t.hash>>54] |= 1 << (t.hash >> 48 & 63)
			}
			weight := t.weight * field.Weight
			if filler && t.kind != phraseTerm {
				weight *= fillerWeight
			}
			q.terms[at].weight = max(q.terms[at].weight, weight)
			q.terms[at].telling = q.terms[at].telling || (position == 0 && !filler && t.kind == stemTerm)
		}
		text := field.Text
		if len(text) > maxQueryBytes {
			text = text[:maxQueryBytes/2] + " " + text[len(text)-maxQueryBytes/2:]
		}
		s.scan(text)
	}
	return q
}

type hit struct {
	term  int32
	tally float32
}

// Rank scores count items. Item appends the fields of one to the buffer that it is given.
func Rank(fields []Field, count int, item func(i int, buffer []Field) []Field) Ranking {
	q := parse(fields)
	var (
		hits    []hit
		buffer  []Field
		weight  float32
		total   float64
		ends    = make([]int32, count)
		lengths = make([]float32, count)
	)
	s := scanner{emit: func(t term) {
		if q.filter[t.hash>>54]&(1<<(t.hash>>48&63)) == 0 {
			return
		}
		if at, wanted := q.index[t.hash]; wanted {
			if q.terms[at].tally == 0 {
				hits = append(hits, hit{term: at})
			}
			q.terms[at].tally += weight
		}
	}}
	for i := 0; i < count && len(q.terms) > 0; i++ {
		first := len(hits)
		buffer = item(i, buffer[:0])
		for _, field := range buffer {
			weight = field.Weight
			lengths[i] += float32(s.scan(field.Text)) * weight
		}
		for at := first; at < len(hits); at++ {
			found := &q.terms[hits[at].term]
			hits[at].tally, found.tally = found.tally, 0
			found.items++
		}
		ends[i] = int32(len(hits))
		total += float64(lengths[i])
	}
	return Ranking{q.score(hits, ends, lengths, float32(total/float64(max(count, 1)))), q.coverage()}
}

func (q *query) score(hits []hit, ends []int32, lengths []float32, average float32) []float32 {
	worth := make([]float32, len(q.terms))
	for i, t := range q.terms {
		worth[i] = t.weight * float32(math.Log(1+(float64(len(ends)-t.items)+0.5)/(float64(t.items)+0.5)))
	}
	scores, start := make([]float32, len(ends)), int32(0)
	for i, end := range ends {
		for _, h := range hits[start:end] {
			damping := saturation * (1 - lengthWeight + lengthWeight*lengths[i]/average)
			scores[i] += worth[h.term] * h.tally * (saturation + 1) / (h.tally + damping)
		}
		start = end
	}
	return scores
}

func (q *query) coverage() float64 {
	telling, found := 0, 0
	for _, t := range q.terms {
		if t.telling {
			telling++
			found += min(t.items, 1)
		}
	}
	return float64(found) / float64(max(telling, 1))
}

// Best returns at most limit items that scored, best first, and earlier first among equals.
func (r Ranking) Best(limit int) []int {
	var (
		best  []int
		floor float32
	)
	settle := func() {
		slices.SortFunc(best, func(a, b int) int { return cmp.Or(cmp.Compare(r.Scores[b], r.Scores[a]), a-b) })
		if len(best) > limit {
			best, floor = best[:limit], r.Scores[best[limit]]
		}
	}
	for i, score := range r.Scores {
		if score > floor {
			if best = append(best, i); len(best) > 2*limit {
				settle()
			}
		}
	}
	settle()
	return best
}
