package serve

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Once the input has ended, each further answer is awaited this long.
const lastAnswerWait = 5 * time.Second

type writeCloser struct{ io.Writer }

func (writeCloser) Close() error { return nil }

// Stdio serves one client until its input ends, and what it asked has been answered.
func Stdio(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	inner, err := (&mcp.IOTransport{Reader: io.NopCloser(in), Writer: writeCloser{out}}).Connect(ctx)
	if err == nil {
		err = server.Run(ctx, &patient{Connection: inner, answered: make(chan struct{}, 1)})
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A patient connection holds back the end of input, on which the SDK drops every open request.
// It is its own transport.
type patient struct {
	mcp.Connection
	open     atomic.Int64
	answered chan struct{}
}

func (p *patient) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *patient) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := p.Connection.Read(ctx)
	// A subscription is answered only when it ends.
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
		p.open.Add(1)
	}
	for errors.Is(err, io.EOF) && p.open.Load() > 0 {
		select {
		case <-p.answered:
		case <-time.After(lastAnswerWait):
			return nil, err
		}
	}
	return message, err
}

func (p *patient) Write(ctx context.Context, message jsonrpc.Message) error {
	err := p.Connection.Write(ctx, message)
	if _, ok := message.(*jsonrpc.Response); ok {
		p.open.Add(-1)
		select {
		case p.answered <- struct{}{}:
		default:
		}
	}
	return err
}
