package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
)

func withProperty(property string) string {
	return `{"type":"object","properties":{"p":` + property + "}}"
}

func adapt(t *testing.T, providerName, input string) schema.Adapted {
	t.Helper()
	dialect, err := provider.DialectOf(providerName)
	if err != nil {
		t.Fatal(err)
	}
	return schema.Adapt(input, dialect)
}

func TestAdaptations(t *testing.T) {
	t.Parallel()
	const empty = `{"type":"object","properties":{}}`
	for _, c := range []struct{ provider, in, want string }{
		{"openai", "", empty},
		{"openai", `"none"`, empty},
		{"openai", `{"type":"object","properties":[],"required":true}`, empty},
		{"openai", withProperty(`{"maximum":9007199254740993,"type":"integer","title":"P"}`), withProperty(`{"maximum":9007199254740993,"type":"integer"}`)},
		{"openai", withProperty(`{"type":"list"}`), withProperty(`{"type":"array","items":{}}`)},
		{"openai", withProperty(`{"$ref":"#"}`), withProperty(`{"type":"object","description":"Has the same shape as the enclosing object."}`)},
		{"gemini", withProperty(`{"anyOf":[{"type":"integer"},{"type":"null"}]}`), withProperty(`{"type":"integer","nullable":true}`)},
		{"gemini", withProperty(`{"type":"integer","enum":[1,2]}`), withProperty(`{"type":"integer","description":"(enum: [1,2])"}`)},
		{"ollama", withProperty(`{"type":"integer","default":5,"maximum":9}`), withProperty(`{"type":"integer","description":"(default: 5) (maximum: 9)"}`)},
		{"llama.cpp", withProperty(`{"type":"string","pattern":"^\\d+$"}`), withProperty(`{"type":"string","description":"(pattern: ^\\d+$)"}`)},
		{"llama.cpp", withProperty(`{"type":"string","pattern":"^[^a-z]+$","maxLength":40}`), withProperty(`{"type":"string","pattern":"^[^a-z]+$","maxLength":40}`)},
	} {
		if got := adapt(t, c.provider, c.in).JSON; got != c.want {
			t.Errorf("%s: %s\n got %s\nwant %s", c.provider, c.in, got, c.want)
		}
	}
	either := adapt(t, "openai", `{"oneOf":[{"properties":{"id":{}},"required":["id"]},{"properties":{"name":{}},"required":["name"]}]}`)
	testkit.Contains(t, either.JSON+either.Note, `"id":{},"name":{}`, "(id) or (name)")
	testkit.Lacks(t, either.JSON, "required")
}

func TestMultiplyingReferencesStayBounded(t *testing.T) {
	t.Parallel()
	var definitions []string
	for i := range 40 {
		definitions = append(definitions, fmt.Sprintf(`"D%d":{"properties":{"a":{"$ref":"#/$defs/D%[2]d"},"b":{"$ref":"#/$defs/D%[2]d"}}}`, i, i+1))
	}
	adapted := adapt(t, "ollama", `{"$ref":"#/$defs/D0","$defs":{`+strings.Join(definitions, ",")+"}}")
	if len(adapted.JSON) > 20_000 || strings.Contains(adapted.JSON, "$ref") {
		t.Errorf("the schema grew to %d bytes", len(adapted.JSON))
	}
}

func TestRepairsAndValidation(t *testing.T) {
	t.Parallel()
	const input = `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","required":["n"],"properties":{"n":{"type":"integer","minimum":1},
		"ids":{"type":"array"},"memo":{"type":"string","pattern":"(?!x)"},"step":{"multipleOf":0.1},"deep":{"properties":{"size":{"enum":["s"]}}}}}`
	for sent, want := range map[string]string{
		`{"n":"3","ids":"[4]","memo":"[6]"}`: `{"n":3,"ids":[4],"memo":"[6]"} [n: decoded number from a string ids: decoded array from a string] <nil>`,
		`"{\"n\":1}"`:                        `{"n":1} [decoded the arguments from a string] <nil>`,
		`{"n":1,"memo":null,"step":0.3}`:     `{"n":1,"step":0.3} [memo: left out, since it was null] <nil>`,
		``:                                   `{} [] missing properties: ["n"]`,
		`{"n":0}`:                            `[] n: minimum`,
		`{"n":1,"deep":{"size":"xl"}}`:       `[] deep.size: enum`,
		`{"n":1,"memo":"half a sen`:          "not a complete JSON object",
		`[1]`:                                "not a complete JSON object",
	} {
		arguments, repairs, err := schema.Adapted{}.Decode(schema.Root(input), sent)
		if err == nil {
			err = schema.NewValidator(input).Validate(arguments)
		}
		testkit.Contains(t, fmt.Sprint(arguments, repairs, err), want)
	}
}
