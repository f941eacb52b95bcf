package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/inspect"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// An operation uses one item of a server by hand. Values are the K=V that follow its name.
type operation func(ctx context.Context, pool *servers.Pool, name string, values map[string]string) (inspect.Result, error)

// byHand completes a command that takes a name and K=V, runs an operation and prints its result.
func (a *app) byHand(command *cobra.Command, noun string, run operation) *cobra.Command {
	var file string
	a.flags.addServerFlags(command.Flags())
	a.flags.addJSONFlag(command.Flags())
	command.Flags().StringArrayVarP(&a.flags.arguments, "arg", "a", nil, "another way to give a `K=V` (repeatable)")
	command.Flags().StringVarP(&file, "output", "o", "", "save the result's binary, or else its text, to `FILE`; - is a pipe on stdout")
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "" {
			return fmt.Errorf("name a %s; `%s inspect` lists them", noun, config.Program)
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		values, err := words.Pairs(slices.Concat(args[1:], a.flags.arguments))
		if err != nil {
			return fault.Usage.Wrap(err)
		}
		if file == inspect.Stdout && a.flags.json {
			return fault.Usage.Errorf("--json and -o - both write to stdout; keep one")
		}
		to := inspect.Destination{Out: a.stdout, Notes: a.stderr, Exact: !a.stdout.Terminal, File: a.Env.ExpandHome(file)}
		if err := to.Check(); err != nil {
			return err
		}
		pool, err := a.connectFor(command.Context(), args[0])
		if err != nil {
			return err
		}
		result, err := run(a.askedByHand(command.Context()), pool, args[0], values)
		if err != nil {
			return err
		}
		if a.flags.json {
			return errors.Join(a.writeJSON(json.RawMessage(result.JSON)), to.Save(result), result.Failure)
		}
		return errors.Join(to.Deliver(result), result.Failure)
	}
	return command
}

// connectFor starts the servers, or only the one that a SERVER:NAME needs. It returns the pool even if they all failed.
func (a *app) connectFor(ctx context.Context, name string) (*servers.Pool, error) {
	settings, err := a.settings(ctx)
	if err != nil {
		return nil, err
	}
	for _, server := range settings.Servers {
		// A server may be named like a URI's scheme.
		if rest, named := strings.CutPrefix(name, server.Name+":"); named && !strings.HasPrefix(rest, "/") {
			settings.Servers = []config.Server{server}
		}
	}
	pool, err := a.newPool(settings)
	if err != nil {
		return nil, err
	}
	return pool, a.connect(ctx, pool, settings)
}

// askedByHand returns a context under which a server's questions reach the terminal, if there is one.
func (a *app) askedByHand(ctx context.Context) context.Context {
	elicit := a.attend().User().Elicit
	if elicit == nil {
		elicit = func(_ context.Context, question servers.Elicitation) servers.Answer {
			a.stderr.Warnf("%s asked %q, and was declined since there is no terminal to ask in", question.Server, words.Clip(question.Message, 200))
			return servers.Answer{Action: servers.Decline}
		}
	}
	return servers.WithAsker(ctx, servers.Asker{Elicit: elicit, Sample: func(_ context.Context, request servers.Sampling) (llm.Reply, string, error) {
		a.stderr.Warnf("%s asked to use a model, and this command has none; /call in the chat has", request.Server)
		return llm.Reply{}, "", errors.New("the client is running without a model")
	}})
}
