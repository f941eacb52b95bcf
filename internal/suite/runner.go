package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/tape"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// MaxJobs is the most runs that are made at once.
const MaxJobs = 256

// Options say how a suite is run.
type Options struct {
	// Settings are the suite's own among those of flags, the environment and configs. Flags are the
	// command line's alone, which also win over a case's.
	Settings, Flags config.Settings
	Pool            servers.Options
	Counters        *tokens.Counters
	Secrets         *secret.Redactor
	Templates       string
	OpenModel       func(context.Context, config.Settings) (llm.Model, error)
	Warn            func(text string)

	Jobs, PerMinute int
	// Record and Replay are folders of recordings. At most one is set.
	Record, Replay string
	// HasNamesake means that another suite of this command has the same Name.
	HasNamesake bool
	// Transcripts keeps each run's conversation, and not only its verdict.
	Transcripts bool
}

// A Runner runs one suite.
type Runner struct {
	Options
	suite    *Suite
	variants []Variant
	pool     *servers.Pool
	deck     *tape.Deck
	// recordings is the folder of this suite's recordings.
	recordings string
	// inputs holds each case's turns under each variant.
	inputs [][][]chat.Input
	// models stand behind the suite's models in turn. In a replay there are none.
	models []*endpoint
	judge  *endpoint
	// outage, if set, is why nothing can run.
	outage error
	// shared is held by each run on the shared servers, and alone by one that answers their
	// questions, since an older server does not say which call a question belongs to.
	shared sync.RWMutex
}

// Prepare starts a suite's servers, checks its names against them, and opens its models. An outage
// is not an error here, but of each run. The caller closes the runner, whatever happens.
func Prepare(ctx context.Context, s *Suite, options Options) (*Runner, error) {
	r := &Runner{Options: options, suite: s, variants: s.Variants, pool: servers.NewPool(options.Pool), recordings: recordingFolder(s, options)}
	r.deck = &tape.Deck{Secrets: options.Secrets, Wording: prompts.Wording(), Ignore: s.Ignore}
	if r.Jobs = min(cmp.Or(r.Jobs, s.Jobs, 1), MaxJobs); len(r.variants) == 0 {
		r.variants = []Variant{{Name: "default"}}
	}
	r.pool.Connect(ctx, r.Settings.Servers)
	err := r.pool.Failure()
	if err == nil {
		err = r.bind(ctx)
	}
	if err == nil && r.Replay == "" {
		err = r.openModels(ctx)
	}
	if ctx.Err() != nil {
		return r, ctx.Err()
	} else if fault.KindOf(err) == fault.Unreachable {
		r.outage, err = err, nil
	}
	return r, err
}

// Close stops the servers.
func (r *Runner) Close() { r.pool.Close() }

func (r *Runner) bind(ctx context.Context) error {
	warned := map[string]bool{}
	b := newBinder(mcpctx.Library{Pool: r.pool, Folder: r.Templates}, func(at, text string) {
		if !warned[text] {
			warned[text] = true
			r.Warn(at + ": " + text)
		}
	})
	var err error
	for _, variant := range r.variants {
		err = cmp.Or(err, b.checkTools(variant.described))
	}
	r.inputs = make([][][]chat.Input, len(r.suite.Cases))
	for i := 0; i < len(r.inputs) && err == nil; i++ {
		r.inputs[i], err = b.bind(ctx, r.suite.Cases[i], r.variants)
	}
	for _, server := range r.pool.All() {
		// What seems unknown may belong to the server that is down.
		if down := server.Err(); down != nil && err != nil {
			return fault.Unreachable.Errorf("server %s: %w\n%w", server.Config.Name, down, err)
		} else if down != nil {
			r.Warn(fmt.Sprintf("server %s: %v", server.Config.Name, down))
		}
	}
	return err
}

// modelNames returns a trial's models, or one empty name for the model that the settings give.
func (r *Runner) modelNames() []string {
	if len(r.suite.Models) == 0 {
		return []string{""}
	}
	return r.suite.Models
}

func (r *Runner) openModels(ctx context.Context) error {
	open := func(name string) (*endpoint, error) {
		settings := r.Settings
		settings.Model = cmp.Or(name, settings.Model)
		model, err := r.OpenModel(ctx, settings)
		return newEndpoint(model, r.Jobs, r.PerMinute), err
	}
	for _, name := range r.modelNames() {
		model, err := open(name)
		if err != nil {
			return err
		}
		r.models = append(r.models, model)
	}
	// One judge grades every arm, or the arms could not be compared.
	var err error
	if r.judge = r.models[0]; r.suite.JudgeModel != "" && slices.ContainsFunc(r.suite.Cases, (*Case).Judged) {
		r.judge, err = open(r.suite.JudgeModel)
	}
	return err
}

// Planned returns the number of runs.
func (r *Runner) Planned() (runs int) {
	for _, c := range r.suite.Cases {
		runs += c.Repeat * len(r.variants) * len(r.modelNames())
	}
	return runs
}

// A task is one run that is to be made.
type task struct {
	*Case
	inputs        []chat.Input
	variant       Variant
	model, repeat int
}

// Run makes every run, and calls finished after each, from any goroutine. If ctx ends, the result
// holds the runs that had finished. The arms of a case run together, so that a drifting endpoint
// or an interruption treats them alike.
func (r *Runner) Run(ctx context.Context, finished func(*Run)) *Result {
	result := &Result{Suite: r.suite}
	for _, model := range r.modelNames() {
		for _, variant := range r.variants {
			result.Arms = append(result.Arms, Arm{Variant: variant.Name, Model: model})
		}
	}
	for _, server := range r.pool.All() {
		for _, tool := range server.Catalog().Tools {
			result.Tools = append(result.Tools, server.Config.Name+":"+tool.Name)
		}
	}
	var group errgroup.Group
	group.SetLimit(r.Jobs)
	for i, c := range r.suite.Cases {
		cells := make([]Cell, len(result.Arms))
		result.Cells = append(result.Cells, cells)
		for a := range cells {
			cells[a] = make(Cell, c.Repeat)
		}
		for n := 0; n < c.Repeat*len(cells) && ctx.Err() == nil; n++ {
			a := n % len(cells)
			t := task{Case: c, variant: r.variants[a%len(r.variants)], model: a / len(r.variants), repeat: n / len(cells)}
			group.Go(func() error {
				run := &Run{Err: r.outage}
				if r.outage == nil {
					t.inputs = r.inputs[i][a%len(r.variants)]
					run = r.run(ctx, t)
				}
				if ctx.Err() == nil {
					cells[a][t.repeat] = run
					finished(run)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // Failures are runs.
	result.Interrupted = ctx.Err() != nil
	result.tidy()
	return result
}

// servers returns the pool for one run, and what to call after it.
func (r *Runner) servers(ctx context.Context, c *Case) (*servers.Pool, func()) {
	switch {
	case c.FreshServers:
		pool := servers.NewPool(r.Pool)
		pool.Connect(ctx, r.Settings.Servers)
		return pool, pool.Close
	case c.samples || len(c.answers) > 0:
		r.shared.Lock()
		return r.pool, r.shared.Unlock
	}
	r.shared.RLock()
	return r.pool, r.shared.RUnlock
}
