package store

import (
	"time"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// Version is the format of saved conversations that is written, and the newest that is read.
const Version = 1

// The types of record. A reader skips a type that it does not know.
const (
	typeHeader   = "conversation"
	typeDocument = "document"
	typeTurn     = "turn"
	typeStep     = "step"
	typePins     = "pins"
	typeRewind   = "rewind"
	typeSystem   = "system"
)

// A record is one line of a saved conversation. These types are the format: they change only with Version.
type record struct {
	Type    string    `json:"type"`
	Version int       `json:"version,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Model   string    `json:"model,omitempty"`

	Document *document `json:"document,omitempty"`
	Messages []message `json:"messages,omitempty"`
	Pins     []pin     `json:"pins,omitempty"`
	// Turns is how many a rewind keeps.
	Turns int    `json:"turns,omitempty"`
	Text  string `json:"text,omitempty"`
}

type document struct {
	Ref      string     `json:"ref"`
	Name     string     `json:"name"`
	MIME     string     `json:"mime,omitempty"`
	Text     string     `json:"text"`
	Resource bool       `json:"resource,omitempty"`
	Image    *llm.Image `json:"image,omitempty"`
}

type message struct {
	Role      llm.Role   `json:"role"`
	Parts     []part     `json:"parts"`
	Calls     []llm.Call `json:"calls,omitempty"`
	Reasoning string     `json:"reasoning,omitempty"`
	Echo      *llm.Echo  `json:"echo,omitempty"`
	CallID    string     `json:"call_id,omitempty"`
	Found     []string   `json:"found,omitempty"`
}

type part struct {
	Text  string     `json:"text,omitempty"`
	Ref   string     `json:"ref,omitempty"`
	Focus *llm.Focus `json:"focus,omitempty"`
	Image *llm.Image `json:"image,omitempty"`
}

type pin struct {
	Server string   `json:"server,omitempty"`
	URI    string   `json:"uri"`
	Path   string   `json:"path,omitempty"`
	Refs   []string `json:"refs"`
}
