package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

// A Journal appends to one saved conversation. Its file appears with the first turn. What could not
// be written is kept and tried again with the next record.
type Journal struct {
	ID string

	path    string
	secrets *secret.Redactor
	file    *os.File
	lock    *flock.Flock
	// size is the length of the whole lines in the file.
	size    int64
	pending bytes.Buffer
	started bool
	saved   map[string]bool
}

// NewJournal starts a conversation.
func (s Store) NewJournal() *Journal {
	now := time.Now()
	id := now.UTC().Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:6])
	j := &Journal{ID: id, path: s.conversationPath(id), secrets: s.Secrets, saved: map[string]bool{}}
	j.queue(record{Type: typeHeader, Version: Version, Time: now})
	return j
}

// Resume opens a saved conversation to go on with it. If another process has it open, the journal
// is a copy under a new ID.
func (s Store) Resume(id string) (*Journal, *Saved, error) {
	id, err := s.resolve(id)
	if err != nil {
		return nil, nil, err
	}
	j := &Journal{ID: id, path: s.conversationPath(id), secrets: s.Secrets, started: true}
	inUse := j.open()
	saved, err := s.Load(id)
	if err != nil {
		return nil, nil, errors.Join(err, j.Close())
	}
	if j.size = saved.size; inUse != nil {
		whole, err := os.ReadFile(j.path)
		if err != nil {
			return nil, nil, err
		}
		j = s.NewJournal()
		j.pending.Reset()
		j.pending.Write(whole[:min(saved.size, int64(len(whole)))])
	}
	j.saved = map[string]bool{}
	for _, doc := range saved.Documents {
		j.saved[doc.Ref] = true
	}
	return j, saved, nil
}

// Saved reports whether the conversation has a file, or is waiting to get one.
func (j *Journal) Saved() bool { return j.started }

// Messages saves a turn's opening, or a finished step.
func (j *Journal) Messages(opensTurn bool, model string, messages []llm.Message) error {
	entry := record{Type: typeStep}
	if opensTurn {
		entry = record{Type: typeTurn, Time: time.Now(), Model: model}
	}
	for _, m := range messages {
		stored := message{m.Role, []part{}, slices.Clone(m.Calls), j.secrets.Redact(m.Reasoning), m.Echo, m.CallID, m.Found}
		for i := range stored.Calls {
			stored.Calls[i].Arguments = j.secrets.RedactJSON(stored.Calls[i].Arguments)
		}
		if stored.Reasoning != m.Reasoning {
			stored.Echo = nil // It holds the same text.
		}
		for _, p := range m.Parts {
			kept := part{Text: j.secrets.Redact(p.Text), Ref: j.document(p.Doc), Image: p.Image}
			if p.Focus != nil {
				kept.Focus = &llm.Focus{Query: j.secrets.Redact(p.Focus.Query), Offset: p.Focus.Offset}
			}
			stored.Parts = append(stored.Parts, kept)
		}
		entry.Messages = append(entry.Messages, stored)
	}
	j.started = true
	return j.write(entry)
}

// Pins saves the set of pins.
func (j *Journal) Pins(pins []mcpctx.Attachment) error {
	entry := record{Type: typePins}
	for _, attachment := range pins {
		stored := pin{Server: attachment.Server, URI: j.secrets.Redact(attachment.URI), Path: attachment.Path}
		for _, doc := range attachment.Docs {
			stored.Refs = append(stored.Refs, j.document(doc))
		}
		entry.Pins = append(entry.Pins, stored)
	}
	return j.write(entry)
}

// Rewind saves that only the first turns are kept.
func (j *Journal) Rewind(turns int) error { return j.write(record{Type: typeRewind, Turns: turns}) }

// System saves the user's own system prompt; "" is the default.
func (j *Journal) System(text string) error {
	return j.write(record{Type: typeSystem, Text: j.secrets.Redact(text)})
}

// document saves a document the first time that it is used, and returns its ref.
func (j *Journal) document(doc *llm.Document) string {
	if doc == nil {
		return ""
	}
	if !j.saved[doc.Ref] {
		j.saved[doc.Ref] = true
		j.queue(record{Type: typeDocument, Document: &document{doc.Ref, j.secrets.Redact(doc.Name), doc.MIME, j.secrets.Redact(doc.Text), doc.Resource, doc.Image}})
	}
	return doc.Ref
}

func (j *Journal) queue(entry record) {
	encoder := json.NewEncoder(&j.pending)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(entry) // A record holds only strings, numbers and JSON that has been checked.
}

func (j *Journal) write(entry record) error {
	j.queue(entry)
	if err := j.flush(); err != nil {
		return fmt.Errorf("cannot save the conversation: %w. It stays in memory, and saving is tried again after each step", err)
	}
	return nil
}

// flush first cuts off any torn line that an earlier failure left.
func (j *Journal) flush() error {
	if !j.started || j.pending.Len() == 0 {
		return nil
	}
	if j.file == nil {
		if err := j.open(); err != nil {
			return err
		}
	}
	if err := j.file.Truncate(j.size); err != nil {
		return err
	}
	written, err := j.file.WriteAt(j.pending.Bytes(), j.size)
	if err != nil {
		return err
	}
	j.size, j.pending = j.size+int64(written), bytes.Buffer{}
	return nil
}

func (j *Journal) open() error {
	if err := os.MkdirAll(filepath.Dir(j.path), privateDir); err != nil {
		return err
	}
	lock := flock.New(lockPath(j.path), flock.SetPermissions(privateFile))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return errors.Join(err, fmt.Errorf("%s is in use", j.path))
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, privateFile)
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	j.file, j.lock = file, lock
	return nil
}

// Close makes a last try at writing, and lets other processes have the conversation.
func (j *Journal) Close() error {
	err := j.flush()
	if j.file != nil {
		err = errors.Join(err, j.file.Close(), j.lock.Close())
		j.file, j.started = nil, false
	}
	return err
}
