// Package prompts holds every word that the model is told, and the bundled templates.
package prompts

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed model/*.md templates/*.md
var files embed.FS

// A Phrase names one section of a file under model/. Sections start with a line "## NAME".
type Phrase string

// With returns the phrase with each {{name}} replaced. Its arguments are names and values in turn.
// An unknown phrase is a defect, and panics.
func (p Phrase) With(pairs ...string) string {
	file, name, _ := strings.Cut(string(p), "/")
	content, err := files.ReadFile("model/" + file + ".md")
	_, text, found := strings.Cut(string(content), "## "+name+"\n")
	if err != nil || !found {
		panic("prompts: no phrase " + string(p))
	}
	text, _, _ = strings.Cut(text, "\n## ")
	marked := make([]string, len(pairs))
	for i, word := range pairs {
		if marked[i] = word; i%2 == 0 {
			marked[i] = "{{" + word + "}}"
		}
	}
	return strings.NewReplacer(marked...).Replace(strings.TrimSpace(text))
}

// String returns a phrase that has no placeholders.
func (p Phrase) String() string { return p.With() }

// Templates returns the bundled template files.
func Templates() fs.FS {
	templates, _ := fs.Sub(files, "templates") // Sub fails only for a malformed name.
	return templates
}
