// Command conformance is the client that the official conformance suite drives. It stands in for a
// user: it writes a server entry, agrees to logins, fills in forms and chooses what to call. Every
// message is sent by internal/servers and internal/oauth, and it never reads the scenario's name.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/oauth"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/store"
)

func main() {
	if err := run(context.Background(), os.Args[len(os.Args)-1], gjson.Parse(os.Getenv("MCP_CONFORMANCE_CONTEXT"))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, address string, given gjson.Result) error {
	folder, err := os.MkdirTemp("", "kunna-conformance-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	entry := config.Server{Name: "suite", URL: address}
	if entry.OAuth, err = credentials(given, folder); err != nil {
		return err
	}
	pool := servers.NewPool(servers.Options{Version: "conformance", Authorizer: func(server config.Server, _ func() func()) auth.OAuthHandler {
		return oauth.New(server, oauth.Options{Store: store.Store{Dir: folder}, User: browser{}})
	}})
	defer pool.Close()
	server := pool.Connect(ctx, []config.Server{entry})[0]
	if err := server.Err(); err != nil {
		return err
	}
	useEverything(servers.WithAsker(ctx, servers.Asker{Elicit: fillIn}), server, given)
	return nil
}

// credentials turns what the suite hands out into an entry's oauth keys. A secret that comes
// without the issuer that it was registered with is a machine's.
func credentials(given gjson.Result, folder string) (config.OAuth, error) {
	entry := config.OAuth{
		ClientID: given.Get("client_id").Str, ClientSecret: given.Get("client_secret").Str, Issuer: given.Get("issuer").Str,
		ClientMetadataURL: "https://conformance-test.local/client-metadata.json",
	}
	file := filepath.Join(folder, "credential")
	switch key, assertion := given.Get("private_key_pem").Str, given.Get("valid_jwt").Str; {
	case key != "":
		entry.Grant, entry.PrivateKeyFile = config.ClientCredentials, file
		return entry, os.WriteFile(file, []byte(key), 0o600)
	case assertion != "":
		entry.Grant, entry.AssertionFile = config.JWTBearer, file
		return entry, os.WriteFile(file, []byte(assertion), 0o600)
	case entry.ClientSecret != "" && entry.Issuer == "":
		entry.Grant = config.ClientCredentials
	}
	return entry, nil
}

// useEverything makes the calls that the suite lists, or else one of each tool, and reads a
// resource and a prompt. The suite judges the traffic, so a refusal is only noted.
func useEverything(ctx context.Context, server *servers.Server, given gjson.Result) {
	note := func(_ servers.Result, err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
	catalog, listed := server.Catalog(), given.Get("toolCalls").Array()
	for _, call := range listed {
		note(server.CallTool(ctx, call.Get("name").Str, call.Get("arguments").Raw, nil))
	}
	for _, tool := range catalog.Tools {
		if len(listed) == 0 {
			note(server.CallTool(ctx, tool.Name, example(tool.Schema, catalog.Tools), nil))
		}
	}
	if len(catalog.Resources) > 0 {
		note(server.ReadResource(ctx, catalog.Resources[0].URI))
	}
	if len(catalog.Prompts) > 0 {
		note(server.GetPrompt(ctx, catalog.Prompts[0].Name, nil))
	}
}

// example gives a value to each property of a schema that has no default. One named "schema" gets the first tool's.
func example(schema string, tools []servers.Tool) string {
	samples := map[string]string{"string": `"sample"`, "number": "2", "integer": "2", "boolean": "true"}
	object := jsonx.NewObject()
	for name, property := range gjson.Get(schema, "properties").ForEach {
		text := samples[property.Get("type").Str]
		if name.Str == "schema" && len(tools) > 0 {
			text = tools[0].Schema
		}
		if value, err := jsonx.Parse(text); err == nil && !property.Get("default").Exists() {
			object.Set(name.Str, value)
		}
	}
	return object.String()
}

func fillIn(_ context.Context, question servers.Elicitation) servers.Answer {
	return servers.Answer{Action: servers.Accept, Content: example(question.Schema, nil)}
}

// A browser opens the login page, and follows its redirect to the product's own callback.
type browser struct{}

func (browser) Agree(context.Context, oauth.Request) (func(), bool) { return func() {}, true }

func (browser) Visit(ctx context.Context, page string, _ func(string) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Request.URL.Host == request.URL.Host {
		return errors.New("the login page answered " + response.Status)
	}
	return nil
}
