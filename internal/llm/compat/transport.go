package compat

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// maxReply bounds one reply's bytes on the wire, so that an endless stream ends.
const maxReply = 256 << 20

// An eventStream is what go-openai's two streams have in common. Their typed Recv drops fields
// that must go back to the endpoint, so events are read raw.
type eventStream interface {
	RecvRaw() ([]byte, error)
	Close() error
}

// open starts a streamed request. The library's request types omit zeros and providers' own
// fields, and it validates by model name on any endpoint, so the body is put in on the way out.
func (c *Client) open(ctx context.Context, body []byte) (eventStream, error) {
	base, query, _ := strings.Cut(c.BaseURL, "?")
	settings := openai.DefaultConfig(c.Key)
	settings.BaseURL, settings.HTTPClient = base, &exchange{c, body, query}
	library := openai.NewClientWithConfig(settings)
	c.Trace.Record("model:"+c.Name, trace.Sent, string(body))
	if c.usesResponses() {
		return library.CreateResponseStream(ctx, openai.CreateResponseRequest{})
	}
	return library.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
}

func readAll(stream eventStream, handle func(event string) error) error {
	for {
		event, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = handle(string(event))
		}
		if err != nil {
			return err
		}
	}
}

// An exchange is go-openai's HTTP client for one request.
type exchange struct {
	client *Client
	body   []byte
	query  string
}

func (e *exchange) Do(request *http.Request) (*http.Response, error) {
	request.URL.RawQuery = e.query
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(e.body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(e.body)), int64(len(e.body))
	for name, value := range e.client.Headers {
		request.Header.Set(name, value)
	}
	response, err := e.client.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // The status is the news; any text is a bonus.
		e.client.Trace.Record("model:"+e.client.Name, trace.Received, string(text))
		return nil, statusFailure(response, string(text))
	}
	response.Body = &tidyStream{Closer: response.Body, lines: bufio.NewReader(io.LimitReader(response.Body, maxReply))}
	return response, nil
}

// A tidyStream rewrites whatever an endpoint sends as the one form that go-openai reads: a data
// line for each event. It joins multi-line data, drops comments, and accepts plain JSON.
type tidyStream struct {
	io.Closer
	lines   *bufio.Reader
	pending bytes.Buffer
}

func (t *tidyStream) Read(out []byte) (int, error) {
	if t.pending.Len() == 0 {
		event, err := t.next()
		if err != nil {
			return 0, err
		}
		// The space keeps the library from handling, and garbling, an error event.
		if rest, ok := strings.CutPrefix(event, "{"); ok {
			event = "{ " + rest
		}
		t.pending.WriteString("data: " + event + "\n")
	}
	return t.pending.Read(out)
}

func (t *tidyStream) next() (string, error) {
	var data strings.Builder
	for {
		line, err := t.lines.ReadString('\n')
		line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\ufeff")
		switch field, value, _ := strings.Cut(line, ":"); field {
		case "data":
			data.WriteString(strings.TrimPrefix(value, " "))
		case "error":
			return `{"error":` + value + "}", nil
		case "", "event", "id", "retry":
		default:
			data.WriteString(line)
		}
		event := strings.TrimSpace(data.String())
		closes := strings.HasSuffix(event, "}") || strings.HasSuffix(event, "]")
		if event == "[DONE]" || (closes && gjson.Valid(event)) {
			return event, nil
		}
		if err != nil && strings.HasPrefix(event, "<") {
			return "", &failure{message: "it answered with a web page; the base URL usually ends in /v1"}
		}
		if err != nil {
			return "", err
		}
		if line == "" && !strings.HasPrefix(event, "<") && !strings.HasPrefix(event, "{") {
			data.Reset()
		}
	}
}

// address is a URL without the parts that may hold a secret.
func address(raw string) string {
	parsed, err := url.Parse(raw)
	if err != nil {
		return "its address"
	}
	return fmt.Sprintf("%s://%s%s", parsed.Scheme, parsed.Host, parsed.Path)
}
