package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kunna-agent/kunna-agent/internal/repl"
)

func tableRow(name, about string) string {
	escape := strings.NewReplacer("|", `\|`, "`", "").Replace
	return "| `" + escape(strings.TrimSpace(name)) + "` | " + escape(about) + " |\n"
}

func flagTable(set *pflag.FlagSet, skip ...*pflag.FlagSet) string {
	rows := ""
	set.VisitAll(func(flag *pflag.Flag) {
		for _, shared := range skip {
			if shared.Lookup(flag.Name) != nil {
				return
			}
		}
		value, usage := pflag.UnquoteUsage(flag)
		name := "--" + flag.Name + " " + value
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		rows += tableRow(name, usage)
	})
	if rows == "" {
		return ""
	}
	return "| Flag | Meaning |\n|---|---|\n" + rows + "\n"
}

// reference lists each command with its own flags, and the shared groups of flags once.
func reference() string {
	groups := []*pflag.FlagSet{pflag.NewFlagSet("server", 0), pflag.NewFlagSet("model", 0), pflag.NewFlagSet("conversation", 0)}
	new(flags).addServerFlags(groups[0])
	new(flags).addModelFlags(groups[1])
	new(flags).addConversationFlags(groups[2])
	var out strings.Builder
	out.WriteString("# Reference\n\n`make docs` generates this page. Exit statuses and JSON are in [scripting](scripting.md).\n\n## Commands\n\n")
	var describe func(*cobra.Command)
	describe = func(parent *cobra.Command) {
		for _, command := range parent.Commands() {
			if command.HasSubCommands() {
				describe(command)
				continue
			}
			fmt.Fprintf(&out, "### `%s`\n\n%s.", strings.TrimSuffix(command.UseLine(), " [flags]"), command.Short)
			var taken []*pflag.FlagSet
			var links []string
			for i, marker := range []string{"server", "model", "resume"} {
				if command.Flags().Lookup(marker) != nil {
					taken, links = append(taken, groups[i]), append(links, fmt.Sprintf("[%s](#%[1]s-flags)", groups[i].Name()))
				}
			}
			if len(links) > 0 {
				out.WriteString(" Shared flags: " + strings.Join(links, ", ") + ".")
			}
			command.Flags().AddFlagSet(command.InheritedFlags())
			out.WriteString("\n\n" + flagTable(command.Flags(), taken...))
		}
	}
	describe(newApp(System{Stdout: io.Discard, Stderr: io.Discard}).rootCommand())
	out.WriteString("`kunna-agent completion SHELL` prints completions for bash, zsh, fish or powershell, and `--version` the version.\n\n")
	for i, group := range groups {
		fmt.Fprintf(&out, "## %s flags\n\n%s", strings.ToUpper(group.Name()[:1])+group.Name()[1:], flagTable(group, groups[:i]...))
	}
	out.WriteString("## Slash commands\n\n| Command | Does |\n|---|---|\n")
	for _, command := range repl.Commands() {
		out.WriteString(tableRow("/"+command.Name+" "+command.Arguments, command.Summary))
	}
	return out.String()
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference.md"
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != reference() {
		t.Errorf("docs/reference.md is out of date (%v); run `make docs`", err)
	}
}
