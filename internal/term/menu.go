package term

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const maxMenuRows = 8

// A menu is the candidates for the text from start to the cursor.
type menu struct {
	start      int
	candidates []string
	// chosen is the candidate in the line, or -1.
	chosen int
}

// complete extends the line as far as the candidates agree, and returns their menu if there are several.
func complete(b *buffer, prompt Prompt, out *render.Output) *menu {
	line := string(b.line[:b.pos])
	start, offered := prompt.Complete(line)
	if start < 0 || start > len(line) {
		return nil
	}
	m, seen := &menu{start: utf8.RuneCountInString(line[:start]), chosen: -1}, map[string]bool{"": true}
	for _, candidate := range offered {
		if candidate = strings.NewReplacer("\n", " ", "\t", " ").Replace(out.Paint(render.Plain, candidate)); !seen[candidate] {
			m.candidates, seen[candidate] = append(m.candidates, candidate), true
		}
	}
	if len(m.candidates) == 0 {
		return nil
	}
	shared := m.candidates[0]
	if len(m.candidates) == 1 {
		if prompt.Message && !strings.ContainsAny(shared[len(shared)-1:], "/=:") && (b.pos == len(b.line) || b.line[b.pos] != ' ') {
			shared += " "
		}
		b.replace(m.start, b.pos, []rune(shared)...)
		return nil
	}
	for _, candidate := range m.candidates {
		for !strings.HasPrefix(candidate, shared) {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	if strings.Contains(strings.ToLower(shared), strings.ToLower(line[start:])) {
		b.replace(m.start, b.pos, []rune(shared)...)
	}
	return m
}

// step puts the next candidate in the line, or the one before.
func (m *menu) step(b *buffer, by int) {
	m.chosen = (max(m.chosen+by, -1) + len(m.candidates)) % len(m.candidates)
	b.replace(m.start, b.pos, []rune(m.candidates[m.chosen])...)
}

// lines lays out the page of candidates that holds the chosen one.
func (m *menu) lines(out *render.Output, width, height int) []string {
	const gap = 2
	widest := 1
	for _, candidate := range m.candidates {
		widest = max(widest, min(uniseg.StringWidth(candidate), width-gap))
	}
	columns := max(1, width/(widest+gap))
	page := columns * max(1, min(maxMenuRows, height/2-1))
	first := max(m.chosen, 0) / page * page
	last := min(first+page, len(m.candidates))
	var lines []string
	for row := first; row < last; row += columns {
		line := ""
		for i := row; i < min(row+columns, last); i++ {
			text, style := render.Fit(m.candidates[i], widest), render.Dim
			if i == m.chosen {
				style = render.Invert
			}
			line += out.Paint(style, text) + strings.Repeat(" ", max(0, widest+gap-uniseg.StringWidth(text)))
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	if last-first < len(m.candidates) {
		count := fmt.Sprintf("%d to %d of %s; type more to narrow them", first+1, last, words.Number(len(m.candidates)))
		lines = append(lines, out.Paint(render.Dim, render.Fit(count, width-1)))
	}
	return lines
}
