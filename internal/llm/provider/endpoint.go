package provider

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm/compat"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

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
