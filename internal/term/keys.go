package term

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chzyer/readline"
)

const (
	// tick is how soon a cancelled read or a resize is noticed, and how long the rest of a key may take.
	tick = 50 * time.Millisecond
	// A paste that falls silent for this long has lost its end.
	pastePatience = 2 * time.Second
	chunkSize     = 64 << 10
	// Past this many bytes without a pause, input is not being typed, and is read in chunks.
	longestBurst = 512

	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
)

// The keys that readline has no code for. Its own are control characters and small negative numbers.
const (
	keyNone rune = -100 - iota
	keyText
	keyPaste
	keyNewline
	keyDelete
	keyBackTab
)

// A key is one of readline's codes or of ours. Typing and pasting come with their text.
type key struct {
	code rune
	text string
}

// A keyboard decodes a raw terminal's input. It reads only inside its methods, and never blocks for long.
type keyboard struct {
	file    *os.File
	chunk   []byte
	pending []byte
	burst   int
	closed  bool
	// typedAhead means that the input so far arrived before the terminal was made raw.
	typedAhead bool
	// afterReturn means that a newline would be the second half of a line's ending.
	afterReturn bool
}

// fill reads more input if any comes in time.
func (k *keyboard) fill(patience time.Duration) bool {
	if k.closed || !readable(k.file, patience) {
		k.burst, k.typedAhead, k.afterReturn = 0, false, false
		return false
	}
	if k.chunk == nil {
		k.chunk = make([]byte, chunkSize)
	}
	size := leastRead
	if k.burst > longestBurst {
		size = chunkSize
	}
	n, err := k.file.Read(k.chunk[:size])
	k.pending, k.burst, k.closed = append(k.pending, k.chunk[:n]...), k.burst+n, err != nil
	return n > 0
}

// ready reports whether there is input, waiting for it no longer than patience.
func (k *keyboard) ready(patience time.Duration) bool { return len(k.pending) > 0 || k.fill(patience) }

// drain takes all the input so far, and waits for the rest of a paste that has begun.
func (k *keyboard) drain() []byte {
	for {
		for k.fill(0) {
			continue
		}
		if bytes.LastIndex(k.pending, []byte(pasteStart)) <= bytes.LastIndex(k.pending, []byte(pasteEnd)) || !k.fill(pastePatience) {
			return []byte(k.take(len(k.pending)))
		}
	}
}

func (k *keyboard) take(n int) string {
	text := string(k.pending[:n])
	k.pending = k.pending[n:]
	return text
}

// next returns the next key, or keyNone after a tick without one.
func (k *keyboard) next(ctx context.Context) (key, error) {
	switch ready := k.ready(tick); {
	case ctx.Err() != nil:
		return key{}, ctx.Err()
	case !ready && k.closed:
		return key{}, io.EOF
	case !ready:
		return key{code: keyNone}, nil
	}
	first, afterReturn := rune(k.pending[0]), k.afterReturn
	if k.afterReturn = first == '\r'; !isControl(first) {
		return key{keyText, k.text()}, nil
	}
	switch k.take(1); {
	case first == readline.CharEsc:
		return k.escape(ctx), nil
	case first == '\n' && afterReturn && !k.typedAhead:
		return key{code: keyNone}, nil
	case first == '\n':
		return key{code: readline.CharEnter}, nil
	case first == 0 && k.typedAhead: // Linux keeps a Ctrl-D that was typed ahead as a zero.
		return key{code: readline.CharDelete}, nil
	case first == readline.CharCtrlH:
		return key{code: readline.CharBackspace}, nil
	}
	return key{code: first}, nil
}

func isControl(r rune) bool { return r < ' ' || r == readline.CharBackspace }

// text takes all the characters that have been typed, up to a control key.
func (k *keyboard) text() string {
	var text strings.Builder
	for k.ready(0) && !isControl(rune(k.pending[0])) {
		if utf8.FullRune(k.pending) || !k.fill(tick) {
			r, size := utf8.DecodeRune(k.pending)
			if k.take(size); !unicode.IsControl(r) {
				text.WriteRune(r)
			}
		}
	}
	return text.String()
}

// escape decodes what follows ESC. A sequence that is not known is dropped whole.
func (k *keyboard) escape(ctx context.Context) key {
	if !k.ready(tick) || k.pending[0] == readline.CharEsc {
		return key{code: readline.CharEsc}
	}
	if k.pending[0] >= utf8.RuneSelf {
		return key{code: keyNone}
	}
	sequence := k.take(1)
	for open := sequence == "[" || sequence == "O"; open && k.ready(tick) && !isControl(rune(k.pending[0])); {
		open = k.pending[0] < '@' || sequence+string(k.pending[:1]) == "[[" // The Linux console's F1 is ESC [ [ A.
		sequence += k.take(1)
	}
	if sequence == pasteStart[1:] {
		return key{keyPaste, k.paste(ctx)}
	}
	return key{code: escapeCode(sequence)}
}

func escapeCode(sequence string) rune {
	switch sequence {
	case "[A", "OA":
		return readline.CharPrev
	case "[B", "OB":
		return readline.CharNext
	case "[C", "OC":
		return readline.CharForward
	case "[D", "OD":
		return readline.CharBackward
	case "[H", "OH", "[1~", "[7~":
		return readline.CharLineStart
	case "[F", "OF", "[4~", "[8~":
		return readline.CharLineEnd
	case "f", "[1;5C", "[1;3C", "Oc":
		return readline.MetaForward
	case "b", "[1;5D", "[1;3D", "Od":
		return readline.MetaBackward
	case "d", "[3;5~", "[3;3~":
		return readline.MetaDelete
	case "\x7f", "\b":
		return readline.MetaBackspace
	case "OM":
		return readline.CharEnter
	case "\r", "\n", "[13;2u", "[13;3u", "[27;2;13~", "[27;3;13~":
		return keyNewline
	case "[3~":
		return keyDelete
	case "[Z":
		return keyBackTab
	}
	return keyNone
}

// paste takes a bracketed paste. Of one that is over the limit it keeps only enough to show that.
func (k *keyboard) paste(ctx context.Context) string {
	var pasted []byte
	for heard := time.Now(); ctx.Err() == nil && !k.closed && time.Since(heard) < pastePatience; {
		if end := bytes.Index(k.pending, []byte(pasteEnd)); end >= 0 {
			pasted = append(pasted, k.take(end)...)
			k.take(len(pasteEnd))
			return tidyPaste(pasted)
		}
		if sure := k.take(max(0, len(k.pending)-len(pasteEnd))); len(pasted) <= MaxLine {
			pasted = append(pasted, sure...)
		}
		if k.fill(tick) {
			heard = time.Now()
		}
	}
	return tidyPaste(append(pasted, k.take(len(k.pending))...))
}

// tidyPaste undoes the terminal's habit of sending each newline as a return.
func tidyPaste(pasted []byte) string {
	if len(pasted) > MaxLine {
		return string(pasted)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(pasted), "\ufffd"))
}
