package mcpctx

import (
	"context"
	"mime"
	"os"
	"path/filepath"
	"time"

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
