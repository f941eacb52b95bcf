package inspect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Stdout is the File that stands for the standard output.
const Stdout = "-"

// A Destination is where a result goes.
type Destination struct {
	Out, Notes *render.Output
	// Exact writes text as it came, and not laid out and made safe for a terminal.
	Exact bool
	// File, if set, gets the result's binaries, or its text if it has none.
	File string
}

// Check refuses a file that plainly cannot be written, before a call has had its effect.
func (d Destination) Check() error {
	if d.File == Stdout && (d.Out.Terminal || !d.Exact) {
		return fault.Usage.Errorf("-o - writes raw bytes, so it needs a pipe; name a file instead")
	} else if d.File == "" || d.File == Stdout {
		return nil
	}
	if info, err := os.Stat(d.File); err == nil && info.IsDir() {
		return fault.Usage.Errorf("-o: %s is a folder; name a file in it", d.File)
	}
	if info, err := os.Stat(filepath.Dir(d.File)); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
		return fault.Usage.Errorf("-o: there is no folder %s; create it first", filepath.Dir(d.File))
	}
	return nil
}

// Deliver saves what File should get, and prints the rest. A binary is never printed.
func (d Destination) Deliver(result Result) error {
	pieces, err := result.pieces()
	if err != nil {
		return err
	}
	// An error's text must not replace a file.
	if d.File != "" && result.Failure == nil {
		var unsaved []piece
		if unsaved, err = d.save(pieces); err == nil && (len(unsaved) == 0 || d.File == Stdout) {
			return nil
		} else if err == nil {
			pieces = unsaved
		}
	}
	if d.Exact {
		err = errors.Join(err, d.writeExact(pieces))
	} else {
		d.show(pieces)
	}
	return err
}

// Save is Deliver without the printing.
func (d Destination) Save(result Result) error {
	pieces, err := result.pieces()
	if err == nil && d.File != "" && result.Failure == nil {
		_, err = d.save(pieces)
	}
	return err
}

// save returns what it did not save. A second binary goes to NAME-2.EXT, and so on.
func (d Destination) save(pieces []piece) (rest []piece, err error) {
	var files [][]byte
	for _, p := range pieces {
		if p.binary || (p.data != nil && len(pieces) == 1) {
			files = append(files, p.data)
		} else {
			rest = append(rest, p)
		}
	}
	if len(files) == 0 {
		files, rest = [][]byte{[]byte(exactText(pieces))}, nil
	}
	if d.File == Stdout && len(files) > 1 {
		return nil, fault.Usage.Errorf("the result holds %d binaries, and -o - takes one; name a file instead", len(files))
	}
	for i, data := range files {
		if utf8.Valid(data) {
			data = []byte(d.Out.Secrets.Redact(string(data)))
		}
		path, extension := d.File, filepath.Ext(d.File)
		if path == Stdout {
			return rest, d.write(data)
		} else if i > 0 {
			path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), i+1, extension)
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return nil, fmt.Errorf("cannot save the result: %w", err)
		}
		d.Notes.Linef(render.Dim, "saved %s to %s", words.Bytes(len(data)), path)
	}
	return rest, nil
}

// write reports a full disk, but not a reader that has seen enough.
func (d Destination) write(data []byte) error {
	if _, err := d.Out.Writer.Write(data); err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}

func (d Destination) writeExact(pieces []piece) error {
	for _, p := range pieces {
		if p.binary {
			d.Notes.Warnf("%s", p.unprinted())
		}
	}
	return d.write([]byte(d.Out.Secrets.Redact(exactText(pieces))))
}

func (p piece) unprinted() string {
	return fmt.Sprintf("%s, %s, is not printed; save it with -o FILE", words.Clip(p.mime, 80), words.Bytes(len(p.data)))
}

// exactText adds only a newline between blocks that lack one. Where a prompt has several roles,
// they are marked as in a template file.
func exactText(pieces []piece) string {
	var out strings.Builder
	marked := slices.ContainsFunc(pieces, func(p piece) bool { return p.role != "" && p.role != llm.User })
	var role llm.Role
	for _, p := range pieces {
		if p.binary || p.extra {
			continue
		}
		if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
		if marked && p.role != role {
			fmt.Fprintf(&out, "<!-- %s -->\n", p.role)
		}
		role = p.role
		out.WriteString(p.text)
	}
	return out.String()
}

func (d Destination) show(pieces []piece) {
	var role llm.Role
	for _, p := range pieces {
		if p.role != role {
			role = p.role
			d.Out.Linef(render.Cyan, "%s:", words.Clip(string(role), 40))
		}
		if p.uri != "" && len(pieces) > 1 {
			d.Out.Linef(render.Dim, "[%s]", words.Clip(d.Out.Secrets.Redact(p.uri), 200))
		} else if p.extra {
			d.Out.Linef(render.Dim, "[structured content]")
		}
		switch {
		case p.binary:
			d.Out.Linef(render.Yellow, "%s", p.unprinted())
		case isJSON(p.text):
			d.Out.Linef(render.Plain, "%s", strings.TrimSpace(jsonx.Indent(p.text)))
		default:
			d.Out.Linef(render.Plain, "%s", p.text)
		}
	}
	if len(pieces) == 0 {
		d.Notes.Linef(render.Dim, "the result is empty")
	}
}
