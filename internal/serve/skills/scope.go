package skills

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

// A Ceiling narrows what is served. A file must match one value of each list that has any.
type Ceiling struct{ Libraries, Categories, Tags []string }

// NewCeiling reads lists whose values may each hold several, with commas between them.
func NewCeiling(libraries, categories, tags []string) Ceiling {
	return Ceiling{splitLabels(libraries), splitLabels(categories), splitLabels(tags)}
}

// admits judges what a skill ships by the skill's front matter, and any other file by its own.
func (c Ceiling) admits(f *file) bool {
	labelled := f
	if f.skill != nil {
		labelled = f.skill
	}
	return anyOf(c.Libraries, f.library()) && anyOf(c.Categories, labelled.categories...) && anyOf(c.Tags, labelled.tags...)
}

func anyOf(wanted []string, own ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(want string) bool {
		return slices.ContainsFunc(own, func(has string) bool { return strings.EqualFold(want, has) })
	})
}

// A Scope is what one connection gets.
type Scope struct {
	// Ceilings all hold at once.
	Ceilings []Ceiling
	// NoResources and NoPrompts mean that the client cannot use those, so their mirrors are listed.
	NoResources, NoPrompts bool
}

func (s Scope) admits(f *file) bool {
	return !slices.ContainsFunc(s.Ceilings, func(c Ceiling) bool { return !c.admits(f) })
}

// ParseOff reads on or off, and reports whether it is off.
func ParseOff(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "on", "true", "yes", "1":
		return false, nil
	case "off", "false", "no", "0":
		return true, nil
	}
	return false, fmt.Errorf("expected on or off, not %q", text)
}

// For returns the scope of a request, whose URL can narrow this one but never widen it.
func (s Scope) For(request *http.Request) (Scope, error) {
	// Request.URL.Query would drop a malformed ceiling in silence.
	query, err := url.ParseQuery(request.URL.RawQuery)
	if err != nil {
		return s, fmt.Errorf("the URL's query is malformed: %w", err)
	}
	either := func(one, several string) []string { return slices.Concat(query[one], query[several]) }
	s.Ceilings = append(slices.Clip(s.Ceilings), NewCeiling(either("library", "libraries"), either("category", "categories"), either("tag", "tags")))
	for _, toggle := range []struct {
		key, header string
		off         *bool
	}{{"resources", "X-MCP-Resources", &s.NoResources}, {"prompts", "X-MCP-Prompts", &s.NoPrompts}} {
		source, text := toggle.header, request.Header.Get(toggle.header)
		if text == "" {
			source, text = "?"+toggle.key, query.Get(toggle.key)
		}
		if text == "" {
			continue
		}
		if *toggle.off, err = ParseOff(text); err != nil {
			return s, fmt.Errorf("%s: %w", source, err)
		}
	}
	return s, nil
}

// Check refuses a ceiling that names a library which the folder lacks, and warns of one that leaves nothing.
func (f *Folder) Check(ceiling Ceiling) error {
	all, err := f.view(Scope{})
	if err != nil {
		return err
	}
	known := all.libraries()
	for _, name := range ceiling.Libraries {
		if !anyOf([]string{name}, known...) {
			return fault.Usage.Errorf("there is no library %q%s; the libraries are %s", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
	}
	if !slices.ContainsFunc(all.files, ceiling.admits) {
		f.warn("no front matter has those categories and tags, so nothing is served")
	}
	return nil
}
