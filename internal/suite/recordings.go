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

// Name is the suite's file name without its extension. It names its folder of recordings.
func (s *Suite) Name() string {
	return strings.TrimSuffix(filepath.Base(s.Path), filepath.Ext(s.Path))
}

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
	return filepath.Join(cmp.Or(r.Replay, r.Record), r.suite.Name(), strings.Join(append(parts, strconv.Itoa(t.repeat+1), "json"), "."))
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

// WriteFile replaces a project's file whole or not at all. It keeps its mode, and any link to it.
func WriteFile(path string, data []byte) error {
	mode := os.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm()
	} else if err == nil {
		return os.WriteFile(path, data, mode) // A pipe or a device is written to, not replaced.
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".writing-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
