package compat

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

type failureKind int

const (
	refused failureKind = iota // the endpoint said no, by status or inside the stream
	unreachable
	broken // the connection or the stream ended early
	stall
)

// A failure is one attempt gone wrong.
type failure struct {
	kind    failureKind
	status  int
	message string
	// body is all that the endpoint said, in lower case.
	body       string
	retryAfter time.Duration
}

func (f *failure) Error() string {
	if f.status == 0 {
		return f.message
	}
	return fmt.Sprintf("HTTP %d: %s", f.status, cmp.Or(f.message, http.StatusText(f.status)))
}

func (f *failure) mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(f.body, phrase) })
}

func connectionFailure(err error) *failure {
	kind := broken
	if dial, ok := errors.AsType[*net.OpError](err); (ok && dial.Op == "dial") || strings.Contains(err.Error(), "tls: ") {
		kind = unreachable
	}
	if located, ok := errors.AsType[*url.Error](err); ok {
		err = located.Err // Its own text repeats the URL, secrets and all.
	}
	return &failure{kind: kind, message: err.Error()}
}

func statusFailure(response *http.Response, body string) *failure {
	failed := bodyFailure(body)
	failed.status = response.StatusCode
	header := response.Header.Get("Retry-After")
	if millis, err := strconv.ParseFloat(response.Header.Get("Retry-After-Ms"), 64); err == nil {
		failed.retryAfter = time.Duration(min(millis, 1e9) * float64(time.Millisecond))
	} else if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		failed.retryAfter = time.Duration(min(seconds, 1e6) * float64(time.Second))
	} else if when, err := http.ParseTime(header); err == nil {
		failed.retryAfter = time.Until(when)
	}
	return failed
}

// bodyFailure finds the cause in an error's JSON, wherever the provider put it.
func bodyFailure(body string) *failure {
	root := gjson.Parse(body)
	if root.IsArray() {
		root = root.Get("0")
	}
	failed := &failure{message: body, body: strings.ToLower(body)}
	for _, path := range []string{"error.message", "message", "detail", "error"} {
		if found := root.Get(path); found.String() != "" {
			failed.message = found.String()
			break
		}
	}
	if inner := root.Get("error.metadata.raw").String(); inner != "" {
		failed.message += ": " + bodyFailure(inner).message
	}
	if code := int(root.Get("error.code").Int()); code >= http.StatusBadRequest && code < 600 {
		failed.status = code
	}
	failed.body += " " + strings.ToLower(failed.message)
	failed.message = words.Clip(failed.message, 600)
	return failed
}

// retries is how often a failure of this sort is worth trying again.
func (f *failure) retries() int {
	switch {
	case f.kind == unreachable || f.kind == stall:
		return 1
	case f.kind == broken || f.mentions("tool_use_failed"):
		return 2
	case f.mentions("insufficient_quota") || f.status == http.StatusNotImplemented:
		return 0
	case f.status == http.StatusTooManyRequests || f.status == http.StatusRequestTimeout || f.status >= http.StatusInternalServerError:
		return 4
	case f.status == 0 && f.mentions("overloaded", "rate limit", "rate_limit", "server_error", "timed out", "try again"):
		return 2
	}
	return 0
}

// explain names the cause and the next step.
func (c *Client) explain(f *failure) string {
	at := address(c.BaseURL)
	switch {
	case f.kind == unreachable:
		return fmt.Sprintf("cannot reach the model at %s (%s). %s", at, f, cmp.Or(c.Advice, "Check the address, and that it is running."))
	case f.kind == stall:
		return fmt.Sprintf("the model at %s stalled: %s. Try again, or raise --stall-timeout.", at, f)
	case f.status == http.StatusUnauthorized || f.status == http.StatusForbidden || f.mentions("api key not valid"):
		return fmt.Sprintf("%s refused the key (%s). Check %s.", at, f, c.KeyVariable)
	case f.status == http.StatusNotFound:
		return fmt.Sprintf("%s has no model %q, or is not an API's address (%s). Check --model and --base-url.", at, c.Model, f)
	case f.retryAfter > longestWait:
		return fmt.Sprintf("%s asks for a wait of %s (%s). Try again then.", at, f.retryAfter.Round(time.Second), f)
	}
	return fmt.Sprintf("the model %s at %s failed: %s", c.Model, at, f)
}
