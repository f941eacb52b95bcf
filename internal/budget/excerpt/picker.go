package excerpt

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// positionTokens is about what a passage's position line costs without its label.
const positionTokens = 10

// A picker gathers passages up to a limit, and writes them out.
type picker struct {
	*layout
	counter *tokens.Counter
	limit   int
	used    int
	// header is the layout's, cut if it would take most of the limit.
	header, outline string
	chosen          []int // in order of choice
	taken           map[int]bool
}

func newPicker(l *layout, counter *tokens.Counter, limit int) *picker {
	header := l.header
	for header != "" && counter.Count(header) > limit/2 {
		header = strings.TrimPrefix(words.Clip(header, utf8.RuneCountInString(header)*3/4), "…")
	}
	return &picker{layout: l, counter: counter, limit: limit, header: header, used: counter.Count(header), taken: map[int]bool{}}
}

// adjoins reports whether passage i follows the one before it with no new position line.
func (p *picker) adjoins(i int) bool {
	return p.taken[i-1] && p.passages[i-1].section == p.passages[i].section && p.passages[i].start-p.passages[i-1].end < 64
}

// take adds passage i if the total then stays within ceiling.
func (p *picker) take(i, ceiling int) bool {
	if p.taken[i] {
		return true
	}
	at := p.passages[i]
	cost := p.counter.CountUpTo(p.text[at.start:at.end], ceiling-p.used) + 1
	if !p.adjoins(i) {
		cost += positionTokens + p.counter.Count(p.sections[at.section].label)
	}
	if p.used+cost > ceiling {
		return false
	}
	p.used, p.taken[i], p.chosen = p.used+cost, true, append(p.chosen, i)
	return true
}

func (p *picker) takeAll(order []int, ceiling int) {
	misses := 0
	for _, i := range order {
		if misses++; p.take(i, ceiling) {
			misses = 0
		} else if misses == patience {
			return
		}
	}
}

// takeOutline adds as many levels of headings as fit in half of the free room, thinning the top level if need be.
func (p *picker) takeOutline() {
	room := (p.limit - p.used) / 2
	headings := slices.DeleteFunc(slices.Clone(p.sections), func(s section) bool { return s.depth == 0 })
	for depth := 5; len(headings) > 1; depth-- {
		if len(headings)*4 <= room {
			var outline strings.Builder
			outline.WriteString("[outline]\n")
			for _, heading := range headings {
				fmt.Fprintf(&outline, "%s %s @%d\n", strings.Repeat("#", heading.depth), heading.title, heading.start)
			}
			if cost := p.counter.Count(outline.String()); cost <= room {
				p.outline, p.used = outline.String(), p.used+cost
				return
			}
		}
		shallow := slices.DeleteFunc(slices.Clone(headings), func(s section) bool { return s.depth > depth })
		if len(shallow) < 3 {
			shallow = shallow[:0]
			for i := 0; i < len(headings); i += 2 {
				shallow = append(shallow, headings[i])
			}
		}
		headings = shallow
	}
}

// excerpt writes the choice out, dropping the last chosen until the exact count fits.
// The first key passages chosen are the ones that matter.
func (p *picker) excerpt(key int) Excerpt {
	for len(p.chosen) > 0 {
		text := p.write()
		over := p.counter.Count(text) - p.limit
		if over <= 0 {
			spans := make([]Span, len(p.chosen))
			for n, i := range p.chosen {
				spans[n] = Span{int(p.passages[i].start), int(p.passages[i].end)}
			}
			return Excerpt{Text: text, Spans: spans, Key: spans[:min(key, len(spans))]}
		}
		for over > 0 && len(p.chosen) > 0 {
			last := p.chosen[len(p.chosen)-1]
			over -= 1 + p.counter.Count(p.text[p.passages[last].start:p.passages[last].end])
			delete(p.taken, last)
			p.chosen = p.chosen[:len(p.chosen)-1]
		}
	}
	return Excerpt{}
}

func (p *picker) write() string {
	var out strings.Builder
	out.WriteString(p.outline)
	if p.header != "" {
		out.WriteString(p.header + "\n")
	}
	line, counted := 1, int32(0)
	order := slices.Sorted(slices.Values(p.chosen))
	for n := 0; n < len(order); n++ {
		first := p.passages[order[n]]
		for n+1 < len(order) && order[n+1] == order[n]+1 && p.adjoins(order[n+1]) {
			n++
		}
		label := p.sections[first.section].label
		switch {
		case p.isJSON && first.item >= 0:
			fmt.Fprintf(&out, "[%s[%d] @%d]\n", label, first.item, first.start)
		case p.isJSON:
			fmt.Fprintf(&out, "[%s @%d]\n", label, first.start)
		default:
			line, counted = line+strings.Count(p.text[counted:first.start], "\n"), first.start
			if label != "" {
				label += ", "
			}
			fmt.Fprintf(&out, "[%sline %d @%d]\n", label, line, first.start)
		}
		out.WriteString(p.text[first.start:p.passages[order[n]].end] + "\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// rawPage pages through a passage that is too large to show whole.
func (s *Source) rawPage(start, limit int) Excerpt {
	for start < len(s.text) && !utf8.RuneStart(s.text[start]) {
		start++
	}
	for size := limit * 4; size > 0; size = size * 3 / 4 {
		piece := strings.ToValidUTF8(s.text[start:min(len(s.text), start+size)], "")
		if text := fmt.Sprintf("[@%d]\n%s", start, piece); piece != "" && s.counter.Count(text) <= limit {
			end := start + len(piece)
			return Excerpt{Text: text, Spans: []Span{{start, end}}, Next: end % len(s.text)}
		}
	}
	return Excerpt{}
}
