package term

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render"
)

// cooked reads lines from a dumb terminal, which does its own echoing and editing.
type cooked struct {
	in  *os.File
	out *render.Output
}

func (c cooked) readLine(ctx context.Context, prompt Prompt) (string, error) {
	text, chunk := "", make([]byte, chunkSize)
	for prompt.Consent && readable(c.in, 0) {
		if _, err := c.in.Read(chunk); err != nil {
			break
		}
	}
	c.out.Raw(prompt.Text)
	for ctx.Err() == nil {
		if !readable(c.in, tick) {
			continue
		}
		n, err := c.in.Read(chunk)
		if err != nil {
			c.out.Raw("\n")
			return "", io.EOF
		}
		text += string(chunk[:n])
		line, ended := strings.CutSuffix(text, "\n")
		if !ended {
			continue
		}
		line = strings.TrimSuffix(line, "\r")
		if !prompt.Message || !strings.HasSuffix(line, `\`) {
			return strings.ToValidUTF8(line, "\ufffd"), nil
		}
		text = strings.TrimSuffix(line, `\`) + "\n"
	}
	c.out.Raw("\n")
	return "", ctx.Err()
}
