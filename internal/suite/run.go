package suite

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
)

// run makes one run, in a conversation of its own.
func (r *Runner) run(ctx context.Context, t task) *Run {
	models, err := r.cast(ctx, t)
	if err != nil {
		return &Run{Err: err}
	}
	pool, release := r.servers(ctx, t.Case)
	defer release()
	a := &attempt{Runner: r, task: t, cast: models, run: &Run{Model: models.model.Info(ctx).Name, Graded: t.Graded()}, offered: map[string]bool{}}
	a.open(pool)
	if t.FreshServers {
		err = pool.Failure()
	}
	if err == nil {
		err = a.converse(ctx)
	}
	run := a.run
	if track := models.recording.Tracks[modelTrack]; track != nil {
		run.Latency = track.Elapsed()
	}
	if r.Transcripts {
		run.Transcript = transcript(a.conversation, run.Calls)
	}
	defer run.redact(r.Secrets)
	for _, player := range models.players {
		if divergence := player.Diverged(); divergence != nil {
			run.Diverged, run.Failures = true, []expect.Failure{{Fault: expect.Diverged, Detail: divergence.Error() + "\nIf that is meant, record it again with --record."}}
			return run
		}
	}
	if run.Err = err; err == nil && r.Record != "" && ctx.Err() == nil {
		run.Err = r.save(t, models.recording)
	}
	if run.Err != nil {
		run.Failures = nil
	}
	return run
}

// redact removes secrets before reports shorten anything, and the start of one where a failure has already been shortened.
func (r *Run) redact(secrets *secret.Redactor) {
	for i := range r.Calls {
		call := &r.Calls[i]
		call.Arguments, call.Sent = json.RawMessage(secrets.RedactJSON(string(call.Arguments))), secrets.Redact(call.Sent)
		call.Result = clipText(secrets.Redact(call.Result), longestResult)
	}
	for i := range r.Failures {
		for _, text := range []*string{&r.Failures[i].Actual, &r.Failures[i].Detail} {
			pieces := strings.Split(*text, "…")
			for p := range len(pieces) - 1 {
				pieces[p], _ = secrets.Stream(pieces[p])
			}
			*text = strings.Join(pieces, "…")
		}
	}
}
