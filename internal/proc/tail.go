package proc

import (
	"strings"
	"sync"
)

const tailBytes = 16 << 10

// A Tail is a writer that keeps the end of what it is given. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

// Write implements io.Writer.
func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	if extra := len(t.data) - tailBytes; extra > 0 {
		t.data, t.cut = append(t.data[:0], t.data[extra:]...), true
	}
	return len(data), nil
}

// Lines returns at most the last n lines.
func (t *Tail) Lines(n int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(string(t.data))
	if at := strings.IndexAny(text, " \n"); t.cut && at >= 0 {
		text = text[at+1:] // The first word may be the end of a secret, which redaction would miss.
	}
	lines := strings.Split(text, "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(0, len(lines)-n):], "\n"), "")
}

// Reset forgets what has been written.
func (t *Tail) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data, t.cut = nil, false
}
