package term

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// MaxLine is the longest line that is read.
const MaxLine = 64 << 20

// plain reads lines from a pipe or a file. A read that was cancelled serves the next request.
type plain struct {
	lines   *bufio.Scanner
	pending chan bool
}

func newPlain(in io.Reader) *plain {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, MaxLine)
	return &plain{lines: lines}
}

func (p *plain) readLine(ctx context.Context, _ Prompt) (string, error) {
	if p.pending == nil {
		scanned := make(chan bool, 1)
		p.pending = scanned
		go func() { scanned <- p.lines.Scan() }()
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case more := <-p.pending:
		p.pending = nil
		switch err := p.lines.Err(); {
		case more:
			return strings.ToValidUTF8(strings.TrimPrefix(p.lines.Text(), "\ufeff"), "\ufffd"), nil
		case errors.Is(err, bufio.ErrTooLong):
			return "", fmt.Errorf("a line of input is longer than the limit of %d MiB; attach it with -f instead", MaxLine>>20)
		case err != nil:
			return "", err
		}
		return "", io.EOF
	}
}
