package schema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// A grammar repeats a rule for each unit of a bound, and past this it fails to build.
const maxGrammarBound = 500

func (a *adapter) lacks(keyword string) bool {
	return len(a.dialect.Keywords) > 0 && !slices.Contains(a.dialect.Keywords, keyword)
}

// mend corrects what any provider would refuse.
func (a *adapter) mend(node *jsonx.Value, path string) {
	if declared := node.Get("type"); declared != nil {
		switch types := typesOf(jsonx.NewObject(jsonx.Member{Key: "type", Value: declared})); len(types) {
		case 0:
			node.Delete("type")
		case 1:
			node.Set("type", jsonx.NewString(types[0]))
		default:
			node.Set("type", arrayOf(types))
		}
		if fixed := node.Get("type"); fixed.String() != declared.String() {
			a.notef(path, "read the type %s as %s", declared, fixed)
		}
	}
	if tuple := node.Get("items"); tuple.Is(jsonx.Array) {
		a.notef(path, "turned a tuple into a list of its items' forms")
		node.Set("items", jsonx.NewObject(jsonx.Member{Key: "anyOf", Value: tuple}))
	}
	if slices.Contains(stringsOf(node.Get("type")), "array") && node.Get("items") == nil {
		a.notef(path, "added items to an array")
		items := jsonx.NewObject()
		if tuple := node.Get("prefixItems"); tuple != nil && a.lacks("prefixItems") {
			items.Set("anyOf", tuple)
		}
		a.restrict(items, path+"[]")
		node.Set("items", items)
	}
	for _, member := range slices.Clone(node.Members) {
		if !wellFormed(member) {
			a.notef(path, "dropped the malformed %s", member.Key)
			node.Delete(member.Key)
		}
	}
}

// wellFormed checks the value of a keyword that holds no schema.
func wellFormed(member jsonx.Member) bool {
	switch key, value := member.Key, member.Value; {
	case key == "required":
		return value.Is(jsonx.Array) && len(stringsOf(value)) == len(value.Items)
	case key == "enum" || key == "examples":
		return len(value.List()) > 0
	case among(" description title pattern format $ref ", key):
		return value.Is(jsonx.String)
	case among(" minLength maxLength minItems maxItems minProperties maxProperties ", key):
		_, err := strconv.ParseUint(value.Text, 10, 63)
		return value.Is(jsonx.Number) && err == nil
	case among(" minimum maximum exclusiveMinimum exclusiveMaximum multipleOf ", key):
		return value.Is(jsonx.Number)
	case among(" uniqueItems readOnly writeOnly deprecated ", key):
		return value.Is(jsonx.Boolean)
	}
	return true
}

// restrict applies the dialect's own rules.
func (a *adapter) restrict(node *jsonx.Value, path string) {
	if a.lacks("oneOf") && node.Get("oneOf") != nil && node.Get("anyOf") == nil {
		a.notef(path, "turned oneOf into anyOf")
		node.Set("anyOf", node.Delete("oneOf"))
	}
	if a.lacks("const") && node.Get("const") != nil {
		a.notef(path, "turned const into enum")
		node.Set("enum", jsonx.NewArray(node.Delete("const")))
	}
	if a.dialect.SimpleTypes {
		a.simplifyTypes(node, path)
	}
	for _, member := range slices.Clone(node.Members) {
		if a.lacks(member.Key) || (a.dialect.Grammar && breaksGrammar(member)) {
			a.moveToDescription(node, member.Key, path)
		}
	}
	if a.dialect.PlainKeys {
		a.renameProperties(node, path)
	}
}

func (a *adapter) moveToDescription(node *jsonx.Value, keyword, path string) {
	value := node.Delete(keyword)
	if among(holdsTable+holdsList+holdsSchema, keyword) || value.Is(jsonx.Null) || strings.Contains(value.Text, "9007199254740991") {
		a.Changes = append(a.Changes, Change{path, "dropped " + keyword, !value.Is(jsonx.Object) && !value.Is(jsonx.Array)})
		return
	}
	a.notef(path, "moved %s to the description", keyword)
	describe(node, "("+keyword+": "+value.Plain()+")")
}

