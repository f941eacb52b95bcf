package suite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// An endpoint that has failed this many requests in a row is taken to be down.
const downAfter = 10

// An endpoint is a model that runs share, within its limits. When it asks one request to wait, all
// wait, and fewer go at once until it has answered some.
type endpoint struct {
	model   llm.Model
	spacing time.Duration

	mu sync.Mutex
	// changed is closed, and replaced, when a request ends.
	changed            chan struct{}
	notBefore          time.Time
	running, limit     int
	answered, failures int
	lastFailure        error
}

func newEndpoint(model llm.Model, jobs, perMinute int) *endpoint {
	e := &endpoint{model: model, limit: jobs, changed: make(chan struct{})}
	if perMinute > 0 {
		e.spacing = time.Minute / time.Duration(perMinute)
	}
	return e
}

func (e *endpoint) enter(ctx context.Context) error {
	for ctx.Err() == nil {
		e.mu.Lock()
		wait, changed := time.Until(e.notBefore), e.changed
		if e.failures >= downAfter {
			defer e.mu.Unlock()
			return fmt.Errorf("not tried, after %d failures in a row: %w", downAfter, e.lastFailure)
		} else if wait <= 0 && e.running < e.limit {
			defer e.mu.Unlock()
			e.running, e.notBefore = e.running+1, time.Now().Add(e.spacing)
			return nil
		}
		e.mu.Unlock()
		var due <-chan time.Time
		if wait > 0 {
			due = time.After(wait)
		}
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (e *endpoint) backOff(wait time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if until := time.Now().Add(wait); until.After(e.notBefore) {
		e.notBefore = until
	}
	e.limit, e.answered = max(1, min(e.limit, e.running)/2), 0
}

func (e *endpoint) leave(err error) {
	const answersToGrow = 8
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, refused := errors.AsType[*llm.RefusalError](err); err != nil && !refused {
		e.failures, e.lastFailure = e.failures+1, err
	} else if e.failures, e.answered = 0, e.answered+1; e.answered >= answersToGrow*e.limit {
		e.limit, e.answered = e.limit+1, 0
	}
	close(e.changed)
	e.running, e.changed = e.running-1, make(chan struct{})
}

// A paced model waits its turn at an endpoint. It wraps the recorder, so that waiting is not latency.
type paced struct {
	llm.Model
	at *endpoint
}

func (p paced) Stream(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	if err := p.at.enter(ctx); err != nil {
		return llm.Reply{}, err
	}
	reply, err := p.Model.Stream(ctx, request, func(delta llm.Delta) {
		if delta.Retry != nil {
			p.at.backOff(delta.Retry.Wait)
		}
		emit(delta)
	})
	p.at.leave(err)
	return reply, err
}
