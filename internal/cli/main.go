// Package cli holds the commands, their flags, and the wiring between packages.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

// A System is what a process gets from outside.
type System struct {
	Args           []string
	Env            config.Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Self is the path of the running binary.
	Self string
	// Interruptible returns a context that the next Ctrl-C cancels.
	Interruptible func(context.Context) (context.Context, context.CancelFunc)
}

// Main runs the program on the real process, and returns its exit status.
func Main() int {
	// Neither may kill the process outright, or its servers would be left running.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	self, _ := os.Executable() // Without it, the program is looked for on the PATH.
	return Run(ctx, System{os.Args[1:], os.Environ(), os.Stdin, os.Stdout, os.Stderr, self, func(ctx context.Context) (context.Context, context.CancelFunc) {
		return signal.NotifyContext(ctx, os.Interrupt)
	}})
}

// errReported marks a failure that its command has already described.
var errReported = errors.New("already reported")

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, system System) int {
	a := newApp(system)
	defer a.close()
	interruptible, stop := system.Interruptible(ctx)
	defer stop()
	a.lifetime = ctx
	root := a.rootCommand()
	root.SetArgs(append([]string{}, system.Args...))
	command, err := root.ExecuteContextC(interruptible)
	// A reader that has gone away, as head does, is not a failure.
	if lost := a.stdout.Err(); err == nil && lost != nil && !errors.Is(lost, syscall.EPIPE) {
		err = fmt.Errorf("the output is incomplete: %w", lost)
	}
	if err == nil {
		return 0
	}
	if errors.Is(err, form.ErrCancelled) || (interruptible.Err() != nil && errors.Is(err, context.Cause(interruptible))) {
		err = context.Canceled
	} else if !a.started {
		err = fault.Usage.Errorf("%s. See `%s --help`", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	a.report(command, err)
	return int(fault.KindOf(err))
}

// report describes a failure, and keeps the promise of one JSON document if the command has not.
func (a *app) report(command *cobra.Command, err error) {
	if !errors.Is(err, errReported) {
		a.stderr.Error(errors.New(describe(err)))
	}
	options := a.Args
	if end := slices.Index(options, "--"); end >= 0 {
		options = options[:end]
	}
	if a.wroteJSON || (!a.flags.json && !slices.Contains(options, "--json")) {
		return
	}
	if command.Name() == "run" {
		_ = a.writeJSON(failedRun(err)) // The exit status still tells.
		return
	}
	_ = a.writeJSON(struct {
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}{false, describe(err)})
}

func describe(err error) string {
	if fault.KindOf(err) == fault.Interrupted {
		return "interrupted"
	}
	return err.Error()
}

func (a *app) rootCommand() *cobra.Command {
	root := a.chatCommand()
	root.Use, root.Short = config.Program, "Chat with a model over MCP servers, test its tool calls, and trial prompts"
	root.Long, root.Version = root.Short+".\n\nWithout a command it opens the chat.", version()
	root.Args, root.SilenceErrors, root.SilenceUsage = unknownCommand, true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.started = true }
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(a.chatCommand(), a.runCommand(), a.serveCommand(), a.logCommand())
	root.AddCommand(slices.Concat(a.suiteCommands(), a.inspectorCommands(), a.loginCommands())...)
	return root
}

// unknownCommand refuses any word that is left when the root is run.
func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	return fmt.Errorf("unknown command %q%s; a question goes after `run`", args[0], suggest.Hint(args[0], names))
}

// version comes from the build: a module's version, or the commit that it was built from.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
