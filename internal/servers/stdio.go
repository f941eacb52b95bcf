package servers

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/proc"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// exitGrace is how long a server has to exit by itself once its input is closed.
const exitGrace = 500 * time.Millisecond

// A pipeConn is the SDK's transport and connection to a child process. Whatever the child prints
// on stdout that is not a message goes with its stderr.
type pipeConn struct {
	wire   *wire
	noise  io.Writer
	child  *proc.Child
	stdin  *os.File
	stdout *os.File
	lines  *bufio.Reader
	queue  []jsonrpc.Message

	writing sync.Mutex
	closing sync.Once
	// ended means that the child closed its end first.
	closed, ended atomic.Bool
}

// A tracedWriter passes a child's output on to the trace by whole lines, so that no secret is split.
type tracedWriter struct {
	io.Writer
	wire    *wire
	mu      sync.Mutex
	partial string
}

func (t *tracedWriter) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.partial += string(data)
	if end := strings.LastIndexByte(t.partial, '\n'); end >= 0 {
		t.wire.log.Record(t.wire.peer, trace.Stderr, t.partial[:end])
		t.partial = t.partial[end+1:]
	} else if len(t.partial) > 1<<16 {
		t.partial = ""
	}
	return t.Writer.Write(data)
}

func (s *Server) spawn(ctx context.Context, w *wire) (*pipeConn, error) {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), s.program(), s.Config.Args...)
	conn := &pipeConn{wire: w, noise: &tracedWriter{Writer: &s.output, wire: w}}
	cmd.Dir, cmd.Env, cmd.Stderr = s.Config.Dir, childEnv(s.options.Env, s.Config.Env), conn.noise
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer childOut.Close()
	cmd.Stdin, cmd.Stdout = childIn, childOut
	if conn.child, err = proc.Start(cmd); err != nil {
		return nil, errors.Join(s.explainStart(err), stdin.Close(), stdout.Close())
	}
	conn.stdin, conn.stdout, conn.lines = stdin, stdout, bufio.NewReaderSize(stdout, 64<<10)
	return conn, nil
}

func (c *pipeConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *pipeConn) SessionID() string { return "" }

func (c *pipeConn) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.queue) == 0 {
		line, err := readLine(c.lines)
		if errors.Is(err, errTooLarge) {
			c.wire.failAll(err)
			return nil, err
		}
		c.take(line)
		if err != nil && len(c.queue) == 0 {
			c.noteEnd()
			return nil, io.EOF
		}
	}
	next := c.queue[0]
	c.queue = c.queue[1:]
	return next, nil
}

func (c *pipeConn) noteEnd() {
	if !c.closed.Load() {
		c.ended.Store(true)
	}
}

// take queues the messages in a line. A banner without a newline comes before them.
func (c *pipeConn) take(line string) {
	const maxFalseStarts = 32
	line = strings.TrimSpace(line)
	rest := line
	for range maxFalseStarts {
		start := strings.IndexAny(rest, "{[")
		if start < 0 {
			break
		}
		if rest = rest[start:]; c.enqueue(rest) {
			line = line[:len(line)-len(rest)]
			break
		}
		rest = rest[1:]
	}
	if line = strings.TrimSpace(line); line != "" {
		_, _ = io.WriteString(c.noise, line+"\n") // The tail takes everything.
	}
}

// enqueue reports whether text is a message, or a batch of them.
func (c *pipeConn) enqueue(text string) (found bool) {
	texts := []string{text}
	if text[0] == '[' {
		if texts = nil; strings.HasSuffix(text, "]") {
			for _, item := range gjson.Parse(text).ForEach {
				texts = append(texts, item.Raw)
			}
		}
	}
	for _, each := range texts {
		if kept, err := c.wire.received(each); err == nil {
			found = true
			if message, err := jsonrpc.DecodeMessage([]byte(kept)); err == nil {
				c.queue = append(c.queue, message)
			}
		}
	}
	return found
}

// readLine returns a line with its newline, and refuses one past MaxMessage as soon as it is.
func readLine(reader *bufio.Reader) (string, error) {
	var pieces []string
	for size := 0; ; {
		piece, err := reader.ReadSlice('\n')
		if size += len(piece); size > MaxMessage {
			return "", errTooLarge
		}
		if pieces = append(pieces, string(piece)); !errors.Is(err, bufio.ErrBufferFull) {
			return strings.Join(pieces, ""), err
		}
	}
}

func (c *pipeConn) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	defer c.wire.sending(ctx, string(data))()
	// A server that has stopped reading would block this for ever. Half a message ends the connection.
	done := make(chan struct{})
	defer close(done)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(exitGrace):
			_ = c.Close() // The write reports it.
		}
	})()
	c.writing.Lock()
	defer c.writing.Unlock()
	written, err := c.stdin.Write(append(data, '\n'))
	if err != nil {
		c.noteEnd()
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && written == 0 {
		c.wire.note(ctx, func(e *exchange) { e.sent = false })
	}
	return err
}

func (c *pipeConn) Close() error {
	c.closing.Do(func() {
		c.closed.Store(true)
		_ = c.stdin.Close() // It may be closed already.
		c.child.Stop(exitGrace)
		_ = c.stdout.Close()
	})
	return nil
}
