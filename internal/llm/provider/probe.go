package provider

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/compat"
)

const (
	probeTimeout = 4 * time.Second
	// Ollama serves this much unless told otherwise, and says so only once a model is loaded.
	ollamaDefaultWindow = 4096
)

// A prober asks an endpoint about its model, and corrects info with what it learns.
type prober func(ctx context.Context, endpoint compat.Endpoint, info *llm.Info)

// ask returns the JSON at a path, and nothing on any failure: probing is only ever an improvement.
// A path that starts with a slash is beside /v1, not under it.
func ask(ctx context.Context, endpoint compat.Endpoint, path, body string) gjson.Result {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	target, err := url.Parse(endpoint.BaseURL)
	if err != nil {
		return gjson.Result{}
	}
	if strings.HasPrefix(path, "/") {
		target.Path = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), "/v1")
	}
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, target.JoinPath(path).String(), strings.NewReader(body))
	if err != nil {
		return gjson.Result{}
	}
	if endpoint.Key != "" {
		request.Header.Set("Authorization", "Bearer "+endpoint.Key)
	}
	for name, value := range endpoint.Headers {
		request.Header.Set(name, value)
	}
	response, err := endpoint.HTTP.Do(request)
	if err != nil {
		return gjson.Result{}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, 32<<20))
	if err != nil || response.StatusCode != http.StatusOK || jsonx.Check(string(data)) != nil {
		return gjson.Result{}
	}
	return gjson.ParseBytes(data)
}

// entryFor finds a model in a list. A server of one model answers to any name.
func entryFor(list gjson.Result, key, model string) gjson.Result {
	entries := list.Array()
	for _, entry := range entries {
		if name := entry.Get(key).String(); name == model || name == model+":latest" {
			return entry
		}
	}
	if len(entries) == 1 && key == "id" {
		return entries[0]
	}
	return gjson.Result{}
}

func setWindow(info *llm.Info, window gjson.Result) {
	if window.Int() > 0 {
		info.Window, info.Assumed = int(window.Int()), false
	}
}

func probeListing(ctx context.Context, endpoint compat.Endpoint, info *llm.Info) {
	readListing(entryFor(ask(ctx, endpoint, "models", "").Get("data"), "id", endpoint.Model), info)
}

// readListing reports whether the entry gave a window.
func readListing(entry gjson.Result, info *llm.Info) bool {
	if modalities := entry.Get("architecture.input_modalities"); modalities.Exists() {
		info.Vision = strings.Contains(modalities.Raw, "image")
	} else if vision := entry.Get("capabilities.vision"); vision.IsBool() {
		info.Vision = vision.Bool()
	}
	for _, field := range []string{"max_model_len", "max_input_tokens", "context_length", "context_window", "max_context_length"} {
		if window := entry.Get(field); window.Int() > 0 {
			setWindow(info, window)
			return true
		}
	}
	return false
}

func probeLlamaCpp(ctx context.Context, endpoint compat.Endpoint, info *llm.Info) {
	readProps(ask(ctx, endpoint, "/props", ""), info)
}

func readProps(props gjson.Result, info *llm.Info) {
	setWindow(info, props.Get("n_ctx"))
	setWindow(info, props.Get("default_generation_settings.n_ctx"))
	if vision := props.Get("modalities.vision"); vision.IsBool() {
		info.Vision = vision.Bool()
	}
	// With a template that has no place for tools, llama.cpp drops them without a word.
	info.NoTools = props.Get("chat_template_caps.supports_tools").Type == gjson.False
}

func probeLMStudio(ctx context.Context, endpoint compat.Endpoint, info *llm.Info) {
	readLMStudio(entryFor(ask(ctx, endpoint, "/api/v0/models", "").Get("data"), "id", endpoint.Model), info)
}

func readLMStudio(entry gjson.Result, info *llm.Info) {
	if entry.Exists() {
		info.Window, info.Assumed, info.Vision = ollamaDefaultWindow, true, entry.Get("type").String() == "vlm"
		setWindow(info, entry.Get("loaded_context_length"))
	}
}

func probeOllama(ctx context.Context, endpoint compat.Endpoint, info *llm.Info) {
	info.Window, info.Assumed = ollamaDefaultWindow, true
	setWindow(info, entryFor(ask(ctx, endpoint, "/api/ps", "").Get("models"), "name", endpoint.Model).Get("context_length"))
	if can := ask(ctx, endpoint, "/api/show", `{"model":`+jsonx.Quote(endpoint.Model)+"}").Get("capabilities"); can.IsArray() {
		info.Vision, info.NoTools = strings.Contains(can.Raw, `"vision"`), !strings.Contains(can.Raw, `"tools"`)
	}
}

// probeUnknown reads the model list and, if that gives no window, looks for a local server's own routes.
func probeUnknown(ctx context.Context, endpoint compat.Endpoint, info *llm.Info) {
	if readListing(entryFor(ask(ctx, endpoint, "models", "").Get("data"), "id", endpoint.Model), info) || strings.HasPrefix(endpoint.BaseURL, "https:") {
		return
	}
	adopt := func(name string) {
		row, _ := rowNamed(name)
		info.Dialect = row.Dialect
	}
	if props := ask(ctx, endpoint, "/props", ""); props.Get("default_generation_settings").Exists() || props.Get("n_ctx").Exists() {
		adopt(llamaCpp)
		readProps(props, info)
	} else if ask(ctx, endpoint, "/api/ps", "").Get("models").Exists() {
		adopt(ollama)
		probeOllama(ctx, endpoint, info)
	} else if entry := entryFor(ask(ctx, endpoint, "/api/v0/models", "").Get("data"), "id", endpoint.Model); entry.Exists() {
		adopt(lmStudio)
		readLMStudio(entry, info)
	}
}

// listModels returns the chat models that an endpoint offers.
func listModels(ctx context.Context, endpoint compat.Endpoint) []string {
	var names []string
	for _, entry := range ask(ctx, endpoint, "models", "").Get("data").Array() {
		if name := cmp.Or(entry.Get("id").String(), entry.Str); name != "" && !strings.Contains(name, "embed") {
			names = append(names, name)
		}
	}
	return names
}
