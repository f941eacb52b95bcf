package schema_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge/schema"
)

// A sample is a schema with a value that is valid for it.
type sample struct{ schema, value string }

type generator struct {
	*rand.Rand
	definitions []string
}

func (g *generator) sample(depth int) sample {
	leaves := []sample{
		{`{"type":"string"}`, `"[1]"`}, {`{"type":"integer","minimum":0,"default":3}`, "9007199254740993"}, {`{"type":["string","null"]}`, "null"},
		{`{"type":["integer","boolean","array"]}`, "true"}, {`{"enum":[true,2,"x"]}`, "2"}, {`{"const":"only"}`, `"only"`}, {"true", `"7"`}, {`{}`, `{"a":null}`},
		{`{"type":"string","pattern":"\\d+","maxLength":100000}`, `"42"`}, {`{"type":"array"}`, `[1,"2"]`}, {`{"type":"object","properties":[]}`, "{}"},
		{`{"$ref":"#/$defs/Gone"}`, `"1"`}, {`{"$ref":"https://example.invalid/s.json"}`, "1.50"}, {`{"$ref":"#/$defs/Tree"}`, `{"kids":[{"kids":[]}]}`},
		{`{"$ref":"#/$defs/Loop"}`, "1"}, {`{"type":"null"}`, "null"}, {`{"type":"integer","enum":[1,2]}`, "1"},
		{`{"type":"array","prefixItems":[{"type":"string"},{"type":"number"}]}`, `["1",2]`},
	}
	if depth == 0 {
		return leaves[g.IntN(len(leaves))]
	}
	switch inner := g.sample(depth - 1); g.IntN(7) {
	case 0:
		return sample{`{"type":"array","items":` + inner.schema + "}", "[" + inner.value + "]"}
	case 1:
		return sample{`{"anyOf":[{"type":"null"},` + inner.schema + "]}", inner.value}
	case 2:
		return sample{`{"oneOf":[` + inner.schema + `],"description":"One."}`, inner.value}
	case 3:
		return sample{`{"allOf":[` + inner.schema + "]}", inner.value}
	case 4:
		name := fmt.Sprint("D", len(g.definitions))
		g.definitions = append(g.definitions, fmt.Sprintf("%q:%s", name, inner.schema))
		return sample{`{"$ref":"#/$defs/` + name + `"}`, inner.value}
	case 5:
		return g.object(depth - 1)
	default:
		return inner
	}
}

