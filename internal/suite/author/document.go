// Package author writes suites: a starting one from a catalogue, and a case from a conversation.
package author

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

func isJSON(path string) bool {
	return slices.Contains([]string{".json", ".jsonc"}, strings.ToLower(filepath.Ext(path)))
}

// object builds an object from keys and values, leaving out those that are nil.
func object(members ...jsonx.Member) *jsonx.Value {
	return jsonx.NewObject(slices.DeleteFunc(members, func(m jsonx.Member) bool { return m.Value == nil })...)
}

func member(key string, value *jsonx.Value) jsonx.Member { return jsonx.Member{Key: key, Value: value} }

// text, texts, list and filled return nil for what is empty.
func text(value string) *jsonx.Value {
	if value == "" {
		return nil
	}
	return jsonx.NewString(value)
}

func texts(values []string) *jsonx.Value {
	var items []*jsonx.Value
	for _, value := range values {
		items = append(items, jsonx.NewString(value))
	}
	return list(items)
}

func list(items []*jsonx.Value) *jsonx.Value { return filled(jsonx.NewArray(items...)) }

func filled(value *jsonx.Value) *jsonx.Value {
	if len(value.Items)+len(value.Members) == 0 {
		return nil
	}
	return value
}

// literal returns a Go value as JSON, or nil for its zero.
func literal[T comparable](value T) *jsonx.Value {
	if value == *new(T) {
		return nil
	}
	data, _ := jsonx.Marshal(value) // Numbers and booleans always can be.
	parsed, _ := jsonx.Parse(string(data))
	return parsed
}

// toYAML keeps short lists and arguments on one line.
func toYAML(value *jsonx.Value, key string) *yaml.Node {
	const shortLine = 70
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value.Text}
	switch value.Kind {
	case jsonx.Object:
		node.Kind = yaml.MappingNode
		for _, m := range value.Members {
			node.Content = append(node.Content, toYAML(jsonx.NewString(m.Key), ""), toYAML(m.Value, m.Key))
		}
	case jsonx.Array:
		node.Kind = yaml.SequenceNode
		for _, item := range value.Items {
			node.Content = append(node.Content, toYAML(item, ""))
		}
	case jsonx.String:
		// Block scalars do not always read back the same.
		if node.Tag = "!!str"; strings.Contains(value.Text, "\n") || value.Text == "<<" {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node
	default:
		return node
	}
	if plain := value.Is(jsonx.Array) && !slices.ContainsFunc(value.Items, func(v *jsonx.Value) bool { return v.Is(jsonx.Object) }); (plain || key == "args") && len(value.String()) < shortLine {
		node.Style = yaml.FlowStyle
	}
	return node
}

func encodeYAML(node *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	return out.String(), err
}

// encode writes a new file, in the format that its name implies.
func encode(path string, root *jsonx.Value) (string, error) {
	if isJSON(path) {
		return jsonx.Indent(root.String()) + "\n", nil
	}
	return encodeYAML(toYAML(root, ""))
}

// extend adds the items or members of more to the list or table under a top-level key. The rest of
// the file stays as it was written, comments too.
func extend(path, content, key string, more *jsonx.Value) (string, error) {
	if isJSON(path) {
		return extendJSON(content, key, more)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(content), &document); err != nil {
		return "", err
	}
	root, addition := document.Content[0], toYAML(more, "")
	at := 0
	for at < len(root.Content) && root.Content[at].Value != key {
		at += 2
	}
	if at == len(root.Content) {
		block, err := encodeYAML(toYAML(object(member(key, more)), ""))
		return strings.TrimRight(content, "\n") + "\n" + block, err
	}
	target := root.Content[at+1]
	if target.Kind != addition.Kind || target.Style&yaml.FlowStyle != 0 {
		// There is no line to put it on, so the file is laid out afresh.
		if target.Kind == addition.Kind {
			addition.Content = append(target.Content, addition.Content...)
		} else if target.ShortTag() != "!!null" {
			return "", errors.New("its " + key + " are not written out in it")
		}
		root.Content[at+1] = addition
		return encodeYAML(&document)
	}
	lines := strings.Split(strings.TrimRight(content, "\n"), "\n")
	end := len(lines)
	if at+2 < len(root.Content) {
		end = root.Content[at+2].Line - 1
	}
	for strings.TrimSpace(lines[end-1]) == "" || strings.HasPrefix(lines[end-1], "#") || lines[end-1] == "..." {
		end--
	}
	first := lines[target.Content[0].Line-1]
	if target.Anchor == "" {
		first = lines[target.Line-1]
	}
	indent := first[:len(first)-len(strings.TrimLeft(first, " "))]
	block, err := encodeYAML(addition)
	block = indent + strings.ReplaceAll(strings.TrimRight(block, "\n"), "\n", "\n"+indent)
	return strings.Join(slices.Insert(lines, end, block), "\n") + "\n", err
}

func extendJSON(content, key string, more *jsonx.Value) (string, error) {
	root, err := hujson.Parse([]byte(content))
	if err != nil {
		return "", err
	}
	var patch []*jsonx.Value
	add := func(pointer string, value *jsonx.Value) {
		patch = append(patch, object(member("op", text("add")), member("path", text(pointer)), member("value", value)))
	}
	if root.Find("/"+key) == nil {
		add("/"+key, &jsonx.Value{Kind: more.Kind})
	}
	for _, item := range more.Items {
		add("/"+key+"/-", item)
	}
	for _, m := range more.Members {
		add("/"+key+"/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(m.Key), m.Value)
	}
	if err := root.Patch([]byte(list(patch).String())); err != nil {
		return "", err
	}
	if root.IsStandard() {
		return jsonx.Indent(strings.TrimSpace(root.String())) + "\n", nil
	}
	root.Format()
	return root.String(), nil
}
