package term

import (
	"context"
	"strings"

	"github.com/chzyer/readline"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/store"
)

// history is the messages that were typed, oldest first. A file that fails is reported once and left alone.
type history struct {
	file    store.History
	out     *render.Output
	loaded  bool
	entries []string
}

func (h *history) all() []string {
	if !h.loaded && h.file.Path != "" {
		var err error
		h.entries, err = h.file.Load()
		h.check(err)
	}
	h.loaded = true
	return h.entries
}

// add keeps a line. One that starts with a space stays out of the file.
func (h *history) add(ctx context.Context, line string) {
	if strings.TrimSpace(line) == "" || (len(h.all()) > 0 && h.entries[len(h.entries)-1] == line) {
		return
	}
	h.entries = append(h.entries[max(0, len(h.entries)+1-store.HistoryLength):], line)
	if h.file.Path != "" && line[0] != ' ' {
		h.check(h.file.Append(ctx, line))
	}
}

func (h *history) check(err error) {
	if err != nil {
		h.file.Path = ""
		h.out.Warnf("what you type is not being added to the history: %v", err)
	}
}

// A search looks back through the history as its query is typed.
type search struct {
	entries []string
	// original is the line from before the search, and at the entry that is shown.
	original draft
	at       int
	query    []rune
	failing  bool
}

// press acts on a key, and reports whether the key was the search's own.
func (s *search) press(b *buffer, k key) bool {
	switch k.code {
	case keyText, keyPaste:
		s.query = append(s.query, []rune(k.text)...)
		s.find(b, min(s.at, len(s.entries)-1), -1, "")
	case readline.CharBackspace:
		s.query = s.query[:max(0, len(s.query)-1)]
		s.find(b, len(s.entries)-1, -1, "")
	case readline.CharBckSearch:
		s.find(b, s.at-1, -1, string(b.line))
	case readline.CharFwdSearch:
		s.find(b, s.at+1, 1, string(b.line))
	default:
		return false
	}
	return true
}

// find shows the nearest entry that holds the query in any letter case, and is not the one to skip.
func (s *search) find(b *buffer, from, step int, skip string) {
	query := strings.ToLower(string(s.query))
	for i := from; i >= 0 && i < len(s.entries); i += step {
		if before, _, found := strings.Cut(strings.ToLower(s.entries[i]), query); found && s.entries[i] != skip {
			s.at, s.failing = i, false
			b.set([]rune(s.entries[i]), len([]rune(before))+len(s.query))
			return
		}
	}
	s.failing = true
}

func (s *search) status(out *render.Output, width int) string {
	label := "search: "
	if s.failing {
		label = "no match: "
	}
	query := strings.Join(strings.Fields(render.Safe(string(s.query))), " ")
	return out.Paint(render.Dim, render.Fit(label+query, width-1))
}
