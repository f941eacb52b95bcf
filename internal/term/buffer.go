package term

import (
	"io"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/chzyer/readline"
	"github.com/rivo/uniseg"
)

// A draft is a line being edited, and the cursor's place in it.
type draft struct {
	line []rune
	pos  int
}

// A buffer is readline, given one key at a time. Readline edits the line, keeps what was cut and walks
// the history. It touches neither end of the terminal: it could not be stopped from reading, and it
// draws newlines and wide characters wrongly.
type buffer struct {
	draft

	instance *readline.Instance
	keys     *io.PipeWriter
	// Readline's listener takes replacement, if there is one, and answers each key on changed.
	replacement chan draft
	changed     chan draft
	ended       chan struct{}
}

func newBuffer() (*buffer, error) {
	keys, feed := io.Pipe()
	b := &buffer{keys: feed, replacement: make(chan draft, 1), changed: make(chan draft), ended: make(chan struct{})}
	nothing := func() error { return nil }
	var err error
	b.instance, err = readline.NewEx(&readline.Config{
		Stdin: keys, Stdout: io.Discard, Stderr: io.Discard, Listener: b,
		DisableAutoSaveHistory: true, HistoryLimit: 1 << 20,
		FuncIsTerminal: func() bool { return false }, FuncMakeRaw: nothing, FuncExitRaw: nothing, FuncOnWidthChanged: func(func()) {},
	})
	return b, err
}

// OnChange is readline's listener.
func (b *buffer) OnChange(line []rune, pos int, key rune) ([]rune, int, bool) {
	if key == 0 {
		return nil, 0, false
	}
	now := draft{line, pos}
	select {
	case now = <-b.replacement:
	default:
	}
	own := slices.Clone(now.line)
	b.changed <- now
	return own, now.pos, true
}

// begin opens an empty line, with entries to walk through. It must be followed by end.
func (b *buffer) begin(history []string) {
	b.instance.ResetHistory()
	for _, entry := range history {
		_ = b.instance.SaveHistory(entry) // It has no file to fail on.
	}
	go func() {
		_, _ = b.instance.Readline() // The draft has the line, with its pastes.
		b.ended <- struct{}{}
	}()
}

func (b *buffer) end() {
	b.press(readline.CharEnter)
	<-b.ended
}

// press has readline act on a control key.
func (b *buffer) press(code rune) {
	_, _ = io.WriteString(b.keys, string(code)) // The pipe is never closed.
	b.draft = <-b.changed
}

func (b *buffer) set(line []rune, pos int) {
	b.replacement <- draft{line, pos}
	b.press(readline.CharLineEnd)
}

func (b *buffer) moveTo(pos int) { b.set(b.line, pos) }

// replace puts text in the place of line[from:to], and the cursor after it.
func (b *buffer) replace(from, to int, text ...rune) {
	b.set(slices.Concat(b.line[:from], text, b.line[to:]), from+len(text))
}

func (b *buffer) insert(text ...rune) { b.replace(b.pos, b.pos, text...) }

// cut removes line[from:to], for Ctrl-Y to bring back.
func (b *buffer) cut(from, to int) {
	if from < to {
		rest := slices.Concat(b.line[:from], b.line[to:])
		b.set(b.line[from:to], 0)
		b.press(readline.CharKill)
		b.set(rest, from)
	}
}

// lineStart and lineEnd bound the line of a message that holds pos.
func (d draft) lineStart(pos int) int {
	for pos > 0 && d.line[pos-1] != '\n' {
		pos--
	}
	return pos
}

func (d draft) lineEnd(pos int) int {
	for pos < len(d.line) && d.line[pos] != '\n' {
		pos++
	}
	return pos
}

// after returns the end of the character at pos. An accent or a joined emoji is part of its character.
func (d draft) after(pos int) int {
	const longestCharacter = 32
	if pos+1 >= len(d.line) || (d.line[pos] < utf8.RuneSelf && d.line[pos+1] < utf8.RuneSelf) || isFolded(d.line[pos]) {
		return min(pos+1, len(d.line))
	}
	character, _, _, _ := uniseg.FirstGraphemeClusterInString(string(d.line[pos:min(pos+longestCharacter, len(d.line))]), -1)
	return pos + utf8.RuneCountInString(character)
}

// before returns the start of the character that ends at pos.
func (d draft) before(pos int) int {
	start := d.lineStart(max(pos-1, 0))
	for next := d.after(start); next < pos; next = d.after(next) {
		start = next
	}
	return start
}

func inWord(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.M) || isFolded(r) }

func notSpace(r rune) bool { return !unicode.IsSpace(r) }

// wordStart returns the start of the word before the cursor. Readline's own words are ASCII.
func (d draft) wordStart(inside func(rune) bool) int {
	pos := d.pos
	for pos > 0 && !inside(d.line[pos-1]) {
		pos--
	}
	for pos > 0 && inside(d.line[pos-1]) {
		pos--
	}
	return pos
}

func (d draft) wordEnd() int {
	pos := d.pos
	for pos < len(d.line) && !inWord(d.line[pos]) {
		pos++
	}
	for pos < len(d.line) && inWord(d.line[pos]) {
		pos++
	}
	return pos
}

// edit acts on a key that moves the cursor or changes the line.
func (b *buffer) edit(code rune) {
	switch start, end := b.lineStart(b.pos), b.lineEnd(b.pos); code {
	case readline.CharBackward:
		b.moveTo(b.before(b.pos))
	case readline.CharForward:
		b.moveTo(b.after(b.pos))
	case readline.MetaBackward:
		b.moveTo(b.wordStart(inWord))
	case readline.MetaForward:
		b.moveTo(b.wordEnd())
	case readline.CharLineStart:
		b.moveTo(start)
	case readline.CharLineEnd:
		b.moveTo(end)
	case readline.CharBackspace:
		b.replace(b.before(b.pos), b.pos)
	case readline.CharDelete, keyDelete:
		b.replace(b.pos, b.after(b.pos))
	case readline.CharCtrlW:
		b.cut(b.wordStart(notSpace), b.pos)
	case readline.MetaBackspace:
		b.cut(b.wordStart(inWord), b.pos)
	case readline.MetaDelete:
		b.cut(b.pos, b.wordEnd())
	case readline.CharCtrlU:
		b.cut(min(start, b.before(b.pos)), b.pos)
	case readline.CharKill:
		b.cut(b.pos, max(end, b.after(b.pos)))
	case readline.CharCtrlY, readline.CharTranspose:
		b.press(code)
	case readline.CharPrev:
		if start == 0 {
			b.press(code)
		} else {
			b.moveTo(min(b.lineStart(start-1)+b.pos-start, start-1))
		}
	case readline.CharNext:
		if end == len(b.line) {
			b.press(code)
		} else {
			b.moveTo(min(end+1+b.pos-start, b.lineEnd(end+1)))
		}
	}
}
