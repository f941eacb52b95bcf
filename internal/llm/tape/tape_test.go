package tape

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/secret"
)

// A loading model refuses its first request, and knows its window from then on.
type loading struct{ asked int }

func (m *loading) Info(context.Context) llm.Info {
	return llm.Info{Name: "m", Window: 1000 * min(m.asked, 1), Dialect: llm.Dialect{ShortIDs: true}}
}

func (m *loading) Stream(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
	if m.asked++; m.asked == 1 {
		return llm.Reply{}, &llm.RefusalError{Cause: llm.Overflow, Message: "too long", Window: 1000, Counted: 1200}
	}
	return llm.Reply{Message: llm.NewText(llm.Assistant, "two\nlines"), Usage: llm.Usage{Input: 7, Output: 2}}, nil
}

func sample() llm.Request {
	result := llm.NewText(llm.Result, "Failed (no key hunter2-secret) at 10:15.")
	result.CallID = "1"
	return llm.Request{
		Tools: []llm.Tool{{Name: "depth", Description: "How deep.", Schema: `{"type":"object","title":"<a>"}`}, {Name: "more", Description: "Read on.", Schema: "{}"}},
		Messages: []llm.Message{
			llm.NewText(llm.System, "Be kind."), llm.NewText(llm.User, "How deep?"),
			{Role: llm.Assistant, Calls: []llm.Call{{ID: "1", Name: "depth", Arguments: "{}"}}}, result,
		},
	}
}

func ignore(llm.Delta) {}

func newDeck() *Deck {
	d := &Deck{Secrets: &secret.Redactor{}, Wording: map[string]string{"system": "Be kind.", "failed": "Failed ({{cause}}) at {{time}}.", "builtins/more": "Read on.\n\n{}"}}
	d.Secrets.Add("hunter2-secret")
	return d
}

func write(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "r.json")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func recorded(t *testing.T) *Recording {
	t.Helper()
	d, recording := newDeck(), New()
	model := d.Record(t.Context(), recording, "model", &loading{})
	for range 2 {
		_, _ = model.Stream(t.Context(), sample(), ignore)
	}
	data, err := d.Encode(recording)
	if err != nil || strings.Contains(string(data), "hunter2") || strings.Count(string(data), "How deep?") != 1 {
		t.Fatalf("%v\n%s", err, data)
	}
	if recording, err = Load(write(t, data)); err != nil {
		t.Fatal(err)
	}
	return recording
}

func TestReplayGivesWhatTheModelGave(t *testing.T) {
	live, player := &loading{}, newDeck().Play(recorded(t), "model")
	for range 2 {
		if want, got := live.Info(t.Context()), player.Info(t.Context()); !reflect.DeepEqual(want, got) {
			t.Errorf("info %+v, want %+v", got, want)
		}
		want, wantErr := live.Stream(t.Context(), sample(), ignore)
		got, err := player.Stream(t.Context(), sample(), ignore)
		if !reflect.DeepEqual(err, wantErr) || got.Message.Text() != want.Message.Text() || got.Usage != want.Usage {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if _, err := player.Stream(t.Context(), sample(), ignore); err == nil || !strings.Contains(err.Error(), "request 3: the recording has no such request") {
		t.Errorf("got %v", err)
	}
}

func TestDivergence(t *testing.T) {
	recording := recorded(t)
	say := func(at int, text string) func(*llm.Request, *Deck) {
		return func(r *llm.Request, _ *Deck) { r.Messages[at].Parts[0].Text = text }
	}
	for name, c := range map[string]struct {
		change func(*llm.Request, *Deck)
		want   string
	}{
		"description": {func(r *llm.Request, _ *Deck) { r.Tools[0].Description = "Depth." }, "description of the tool depth changed\n- How deep.\n+ Depth."},
		"schema":      {func(r *llm.Request, _ *Deck) { r.Tools[0].Schema = `{"type":"object","title":"b"}` }, `+   "title": "b"`},
		"removal":     {func(r *llm.Request, _ *Deck) { r.Tools = r.Tools[1:] }, "depth is no longer offered"},
		"system":      {say(0, "Be brief."), "the system prompt changed"},
		"prompt":      {say(1, "How wide?"), "the prompt or its resources changed"},
		"result":      {say(3, "3 metres"), "the result of depth changed"},
		"key order":   {func(r *llm.Request, _ *Deck) { r.Tools[0].Schema = `{"title":"<a>","type":"object"}` }, ""},
		"ignored": {func(r *llm.Request, d *Deck) {
			say(3, "Failed (no key hunter2-secret) at 11:00.")(r, d)
			d.Ignore = []*regexp.Regexp{regexp.MustCompile(`\d\d:\d\d`)}
		}, ""},
		"a later release's wording": {func(r *llm.Request, d *Deck) {
			d.Wording = map[string]string{"system": "Be brief.", "failed": "At {{time}}: {{cause}}!", "builtins/more": "Go on.\n\n{}"}
			r.Tools[1].Description = "Go on."
			say(0, "Be brief.")(r, d)
			say(3, "At 10:15: no key hunter2-secret!")(r, d)
		}, ""},
	} {
		request, d := sample(), newDeck()
		c.change(&request, d)
		_, err := d.Play(recording, "model").Stream(t.Context(), request, ignore)
		if _, diverged := errors.AsType[*DivergenceError](err); diverged != (c.want != "") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestADiffFindsTheChangeInALongLine(t *testing.T) {
	padding := strings.Repeat("é", 5000)
	if got := diff(padding+"old"+padding, padding+"new"+padding); !strings.Contains(got, "éoldé") || !strings.Contains(got, "énewé") || len(got) > 1200 {
		t.Error(got)
	}
}

func TestUnusableRecordingsAreRefused(t *testing.T) {
	for content, cause := range map[string]string{
		`{"version": 2, "tracks": []}`: "format version 2",
		`{"version": 1, "tra`:          "not a usable recording",
		`{"version": 1, "tracks": {"model": {"steps": [{"keep": 3, "reply": {}}]}}}`: "step 1",
	} {
		if _, err := Load(write(t, []byte(content))); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", content, err)
		}
	}
}
