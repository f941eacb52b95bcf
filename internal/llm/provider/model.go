package provider

import (
	"context"
	"sync"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/compat"
)

// A Model is an llm.Model behind a provider's endpoint.
type Model struct {
	// Found says how the model was chosen, if nobody named it.
	Found string

	client *compat.Client
	row    Row
	choice config.Model
	stop   func()

	mu   sync.Mutex
	info *llm.Info
}

// Name returns the model's name as people know it.
func (m *Model) Name() string { return m.client.Name }

// Info implements llm.Model. The endpoint is asked once, and again after a request if it could not yet tell.
func (m *Model) Info(ctx context.Context) llm.Info {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.info != nil {
		return *m.info
	}
	known := familyOf(m.client.Model)
	// A model of unknown sight gets images until it refuses one.
	info := llm.Info{Name: m.client.Name, Window: known.window, Assumed: true, Encoding: known.encoding, Vision: !known.blind, Dialect: m.row.Dialect}
	if m.row.probe != nil {
		m.row.probe(ctx, m.client.Endpoint, &info)
	}
	if m.choice.Window > 0 {
		info.Window, info.Assumed = m.choice.Window, false
	}
	if m.choice.Vision != nil {
		info.Vision = *m.choice.Vision
	}
	if ctx.Err() == nil {
		m.info = &info
	}
	return info
}

// Stream implements llm.Model.
func (m *Model) Stream(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	info := m.Info(ctx)
	reply, err := m.client.Stream(ctx, request, info.Dialect, emit)
	if err == nil && info.Assumed && info.Window == ollamaDefaultWindow {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.info = nil // The request has loaded the model, so its server can now say.
	}
	return reply, err
}

// RequestJSON returns the body that a model would send. For one without an endpoint, that is Chat Completions.
func RequestJSON(ctx context.Context, model llm.Model, request llm.Request) []byte {
	client := compat.New(compat.Endpoint{})
	if own, ok := model.(*Model); ok {
		client = own.client
	}
	return client.RequestJSON(request, model.Info(ctx).Dialect)
}

// Siblings returns the models that the same endpoint offers, as they would be named.
func (m *Model) Siblings(ctx context.Context) []string {
	if m.stop != nil {
		return []string{m.Name()}
	}
	names := listModels(ctx, m.client.Endpoint)
	for i, name := range names {
		if m.choice.BaseURL == "" && m.row.Name != generic().Name {
			names[i] = m.row.Name + "/" + name
		}
	}
	return names
}

// Close stops a model that was started for this run.
func (m *Model) Close() {
	m.client.HTTP.CloseIdleConnections()
	if m.stop != nil {
		m.stop()
	}
}
