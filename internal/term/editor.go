package term

import (
	"context"
	"errors"
	"io"

	"github.com/chzyer/readline"

	"github.com/kunna-agent/kunna-agent/internal/render"
)

// editor reads lines with readline.
type editor struct {
	in       io.Reader
	out      *render.Output
	instance *readline.Instance
}

func newEditor(in io.Reader, out *render.Output, _ string) *editor { return &editor{in: in, out: out} }

func (e *editor) readLine(_ context.Context, prompt Prompt) (line string, err error) {
	if e.instance == nil {
		settings := &readline.Config{Stdin: io.NopCloser(e.in), Stdout: e.out.Writer, DisableAutoSaveHistory: true, FuncIsTerminal: func() bool { return true }}
		if e.instance, err = readline.NewEx(settings); err != nil {
			return "", err
		}
	}
	e.instance.SetPrompt(prompt.Text)
	if line, err = e.instance.Readline(); errors.Is(err, readline.ErrInterrupt) {
		return "", ErrInterrupted
	} else if err == nil && prompt.Message {
		err = e.instance.SaveHistory(line)
	}
	return line, err
}
