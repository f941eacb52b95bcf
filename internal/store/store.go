// Package store keeps what outlasts a run: conversations, trust and tokens. Only their owner can read its files.
package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/kunna-agent/kunna-agent/internal/secret"
)

const (
	privateFile = 0o600
	privateDir  = 0o700
)

// A Store is a state folder.
type Store struct {
	Dir     string
	Secrets *secret.Redactor
}

// lockPath is the file to lock for path. On Windows a lock on the file itself would shut out its own writer.
func lockPath(path string) string {
	if runtime.GOOS == "windows" {
		return path + ".lock"
	}
	return path
}

// replaceFile writes a private file whole or not at all.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), privateDir); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	return nil
}

// FirstRun reports true once for a state folder.
func (s Store) FirstRun() bool {
	_, err := os.Stat(s.Dir)
	return errors.Is(err, os.ErrNotExist) && os.MkdirAll(s.Dir, privateDir) == nil
}
