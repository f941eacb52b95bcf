package budget

import (
	"strconv"

	"github.com/kunna-agent/kunna-agent/internal/budget/excerpt"
	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// How much of something a request holds.
const (
	Full    = "full"
	Excerpt = "excerpt"
	Omitted = "omitted"
)

// A view is a slot's content as one request shows it.
type view struct {
	state string
	text  string
	image *llm.Image
	// excerpt was chosen within allowed tokens.
	excerpt excerpt.Excerpt
	allowed int
	counted int
}

// cost includes the separator that joins the view to its message.
func (v *view) cost(counter *tokens.Counter) int {
	if v.counted == 0 {
		if v.counted = counter.Count(v.text) + 1; v.image != nil {
			v.counted += imageTokens + 2*minExcerpt/5 // A result's image comes with a note and a message of its own.
		}
	}
	return v.counted
}

func (l *layout) wholeView(s *slot) *view {
	switch doc := s.part.Doc; {
	case doc == nil && l.in.Model.Vision:
		return &view{state: Full, image: s.part.Image}
	case doc == nil:
		return &view{state: Full, text: prompts.ImageUnseen.With("mime", words.Clip(s.part.Image.MIME, 40))}
	case doc.Image != nil && l.in.Model.Vision:
		return &view{state: Full, text: wrap(doc, Full, doc.Text), image: doc.Image}
	case doc.Resource:
		return &view{state: Full, text: wrap(doc, Full, doc.Text)}
	default:
		return &view{state: Full, text: defuse(doc.Text)}
	}
}

func (l *layout) stubView(s *slot) *view {
	if s.part.Doc == nil {
		return &view{state: Omitted, text: prompts.ImageCut.With("mime", words.Clip(s.part.Image.MIME, 40))}
	}
	if l.crowded && s.isResource() {
		return &view{state: Omitted}
	}
	if !s.part.Doc.Resource {
		// A result's call already names it, and a long turn has many of these.
		return &view{state: Omitted, text: "[" + prompts.Omitted.String() + ` ref="` + s.part.Doc.Ref + `"]`}
	}
	return &view{state: Omitted, text: wrap(s.part.Doc, Omitted, prompts.Omitted.String())}
}

// wholeCost counts slots uncut. It stops at some number over the limit.
func (l *layout) wholeCost(slots []*slot) int {
	total := 0
	for _, s := range slots {
		if s.whole == 0 {
			doc := s.part.Doc
			if doc != nil && (s.part.Focus != nil || len(doc.Text) > l.limit*maxTokenBytes || l.counter.CountUpTo(doc.Text, l.limit) > l.limit) {
				s.whole = l.limit + 1
			} else {
				s.whole = l.wholeView(s).cost(l.counter)
			}
		}
		total += s.whole
	}
	return total
}

// Ordinary text has 3 to 6 bytes a token. A text with more than this for every token of the
// budget is cut without counting it.
const maxTokenBytes = 16

func (l *layout) leastCost(s *slot) int {
	if s.least == 0 {
		s.least = min(l.wholeCost([]*slot{s}), l.stubView(s).cost(l.counter))
	}
	return s.least
}

// viewWithin returns the fullest view of a slot that costs at most allowed, or a stub.
func (l *layout) viewWithin(s *slot, allowed int) *view {
	if l.wholeCost([]*slot{s}) <= allowed {
		return l.wholeView(s)
	}
	if !s.isPicture() && allowed >= minExcerpt {
		if cut := l.cutView(s, allowed); cut.text != "" && cut.cost(l.counter) <= allowed {
			return cut
		}
	}
	return l.stubView(s)
}

// cutView excerpts a slot's document. Its text is empty if no passage fits.
func (l *layout) cutView(s *slot, allowed int) *view {
	doc, focus := s.part.Doc, s.part.Focus
	note, readMore := prompts.Excerpted.String(), ""
	if l.in.Tools.ReadMore != nil {
		readMore = l.in.Tools.ReadMore.Name
		note += " " + prompts.ReadMoreHint.With("tool", readMore)
	}
	limit := allowed - l.counter.Count(wrap(doc, Excerpt, note)) - 6
	for limit > 0 {
		cut := &view{state: Excerpt, allowed: allowed}
		if focus != nil && focus.Query == "" {
			if cut.excerpt = l.source(doc).From(focus.Offset, limit-6); cut.excerpt.Next > 0 {
				note = prompts.Excerpted.String() + " " + prompts.PageHint.With("tool", readMore, "offset", strconv.Itoa(cut.excerpt.Next))
			} else {
				note = prompts.Excerpted.String()
			}
		} else if cut.excerpt = l.source(doc).For(l.queryFor(s), limit); cut.excerpt.Text == "" {
			cut.excerpt = l.source(doc).From(0, limit)
		}
		if cut.excerpt.Text == "" {
			break
		}
		cut.text = wrap(doc, Excerpt, note+"\n"+cut.excerpt.Text)
		over := cut.cost(l.counter) - allowed
		if over <= 0 {
			return cut
		}
		limit -= over + 4
	}
	return &view{state: Omitted}
}
