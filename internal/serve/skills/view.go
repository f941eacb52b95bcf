package skills

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/unicode/norm"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

const (
	scheme   = "skill://"
	markdown = "text/markdown"
	// The addresses that the server writes itself.
	indexName    = "_index.md"
	filesName    = "_files.md"
	manifestName = "_manifest"
)

// A view is the files that one scope admits. Listings, reads and mirrors all start from it, so
// what is above the ceiling is absent from all alike.
type view struct {
	folder *Folder
	files  []*file
}

func (f *Folder) view(scope Scope) (view, error) {
	all, err := f.contents()
	if err != nil {
		return view{}, err
	}
	v := view{folder: f}
	for _, each := range all.files {
		if target := all.byPath[each.target]; scope.admits(each) && scope.admits(target) {
			v.files = append(v.files, each)
		}
	}
	return v, nil
}

func uriOf(elements ...string) string {
	segments := strings.Split(path.Join(elements...), "/")
	for i, segment := range segments {
		// The first segment stands as a host, where these two would mean a user and a port.
		if segments[i] = url.PathEscape(segment); i == 0 {
			segments[i] = strings.NewReplacer("@", "%40", ":", "%3A").Replace(segments[i])
		}
	}
	return scheme + strings.Join(segments, "/")
}

func (v view) libraries() []string {
	var names []string
	for _, f := range v.files {
		names = append(names, f.library())
	}
	return slices.Compact(names)
}

// resources returns the indexes of the libraries and their top-level folders, and never a skill.
func (v view) resources() []*mcp.Resource {
	listed := []*mcp.Resource{}
	add := func(dir, name, description string) {
		listed = append(listed, &mcp.Resource{URI: uriOf(dir, name), Name: dir + "/" + name, Description: description, MIMEType: markdown})
	}
	for _, name := range v.libraries() {
		library := v.index(name)
		add(name, indexName, library.summary())
		for _, folder := range library.folders() {
			add(folder.dir, indexName, folder.summary())
		}
		if len(library.documents) > 0 {
			add(name, filesName, filesTitle.String())
		}
	}
	return listed
}

// read answers only from the view's own list of files, so no spelling of a path reaches any other.
func (v view) read(uri string) (*mcp.ResourceContents, error) {
	typed, isOurs := strings.CutPrefix(strings.TrimSpace(uri), scheme)
	if !isOurs {
		return nil, v.miss(uri, "")
	}
	bare, _, _ := strings.Cut(typed, "#")
	name, err := url.PathUnescape(bare)
	if err != nil {
		name = bare
	}
	for _, spelling := range []string{name, typed, norm.NFC.String(name), norm.NFD.String(name)} {
		if at := slices.IndexFunc(v.files, func(f *file) bool { return f.path == spelling }); at >= 0 {
			return v.readFile(uri, v.files[at])
		}
		if text := v.generated(spelling); text != "" {
			return &mcp.ResourceContents{URI: uri, MIMEType: markdown, Text: text}, nil
		}
	}
	return nil, v.miss(uri, name)
}

// generated returns the page that the server writes at a path, or "".
func (v view) generated(name string) string {
	dir, base := path.Split(name)
	switch dir = strings.TrimSuffix(dir, "/"); base {
	case indexName:
		if index := v.index(dir); !index.empty() {
			return index.page()
		}
	case filesName:
		if index := v.index(dir); len(index.documents) > 0 && !strings.Contains(dir, "/") {
			return index.filesPage()
		}
	case manifestName:
		if skill := v.skillAt(dir); skill != nil {
			return v.manifest(skill)
		}
	}
	return ""
}

func (v view) skillAt(dir string) *file {
	if at := slices.IndexFunc(v.files, func(f *file) bool { return f.isSkill() && path.Dir(f.path) == dir }); at >= 0 {
		return v.files[at]
	}
	return nil
}

func (v view) readFile(uri string, f *file) (*mcp.ResourceContents, error) {
	data, err := v.folder.read(f)
	if err != nil {
		return nil, err
	}
	extension := strings.ToLower(path.Ext(f.path))
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	// What opens with a format's signature is binary, even if it would pass for text.
	text, isText := textfile.Decode(data)
	if !isText || sniffed == "application/pdf" || (!utf8.Valid(data) && !strings.HasPrefix(sniffed, "text/") && sniffed != "application/octet-stream") {
		return &mcp.ResourceContents{URI: uri, MIMEType: cmp.Or(mime.TypeByExtension(extension), sniffed), Blob: data}, nil
	}
	known := map[string]string{
		".md": markdown, ".markdown": markdown, ".json": "application/json", ".yaml": "application/yaml", ".yml": "application/yaml",
		".csv": "text/csv", ".html": "text/html", ".xml": "application/xml", ".svg": "image/svg+xml",
	}
	return &mcp.ResourceContents{URI: uri, MIMEType: cmp.Or(known[extension], "text/plain"), Text: text}, nil
}

// miss names the nearest index or manifest above a path. It says the same of what is hidden as of what is absent.
func (v view) miss(uri, name string) error {
	const deepest, librariesShown = 64, 10
	var nearest []string
	segments := strings.SplitN(name, "/", deepest)
	for end := len(segments); end > 0 && len(nearest) == 0; end-- {
		dir := strings.Join(segments[:end], "/")
		if skill := v.skillAt(dir); skill != nil {
			nearest = []string{uriOf(skill.path), uriOf(dir, manifestName), uriOf(skill.library(), indexName)}
		} else if !v.index(dir).empty() {
			nearest = []string{uriOf(dir, indexName)}
		}
	}
	if libraries := v.libraries(); len(nearest) == 0 {
		for _, library := range libraries[:min(len(libraries), librariesShown)] {
			nearest = append(nearest, uriOf(library, indexName))
		}
	}
	uri, phrase := words.Clip(uri, 400), missed
	if len(nearest) == 0 {
		phrase = missedAll
	}
	return &jsonrpc.Error{
		Code: jsonrpc.CodeInvalidParams, Message: phrase.With("uri", uri, "index", strings.Join(nearest, " or ")),
		Data: json.RawMessage(`{"uri":` + jsonx.Quote(uri) + `}`),
	}
}
