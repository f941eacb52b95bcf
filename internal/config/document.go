package config

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// Open reads a YAML, JSON or TOML file. JSON may have comments and trailing commas.
func Open(path string) (Node, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Node{}, fault.Usage.Wrap(err)
	}
	return Parse(path, text)
}

// Parse is Open for text that has already been read.
func Parse(path, text string) (Node, error) {
	var (
		root *yaml.Node
		line int
		err  error
	)
	start := strings.TrimSpace(text)
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case start == "":
		return Node{File: path}, nil
	case extension == ".toml":
		root, line, err = parseTOML(text)
	case extension == ".json" || extension == ".jsonc" || (!isYAML(path) && (start[0] == '{' || strings.HasPrefix(start, "//"))):
		root, line, err = parseJSON(text)
	default:
		root, line, err = parseYAML(text)
	}
	if err != nil {
		return Node{}, fault.Usage.Errorf("%s:%d: %w%s", path, max(line, 1), err, pasteHint(text))
	}
	node := Node{File: path, yaml: root}
	budget := maxExpandedNodes + len(text)
	return node, node.check(0, &budget)
}

// pasteHint names what copying from a web page or a chat leaves in a file.
func pasteHint(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return "; remove the ``` lines around the text"
	}
	if at := strings.IndexAny(text, "\u00a0“”"); at >= 0 {
		return fmt.Sprintf("; line %d has a no-break space or a curly quote, which may be the cause", 1+strings.Count(text[:at], "\n"))
	}
	return ""
}

func isYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}

// splitLine takes the line number out of a parser's message.
func splitLine(err error) (int, error) {
	match := regexp.MustCompile(`(?s)^(?:yaml|hujson): (?:line (\d+)(?:, column \d+)?: )?(.*)`).FindStringSubmatch(err.Error())
	if match == nil {
		return 0, err
	}
	line, _ := strconv.Atoi(match[1]) // A message without a line gets line 0.
	return line, errors.New(match[2])
}

func parseYAML(text string) (*yaml.Node, int, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, 0, nil // Only comments.
	} else if err != nil {
		line, cause := splitLine(err)
		if strings.Contains(text, "\n\t") {
			cause = fmt.Errorf("%w; YAML is indented with spaces, not tabs", cause)
		}
		if strings.Contains(cause.Error(), "expected ',' or") || strings.Contains(cause.Error(), "mapping values") {
			cause = fmt.Errorf("%w; put text that holds any of ? : , { } in quotes", cause)
		}
		return nil, line, cause
	}
	if decoder.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		return nil, second.Line, errors.New("a second YAML document starts here; put it in a file of its own")
	}
	return first.Content[0], 0, nil
}

func parseJSON(text string) (*yaml.Node, int, error) {
	if errors.Is(jsonx.Check(text), jsonx.ErrTooDeep) {
		return nil, 0, errTooDeep
	}
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		line, cause := splitLine(err)
		if strings.Contains(cause.Error(), "invalid literal") && strings.Contains(cause.Error(), `\`) {
			cause = fmt.Errorf(`%w; in JSON a backslash is written \\`, cause)
		}
		return nil, line, cause
	}
	var newlines []int
	for at := range len(text) {
		if text[at] == '\n' {
			newlines = append(newlines, at)
		}
	}
	return fromJSON(value, newlines), 0, nil
}

func fromJSON(value hujson.Value, newlines []int) *yaml.Node {
	node := &yaml.Node{Line: sort.SearchInts(newlines, value.StartOffset) + 1}
	switch typed := value.Value.(type) {
	case *hujson.Object:
		node.Kind = yaml.MappingNode
		for _, member := range typed.Members {
			node.Content = append(node.Content, fromJSON(member.Name, newlines), fromJSON(member.Value, newlines))
		}
	case *hujson.Array:
		node.Kind = yaml.SequenceNode
		for _, element := range typed.Elements {
			node.Content = append(node.Content, fromJSON(element, newlines))
		}
	case hujson.Literal:
		if node.Kind, node.Value = yaml.ScalarNode, typed.String(); typed.Kind() == '"' {
			node.Tag = "!!str"
		}
	}
	return node
}

func parseTOML(text string) (*yaml.Node, int, error) {
	var document map[string]any
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		line := 0
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, line, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}
	var root yaml.Node
	if err := root.Encode(document); err != nil {
		return nil, 0, err
	}
	locateTOML(&root, strings.Split(text, "\n"), 1)
	return &root, 0, nil
}

// locateTOML gives each key the first line from its parent's on that names it, since the decoder keeps no positions.
func locateTOML(node *yaml.Node, lines []string, line int) {
	node.Line = line
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			line = node.Line
			for at := line - 1; at < len(lines); at++ {
				if key, _, _ := strings.Cut(lines[at], "="); strings.Contains(key, child.Value) {
					line = at + 1
					break
				}
			}
		}
		locateTOML(child, lines, line)
	}
}
