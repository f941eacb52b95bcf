package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
)

const trustVersion = 1

// A trust record is the user's consent to one content of one file.
type trust struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (s Store) trustPath(path string) string {
	return filepath.Join(s.Dir, "trust", digest(path)[:32]+".json")
}

// Trusts reports whether the user has agreed to run the config at an absolute path, as it now reads.
func (s Store) Trusts(path, content string) bool {
	var saved trust
	data, err := os.ReadFile(s.trustPath(path))
	return err == nil && json.Unmarshal(data, &saved) == nil && saved == trust{trustVersion, path, digest(content)}
}

// Trust remembers that agreement.
func (s Store) Trust(path, content string) error {
	data, err := json.Marshal(trust{trustVersion, path, digest(content)})
	if err != nil {
		return err
	}
	return replaceFile(s.trustPath(path), data)
}