func (g *generator) object(depth int) sample {
	names := []string{"plain", "$limit", "limit", "where[colour]", "type", "properties", "$ref", "enum", "größe", strings.Repeat("n", 70)}
	var properties, values, required []string
	for _, i := range g.Perm(len(names))[:1+g.IntN(4)] {
		inner, name := g.sample(depth), jsonx.Quote(names[i])
		properties, values, required = append(properties, name+":"+inner.schema), append(values, name+":"+inner.value), append(required, name)
	}
	return sample{
		`{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required[:g.IntN(len(required))], ",") + "]}",
		"{" + strings.Join(values, ",") + "}",
	}
}

func (g *generator) root() sample {
	g.definitions = []string{`"Tree":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/Tree"}}}}`, `"Loop":{"$ref":"#/$defs/Loop"}`, `"Spare":{"description":"unreachable"}`}
	root := g.object(3)
	if keyword := []string{"", "", "anyOf", "allOf"}[g.IntN(4)]; keyword != "" {
		root.schema = fmt.Sprintf(`{%q:[%s,{"type":"object"}]}`, keyword, root.schema)
	}
	root.schema = `{"$defs":{` + strings.Join(g.definitions, ",") + "}," + root.schema[1:]
	return root
}

// violation finds a breach of the dialect's rules in a schema, or gives "".
func violation(root, node *jsonx.Value, dialect llm.Dialect) string {
	ref, kind := strings.Split(node.Get("$ref").Str(), "/"), node.Get("type")
	nonString := func(v *jsonx.Value) bool { return !v.Is(jsonx.String) }
	unknown := func(m jsonx.Member) bool { return !slices.Contains(dialect.Keywords, m.Key) }
	for rule, broken := range map[string]bool{
		"a schema is an object":    !node.Is(jsonx.Object),
		"an array has items":       strings.Contains(kind.String(), "array") && node.Get("items") == nil,
		"a $ref leads somewhere":   node.Get("$ref") != nil && (dialect.InlineRefs || len(ref) != 3 || root.Get(ref[1]).Get(ref[2]) == nil),
		"types are simple":         dialect.SimpleTypes && (slices.ContainsFunc(node.Get("enum").List(), nonString) || (!kind.Is(jsonx.String) && node.Get("anyOf") == nil)),
		"keywords are understood":  len(dialect.Keywords) > 0 && slices.ContainsFunc(node.Fields(), unknown),
		"a grammar can be made":    dialect.Grammar && (node.Get("pattern") != nil || node.Get("maxLength") != nil),
		"properties are an object": node.Get("properties") != nil && !node.Get("properties").Is(jsonx.Object),
	} {
		if broken {
			return rule + ": " + node.String()
		}
	}
	inner := slices.Concat(node.Get("anyOf").List(), node.Get("oneOf").List(), node.Get("allOf").List(), node.Get("prefixItems").List())
	for _, member := range slices.Concat(node.Get("properties").Fields(), node.Get("$defs").Fields()) {
		if inner = append(inner, member.Value); dialect.PlainKeys && !regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString(member.Key) {
			return "property names are plain: " + member.Key
		}
	}
	if items := node.Get("items"); items != nil {
		inner = append(inner, items)
	}
	for _, each := range inner {
		if found := violation(root, each, dialect); found != "" {
			return found
		}
	}
	return ""
}

// asTheModelWrites renames a value's members as the changes say.
func asTheModelWrites(value string, adapted schema.Adapted) string {
	for _, change := range adapted.Changes {
		var from, to string
		if _, err := fmt.Sscanf(change.What, "renamed the property %q to %q", &from, &to); err == nil {
			value = strings.ReplaceAll(value, jsonx.Quote(from)+":", jsonx.Quote(to)+":")
		}
	}
	return value
}

func TestEveryDialectTakesEverySchemaAndArgumentsMapBack(t *testing.T) {
	t.Parallel()
	dialects := map[string]llm.Dialect{}
	for _, row := range provider.Rows() {
		dialects[fmt.Sprint(row.Dialect.InlineRefs, row.Dialect.SimpleTypes, row.Dialect.Keywords, row.Dialect.Grammar, row.Dialect.PlainKeys)] = row.Dialect
	}
	for seed := range uint64(400) {
		generated := (&generator{Rand: rand.New(rand.NewPCG(seed, 5))}).root()
		validator := schema.NewValidator(generated.schema)
		for dialect := range maps.Values(dialects) {
			adapted := schema.Adapt(generated.schema, dialect)
			root, err := jsonx.Parse(adapted.JSON)
			if err != nil || root.Get("type").Str() != "object" || root.Get("properties") == nil || root.Get("anyOf") != nil || root.Get("allOf") != nil || strings.Contains(adapted.JSON, "unreachable") {
				t.Fatalf("seed %d: the root is %s", seed, adapted.JSON)
			}
			if broken := violation(root, root, dialect); broken != "" {
				t.Fatalf("seed %d, %+v: %s\nfrom %s", seed, dialect, broken, generated.schema)
			}
			arguments, repairs, err := adapted.Decode(schema.Root(generated.schema), asTheModelWrites(generated.value, adapted))
			if err != nil || len(repairs) > 0 || arguments.String() != generated.value {
				t.Fatalf("seed %d: %s came back as %s, %v, %v\nschema %s", seed, generated.value, arguments, repairs, err, generated.schema)
			}
			if err := validator.Validate(arguments); err != nil || validator.Err() != nil {
				t.Fatalf("seed %d: %v, %v\nschema %s", seed, err, validator.Err(), generated.schema)
			}
		}
	}
}
