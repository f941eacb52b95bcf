package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

// HistoryLength is how many typed lines can be recalled.
const HistoryLength = 1000

const (
	historyVersion = 1
	// A longer entry stays out of the file, and a larger file is cut to half this size.
	maxHistoryEntry, maxHistoryFile = 32 << 10, 1 << 20
)

// A History is a file of what was typed at the prompt: one JSON object a line, oldest first.
type History struct {
	Path    string
	Secrets *secret.Redactor
}

type historyEntry struct {
	Version int    `json:"version"`
	Text    string `json:"text"`
}

// Load returns the latest entries, oldest first. It passes over a damaged line.
func (h History) Load() ([]string, error) {
	data, err := os.ReadFile(h.Path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var entries []string
	for line := range bytes.Lines(data) {
		var entry historyEntry
		err := json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &entry)
		if entry.Version > historyVersion {
			return nil, fmt.Errorf("%s has format version %d, and this program reads version %d; upgrade it", h.Path, entry.Version, historyVersion)
		}
		if err == nil && entry.Text != "" {
			entries = append(entries, entry.Text)
		}
	}
	return entries[max(0, len(entries)-HistoryLength):], nil
}

// Append adds an entry, without its secrets. Several processes may share the file.
func (h History) Append(ctx context.Context, text string) error {
	if len(text) > maxHistoryEntry {
		return nil
	}
	line, err := jsonx.Marshal(historyEntry{historyVersion, secretsTypedIn(text).Redact(h.Secrets.Redact(text))})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(h.Path), privateDir); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	lock := flock.New(h.Path+".lock", flock.SetPermissions(privateFile))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", h.Path, err)
	}
	defer lock.Close()
	old, err := os.ReadFile(h.Path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if len(old) > 0 && old[len(old)-1] != '\n' {
		line = slices.Insert(line, 0, '\n')
	}
	if line = append(line, '\n'); len(old) > maxHistoryFile {
		_, recent, _ := bytes.Cut(old[len(old)-maxHistoryFile/2:], []byte("\n"))
		return replaceFile(h.Path, append(recent, line...))
	}
	file, err := os.OpenFile(h.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, privateFile)
	if err != nil {
		return err
	}
	_ = file.Chmod(privateFile) // Some file systems have no modes.
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// secretsTypedIn finds the secrets that a line such as /connect brings, which nothing has registered yet:
// those in a URL, in NAME=VALUE, and after --NAME or Bearer.
func secretsTypedIn(text string) *secret.Redactor {
	found, previous := &secret.Redactor{}, ""
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, `"'`)
		name, value, _ := strings.Cut(word, "=")
		found.AddURL(word)
		found.AddURL(value)
		if strings.HasPrefix(text, "/connect ") {
			found.Add(secret.InPath(word))
			found.Add(secret.InPath(value))
		}
		if secret.IsName(name) {
			found.Add(strings.Trim(value, `"'`))
		}
		if strings.EqualFold(previous, "bearer") || (strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && secret.IsName(previous)) {
			found.Add(word)
		}
		previous = word
	}
	return found
}
