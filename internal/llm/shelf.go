package llm

import (
	"strconv"
	"sync"
)

// A Shelf holds a conversation's documents by ref, so that what was cut can be read later.
// The zero value is empty, and it is safe for concurrent use.
type Shelf struct {
	mu        sync.Mutex
	documents map[string]*Document
	numbered  int
}

// Add shelves a document, and gives it the next ref if it has none.
func (s *Shelf) Add(doc *Document) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.documents == nil {
		s.documents = map[string]*Document{}
	}
	for doc.Ref == "" {
		s.numbered++
		if ref := "r" + strconv.Itoa(s.numbered); s.documents[ref] == nil {
			doc.Ref = ref
		}
	}
	s.documents[doc.Ref] = doc
}

// AddAll shelves the documents in messages, in order.
func (s *Shelf) AddAll(messages []Message) {
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.Doc != nil {
				s.Add(part.Doc)
			}
		}
	}
}

// Get returns the document with a ref, or nil.
func (s *Shelf) Get(ref string) *Document {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.documents[ref]
}
