package skills

import (
	"fmt"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/template"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// maxDescription is the limit of the Agent Skills format.
const maxDescription = 1024

// about is what a file says of itself.
type about struct {
	name, description string
	categories, tags  []string
	template          *template.Template
}

// readAbout returns as much as it could read, also beside an error.
func readAbout(path string, data []byte, isTemplate bool) (about, error) {
	text, isText := textfile.Decode(data)
	if !isText {
		return about{}, fmt.Errorf("%s is not a text file; save it as UTF-8", path)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	matter, body, err := template.FrontMatter(path, text)
	if err != nil {
		var mendErr error
		if matter, body, mendErr = template.FrontMatter(path, quoteLooseValues(text)); mendErr != nil {
			return about{}, fmt.Errorf("%w; until then it has no description, categories or tags", err)
		}
		text = quoteLooseValues(text)
	}
	a := about{
		name: words.Clip(scalar(lookUp(matter, "name", "title")), 100), description: scalar(lookUp(matter, "description")),
		categories: labels(lookUp(matter, "categories", "category")), tags: labels(lookUp(matter, "tags", "tag")),
	}
	if a.description = words.Clip(a.description, maxDescription); a.description == "" {
		first, _, _ := strings.Cut(strings.TrimSpace(body), "\n")
		a.description = words.Clip(strings.TrimLeft(first, "# "), 120)
	}
	if !isTemplate {
		return a, nil
	}
	if a.template, err = template.Parse(path, text); err != nil {
		a.template = nil
		return a, fmt.Errorf("%w; until then it is served as a document, not as a prompt", err)
	}
	return a, nil
}

// quoteLooseValues mends front matter as people often write it, and other readers of skills take
// it: "description: Use when: ..." without quotes, and tabs for indentation.
func quoteLooseValues(text string) string {
	lines, fences := strings.Split(text, "\n"), 0
	for i := 0; i < len(lines) && fences < 2; i++ {
		line := lines[i]
		if strings.TrimSpace(line) == "---" {
			fences++
		} else if rest := strings.TrimLeft(line, "\t"); rest != line {
			lines[i] = strings.Repeat("  ", len(line)-len(rest)) + rest
		} else if key, value, found := strings.Cut(line, ": "); found && !strings.ContainsAny(key, " #") {
			if _, err := config.Parse(".yaml", line); err != nil && !strings.HasPrefix(strings.TrimSpace(value), "[") {
				lines[i] = key + ": '" + strings.ReplaceAll(strings.TrimSpace(value), "'", "''") + "'"
			}
		}
	}
	return strings.Join(lines, "\n")
}

// lookUp finds a key in any letter case, at the top or under metadata.
func lookUp(matter config.Node, keys ...string) config.Node {
	for _, level := range []config.Node{matter, matter.Get("metadata")} {
		for _, key := range keys {
			for _, entry := range level.Entries() {
				if strings.EqualFold(entry.Key, key) && entry.Value.Exists() {
					return entry.Value
				}
			}
		}
	}
	return config.Node{}
}

// scalar is "" for a list or a mapping: other programs give these keys other shapes.
func scalar(node config.Node) string { return new(config.Reader).String(node) }

// labels reads a list, or words with commas between them.
func labels(node config.Node) []string {
	var values []string
	for _, item := range node.Items() {
		values = append(values, scalar(item))
	}
	return splitLabels(values)
}

func splitLabels(values []string) []string {
	var all []string
	for label := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if label = strings.TrimSpace(label); label != "" {
			all = append(all, label)
		}
	}
	return all
}
