package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/inspect"
	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

func (a *app) callCommand() *cobra.Command {
	var raw string
	var noValidate bool
	command := &cobra.Command{
		Use:   "call TOOL [K=V...]",
		Short: "Call a tool; a terminal asks for the arguments that are missing",
		Example: "  kunna-agent call list-rooms building=B4 step_free=yes\n" +
			`  kunna-agent call list-rooms --args '{"building": "B4"}'`,
	}
	command.Flags().StringVar(&raw, "args", "", "all the arguments as one `JSON` object; @FILE reads a file, and - stdin")
	command.Flags().BoolVar(&noValidate, "no-validate", false, "send --args even if the tool's schema forbids them")
	return a.byHand(command, "tool", func(ctx context.Context, pool *servers.Pool, name string, values map[string]string) (inspect.Result, error) {
		tool, err := inspect.FindTool(pool, name)
		var arguments *jsonx.Value
		switch isRaw := command.Flags().Changed("args"); {
		case err != nil:
		case isRaw && len(values) > 0:
			err = fault.Usage.Errorf("--args holds all the arguments; move the NAME=VALUE into it, or leave it out")
		case isRaw:
			if arguments, err = a.rawArguments(raw); err == nil && !noValidate {
				err = tool.Validate(arguments)
			}
		case noValidate:
			err = fault.Usage.Errorf("--no-validate needs the arguments as --args JSON")
		default:
			arguments, err = tool.Fill(ctx, a.attend().Console, values)
		}
		if err != nil {
			return inspect.Result{}, err
		}
		return tool.Call(ctx, a.attend(), arguments)
	})
}

func (a *app) rawArguments(text string) (arguments *jsonx.Value, err error) {
	if path, isFile := strings.CutPrefix(text, "@"); text == "-" || text == "@-" {
		var data []byte
		data, err = textfile.ReadAll(a.Stdin, "the input", textfile.MaxSettings)
		text, _ = textfile.Decode(data) // What is not text is not JSON either.
	} else if isFile {
		text, err = textfile.Read(a.Env.ExpandHome(path))
	}
	if err == nil {
		arguments, err = inspect.ParseArguments(text)
	}
	if err != nil {
		return nil, fault.Usage.Errorf("--args: %w", err)
	}
	return arguments, nil
}
