package mcpctx

import (
	"context"
	"mime"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// MaxFile is the largest file or piped input that is attached.
const MaxFile = 128 << 20

// An Attachment is a resource as it was last read.
type Attachment struct {
	// Server and URI say where a server's resource is from, and Path a local file. Piped input has only a URI.
	Server, URI, Path string
	Docs              []*llm.Document

	// Expires, Revision and Modified tell when it should be read again.
	Expires, Modified time.Time
	Revision          int
}

// Same reports whether two attachments are of one resource.
func (a Attachment) Same(other Attachment) bool {
	return a.Server == other.Server && a.Path == other.Path && (a.Path != "" || a.URI == other.URI)
}

// Parts returns the attachment as parts of a message.
func (a Attachment) Parts() []llm.Part {
	parts := make([]llm.Part, len(a.Docs))
	for i, doc := range a.Docs {
		parts[i].Doc = doc
	}
	return parts
}

// ReadResource reads [SERVER:]URI.
func ReadResource(ctx context.Context, pool *servers.Pool, name string) (Attachment, error) {
	server, uri, result, err := pool.Read(ctx, name)
	if err != nil {
		return Attachment{}, err
	}
	return FromResult(server, uri, result), nil
}

// FromResult makes an attachment of what a server returned for uri.
func FromResult(server *servers.Server, uri string, result servers.Result) Attachment {
	return Attachment{Server: server.Config.Name, URI: uri, Docs: Documents(uri, result), Expires: result.Expires()}
}

// ReadFile reads a local file.
func ReadFile(path string) (Attachment, error) {
	attachment := Attachment{URI: filepath.ToSlash(path)}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		attachment.Modified = info.ModTime()
	}
	data, err := textfile.ReadBytes(path, MaxFile)
	if err != nil {
		return attachment, fault.Usage.Wrap(err)
	}
	attachment.Docs = []*llm.Document{Binary(attachment.URI, fileType(path, data), data)}
	attachment.Path, err = filepath.Abs(path)
	return attachment, err
}

// fileType consults the system's table only for binary files: it is slow to load, and calls .ts a video.
func fileType(path string, data []byte) string {
	if _, isText := textfile.Decode(data[:min(len(data), 4096)]); isText {
		return ""
	}
	return mime.TypeByExtension(filepath.Ext(path))
}

// Mentions returns the [SERVER:]URI of each @ word in a line that names a resource. Punctuation
// that ends the sentence is not part of it.
func Mentions(pool *servers.Pool, line string) []string {
	const maxMentions = 100
	var found []string
	for at := 0; at < len(line) && len(found) < maxMentions; at++ {
		if line[at] != '@' || (at > 0 && isWordByte(line[at-1])) {
			continue
		}
		word := line[at+1:]
		if end := strings.IndexFunc(word, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune("。，、？！；：）」—–", r)
		}); end >= 0 {
			word = word[:end]
		}
		word, _, _ = strings.Cut(strings.Replace(word, ";@", ",@", 1), ",@")
		if name := mentioned(pool, word); name != "" && !slices.Contains(found, name) {
			found = append(found, name)
		}
		at += len(word)
	}
	return found
}

func isWordByte(b byte) bool {
	return b == '_' || b == '.' || ('0' <= b && b <= '9') || ('a' <= b|0x20 && b|0x20 <= 'z')
}

// mentioned takes the longest listed URI that word starts with, or else the word without its punctuation if it could be a URI.
func mentioned(pool *servers.Pool, word string) string {
	const maxURI = 4096
	if len(word) > maxURI {
		return ""
	}
	for word != "" {
		if _, _, err := pool.Resource(word); err == nil {
			return word
		}
		shorter := strings.TrimSuffix(strings.TrimSuffix(word, "'s"), "’s")
		if runes := []rune(word); shorter == word && strings.ContainsRune(".,;:!?)]}>\"'`*”’…", runes[len(runes)-1]) {
			if runes[len(runes)-1] != ')' || strings.Count(word, "(") < strings.Count(word, ")") {
				shorter = string(runes[:len(runes)-1])
			}
		}
		if shorter == word {
			break
		}
		word = shorter
	}
	if owners, _, known := pool.Owners(word); known || (len(owners) > 0 && strings.Contains(word, "://")) {
		return word
	}
	return ""
}
