package store

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
)

const extension = ".jsonl"

// Saved is a conversation as its file leaves it.
type Saved struct {
	ID      string
	Created time.Time
	// Model answered the last turn. System is the user's own system prompt, or "".
	Model, System string
	Turns         []budget.Turn
	Pins          []mcpctx.Attachment
	Documents     map[string]*llm.Document

	size int64
}

// An Entry is a saved conversation that has not been read.
type Entry struct {
	ID      string
	Updated time.Time
}

func (s Store) conversationPath(id string) string {
	return filepath.Join(s.Dir, "conversations", id+extension)
}

// Conversations lists the saved conversations, the last used first.
func (s Store) Conversations() ([]Entry, error) {
	files, err := os.ReadDir(filepath.Join(s.Dir, "conversations"))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var entries []Entry
	for _, file := range files {
		id, named := strings.CutSuffix(file.Name(), extension)
		if info, err := file.Info(); err == nil && named && !s.tornAtBirth(id, info.Size()) {
			entries = append(entries, Entry{id, info.ModTime()})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.ID, a.ID)) })
	return entries, err
}

// tornAtBirth reports whether a crash or a full disk left a file without even its first line.
func (s Store) tornAtBirth(id string, size int64) bool {
	const longestHeader = 256
	if size > longestHeader {
		return false
	}
	data, err := os.ReadFile(s.conversationPath(id))
	return err == nil && !slices.Contains(data, '\n') && !json.Valid(data)
}

// resolve takes an ID, a part of one that is unique, or "" for the last conversation.
func (s Store) resolve(id string) (string, error) {
	entries, err := s.Conversations()
	if err != nil {
		return "", err
	}
	matches := slices.DeleteFunc(entries, func(e Entry) bool { return !strings.Contains(e.ID, id) })
	switch {
	case len(matches) == 0 && id == "":
		return "", fault.Usage.Errorf("there is no saved conversation to continue; leave out --continue to start one")
	case len(matches) == 0:
		return "", fault.Usage.Errorf("no saved conversation has the ID %q; `%s log` lists them", id, config.Program)
	case slices.ContainsFunc(matches, func(e Entry) bool { return e.ID == id }):
		return id, nil
	case len(matches) > 1 && id != "":
		return "", fault.Usage.Errorf("%d saved conversations match %q; give more of the ID", len(matches), id)
	}
	return matches[0].ID, nil
}

// Load reads a conversation by its ID, a unique part of it, or "" for the last. A torn last line is ignored.
func (s Store) Load(id string) (*Saved, error) {
	if _, err := os.Stat(s.conversationPath(id)); err != nil || id == "" || strings.ContainsAny(id, `/\`) {
		if id, err = s.resolve(id); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(s.conversationPath(id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	saved := &Saved{ID: id, Documents: map[string]*llm.Document{}}
	for lines, number := bufio.NewReader(file), 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && number > 1 {
			return saved, nil
		}
		if err == nil {
			err = saved.apply(line, number == 1)
		} else if errors.Is(err, io.EOF) {
			err = cmp.Or(saved.apply(line, true), errors.New("nothing was saved in this conversation"))
		}
		if _, atEnd := lines.Peek(1); err != nil && atEnd != nil && number > 1 {
			return saved, nil
		} else if err != nil {
			return nil, fault.Usage.Errorf("%s:%d: %w", file.Name(), number, err)
		}
		saved.size += int64(len(line))
	}
}

func (s *Saved) apply(line []byte, first bool) error {
	var entry record
	err := json.Unmarshal(line, &entry)
	switch {
	case first && entry.Version > Version:
		return fmt.Errorf("this conversation has format version %d, and this release reads up to %d; upgrade %s", entry.Version, Version, config.Program)
	case err != nil || (first && entry.Type != typeHeader):
		return errors.New("this line is damaged; the lines before it will open if it and the rest are removed")
	}
	switch entry.Type {
	case typeHeader:
		s.Created = entry.Time
	case typeDocument:
		if d := entry.Document; d != nil {
			s.Documents[d.Ref] = &llm.Document{Ref: d.Ref, Name: d.Name, MIME: d.MIME, Text: d.Text, Resource: d.Resource, Image: d.Image}
		}
	case typeTurn, typeStep:
		if len(entry.Messages) > 0 && (entry.Type == typeTurn || len(s.Turns) == 0) {
			s.Turns, s.Model = append(s.Turns, nil), entry.Model
		}
		for _, stored := range entry.Messages {
			s.Turns[len(s.Turns)-1] = append(s.Turns[len(s.Turns)-1], s.message(stored))
		}
	case typePins:
		s.Pins = nil
		for _, stored := range entry.Pins {
			attachment := mcpctx.Attachment{Server: stored.Server, URI: stored.URI, Path: stored.Path}
			for _, ref := range stored.Refs {
				if doc := s.Documents[ref]; doc != nil {
					attachment.Docs = append(attachment.Docs, doc)
				}
			}
			s.Pins = append(s.Pins, attachment)
		}
	case typeRewind:
		s.Turns = s.Turns[:max(0, min(entry.Turns, len(s.Turns)))]
	case typeSystem:
		s.System = entry.Text
	}
	return nil
}

func (s *Saved) message(stored message) llm.Message {
	m := llm.Message{Role: stored.Role, Calls: stored.Calls, Reasoning: stored.Reasoning, Echo: stored.Echo, CallID: stored.CallID, Found: stored.Found}
	for _, p := range stored.Parts {
		m.Parts = append(m.Parts, llm.Part{Text: p.Text, Doc: s.Documents[p.Ref], Image: p.Image, Focus: p.Focus})
	}
	return m
}