func breaksGrammar(member jsonx.Member) bool {
	switch text := member.Value.Text; {
	case member.Key == "pattern":
		// Only anchored patterns of plain classes and small repeats are safe.
		plain := !strings.Contains(text, `\`) && !strings.Contains(text, "(?") && !regexp.MustCompile(`\d{3,}[,}]|[*+?}]\?|.[\^$].`).MatchString(strings.ReplaceAll(text, "[^", "["))
		_, err := regexp.Compile(text)
		return err != nil || !plain || !strings.HasPrefix(text, "^") || !strings.HasSuffix(text, "$")
	case among(" minLength maxLength minItems maxItems ", member.Key):
		bound, err := strconv.Atoi(text)
		return err != nil || bound > maxGrammarBound
	}
	return false
}

// simplifyTypes leaves a schema with one type or a list of alternatives, and only string enums.
func (a *adapter) simplifyTypes(node *jsonx.Value, path string) {
	types, nullable := typesOf(node), false
	if slices.Contains(types, "null") {
		types, nullable = slices.DeleteFunc(types, func(name string) bool { return name == "null" }), true
	}
	if values := node.Get("enum"); values != nil {
		kept := slices.DeleteFunc(slices.Clone(values.Items), func(v *jsonx.Value) bool { return v.Is(jsonx.Null) })
		if node.Set("enum", jsonx.NewArray(kept...)); len(kept) == 0 || len(stringsOf(node.Get("enum"))) < len(kept) || !slices.Equal(types, []string{"string"}) {
			a.moveToDescription(node, "enum", path)
		}
	}
	if alternatives := node.Get("anyOf"); alternatives != nil {
		// An alternative that was only null has become this.
		others := slices.DeleteFunc(slices.Clone(alternatives.Items), func(v *jsonx.Value) bool { return v.String() == nullOnly })
		if len(others) > 0 && len(others) < len(alternatives.Items) {
			node.Set("anyOf", jsonx.NewArray(others...))
			nullable = true
		}
		if len(others) == 1 && len(types) == 0 {
			node.Delete("anyOf")
			absorb(node, others[0])
			types = typesOf(node)
		}
	}
	before := node.Get("type").String()
	switch {
	case len(types) == 0 && node.Get("anyOf") != nil:
		node.Delete("type")
	case len(types) == 0:
		node.Set("type", jsonx.NewString("string"))
	case len(types) == 1 || node.Get("anyOf") != nil:
		node.Set("type", jsonx.NewString(types[0]))
	default:
		a.splitTypes(node, types, path)
	}
	if nullable {
		node.Set("nullable", &jsonx.Value{Kind: jsonx.Boolean, Text: "true"})
	}
	if node.Get("type").String() != before {
		a.notef(path, "simplified the type")
	}
	if required := node.Get("required"); required != nil {
		undeclared := func(name string) bool { return node.Get("properties").Get(name) == nil }
		node.Set("required", arrayOf(slices.DeleteFunc(stringsOf(required), undeclared)))
	}
	if node.Get("type").Str() == "array" && node.Get("items") == nil {
		node.Set("items", jsonx.NewObject(jsonx.Member{Key: "type", Value: jsonx.NewString("string")}))
	}
}

const nullOnly = `{"type":"string","nullable":true}`

func (a *adapter) splitTypes(node *jsonx.Value, types []string, path string) {
	alternatives := jsonx.NewArray()
	for _, name := range types {
		alternative := jsonx.NewObject(jsonx.Member{Key: "type", Value: jsonx.NewString(name)})
		for _, keyword := range map[string][]string{"array": {"items"}, "object": {"properties", "required"}}[name] {
			if value := node.Delete(keyword); value != nil {
				alternative.Set(keyword, value)
			}
		}
		a.simplifyTypes(alternative, path)
		alternatives.Items = append(alternatives.Items, alternative)
	}
	node.Delete("type")
	node.Set("anyOf", alternatives)
}

func (a *adapter) renameProperties(node *jsonx.Value, path string) {
	for i, property := range node.Get("properties").Fields() {
		if plain := a.plainKey(property.Key); plain != property.Key {
			a.notef(path, "renamed the property %q to %q", property.Key, plain)
			node.Get("properties").Members[i].Key = plain
		}
	}
	if required := stringsOf(node.Get("required")); len(required) > 0 {
		for i, name := range required {
			required[i] = a.plainKey(name)
		}
		node.Set("required", arrayOf(required))
	}
}

// plainKey returns a legal name that stands for key alone in the whole schema.
func (a *adapter) plainKey(key string) string {
	const longest = 64
	plain := strings.Map(func(r rune) rune {
		if strings.ContainsRune("_.-0123456789", r) || ('a' <= r|0x20 && r|0x20 <= 'z') {
			return r
		}
		return '_'
	}, key)
	if plain == key && key != "" && len(key) <= longest {
		return key
	}
	if plain = strings.Trim(plain[:min(len(plain), longest-4)], "_"); plain == "" {
		plain = "field"
	}
	whole := a.root.String()
	for n, name := 2, plain; ; n, name = n+1, plain+"_"+strconv.Itoa(n) {
		if original, taken := a.renamed[name]; taken && original == key {
			return name
		} else if !taken && !strings.Contains(whole, jsonx.Quote(name)+":") {
			if a.renamed == nil {
				a.renamed = map[string]string{}
			}
			a.renamed[name] = key
			return name
		}
	}
}
