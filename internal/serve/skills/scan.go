package skills

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	skillFile  = "SKILL.md"
	promptsDir = "prompts"
	// maxEntries stops the scan of a folder that was named by mistake, such as a home.
	maxEntries = 100_000
)

// A file is one that can be served. Its paths are from the served folder, so they start with a library.
type file struct {
	// target is path with its links followed.
	path, target string
	size         int64
	modified     time.Time
	// skill is the SKILL.md of the skill that the file is in, which may be the file itself, or nil.
	skill *file
	about
	// prompt is the name of a template.
	prompt string
}

func (f *file) isSkill() bool { return f.skill == f }

func (f *file) library() string {
	library, _, _ := strings.Cut(f.path, "/")
	return library
}

// The contents of a folder are never changed.
type contents struct {
	files  []*file
	byPath map[string]*file
}

type scanner struct {
	folder *Folder
	// earlier, which may be nil, saves reading the files that have not changed.
	earlier  *contents
	found    contents
	entries  int
	warnings []string
}

func (s *scanner) warnf(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func (s *scanner) scan() (*contents, error) {
	s.found.byPath = map[string]*file{}
	if err := s.walk(".", ".", nil); err != nil {
		return nil, err
	}
	// A link must not reveal what is not served under its own name, such as a hidden file.
	s.found.files = slices.DeleteFunc(s.found.files, func(f *file) bool {
		unserved := s.found.byPath[f.target] == nil
		if unserved {
			s.warnf("%s is left out: it links to a file that is hidden or in no library", f.path)
			delete(s.found.byPath, f.path)
		}
		return unserved
	})
	s.namePrompts()
	return &s.found, nil
}

// walk adds what is in the folder dir, which really is target, and lies within skill.
func (s *scanner) walk(dir, target string, skill *file) error {
	entries, err := fs.ReadDir(s.folder.root.FS(), target)
	if err != nil {
		s.warnf("%s is left out: %v", dir, err)
	}
	if s.entries += len(entries); s.entries > maxEntries {
		return fmt.Errorf("the folder holds more than the limit of %d files; serve a smaller one", maxEntries)
	}
	var files, folders []*file
	for _, entry := range entries {
		f, mode := s.examine(dir, target, entry)
		switch {
		case f == nil:
		case mode.IsDir():
			folders = append(folders, f)
		case !mode.IsRegular():
		case dir == ".":
			if strings.EqualFold(entry.Name(), skillFile) {
				s.warnf("%s is in no library; serve the folder above this one", f.path)
			}
		case slices.Contains([]string{indexName, filesName, manifestName}, entry.Name()):
			s.warnf("%s is left out: that address is the server's own; rename it", f.path)
		default:
			if files = append(files, f); strings.EqualFold(entry.Name(), skillFile) {
				skill = f
			}
		}
	}
	for _, f := range files {
		f.skill = skill
		s.describe(f)
		s.found.files, s.found.byPath[f.path] = append(s.found.files, f), f
	}
	for _, f := range folders {
		if err := s.walk(f.path, f.target, skill); err != nil {
			return err
		}
	}
	return nil
}

// examine follows a link, and returns nil for what is not served.
func (s *scanner) examine(dir, target string, entry fs.DirEntry) (*file, fs.FileMode) {
	name := entry.Name()
	if strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}, name) {
		return nil, 0
	}
	f := &file{path: path.Join(dir, name), target: path.Join(target, name)}
	info, err := entry.Info()
	if entry.Type()&fs.ModeSymlink != 0 {
		var resolved string
		if resolved, err = filepath.EvalSymlinks(filepath.Join(s.folder.path, f.target)); err == nil {
			resolved, err = filepath.Rel(s.folder.path, resolved)
		}
		if err != nil || !filepath.IsLocal(resolved) {
			s.warnf("%s is left out: the link leads outside the folder, or nowhere", f.path)
			return nil, 0
		}
		f.target = filepath.ToSlash(resolved)
		info, err = s.folder.root.Stat(resolved)
		// Links to folders are followed one deep and never upwards, so that none can loop.
		if err == nil && info.IsDir() && (dir != target || f.target == "." || within(dir, f.target)) {
			s.warnf("%s is left out: the link leads to a folder above it, or is inside another link", f.path)
			return nil, 0
		}
	}
	if err != nil {
		s.warnf("%s is left out: %v", f.path, err)
		return nil, 0
	}
	f.size, f.modified = info.Size(), info.ModTime()
	return f, info.Mode()
}

// within reports whether a path is a folder or inside it.
func within(name, folder string) bool {
	rest, found := strings.CutPrefix(name, folder)
	return found && (rest == "" || rest[0] == '/')
}

// describe reads the front matter of skills, templates and documents, but not of what a skill ships.
func (s *scanner) describe(f *file) {
	extension := strings.ToLower(path.Ext(f.path))
	isMarkdown := extension == ".md" || extension == ".markdown"
	isTemplate := within(f.path, f.library()+"/"+promptsDir) && (f.skill == nil || path.Dir(f.skill.path) == f.library()) &&
		(isMarkdown || extension == ".txt" || extension == ".prompt") && !strings.EqualFold(path.Base(f.path), "README.md")
	if !f.isSkill() && !isTemplate && (f.skill != nil || !isMarkdown) {
		return
	}
	if s.earlier != nil {
		if old := s.earlier.byPath[f.path]; old != nil && old.target == f.target && old.size == f.size && old.modified.Equal(f.modified) &&
			(old.skill == nil) == (f.skill == nil) {
			f.about = old.about
			return
		}
	}
	data, err := s.folder.read(f)
	if err == nil {
		f.about, err = readAbout(f.path, data, isTemplate)
	}
	if err != nil {
		s.warnf("%v", err)
	}
}

// namePrompts names each template after its file, or after its whole path where that name is taken twice.
func (s *scanner) namePrompts() {
	uses := map[string]int{}
	templates := slices.DeleteFunc(slices.Clone(s.found.files), func(f *file) bool { return f.template == nil })
	for _, f := range templates {
		uses[f.template.Name]++
	}
	for _, f := range templates {
		if f.prompt = f.template.Name; uses[f.prompt] > 1 {
			inner := strings.TrimPrefix(strings.TrimSuffix(f.path, ".md"), f.library()+"/"+promptsDir)
			f.prompt = f.library() + strings.ReplaceAll(inner, "/", ".")
		}
	}
}
