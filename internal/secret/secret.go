// Package secret removes known secrets from text by value.
package secret

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"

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

// IsName reports whether a variable, header, flag or parameter of this name holds a secret.
func IsName(name string) bool {
	name = strings.ToLower(name)
	has := func(part string) bool { return strings.Contains(name, part) }
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) > 1 && slices.Contains([]string{"file", "path", "dir", "url", "uri", "type", "mode", "method"}, words[len(words)-1]) {
		return false
	}
	return slices.ContainsFunc([]string{"token", "secret", "passw", "credential", "authorization", "cookie", "apikey", "bearer"}, has) ||
		slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains([]string{"key", "auth", "pat", "pass", "sig", "signature", "jwt"}, word) || strings.HasSuffix(word, "key")
		})
}

// Add registers a secret, in the spellings that JSON and URLs give it. "Bearer X" registers X.
func (r *Redactor) Add(value string) {
	if scheme, token, ok := strings.Cut(strings.TrimSpace(value), " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = token
	}
	if value = strings.TrimSpace(value); r == nil || len(value) < minLength {
		return
	}
	escape := func(text string) string { quoted := jsonx.Quote(text); return quoted[1 : len(quoted)-1] }
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range []string{value, escape(value), escape(escape(value)), url.QueryEscape(value)} {
		if !slices.Contains(r.values, form) {
			r.values = append(r.values, form)
		}
	}
	slices.SortStableFunc(r.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// AddURL registers the password and the secret parameters of an address.
func (r *Redactor) AddURL(address string) {
	for _, value := range InURL(address) {
		r.Add(value)
	}
}

// InURL returns the password and the secret parameters of an address.
func InURL(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return nil
	}
	var found []string
	if password, ok := parsed.User.Password(); ok {
		found = append(found, password)
	} else if parsed.User != nil {
		found = append(found, parsed.User.Username())
	}
	for name, values := range parsed.Query() {
		if IsName(name) {
			found = append(found, values...)
		}
	}
	return found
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
	for _, member := range value.Members {
		r.redactStrings(member.Value)
	}
}
