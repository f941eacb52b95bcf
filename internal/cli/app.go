package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/trace"
)

// An app is one run of the program: what every command shares.
type app struct {
	System
	flags          flags
	stdout, stderr *render.Output
	secrets        *secret.Redactor
	store          store.Store
	counters       *tokens.Counters
	// lifetime outlasts Ctrl-C, which ends a command's own context.
	lifetime context.Context //nolint:containedctx // Cobra passes a command only one.

	// These are made on first use.
	trace     *trace.Log
	attendant *form.Attendant
	attending sync.Once

	// started means that the command line was understood.
	started, wroteJSON bool
	cleanups           []func()
}

func newApp(system System) *app {
	secrets := &secret.Redactor{}
	return &app{
		System: system, secrets: secrets, counters: tokens.NewCounters(), store: store.Store{Dir: system.Env.StateDir(), Secrets: secrets},
		stdout: render.NewOutput(system.Stdout, system.Env, secrets), stderr: render.NewOutput(system.Stderr, system.Env, secrets),
	}
}

// onExit has cleanup run when the command ends, before those added earlier.
func (a *app) onExit(cleanup func()) { a.cleanups = append(a.cleanups, cleanup) }

func (a *app) close() {
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
}

// writeJSON prints the command's one JSON document.
func (a *app) writeJSON(value any) error {
	a.wroteJSON = true
	return a.stdout.JSON(value)
}

// attend returns the owner of the terminal. Its printer leaves the model's text out until a command replaces it.
func (a *app) attend() *form.Attendant {
	a.attending.Do(func() {
		history := filepath.Join(a.store.Dir, "history.jsonl")
		if a.flags.noSave {
			history = ""
		}
		a.attendant = &form.Attendant{Console: term.New(a.Stdin, a.stderr, a.Env, history), Printer: render.NewPrinter(nil, a.stderr)}
	})
	return a.attendant
}

// openTrace starts the log of traffic. Without --trace it is kept, in memory, only if wanted.
func (a *app) openTrace(wanted bool) error {
	if a.trace != nil || (a.flags.trace == "" && !wanted) {
		return nil
	}
	if a.flags.trace == "" {
		a.trace = trace.New(nil, a.secrets)
		return nil
	}
	file, err := os.OpenFile(a.flags.trace, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fault.Usage.Errorf("--trace: %w", err)
	}
	a.trace = trace.New(file, a.secrets)
	a.onExit(func() {
		if err := a.trace.Err(); err != nil {
			a.stderr.Warnf("the trace is incomplete: %v", err)
		}
		_ = file.Close() // Every write has been checked.
	})
	return nil
}

// newPool returns a pool without servers, which is closed when the command ends.
func (a *app) newPool(settings config.Settings) (*servers.Pool, error) {
	options, err := a.poolOptions(settings)
	if err != nil {
		return nil, err
	}
	pool := servers.NewPool(options)
	a.onExit(pool.Close)
	return pool, nil
}

func (a *app) poolOptions(settings config.Settings) (servers.Options, error) {
	err := a.openTrace(false)
	options := servers.Options{
		Version: version(), Self: a.Self, Env: a.Env, Timeout: settings.ToolTimeout, Secrets: a.secrets, Trace: a.trace,
		Authorizer: a.authorizer,
		Waiting: func(names []string, elapsed time.Duration) {
			a.stderr.Linef(render.Dim, "still starting after %s: %s", elapsed.Round(time.Second), strings.Join(names, ", "))
		},
	}
	for _, root := range a.flags.roots {
		path, _ := filepath.Abs(a.Env.ExpandHome(root)) // Stat refuses what this could not resolve.
		if _, err := os.Stat(path); err != nil {
			return options, fault.Usage.Errorf("--root: there is no folder %s", root)
		}
		options.Roots = append(options.Roots, path)
	}
	return options, err
}

// connect starts the servers in settings. A failure of some is a warning, and of all an error.
func (a *app) connect(ctx context.Context, pool *servers.Pool, settings config.Settings) error {
	started := pool.Connect(ctx, settings.Servers)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := pool.Failure(); err != nil {
		return err
	}
	a.stderr.ServerProblems(started)
	return nil
}

func (a *app) opener() provider.Opener {
	return provider.Opener{Env: a.Env, Secrets: a.secrets, Trace: a.trace, Progress: func(line string) { a.stderr.Linef(render.Dim, "%s", line) }}
}

// openModel returns the model that settings name, which is closed when the command ends.
func (a *app) openModel(ctx context.Context, settings config.Settings) (*provider.Model, error) {
	model, err := a.opener().Open(ctx, settings)
	if err != nil {
		return nil, err
	}
	a.onExit(model.Close)
	if model.Found != "" {
		a.stderr.Linef(render.Dim, "using %s, %s", model.Name(), model.Found)
	}
	return model, nil
}
