// Package provider turns a model's name into a model: it knows the providers, their keys and
// dialects, and how to find one when none is named.
package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/compat"
	"github.com/kunna-agent/kunna-agent/internal/llm/local"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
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

func rowNamed(name string) (Row, bool) {
	name = strings.ToLower(name)
	for _, row := range Rows() {
		if row.Name == name || slices.Contains(row.Aliases, name) {
			return row, true
		}
	}
	return Row{}, false
}

func rowNames() []string {
	var names []string
	for _, row := range Rows() {
		names = append(names, row.Name)
	}
	return names
}

// DialectOf returns a provider's dialect.
func DialectOf(name string) (llm.Dialect, error) {
	row, ok := rowNamed(name)
	if !ok {
		return row.Dialect, fault.Usage.Errorf("unknown provider %q%s; the providers are %s", name, suggest.Hint(name, rowNames()), strings.Join(rowNames(), ", "))
	}
	return row.Dialect, nil
}

// HasPrefix reports whether a model's name starts with a provider's.
func HasPrefix(model string) bool {
	prefix, _, found := strings.Cut(model, "/")
	_, known := rowNamed(prefix)
	return found && (known || prefix == Local)
}

// route picks the row, and the name to send.
func (o Opener) route(choice config.Model) (row Row, name string, err error) {
	prefix, rest, _ := strings.Cut(choice.Model, "/")
	switch {
	case choice.Provider != "":
		row, _ = rowNamed(choice.Provider)
		_, err = DialectOf(choice.Provider)
		return row, choice.Model, err
	case choice.BaseURL != "":
		return rowAt(choice.BaseURL), choice.Model, nil
	case HasPrefix(choice.Model):
		row, _ = rowNamed(prefix)
		return row, rest, nil
	case o.Env.Get("OPENAI_BASE_URL") != "":
		// These two variables are a pair by convention, wherever the URL leads.
		row = rowAt(o.Env.Get("OPENAI_BASE_URL"))
		row.URLVariable, row.KeyVariables = "OPENAI_BASE_URL", append([]string{"OPENAI_API_KEY"}, row.KeyVariables...)
		return row, choice.Model, nil
	}
	return row, "", fault.Usage.Errorf("the model %q names no provider%s. Write PROVIDER/NAME, as in openai/gpt-6-luna or ollama/qwen3:4b, or add --base-url",
		choice.Model, suggest.Hint(prefix, rowNames()))
}

// rowAt recognises a provider by its host, so that it gets its own key and no other's.
func rowAt(address string) Row {
	target, err := url.Parse(address)
	if err != nil {
		return generic()
	}
	host := strings.Replace(target.Host, "localhost", "127.0.0.1", 1)
	for _, row := range Rows() {
		if own, _ := url.Parse(row.URL); own.Host == host && (!row.Local || row.Name == ollama) {
			return row
		}
		if row.Name == "azure" && strings.HasSuffix(host, ".openai.azure.com") {
			return row
		}
	}
	return generic()
}

func (o Opener) endpoint(row Row, choice config.Model) (compat.Endpoint, error) {
	endpoint := compat.Endpoint{
		BaseURL: baseURL(row, choice.BaseURL, o.Env.Get(row.URLVariable)), API: choice.API, Key: choice.Key, KeyVariable: "api_key in the config",
		Headers: map[string]string{}, Body: choice.Body, Advice: row.Advice, HTTP: newHTTPClient(), Trace: o.Trace,
	}
	if endpoint.BaseURL == "" {
		return endpoint, fault.Usage.Errorf("%s has no fixed address; set %s or pass --base-url", row.Name, row.URLVariable)
	}
	o.Secrets.AddURL(endpoint.BaseURL)
	if target, err := url.Parse(endpoint.BaseURL); err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return endpoint, fault.Usage.Errorf("the base URL must look like http://HOST:PORT/v1")
	}
	switch strings.ToLower(endpoint.API) {
	case "":
		if endpoint.API = compat.Chat; row.Name == openAI && choice.BaseURL == "" && strings.HasPrefix(choice.Model, openAI+"/") {
			endpoint.API, endpoint.ChatFallback = compat.Responses, o.Env.Get(row.URLVariable) != ""
		}
	case compat.Chat, "chat-completions", "chat_completions", "completions":
		endpoint.API = compat.Chat
	case compat.Responses:
		endpoint.API = compat.Responses
	default:
		return endpoint, fault.Usage.Errorf("--api is chat or responses, not %q", endpoint.API)
	}
	if endpoint.Key == "" {
		endpoint.Key, endpoint.KeyVariable = o.keyFor(row, choice)
	}
	if endpoint.Key == "" && !row.Local && choice.BaseURL == "" && (row.URL == "" || o.Env.Get(row.URLVariable) == "") && len(choice.Headers) == 0 {
		return endpoint, fault.Unreachable.Errorf("%s needs a key; set %s", row.Name, endpoint.KeyVariable)
	}
	maps.Copy(endpoint.Headers, row.Headers)
	maps.Copy(endpoint.Headers, choice.Headers)
	if o.Secrets.Add(endpoint.Key); row.KeyHeader != "" && endpoint.Key != "" {
		endpoint.Headers[row.KeyHeader] = endpoint.Key
	}
	for name, value := range choice.Headers {
		if secret.IsName(name) {
			o.Secrets.Add(value)
		}
	}
	return endpoint, nil
}

// keyFor reads a row's key. A config's named endpoint gets no key that it did not ask for.
func (o Opener) keyFor(row Row, choice config.Model) (key, variable string) {
	if choice.Named && row.Name == generic().Name && choice.BaseURL != "" {
		return "", "api_key in the config"
	}
	for _, variable := range row.KeyVariables {
		if key := strings.TrimSpace(o.Env.Get(variable)); key != "" {
			return key, variable
		}
	}
	return "", strings.Join(row.KeyVariables, " or ")
}

// baseURL completes an address as people give it: a bare host, no /v1, or the whole route.
func baseURL(row Row, given, fromEnv string) string {
	address := strings.TrimSpace(cmp.Or(given, fromEnv, row.URL))
	if address != "" && !strings.Contains(address, "://") {
		if address = "http://" + address; row.Name == ollama && strings.Count(address, ":") == 1 {
			address += ":11434"
		}
	}
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return address
	}
	target.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(target.Path, "/"), "/chat/completions"), "/responses")
	if target.Path == "" && row.Name == "azure" {
		target.Path = "/openai/v1"
	} else if target.Path == "" {
		target.Path = "/v1"
	}
	return target.String()
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute},
		// A key never follows a redirect to another origin.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if first := via[0].URL; len(via) > 5 || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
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
