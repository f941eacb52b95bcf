package skills

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/words"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// The words that a model reads.
const (
	instructions   prompts.Phrase = "skills/instructions"
	foldersTitle   prompts.Phrase = "skills/folders"
	skillsTitle    prompts.Phrase = "skills/skills"
	documentsTitle prompts.Phrase = "skills/documents"
	filesTitle     prompts.Phrase = "skills/files"
	promptsLine    prompts.Phrase = "skills/prompts"
	manifestTitle  prompts.Phrase = "skills/manifest"
	manifestEmpty  prompts.Phrase = "skills/manifest-empty"
	missed         prompts.Phrase = "skills/miss"
	missedAll      prompts.Phrase = "skills/miss-empty"
)

// An index with more entries beneath it than this leaves its folders' to their own indexes.
const flatIndex = 50

// An index is what lies beneath a library or a folder, at any depth.
type index struct {
	dir                          string
	skills, documents, templates []*file
}

func (v view) index(dir string) index {
	found := index{dir: dir}
	for _, f := range v.files {
		if within(f.path, dir) && f.path != dir {
			found.add(f)
		}
	}
	return found
}

func (x *index) add(f *file) {
	switch {
	case f.isSkill():
		x.skills = append(x.skills, f)
	case f.prompt != "":
		x.templates = append(x.templates, f)
	case f.skill == nil:
		x.documents = append(x.documents, f)
	}
}

func (x index) isLibrary() bool { return !strings.Contains(x.dir, "/") }

func (x index) empty() bool {
	return len(x.skills)+len(x.documents) == 0 && (len(x.templates) == 0 || !x.isLibrary())
}

// folderOf returns the folder directly in this one that holds a skill or a document, or "" if this one does.
func (x index) folderOf(f *file) string {
	entry := f.path
	if f.isSkill() {
		entry = path.Dir(entry)
	}
	if first, _, deeper := strings.Cut(strings.TrimPrefix(entry, x.dir+"/"), "/"); deeper && entry != x.dir {
		return x.dir + "/" + first
	}
	return ""
}

func (x index) folders() []index {
	var folders []index
	positions := map[string]int{"": -1}
	for _, f := range slices.Concat(x.skills, x.documents) {
		dir := x.folderOf(f)
		if _, seen := positions[dir]; !seen {
			positions[dir], folders = len(folders), append(folders, index{dir: dir})
		}
		if dir != "" {
			folders[positions[dir]].add(f)
		}
	}
	slices.SortFunc(folders, func(a, b index) int { return strings.Compare(a.dir, b.dir) })
	return folders
}

func skillName(skill *file) string { return cmp.Or(skill.name, path.Base(path.Dir(skill.path))) }

// summary counts what is inside, and names the first skills.
func (x index) summary() string {
	const named = 8
	var parts, names []string
	for _, skill := range x.skills[:min(len(x.skills), named)] {
		names = append(names, skillName(skill))
	}
	if len(x.skills) > named {
		names = append(names, "…")
	}
	if len(x.skills) > 0 {
		parts = append(parts, words.Count(len(x.skills), "skill")+" ("+strings.Join(names, ", ")+")")
	}
	if len(x.documents) > 0 {
		parts = append(parts, words.Count(len(x.documents), "document"))
	}
	if len(x.templates) > 0 {
		parts = append(parts, words.Count(len(x.templates), "prompt"))
	}
	return strings.Join(parts, ", ")
}

// A page is Markdown that the server writes.
type page struct{ strings.Builder }

func newPage(title string) *page {
	p := &page{}
	p.WriteString("# " + words.Clip(title, 400) + "\n")
	return p
}

// list writes a heading and its lines, if there are any.
func (p *page) list(heading string, lines []string) {
	if len(lines) > 0 {
		p.WriteString("\n" + heading + "\n\n- " + strings.Join(lines, "\n- ") + "\n")
	}
}

// linesOf keeps a space after each URI, so that no punctuation is taken for part of it.
func linesOf(files []*file) []string {
	lines := make([]string, len(files))
	for i, f := range files {
		note := words.Bytes(int(f.size))
		if f.isSkill() {
			note = skillName(f)
		}
		lines[i] = strings.TrimSpace(uriOf(f.path) + " (" + note + ") " + f.description)
	}
	return lines
}

func (x index) page() string {
	shown := func(files []*file) []string {
		if len(files) > flatIndex {
			files = slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return x.folderOf(f) != "" })
		}
		return linesOf(files)
	}
	var folders, names []string
	for _, folder := range x.folders() {
		folders = append(folders, uriOf(folder.dir, indexName)+" "+folder.summary())
	}
	p := newPage(x.dir)
	p.list(skillsTitle.String(), shown(x.skills))
	p.list(foldersTitle.String(), folders)
	if !x.isLibrary() {
		p.list(documentsTitle.String(), shown(x.documents))
	} else if len(x.documents) > 0 {
		p.list(documentsTitle.String(), []string{uriOf(x.dir, filesName) + " " + words.Count(len(x.documents), "file")})
	}
	for _, f := range x.templates {
		names = append(names, f.prompt)
	}
	if len(names) > 0 {
		p.WriteString("\n" + promptsLine.With("names", strings.Join(names, ", ")) + "\n")
	}
	return p.String()
}

func (x index) filesPage() string {
	p := newPage(x.dir)
	p.list(filesTitle.String()+":", linesOf(x.documents))
	return p.String()
}

func (v view) manifest(skill *file) string {
	p := newPage(skillName(skill))
	shipped := slices.DeleteFunc(slices.Clone(v.files), func(f *file) bool { return f.skill != skill || f == skill })
	if p.list(manifestTitle.With("uri", uriOf(skill.path)), linesOf(shipped)); len(shipped) == 0 {
		p.WriteString("\n" + manifestEmpty.With("uri", uriOf(skill.path)) + "\n")
	}
	return p.String()
}
