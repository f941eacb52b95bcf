package expect

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A Fault says whose mistake a failure was.
type Fault string

// The faults.
const (
	NoCall           Fault = "no call"
	WrongTool        Fault = "wrong tool"
	WrongArguments   Fault = "wrong arguments"
	InvalidArguments Fault = "invalid arguments"
	NotOffered       Fault = "tool not offered"
	ServerError      Fault = "server error"
	CallDenied       Fault = "call denied"
	WrongStatus      Fault = "wrong status"
	WrongOrder       Fault = "wrong order"
	WrongCount       Fault = "wrong count"
	UnwantedCall     Fault = "unwanted call"
	NotRead          Fault = "resource not read"
	WrongAnswer      Fault = "wrong answer"
	Judged           Fault = "judge"
	OverLimit        Fault = "over the limit"
	Diverged         Fault = "replay diverged"
)

// A Failure is one expectation that was not met.
type Failure struct {
	Fault Fault `json:"fault"`
	// Turn counts from 1, and is 0 for the case as a whole.
	Turn     int    `json:"turn,omitempty"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	Detail   string `json:"detail,omitempty"`
	// Wanted and Used name the tools of a WrongTool.
	Wanted, Used string `json:"-"`
}

func (f Failure) String() string {
	text := string(f.Fault)
	if f.Turn > 0 {
		text += fmt.Sprintf(" in turn %d", f.Turn)
	}
	if f.Expected != "" {
		text += "\n  expected: " + f.Expected + "\n  actual:   " + f.Actual
	}
	if f.Detail != "" {
		text += "\n  " + strings.ReplaceAll(f.Detail, "\n", "\n  ")
	}
	return text
}

// Observed is what happened in a turn, or in a whole case.
type Observed struct {
	Calls         []event.Call
	Answer        string
	Steps, Tokens int
	// Offered reports whether any request offered a [SERVER:]TOOL, and StubFails whether its stub is an error.
	Offered, StubFails func(tool string) bool
}

const excerptLength = 300

// Check returns every failure but the judge's, which needs a model.
func (e Expect) Check(seen Observed) []Failure {
	failures := e.checkCalls(seen)
	for _, banned := range e.NotCalled {
		if at := slices.IndexFunc(seen.Calls, func(c event.Call) bool { return isBanned(banned.Text, c) }); at >= 0 {
			failures = append(failures, Failure{Fault: UnwantedCall, Expected: "no call of " + banned.Text, Actual: Describe(seen.Calls[at])})
		}
	}
	read := ResourcesRead(seen.Calls)
	for _, pattern := range e.Resources {
		if !slices.ContainsFunc(read, func(uri string) bool { return uri == pattern || words.Glob(pattern, uri) }) {
			failures = append(failures, Failure{Fault: NotRead, Expected: "a read of " + pattern, Actual: list(read, "nothing was read")})
		}
	}
	failures = append(failures, e.Answer.check(seen.Answer)...)
	for _, limit := range []struct {
		noun       string
		most, used int
	}{{"step", e.MaxSteps, seen.Steps}, {"token", e.MaxTokens, seen.Tokens}} {
		if limit.most > 0 && limit.used > limit.most {
			failures = append(failures, Failure{Fault: OverLimit, Expected: "at most " + words.Count(limit.most, limit.noun), Actual: words.Count(limit.used, limit.noun)})
		}
	}
	return failures
}

// isBanned lets a glob pass over built-in tools, which are banned by name.
func isBanned(pattern string, call event.Call) bool {
	return names(pattern, call) || (!call.Builtin && (words.Glob(pattern, call.Tool) || (strings.Contains(pattern, ":") && words.Glob(pattern, call.Name()))))
}

// ResourcesRead returns the URIs that calls read.
func ResourcesRead(calls []event.Call) []string {
	var uris []string
	for _, call := range calls {
		if uri := arguments(call).Get("uri").Str(); call.Tool == "read_resource" && call.Status == event.OK && uri != "" {
			uris = append(uris, uri)
		}
	}
	return uris
}

func list(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return words.Clip(strings.Join(items, ", "), 2*excerptLength)
}

// Excerpt returns the start of an answer, to show in a failure.
func Excerpt(answer string) string { return jsonx.Quote(words.Clip(answer, excerptLength)) }

func (a Answer) check(answer string) []Failure {
	var failures []Failure
	fail := func(expected, detail string) {
		failures = append(failures, Failure{Fault: WrongAnswer, Expected: expected, Actual: Excerpt(answer), Detail: detail})
	}
	inAnyCase := func(text string) bool { return strings.Contains(strings.ToLower(answer), strings.ToLower(text)) }
	has := func(text string) bool { return strings.Contains(answer, text) || (a.ignoreCase && inAnyCase(text)) }
	for _, text := range a.Contains {
		if !has(text) && inAnyCase(text) {
			fail("an answer with "+jsonx.Quote(text), "it is there in another letter case; ignore_case: true would accept that")
		} else if !has(text) {
			fail("an answer with "+jsonx.Quote(text), "")
		}
	}
	for _, text := range a.NotContains {
		if has(text) {
			fail("an answer without "+jsonx.Quote(text), "")
		}
	}
	for _, pattern := range a.patterns {
		if !pattern.MatchString(answer) {
			fail("an answer that matches "+pattern.String(), "")
		}
	}
	if a.schema != nil {
		var value any
		err := errors.New("it is not JSON")
		if json.Unmarshal([]byte(unfence(answer)), &value) == nil {
			err = a.schema.Validate(value)
		}
		if err != nil {
			fail("JSON that fits the schema", words.Clip(err.Error(), excerptLength))
		}
	}
	return failures
}

// unfence returns the content of a text that is one Markdown code block, and any other text as it is.
func unfence(text string) string {
	if inner, fenced := strings.CutPrefix(strings.TrimSpace(text), "```"); fenced && strings.HasSuffix(inner, "```") {
		_, inner, _ = strings.Cut(strings.TrimSuffix(inner, "```"), "\n")
		return inner
	}
	return text
}
