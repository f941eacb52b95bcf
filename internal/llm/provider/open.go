// Package provider turns a model's name into a model: it knows the providers, their keys and
// dialects, and how to find one when none is named.
package provider

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm/compat"
	"github.com/kunna-agent/kunna-agent/internal/llm/local"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// ErrNoModel means that no model was named and none could be found.
var ErrNoModel = errors.New(`no model was named or found. Do one of these:
  set OPENAI_API_KEY (or ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY, ...)
  start Ollama, LM Studio or llama.cpp, as in: ollama run qwen3:4b
  with llama.cpp installed, pass -m local/ggml-org/Qwen3-0.6B-GGUF or -m local/FILE.gguf`)

// An Opener opens models.
type Opener struct {
	Env     config.Env
	Secrets *secret.Redactor
	Trace   *trace.Log
	// Progress gets a line now and then while a local model starts.
	Progress func(line string)
}

// Open returns the model that settings name, or the first that can be found if they name none.
// The caller closes it.
func (o Opener) Open(ctx context.Context, settings config.Settings) (*Model, error) {
	choice, isNamed := settings.Models[settings.Model]
	if !isNamed {
		choice = config.Model{Model: settings.Model}
	}
	if choice.Problem != "" {
		return nil, fault.Usage.Errorf("the model %q cannot be used: %s", settings.Model, choice.Problem)
	}
	// A named model's key and headers are for its own address alone.
	if !isNamed || (choice.BaseURL == "" && choice.Key == "" && len(choice.Headers) == 0) {
		choice.BaseURL, choice.Provider = settings.BaseURL, cmp.Or(settings.Provider, choice.Provider)
	}
	choice.API = cmp.Or(settings.API, choice.API)
	if choice.Model == "" && choice.BaseURL == "" && choice.Provider == "" && o.Env.Get("OPENAI_BASE_URL") == "" {
		return o.discover(ctx, choice, settings.StallTimeout)
	}
	model, err := o.open(ctx, choice, settings.StallTimeout)
	if err == nil && isNamed {
		model.client.Name = settings.Model
	}
	return model, err
}

func (o Opener) open(ctx context.Context, choice config.Model, stall time.Duration) (*Model, error) {
	if source, ok := strings.CutPrefix(choice.Model, Local+"/"); ok && choice.BaseURL == "" && choice.Provider == "" {
		return o.startLocal(ctx, o.Env.ExpandHome(source), choice, stall)
	}
	row, name, err := o.route(choice)
	if err != nil {
		return nil, err
	}
	endpoint, err := o.endpoint(row, choice)
	if err != nil {
		return nil, err
	}
	model := &Model{row: row, choice: choice}
	if name == "" {
		if name = row.DefaultModel; name == "" || choice.BaseURL != "" {
			offered := listModels(ctx, endpoint)
			if len(offered) == 0 {
				return nil, fault.Unreachable.Errorf("no model was named, and %s lists none. Pass --model NAME, and check that it is running", o.Secrets.Redact(endpoint.BaseURL))
			}
			name = offered[0]
		}
		model.Found = "the endpoint's default"
	}
	endpoint.Name, endpoint.Model, endpoint.Stall = name, name, stall
	if choice.BaseURL == "" && row.Name != generic().Name {
		endpoint.Name = row.Name + "/" + name
	}
	model.client = compat.New(endpoint)
	return model, nil
}

func (o Opener) startLocal(ctx context.Context, source string, choice config.Model, stall time.Duration) (*Model, error) {
	server, err := local.Start(ctx, source, choice.Window, o.Env, o.Progress)
	if err != nil {
		return nil, err
	}
	name := choice.Model
	choice.Provider, choice.BaseURL, choice.Key, choice.Model, choice.Window = llamaCpp, server.URL, server.Key, server.Name, 0
	model, err := o.open(ctx, choice, stall)
	if err != nil {
		server.Stop()
		return nil, err
	}
	if model.stop, model.client.Name = server.Stop, name; server.Name != source {
		model.client.Name = Local + "/" + server.Name
	}
	return model, nil
}
