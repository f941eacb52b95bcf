// Package trace logs MCP and model traffic as JSON Lines, without secrets.
package trace

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

const (
	keptEntries = 200
	keptBytes   = 4096
)

// A Direction says which way a message went.
type Direction string

// The directions. Stderr is what a child process printed beside the protocol.
const (
	Sent     Direction = "send"
	Received Direction = "receive"
	Stderr   Direction = "stderr"
)

// An Entry is one message. Peer is "mcp:NAME" or "model:NAME".
type Entry struct {
	Time      time.Time
	Peer      string
	Direction Direction
	Data      string
}

// A Log keeps the latest traffic, and writes all of it to a file if it has one. Nil logs nothing.
type Log struct {
	secrets *secret.Redactor
	mu      sync.Mutex
	out     io.Writer
	err     error
	recent  []Entry
}

// New returns a log that writes to out, which may be nil.
func New(out io.Writer, secrets *secret.Redactor) *Log {
	return &Log{out: out, secrets: secrets}
}

// Record logs one message.
func (l *Log) Record(peer string, direction Direction, data string) {
	if l == nil {
		return
	}
	data = l.secrets.RedactJSON(data)
	entry := Entry{time.Now(), peer, direction, strings.Clone(data[:min(len(data), keptBytes)])}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = append(l.recent[max(0, len(l.recent)-keptEntries+1):], entry)
	if l.out == nil || l.err != nil {
		return
	}
	if jsonx.Check(data) == nil {
		data = gjson.Get(data, "@ugly").Raw
	} else {
		data = jsonx.Quote(data)
	}
	_, l.err = io.WriteString(l.out, `{"version":1,"time":"`+entry.Time.Format(time.RFC3339Nano)+`","peer":`+
		jsonx.Quote(peer)+`,"direction":"`+string(direction)+`","data":`+data+"}\n")
}

// Recent returns the latest entries, oldest first, each cut to 4 KiB.
func (l *Log) Recent() []Entry {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.recent)
}

// Err returns the error that ended writing to the file, if any.
func (l *Log) Err() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}
