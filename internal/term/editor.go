package term

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/chzyer/readline"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/store"
)

// A longer line is folded when it is sent, so that it does not push all else off the screen.
const maxEchoed = 8000

// editor reads lines on a terminal, which is raw, and read, only while a prompt is open.
type editor struct {
	out     *render.Output
	keys    keyboard
	hold    *hold
	history history
	buffer  *buffer
	pastes  folds
	// early was typed before a request for consent, and waits for the next message.
	early []byte
}

func newEditor(in *os.File, out *render.Output, held *hold, historyPath string) *editor {
	return &editor{out: out, hold: held, keys: keyboard{file: in}, history: history{file: store.History{Path: historyPath, Secrets: out.Secrets}, out: out}}
}

// A reading is one prompt, from when it opens until it is answered.
type reading struct {
	*editor
	prompt  Prompt
	entries []string
	// At most one of these is open.
	menu   *menu
	search *search
	// release restores the terminal.
	release func()
	// width and height are the terminal's when the line was last drawn.
	width, height int
}

func (e *editor) readLine(ctx context.Context, prompt Prompt) (line string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if e.buffer == nil {
		if e.buffer, err = newBuffer(); err != nil {
			return "", err
		}
	}
	r := &reading{editor: e, prompt: prompt}
	if prompt.Message {
		r.entries = e.history.all()
	}
	if line, err = r.run(ctx); err == nil && prompt.Message {
		e.history.add(ctx, line)
	}
	return line, err
}

func (r *reading) run(ctx context.Context) (string, error) {
	r.buffer.begin(r.entries)
	defer r.buffer.end()
	if err := r.takeTerminal(); err != nil {
		return "", err
	}
	defer r.leaveTerminal()
	for stale := false; ; {
		if width, height := r.out.Size(); !r.keys.ready(0) && (stale || width != r.width || height != r.height) {
			r.draw()
			stale = false
		}
		k, err := r.keys.next(ctx)
		if err != nil {
			return "", err
		}
		if k.code == keyNone {
			continue
		}
		if done, err := r.press(k); err != nil {
			return "", err
		} else if done {
			return r.pastes.unfold(r.buffer.line), nil
		}
		stale = true
	}
}

func (r *reading) takeTerminal() error {
	restore, err := makeRaw(r.keys.file)
	if err != nil {
		r.release = func() {}
		return fmt.Errorf("cannot edit lines on this terminal (%w); TERM=dumb does without", err)
	}
	r.release = func() {
		if !r.hold.active() {
			r.out.Raw(pasteOff)
		}
		restore()
		r.hold.renew()
	}
	r.keys.typedAhead = true
	r.keys.ready(0)
	if r.prompt.Consent {
		r.early = append(r.early, r.keys.drain()...)
	} else if r.prompt.Message && len(r.early) > 0 {
		r.keys.pending, r.early, r.keys.typedAhead = append(r.early, r.keys.pending...), nil, true
	}
	// A row of spaces wraps only after an unfinished line, which the prompt would otherwise overwrite.
	r.out.Raw(pasteOn + strings.Repeat(" ", r.out.Width()) + "\r\x1b[K")
	r.draw()
	return nil
}

// leaveTerminal leaves the whole line on the screen, and the terminal as it was found.
func (r *reading) leaveTerminal() {
	shown := r.buffer.draft
	if len(shown.line) > maxEchoed {
		shown.line = r.pastes.fold(r.pastes.unfold(shown.line))
	}
	rows, _ := layOut(r.out, r.prompt.Text, shown, r.pastes, r.out.Width())
	r.out.Draw(strings.Join(rows, "\n")+"\n", render.Frame{})
	r.release()
}

// draw shows the rows around the cursor, and below them the menu or the search.
func (r *reading) draw() {
	r.width, r.height = r.out.Size()
	var below []string
	if r.menu != nil {
		below = r.menu.lines(r.out, r.width, r.height)
	} else if r.search != nil {
		below = []string{r.search.status(r.out, r.width)}
	}
	rows, cursor := layOut(r.out, r.prompt.Text, r.buffer.draft, r.pastes, r.width)
	room := max(1, r.height-1-len(below))
	first := max(0, min(cursor.Line-room/2, len(rows)-room))
	cursor.Line -= first
	frame := render.Frame{Lines: slices.Concat(rows[first:min(first+room, len(rows))], below)}
	if len(below) > 0 || r.buffer.pos < len(r.buffer.line) {
		frame.Cursor = &cursor
	}
	r.out.Draw("", frame)
}

// press acts on a key, and reports whether the line is finished.
func (r *reading) press(k key) (done bool, err error) {
	if r.pressInMode(k) {
		return false, nil
	}
	switch b := r.buffer; k.code {
	case keyText:
		b.insert([]rune(k.text)...)
	case keyPaste:
		r.paste(k.text)
	case readline.CharEnter:
		if !r.prompt.Message || b.pos < len(b.line) || b.pos == 0 || b.line[b.pos-1] != '\\' {
			return true, nil
		}
		b.replace(b.pos-1, b.pos, '\n')
	case keyNewline:
		if !r.prompt.Message {
			return true, nil
		}
		b.insert('\n')
	case readline.CharInterrupt:
		b.set(slices.Concat(b.line, []rune("^C")), 0)
		return false, ErrInterrupted
	case readline.CharDelete:
		if len(b.line) == 0 {
			return false, io.EOF
		}
		b.edit(k.code)
	case readline.CharTab, keyBackTab:
		if r.prompt.Complete != nil {
			r.menu = complete(b, r.prompt, r.out)
		}
	case readline.CharBckSearch:
		if r.prompt.Message {
			r.search = &search{entries: r.entries, original: b.draft, at: len(r.entries)}
		}
	case readline.CharCtrlL:
		r.out.Draw("", render.Frame{})
		r.out.Raw("\x1b[H\x1b[2J")
	case readline.CharCtrlZ:
		r.leaveTerminal()
		takeBack := r.hold.lend()
		suspend()
		takeBack()
		return false, r.takeTerminal()
	default:
		b.edit(k.code)
	}
	return false, nil
}

// pressInMode gives a key to the open menu or search, and reports whether that used it up. Any other key closes them.
func (r *reading) pressInMode(k key) bool {
	menu, search := r.menu, r.search
	switch {
	case menu != nil && k.code == readline.CharTab:
		menu.step(r.buffer, 1)
	case menu != nil && k.code == keyBackTab:
		menu.step(r.buffer, -1)
	case search != nil && search.press(r.buffer, k):
	case search != nil && (k.code == readline.CharBell || k.code == readline.CharInterrupt):
		r.buffer.set(search.original.line, search.original.pos)
		r.search = nil
	default:
		r.menu, r.search = nil, nil
		return false
	}
	return true
}

func (r *reading) paste(text string) {
	if len(text) > MaxLine {
		r.out.Warnf("that paste is over the limit of %d MiB, and was left out; save it to a file and /attach that", MaxLine>>20)
		return
	}
	if !r.prompt.Message {
		text = strings.TrimRight(text, "\n")
	}
	r.buffer.insert(r.pastes.fold(text)...)
}
