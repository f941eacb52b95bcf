package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suite"
	"github.com/kunna-agent/kunna-agent/internal/suite/report"
)

// suiteFlags are the options that test and trial share.
type suiteFlags struct {
	trial                              bool
	selection                          suite.Selection
	jobs, perMinute                    int
	junit, html, record, replay, judge string
}

func (a *app) addSuiteFlags(command *cobra.Command, f *suiteFlags) {
	set := command.Flags()
	a.flags.addServerFlags(set)
	a.flags.addModelFlags(set)
	a.flags.addJSONFlag(set)
	set.Var(count(&f.selection.Repeat), "repeat", "run each case this many times, whatever the file says")
	set.Var(parsed[*regexp.Regexp]{&f.selection.Pattern, regexp.Compile, "REGEXP"}, "run", "run only the cases whose name matches")
	set.Var(parsed[suite.Shard]{&f.selection.Shard, suite.ParseShard, "I/N"}, "shard", "run part I of N of the cases, counting from 1")
	set.Var(count(&f.jobs), "jobs", "the most runs at once (default 1)")
	set.Var(count(&f.perMinute), "rpm", "the most requests a minute to each model")
	set.StringVar(&f.judge, "judge-model", "", "the model `NAME` that grades answers (default: the one under test)")
	set.StringVar(&f.junit, "junit", "", "write a JUnit report to `FILE`")
	set.StringVar(&f.html, "html", "", "write a page with every transcript to `FILE`")
	set.StringVar(&f.record, "record", "", "save the model's replies under `DIR`")
	set.StringVar(&f.replay, "replay", "", "take the model's replies from `DIR`, and call the servers for real")
}

func completeSuites(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

// runSuites checks every file against its servers before any model is asked, and writes the reports
// however the runs end.
func (a *app) runSuites(ctx context.Context, paths []string, f suiteFlags) error {
	suites, err := a.loadSuites(paths, f)
	if err != nil {
		return err
	}
	// These are counted before the selection, so that every shard finds the same recordings.
	namesakes := map[string]int{}
	for _, s := range suites {
		namesakes[strings.ToLower(s.Name())]++
	}
	if err := f.selection.Apply(suites); err != nil {
		return err
	}
	suites = slices.DeleteFunc(suites, func(s *suite.Suite) bool { return len(s.Cases) == 0 })
	if err := f.checkPaths(paths); err != nil {
		return fault.Usage.Wrap(err)
	}
	l, err := a.readLayers()
	if err != nil {
		return err
	}
	runners, planned := make([]*suite.Runner, len(suites)), 0
	for i, s := range suites {
		if runners[i], err = a.prepareSuite(ctx, s, l, f, namesakes[strings.ToLower(s.Name())] > 1); err != nil {
			return err
		}
		planned += runners[i].Planned()
	}
	summary := report.Report{Trial: f.trial, Secrets: a.secrets}
	progress := report.StartProgress(a.stderr, planned)
	for _, runner := range runners {
		summary.Results = append(summary.Results, runner.Run(ctx, progress.Add))
	}
	progress.Stop()
	if err := a.writeReports(summary, f); err != nil {
		return err
	}
	if kind := suite.Exit(summary.Results, !f.trial); kind != fault.None {
		return kind.Wrap(errReported)
	}
	return nil
}

func (a *app) loadSuites(paths []string, f suiteFlags) ([]*suite.Suite, error) {
	var suites []*suite.Suite
	for _, path := range paths {
		s, err := suite.Load(a.Env.ExpandHome(path), a.Env)
		if err == nil && !f.trial {
			err = s.CheckAsTest()
		}
		if err != nil {
			return nil, err
		}
		if s.JudgeModel = cmp.Or(f.judge, s.JudgeModel); a.flags.settings.Model != "" && len(s.Models) > 0 {
			s.Models = []string{a.flags.settings.Model}
		}
		suites = append(suites, s)
	}
	return suites, nil
}

// checkPaths refuses now what would otherwise fail only after every run had been paid for.
func (f suiteFlags) checkPaths(suites []string) error {
	if f.record != "" && f.replay != "" {
		return errors.New("--record asks the model and --replay does not; keep one")
	}
	if f.junit != "" && filepath.Clean(f.junit) == filepath.Clean(f.html) {
		return fmt.Errorf("--junit and --html both name %s; give each a file of its own", f.junit)
	}
	if info, err := os.Stat(f.replay); f.replay != "" && (err != nil || !info.IsDir()) {
		return fmt.Errorf("--replay: there is no folder of recordings %s; make it with --record", f.replay)
	}
	folders := []string{f.record}
	for _, path := range []string{f.junit, f.html} {
		info, err := os.Stat(path)
		isSuite := func(other string) bool { own, err := os.Stat(other); return err == nil && os.SameFile(info, own) }
		if err == nil && (info.IsDir() || slices.ContainsFunc(suites, isSuite)) {
			return fmt.Errorf("a report cannot take the place of %s; name another file", path)
		} else if path != "" && (err != nil || info.Mode().IsRegular()) {
			folders = append(folders, filepath.Dir(path))
		}
	}
	for _, folder := range slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }) {
		err := os.MkdirAll(folder, 0o755)
		if err == nil {
			var probe string
			probe, err = os.MkdirTemp(folder, ".writing-*")
			os.Remove(probe)
		}
		if err != nil {
			return fmt.Errorf("cannot write in %s: %w", folder, err)
		}
	}
	return nil
}

func (a *app) prepareSuite(ctx context.Context, s *suite.Suite, l layers, f suiteFlags, hasNamesake bool) (*suite.Runner, error) {
	settings := l.over(s.Settings)
	if len(settings.Servers) == 0 {
		settings.Servers = []config.Server{config.Demo()}
		a.stderr.Linef(render.Dim, "%s names no server, so the demo server is used", s.Path)
	}
	pool, err := a.poolOptions(settings)
	if err != nil {
		return nil, err
	}
	runner, err := suite.Prepare(ctx, s, suite.Options{
		Settings: settings, Flags: l.flags, Pool: pool, Counters: a.counters, Secrets: a.secrets, Templates: a.templatesDir(),
		OpenModel: func(ctx context.Context, settings config.Settings) (llm.Model, error) {
			return a.openModel(ctx, settings)
		},
		Warn: func(text string) { a.stderr.Warnf("%s", text) },
		Jobs: f.jobs, PerMinute: f.perMinute, Record: f.record, Replay: f.replay, HasNamesake: hasNamesake, Transcripts: f.html != "",
	})
	a.onExit(runner.Close)
	return runner, err
}

// writeReports writes every report that it can, whichever fails.
func (a *app) writeReports(summary report.Report, f suiteFlags) error {
	var failures []error
	for path, encode := range map[string]func() ([]byte, error){f.junit: summary.JUnit, f.html: summary.HTML} {
		if path == "" {
			continue
		}
		data, err := encode()
		if err == nil {
			err = suite.WriteFile(path, data)
		}
		if err != nil {
			failures = append(failures, fault.Usage.Errorf("cannot write %s: %w", path, err))
		}
	}
	if a.flags.json {
		summary.Terminal(a.stderr)
		return errors.Join(append(failures, a.writeJSON(summary.JSON()))...)
	}
	summary.Terminal(a.stdout)
	return errors.Join(failures...)
}
