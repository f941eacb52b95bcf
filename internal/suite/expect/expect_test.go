package expect

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
)

func read(t *testing.T, text string) (Expect, error) {
	t.Helper()
	node, err := config.Parse("e.yaml", "{"+text+"}")
	if err != nil {
		t.Fatal(err)
	}
	var r config.Reader
	e := Read(&r, node, t.TempDir())
	return e, r.Err
}

// observe reads calls written as TOOL[/STATUS] [ARGUMENTS], with | between them.
func observe(calls, answer string) Observed {
	seen := Observed{Answer: answer, Steps: 2, Tokens: 100, Offered: func(tool string) bool { return tool != "hidden" }, StubFails: func(tool string) bool { return tool == "flaky" }}
	for text := range strings.FieldsFuncSeq(calls, func(r rune) bool { return r == '|' }) {
		head, args, given := strings.Cut(text, " ")
		tool, status, ended := strings.Cut(head, "/")
		call := event.Call{Server: "s", Tool: tool, Arguments: json.RawMessage("{}"), Status: event.OK, Builtin: tool == "read_resource"}
		if given {
			call.Arguments = json.RawMessage(args)
		}
		if ended {
			call.Status = event.Status(status)
		}
		seen.Calls = append(seen.Calls, call)
	}
	return seen
}

func check(t *testing.T, text string, seen Observed, want Fault) {
	t.Helper()
	e, err := read(t, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	failures := e.Check(seen)
	if (want == "" && len(failures) > 0) || (want != "" && (len(failures) != 1 || failures[0].Fault != want)) {
		t.Errorf("%s on %s: want %q, got %v", text, DescribeAll(seen.Calls), want, failures)
	}
}

func TestMatchers(t *testing.T) {
	for _, c := range [][3]string{
		{`1`, `1.0`, `"1"`},
		{`9007199254740993`, `9007199254740993`, `9007199254740992`},
		{`null`, `null`, `0`},
		{`{b: 1}`, `{"b":1,"c":2}`, `{"c":1}`},
		{`{$eq: {b: 1}}`, `{"b":1}`, `{"b":1,"c":2}`},
		{`[1, {$gt: 1}]`, `[1,2]`, `[1,2,3]`},
		{`{$matches: ^n}`, `"north"`, `"south"`},
		{`{$min: 1, $max: 3}`, `3`, `3.5`},
		{`{$lt: 3}`, `2`, `3`},
		{`{$one_of: [x, 2]}`, `2`, `"y"`},
		{`{$contains: or}`, `"north"`, `["north"]`},
		{`{$contains: {id: 1}}`, `[{"id":1,"x":2}]`, `[]`},
		{`{$not: x}`, `"y"`, `"x"`},
		{`{b: {$exists: true}}`, `{"b":null}`, `{}`},
		{`{b: {$absent: true}}`, `{}`, `{"b":0}`},
		{`{$$limit: 5}`, `{"$limit":5}`, `{"limit":5}`},
	} {
		text := "calls: [{tool: t, args: {a: " + c[0] + "}}]"
		check(t, text, observe(`t {"a":`+c[1]+`}`, ""), "")
		check(t, text, observe(`t {"a":`+c[2]+`}`, ""), WrongArguments)
	}
}

func TestCallsAndWhoseFaultItWas(t *testing.T) {
	for _, c := range []struct {
		expect, calls string
		fault         Fault
	}{
		{"calls: [a, {tool: a, args: {x: 1}}]", `a {"x":1}|a {"x":2}`, ""},
		{"calls: [s:a]", "a/invalid|a", ""},
		{"calls: [a, a]", "a", WrongCount},
		{"calls: [{tool: a, count: 1}]", "a|a/error", WrongCount},
		{"calls: [{tool: a, count: {min: 2, max: 3}}]", "a|a|a", ""},
		{"calls: [{tool: a, args: {x: 1}, count: 0}]", `a {"x":2}`, ""},
		{"calls: [a, b]", "b|a", ""},
		{"calls: [a, b], order: in_order", "b|a", WrongOrder},
		{"calls: [a, b], order: in_order", "b|a|c|b", ""},
		{"calls: [a, b], order: exact", "a|c|b", UnwantedCall},
		{"calls: [a, b], order: exact", "a|read_resource|b", ""},
		{"calls: []", "a", UnwantedCall},
		{"calls: [a]", "", NoCall},
		{"calls: [a]", "b", WrongTool},
		{"calls: [a]", "a/invalid", InvalidArguments},
		{"calls: [a]", "a/error", ServerError},
		{"calls: [a]", "a/denied", CallDenied},
		{"calls: [hidden]", "b", NotOffered},
		{"calls: [flaky]", "flaky/error", ""},
		{"calls: [{tool: a, status: error}]", "a", WrongStatus},
		{`not_called: ["s:*"]`, "a/denied", UnwantedCall},
		{`not_called: ["*"]`, "read_resource", ""},
		{`resources: ["x://*"]`, `read_resource {"uri":"x://a"}`, ""},
		{`resources: ["x://a"]`, `read_resource/error {"uri":"x://a"}`, NotRead},
		{"max_steps: 2, max_tokens: 99", "", OverLimit},
	} {
		check(t, c.expect, observe(c.calls, ""), c.fault)
	}
}

func TestAnswers(t *testing.T) {
	for _, c := range [][3]string{
		{"contains: B4", "in B4", "in b4"},
		{"not_contains: sorry, ignore_case: true", "yes", "Sorry"},
		{`matches: '^\d+$'`, "12", "12 m"},
		{"json_schema: {type: object, required: [id]}", "```json\n{\"id\": 1}\n```", `{"name": 1}`},
		{"json_schema: {type: object}", "{}", "Here: {}"},
	} {
		check(t, "answer: {"+c[0]+"}", observe("", c[1]), "")
		check(t, "answer: {"+c[0]+"}", observe("", c[2]), WrongAnswer)
	}
}

func TestWhatCouldPassByAccidentIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"calls: [{tool: a, args: {x: {$match: y}}}]":                `did you mean "$matches"`,
		"calls: [{tool: a, args: {x: {$matches: '('}}}]":            "missing closing )",
		"calls: [{tool: a, args: {x: {$min: low}}}]":                "expected a number",
		"calls: [{tool: a, count: {min: 0}}]":                       "give a min",
		"calls: [{args: {x: 1}}]":                                   "needs a tool",
		"order: exact":                                              "no calls",
		"answer: {contains: ['']}":                                  "would test nothing",
		"answer: {json_schema: {properties: {a: {requierd: [x]}}}}": `unknown keyword "requierd"`,
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), cause) || !strings.HasPrefix(err.Error(), "e.yaml:1: ") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
