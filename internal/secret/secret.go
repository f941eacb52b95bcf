// Package secret removes known secrets from text by value.
package secret

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

// Shorter values are ordinary words and numbers too often to be replaced everywhere.
const minLength = 6

// A Redactor knows the secrets of one process. It is safe for concurrent use; nil knows none.
type Redactor struct {
	mu     sync.RWMutex
	values []string // longest first
}

// Add registers a secret, in the spellings that JSON and URLs give it. "Bearer X" registers X. Each line of
// a longer secret is registered too, since logs are shown by the line.
func (r *Redactor) Add(value string) {
	if scheme, token, ok := strings.Cut(strings.TrimSpace(value), " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = token
	}
	if value = strings.TrimSpace(value); r == nil || len(value) < minLength {
		return
	}
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			r.Add(line)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range spellings(value) {
		if !slices.Contains(r.values, form) {
			r.values = append(r.values, form)
		}
	}
	slices.SortStableFunc(r.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// spellings returns a value as URLs and the common JSON encoders write it, and each of those inside JSON again.
func spellings(value string) []string {
	escape := func(text string) string { quoted := jsonx.Quote(text); return quoted[1 : len(quoted)-1] }
	plain := escape(value)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < utf8.RuneSelf {
			ascii.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	html := strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(plain)
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value)}
	for _, form := range []string{plain, ascii.String(), html, strings.ReplaceAll(plain, "/", `\/`)} {
		forms = append(forms, form, escape(form), escape(escape(form)))
	}
	return forms
}

// AddURL registers the password and the secret parameters of an address.
func (r *Redactor) AddURL(address string) {
	for _, value := range InURL(address) {
		r.Add(value)
	}
}

// Redact replaces every known secret in text.
func (r *Redactor) Redact(text string) string {
	if r == nil {
		return text
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, value := range r.values {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return text
}

// Stream redacts the next piece of streamed text. It holds back an end that may begin a
// secret; put that before the following piece.
func (r *Redactor) Stream(text string) (ready, held string) {
	if r == nil {
		return text, ""
	}
	text = r.Redact(text)
	r.mu.RLock()
	defer r.mu.RUnlock()
	cut := len(text)
	for _, value := range r.values {
		for at := max(0, len(text)-len(value)+1); at < cut; at++ {
			if strings.HasPrefix(value, text[at:]) {
				cut = at
			}
		}
	}
	return text[:cut], text[cut:]
}

// RedactJSON is Redact for JSON, which stays valid because only its strings are changed.
func (r *Redactor) RedactJSON(text string) string {
	redacted := r.Redact(text)
	if redacted == text {
		return text
	}
	value, err := jsonx.Parse(text)
	if err != nil {
		return redacted
	}
	r.redactStrings(value)
	return value.String()
}

func (r *Redactor) redactStrings(value *jsonx.Value) {
	if value.Is(jsonx.String) {
		value.Text = r.Redact(value.Text)
	}
	for _, item := range value.Items {
		r.redactStrings(item)
	}
	for i, member := range value.Members {
		value.Members[i].Key = r.Redact(member.Key)
		r.redactStrings(member.Value)
	}
}
