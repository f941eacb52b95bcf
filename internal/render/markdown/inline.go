package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A span is a run of text, or of the marks of emphasis that have not been paired.
type span struct {
	text   string
	style  style
	source int
	// length is how many marks there were, and bothWays that they could open or close.
	length   int
	bothWays bool
}

// Emphasis nests no deeper, and a link or a piece of code is no longer, so that any line takes linear time.
const maxOpeners, maxReach = 16, 4096

type inlineParser struct {
	text     string
	guessing bool
	spans    []span
	// openers are the indexes of the spans that may yet be closed.
	openers []int
}

// inline returns a line's text with its emphasis, code and links styled.
func (s *Stream) inline(text string, base style) row {
	if s.Paint == nil {
		return row{}.with(plain, text)
	}
	var content row
	for _, each := range parseInline(text, s.guessing) {
		content = content.add(base|each.style, each.text, each.source)
	}
	return content
}

func parseInline(text string, guessing bool) []span {
	p := &inlineParser{text: text, guessing: guessing}
	for at := 0; at < len(text); {
		switch rest := text[at:]; {
		case rest[0] == '`':
			at = p.code(at)
		case rest[0] == '*' || rest[0] == '_' || strings.HasPrefix(rest, "~~"):
			at = p.marks(at)
		case rest[0] == '[':
			at = p.link(at)
		case rest[0] == '\\' && len(rest) > 1 && strings.ContainsAny(rest[1:2], "*_`~|#"):
			p.spans, at = append(p.spans, span{text: rest[1:2], source: at}), at+2
		default:
			length := strings.IndexAny(rest[1:], "`*_~[\\")
			if length < 0 {
				length = len(rest) - 1
			}
			at = p.add(at, at+1+length, plain)
		}
	}
	for _, opener := range p.openers {
		if open := &p.spans[opener]; guessing && !unicode.IsPunct(p.runeAt(open.source+open.length)) {
			p.apply(opener, emphasis(open.text[0], len(open.text)))
			open.text = ""
		}
	}
	return p.spans
}

func (p *inlineParser) add(from, to int, style style) int {
	p.spans = append(p.spans, span{text: p.text[from:to], style: style, source: from})
	return to
}

// runeAt and runeBefore return a space beyond either end.
func (p *inlineParser) runeAt(at int) rune {
	if r, size := utf8.DecodeRuneInString(p.text[at:]); size > 0 {
		return r
	}
	return ' '
}

func (p *inlineParser) runeBefore(at int) rune {
	if r, size := utf8.DecodeLastRuneInString(p.text[:at]); size > 0 {
		return r
	}
	return ' '
}

func (p *inlineParser) runEnd(at int) int {
	return len(p.text) - len(strings.TrimLeft(p.text[at:], p.text[at:at+1]))
}

func (p *inlineParser) code(at int) int {
	start := p.runEnd(at)
	for end := start; end < min(len(p.text), start+maxReach); end++ {
		if p.text[end] != '`' {
			continue
		}
		after := p.runEnd(end)
		if after-end == start-at {
			if end-start > 2 && p.text[start] == ' ' && p.text[end-1] == ' ' {
				start, end = start+1, end-1
			}
			p.add(start, end, cyan)
			return after
		}
		end = after - 1
	}
	if p.guessing {
		return p.add(start, len(p.text), cyan)
	}
	return p.add(at, start, plain)
}

// link shows the address after the text, so that the text cannot pose as another address.
func (p *inlineParser) link(at int) int {
	label, rest, closed := strings.Cut(p.text[at+1:min(len(p.text), at+maxReach)], "]")
	if !closed || !strings.HasPrefix(rest, "(") || strings.Contains(label, "[") || words.IsAlphanumeric(p.runeBefore(at)) {
		return p.add(at, at+1, plain)
	}
	for end, depth := 0, 0; end < len(rest); end++ {
		switch rest[end] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth > 0 {
			continue
		}
		for _, each := range parseInline(label, false) {
			p.spans = append(p.spans, span{text: each.text, style: each.style | underline, source: at + 1 + each.source})
		}
		address := at + len(label) + 2
		if rest[1:end] != label {
			p.spans = append(p.spans, span{text: " " + rest[:end+1], style: dim, source: address - 1})
		}
		return address + end + 1
	}
	return p.add(at, at+1, plain)
}

// marks pairs a run of marks with earlier ones. It is stricter than CommonMark, so that 2*3*4, snake_case,
// __init__ and src/*/*.go stay as they are.
func (p *inlineParser) marks(at int) int {
	end := p.runEnd(at)
	if p.guessing && end == len(p.text) {
		return end
	}
	before, after, mark := p.runeBefore(at), p.runeAt(end), p.text[at]
	opens, closes := !unicode.IsSpace(after) && before != '/', !unicode.IsSpace(before)
	if mark == '_' {
		opens, closes = opens && !inWord(before) && !isDunder(p.text[at:]), closes && !inWord(after)
	} else if end-at == 1 {
		opens, closes = opens && !words.IsAlphanumeric(before), closes && !words.IsAlphanumeric(after)
	}
	if words.IsAlphanumeric(before) && (words.IsAlphanumeric(after) || unicode.IsPunct(after)) {
		opens = false
	}
	run := span{text: p.text[at:end], source: at, length: end - at, bothWays: opens && closes}
	for i := len(p.openers) - 1; closes && i >= 0 && run.text != ""; i-- {
		open := &p.spans[p.openers[i]]
		if open.text[0] != mark || ((open.bothWays || run.bothWays) && open.length+run.length == 3) {
			continue
		}
		count := min(len(open.text), len(run.text))
		p.apply(p.openers[i], emphasis(mark, count))
		if open.text, run.text, p.openers = open.text[count:], run.text[count:], p.openers[:i+1]; open.text == "" {
			p.openers = p.openers[:i]
		}
	}
	if p.spans = append(p.spans, run); opens && run.text != "" && run.length <= 3 {
		p.openers = append(slices.Delete(p.openers, 0, max(0, len(p.openers)-maxOpeners)), len(p.spans)-1)
	}
	return end
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isDunder(text string) bool {
	name, found := strings.CutPrefix(text, "__")
	return found && strings.HasPrefix(strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz"), "__")
}

func (p *inlineParser) apply(opener int, added style) {
	for i := opener + 1; i < len(p.spans); i++ {
		p.spans[i].style |= added
	}
}

func emphasis(mark byte, count int) style {
	switch {
	case mark == '~':
		return struck
	case count == 1:
		return italic
	case count == 2:
		return bold
	}
	return bold | italic
}
