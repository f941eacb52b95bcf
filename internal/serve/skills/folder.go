// Package skills is an MCP server for a folder of skills, documents and prompt templates.
package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

const (
	// maxFile is the largest file that is served. As base64 it still fits the SDKs' usual 16 MiB message.
	maxFile = 10 << 20
	// A scan is used for this many times as long as it took, so a small folder is always fresh.
	scanLife = 10
)

// A Folder is the served folder. Every read goes through its root, so none leads outside.
// It is safe for concurrent use.
type Folder struct {
	root *os.Root
	// path is absolute, and holds no links.
	path string
	warn func(string)

	mu      sync.Mutex
	latest  *contents
	expires time.Time
	warned  map[string]bool
}

// Open scans a folder. Warn is told, once each, of what cannot be served as it stands. The caller closes it.
func Open(dir string, warn func(string)) (*Folder, error) {
	path, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	f := &Folder{path: path, warn: warn, warned: map[string]bool{}}
	if err == nil {
		f.root, err = os.OpenRoot(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usage.Errorf("there is no folder %s; check the path", dir)
	} else if err != nil {
		return nil, fault.Usage.Errorf("cannot serve %s: %w; name a folder that you can read", dir, err)
	}
	all, err := f.contents()
	if err == nil && len(all.files) == 0 {
		err = fmt.Errorf("%s holds no library; each folder in it is one, as in %s", dir, filepath.Join(dir, "LIBRARY", "SKILL", skillFile))
	}
	if err != nil {
		return nil, fault.Usage.Wrap(errors.Join(err, f.Close()))
	}
	return f, nil
}

// Close lets go of the folder.
func (f *Folder) Close() error { return f.root.Close() }

// contents returns what the folder holds now, or did a moment ago.
func (f *Folder) contents() (*contents, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	if began.Before(f.expires) {
		return f.latest, nil
	}
	s := scanner{folder: f, earlier: f.latest}
	all, err := s.scan()
	if err != nil {
		return nil, err
	}
	for _, warning := range s.warnings {
		if !f.warned[warning] {
			f.warned[warning] = true
			f.warn(warning)
		}
	}
	f.latest, f.expires = all, time.Now().Add(scanLife*time.Since(began))
	return all, nil
}

// read returns a file that a scan found. Its errors do not tell where the folder is.
func (f *Folder) read(of *file) ([]byte, error) {
	if of.size > maxFile {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; split it", of.path, maxFile>>20)
	}
	opened, err := f.root.Open(filepath.FromSlash(of.target))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", of.path, errors.Unwrap(err))
	}
	defer opened.Close()
	data, err := textfile.ReadAll(opened, of.path, maxFile)
	if located, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w", of.path, located.Err)
	}
	return data, err
}
