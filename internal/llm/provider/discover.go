package provider

import (
	"context"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
)

const discoveryTimeout = time.Second

// discover takes the first provider with a key, or else the first local server that is running.
func (o Opener) discover(ctx context.Context, choice config.Model, stall time.Duration) (*Model, error) {
	open := func(row Row, name, found string) (*Model, error) {
		choice.Model = row.Name + "/" + name
		model, err := o.open(ctx, choice, stall)
		if err == nil {
			model.Found = found
		}
		return model, err
	}
	rows := Rows()
	for _, row := range rows {
		if key, variable := o.keyFor(row, choice); key != "" && row.DefaultModel != "" {
			return open(row, row.DefaultModel, "since "+variable+" is set")
		}
	}
	probing, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	running := make([]string, len(rows))
	var group sync.WaitGroup
	for i, row := range rows {
		if row.Local && (row.Name != "vllm" || o.Env.Get(row.URLVariable) != "") {
			group.Go(func() { running[i] = o.runningModel(probing, row) })
		}
	}
	group.Wait()
	for i, name := range running {
		if name != "" {
			return open(rows[i], name, "which is running here")
		}
	}
	return nil, fault.Unreachable.Wrap(ErrNoModel)
}

// runningModel returns a local server's loaded model, or else its first, or "".
func (o Opener) runningModel(ctx context.Context, row Row) string {
	endpoint, err := o.endpoint(row, config.Model{})
	if err != nil {
		return ""
	}
	defer endpoint.HTTP.CloseIdleConnections()
	offered := listModels(ctx, endpoint)
	if len(offered) == 0 {
		return ""
	}
	if row.Name == ollama {
		loaded := ask(ctx, endpoint, "/api/ps", "").Get("models")
		for _, name := range offered {
			if entryFor(loaded, "name", name).Exists() {
				return name
			}
		}
	}
	return offered[0]
}
