package suite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/tape"
)

// The tracks of a recording.
const (
	modelTrack = "model"
	judgeTrack = "judge"
)

// fileName makes a name safe on every file system. Where that loses anything, a digest keeps it unique.
func fileName(name string) string {
	const longest = 60
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	safe := strings.Join(parts, "-")
	if name == strings.Join(parts, " ") && len(name) <= longest {
		return safe
	}
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", safe[:min(len(safe), longest)], digest[:4])
}

// recordingFolder is named after the suite's file or, where that name would not tell it from another's,
// after its path from the recordings. A suite that has a folder of the second kind keeps to it.
func recordingFolder(s *Suite, o Options) string {
	root := cmp.Or(o.Replay, o.Record)
	from, _ := filepath.Abs(root) // Rel fails if these did.
	to, _ := filepath.Abs(s.Path)
	path, err := filepath.Rel(from, to)
	if err != nil {
		path = s.Path
	}
	byPath := filepath.Join(root, fileName(filepath.ToSlash(path)))
	if _, err := os.Stat(byPath); err == nil || (o.HasNamesake && o.Record != "") || strings.Trim(s.Name(), ".") == "" {
		return byPath
	}
	return filepath.Join(root, s.Name())
}

// recordingPath is SUITE/CASE[.VARIANT][.MODEL].REPEAT.json. The model is named only where a trial
// lists several, so that a replay needs none.
func (r *Runner) recordingPath(t task) string {
	parts := []string{fileName(r.Secrets.Redact(t.Name))}
	if len(r.suite.Variants) > 0 {
		parts = append(parts, fileName(t.variant.Name))
	}
	if len(r.suite.Models) > 0 {
		parts = append(parts, fileName(r.suite.Models[t.model]))
	}
	return filepath.Join(r.recordings, strings.Join(append(parts, strconv.Itoa(t.repeat+1), "json"), "."))
}

// A cast is the models of one run: live and being recorded, or played back.
type cast struct {
	model, judge llm.Model
	recording    *tape.Recording
	players      []*tape.Player
}

func (r *Runner) cast(ctx context.Context, t task) (cast, error) {
	if r.Replay != "" {
		recording, err := tape.Load(r.recordingPath(t))
		if err != nil {
			return cast{}, err
		}
		model, judge := r.deck.Play(recording, modelTrack), r.deck.Play(recording, judgeTrack)
		return cast{model, judge, recording, []*tape.Player{model, judge}}, nil
	}
	c := cast{recording: tape.New()}
	if c.model = (paced{r.deck.Record(ctx, c.recording, modelTrack, r.models[t.model].model), r.models[t.model]}); t.Judged() {
		c.judge = paced{r.deck.Record(ctx, c.recording, judgeTrack, r.judge.model), r.judge}
	}
	return c, nil
}

func (r *Runner) save(t task, recording *tape.Recording) error {
	data, err := r.deck.Encode(recording)
	if err == nil {
		err = WriteFile(r.recordingPath(t), data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the recording: %w", err)
	}
	return nil
}
