// Package tape records a model's replies, and plays them back for as long as the requests stay the same.
package tape

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// Version is the format that is written, and the newest that is read.
const Version = 1

const maxFile = 256 << 20

// A Recording is one run: a track for each model that took part.
type Recording struct {
	Version int               `json:"version"`
	Tracks  map[string]*Track `json:"tracks"`
	// Wording holds the program's own phrases in the requests, as they read when it was made.
	Wording map[string]string `json:"wording,omitempty"`
}

// A Track is the requests to one model, with their replies.
type Track struct {
	Model llm.Info `json:"model"`
	Steps []step   `json:"steps"`
}

type step struct {
	// Tools is left out where they are those of the step before.
	Tools *[]tool `json:"tools,omitempty"`
	// Keep counts the messages of the step before that lead this request too.
	Keep     int       `json:"keep,omitempty"`
	Messages []message `json:"messages"`

	Reply     *message  `json:"reply,omitempty"`
	Reasoning text      `json:"reasoning,omitempty"`
	Echoed    bool      `json:"reasoning_echoed,omitempty"`
	Truncated bool      `json:"truncated,omitempty"`
	Refusal   *refusal  `json:"refusal,omitempty"`
	Usage     llm.Usage `json:"usage,omitzero"`
	Millis    int64     `json:"duration_ms"`
	// Model is set where more was known of the model after this step.
	Model *llm.Info `json:"model,omitempty"`
}

type tool struct {
	Name        string          `json:"name"`
	Builtin     bool            `json:"builtin,omitempty"`
	Description text            `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

func (t tool) same(other tool) bool {
	return t.Name == other.Name && t.Description == other.Description && string(t.Schema) == string(other.Schema)
}

type message struct {
	Role   llm.Role `json:"role"`
	CallID string   `json:"call_id,omitempty"`
	Text   text     `json:"text,omitempty"`
	Calls  []call   `json:"calls,omitempty"`
}

func (m message) same(other message) bool {
	return m.Role == other.Role && m.Text == other.Text && slices.Equal(m.Calls, other.Calls)
}

type call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type refusal struct {
	Cause   string `json:"cause"`
	Message string `json:"message"`
	Window  int    `json:"window,omitempty"`
	Counted int    `json:"counted,omitempty"`
	Tool    string `json:"tool,omitempty"`
}

func causes() map[llm.Cause]string {
	return map[llm.Cause]string{llm.Overflow: "overflow", llm.BadTool: "bad_tool", llm.NoTools: "no_tools", llm.NoImages: "no_images"}
}

// A text of several lines is stored as a list of them, so that it diffs line by line.
type text string

func (t text) MarshalJSON() ([]byte, error) {
	if lines := strings.Split(string(t), "\n"); len(lines) > 1 {
		return jsonx.Marshal(lines)
	}
	return jsonx.Marshal(string(t))
}

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var lines []string
	err := json.Unmarshal(data, &lines)
	*t = text(strings.Join(lines, "\n"))
	return err
}

// A request is what is compared: no secrets, and a digest in place of each picture.
type request struct {
	tools    []tool
	messages []message
}

func (d *Deck) snapshot(live llm.Request) request {
	r := request{tools: []tool{}}
	for _, each := range live.Tools {
		if own := d.Wording["builtins/"+each.Name]; strings.HasPrefix(own, each.Description+"\n\n") {
			r.tools = append(r.tools, tool{Name: each.Name, Builtin: true})
		} else {
			r.tools = append(r.tools, tool{Name: each.Name, Description: text(d.clean(each.Description)), Schema: json.RawMessage(d.Secrets.RedactJSON(each.Schema))})
		}
	}
	for _, each := range live.Messages {
		r.messages = append(r.messages, d.message(each))
	}
	return r
}

// clean returns text as it will read after a trip through a file.
func (d *Deck) clean(text string) string {
	return strings.ToValidUTF8(d.Secrets.Redact(text), "\ufffd")
}

func (d *Deck) message(live llm.Message) message {
	m := message{Role: live.Role, CallID: live.CallID, Text: text(d.clean(live.Text()))}
	for _, image := range live.Images() {
		m.Text += text(fmt.Sprintf("\n[%s, sha256 %x]", image.MIME, sha256.Sum256([]byte(image.Data))))
	}
	for _, each := range live.Calls {
		m.Calls = append(m.Calls, call{each.ID, each.Name, d.clean(each.Arguments)})
	}
	return m
}

// Elapsed returns the time that the model took, less any waits between retries.
func (t *Track) Elapsed() (total time.Duration) {
	for _, s := range t.Steps {
		total += time.Duration(s.Millis) * time.Millisecond
	}
	return total
}

// New returns an empty recording.
func New() *Recording { return &Recording{Version: Version, Tracks: map[string]*Track{}} }

// Load reads a recording.
func Load(path string) (*Recording, error) {
	data, err := textfile.ReadBytes(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Unreachable.Errorf("there is no recording %s; make it with --record", path)
	} else if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	content, _ := textfile.Decode(data) // What is not text is not JSON either.
	if version := gjson.Get(content, "version").Int(); version > Version {
		return nil, fault.Usage.Errorf("%s has format version %d, and this release reads up to %d; upgrade kunna-agent", path, version, Version)
	}
	var recording Recording
	if err = json.Unmarshal([]byte(content), &recording); err == nil {
		err = recording.check()
	}
	if err != nil {
		return nil, fault.Usage.Errorf("%s is not a usable recording (%w); make it again with --record", path, err)
	}
	return &recording, nil
}

func (r *Recording) check() error {
	if r.Version < 1 || len(r.Tracks) == 0 {
		return errors.New("it has no version or no tracks")
	}
	for name, track := range r.Tracks {
		if track == nil {
			return fmt.Errorf("the track %s is empty", name)
		}
		before := 0
		for i, s := range track.Steps {
			if s.Keep < 0 || s.Keep > before || (s.Reply == nil) == (s.Refusal == nil) {
				return fmt.Errorf("step %d of the track %s is incomplete", i+1, name)
			}
			before = s.Keep + len(s.Messages)
		}
	}
	return nil
}
