package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

// flags are the options that several commands share.
type flags struct {
	// settings holds what flags set directly. Servers and the system prompt are resolved later.
	settings                         config.Settings
	servers, headers, configs, roots []string
	system, trace                    string
	yes, json                        bool

	resources, files, arguments []string
	prompt, resume              string
	continueLast, noSave        bool
}

// A parsed flag is read by the same function as its key in a config file.
type parsed[T any] struct {
	target *T
	parse  func(string) (T, error)
	kind   string
}

func (p parsed[T]) Type() string   { return p.kind }
func (p parsed[T]) String() string { return "" }

func (p parsed[T]) Set(text string) (err error) {
	*p.target, err = p.parse(text)
	return err
}

func count(target *int) parsed[int] { return parsed[int]{target, config.ParseCount, "N"} }

func durationFlag(target *time.Duration) parsed[time.Duration] {
	return parsed[time.Duration]{target, config.ParseDuration, "DURATION"}
}

func (f *flags) addServerFlags(set *pflag.FlagSet) {
	set.StringArrayVarP(&f.servers, "server", "s", nil, "a server, as `[NAME=]COMMAND|URL`, or the name of one in your config (repeatable)")
	set.StringArrayVarP(&f.headers, "header", "H", nil, "a header `'K: V'` for the URLs given with --server (repeatable)")
	set.StringArrayVarP(&f.configs, "config", "c", nil, "a config `FILE`, ours or another client's (repeatable)")
	set.StringArrayVar(&f.roots, "root", nil, "a folder `DIR` to offer servers as a root (repeatable)")
	set.Var(durationFlag(&f.settings.ToolTimeout), "tool-timeout", "the time allowed for each call (default 2m)")
	set.StringVar(&f.trace, "trace", "", "write all MCP and model traffic to `FILE` as JSON Lines")
}

func (f *flags) addModelFlags(set *pflag.FlagSet) {
	s := &f.settings
	set.StringVarP(&s.Model, "model", "m", "", "the model, as `PROVIDER/NAME` or a name from your config")
	set.StringVar(&s.BaseURL, "base-url", "", "the `URL` of any OpenAI-compatible endpoint")
	set.StringVar(&s.Provider, "provider", "", "the `NAME` of the endpoint's dialect, such as gemini or ollama")
	set.StringVar(&s.API, "api", "", "the `API` to use: chat or responses")
	set.Var(count(&s.Budget), "budget", "the most input tokens in a request, such as 8k (default: the window, less room for the reply)")
	set.Var(count(&s.ResourceBudget), "resource-budget", "the most of the budget for attached resources")
	set.StringVar(&f.system, "system", "", "the system prompt, as `TEXT` or @FILE")
	set.StringArrayVar(&s.Allow, "allow", nil, "run tools that match `PATTERN`, a glob over [SERVER:]TOOL, unasked (repeatable)")
	set.StringArrayVar(&s.Deny, "deny", nil, "never run tools that match `PATTERN` (repeatable)")
	set.BoolVarP(&f.yes, "yes", "y", false, "allow every tool that is not denied")
	set.Var(count(&s.MaxSteps), "max-steps", "the most model requests in a turn (default 40)")
	set.Var(count(&s.MaxOutput), "max-output", "the most output tokens in a reply")
	set.Var(parsed[*float64]{&s.Temperature, config.ParseTemperature, "X"}, "temperature", "the sampling temperature")
	set.Var(parsed[*int]{&s.Seed, config.ParseSeed, "N"}, "seed", "the sampling seed")
	set.StringVar(&s.Reasoning, "reasoning", "", "the reasoning `EFFORT`, such as low or high")
	set.StringVar(&s.ToolChoice, "tool-choice", "", "a `CHOICE` of auto, none, required or a tool's name; the last two hold for a turn's first request")
	set.Var(durationFlag(&s.StallTimeout), "stall-timeout", "how long the model may send nothing (default 5m)")
	set.BoolVar(&s.NoBuiltins, "no-builtins", false, "offer the servers' tools only")
}

func (f *flags) addConversationFlags(set *pflag.FlagSet) {
	f.addServerFlags(set)
	f.addModelFlags(set)
	set.StringArrayVarP(&f.resources, "resource", "r", nil, "pin the server resource at `URI` (repeatable)")
	set.StringArrayVarP(&f.files, "file", "f", nil, "pin the local file at `PATH` (repeatable)")
	set.StringVarP(&f.prompt, "prompt", "p", "", "start with the prompt `NAME`: a server's, a bundled one or a template file")
	set.StringArrayVarP(&f.arguments, "arg", "a", nil, "an argument `K=V` of the prompt (repeatable)")
	set.BoolVar(&f.continueLast, "continue", false, "go on with the last conversation")
	set.StringVar(&f.resume, "resume", "", "go on with the conversation `ID`")
	set.BoolVar(&f.noSave, "no-save", false, "save nothing of this conversation")
}

func (f *flags) addJSONFlag(set *pflag.FlagSet) {
	set.BoolVar(&f.json, "json", false, "print one JSON document, also on failure")
}

func flagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || !strings.HasPrefix(err.Error(), "unknown flag") {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return fmt.Errorf("%w%s", err, suggest.Hint("--"+unknown.GetSpecifiedName(), names))
}
