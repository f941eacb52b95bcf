// Package form asks a person for values, choices and approvals.
package form

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/term"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// ErrCancelled means that the person left a form with Ctrl-C or Ctrl-D.
var ErrCancelled = errors.New("cancelled")

// A Field is one value to ask for.
type Field struct {
	Name, Description string
	// Hint says what sort of value it takes. An empty answer gives Default.
	Hint, Default string
	Required      bool
	// Choices, if any, are listed beside their Labels. A number picks one, unless some are numbers themselves.
	Choices, Labels []string
	// Check refuses a value. Suggest completes one, given the values so far. Either may be nil.
	Check   func(value string) error
	Suggest func(typed string, others map[string]string) []string
}

// Ask reads one line.
func Ask(ctx context.Context, console *term.Console, question string, complete term.Completer) (string, error) {
	return read(ctx, console, question, term.Prompt{Complete: complete})
}

func read(ctx context.Context, console *term.Console, question string, prompt term.Prompt) (string, error) {
	prompt.Text = console.Out.Paint(render.Bold, question) + " "
	line, err := console.ReadLine(ctx, prompt)
	if errors.Is(err, term.ErrInterrupted) || errors.Is(err, io.EOF) {
		return "", ErrCancelled
	}
	return strings.TrimSpace(line), err
}

// Choose offers words, each of which can be given by its first letter, and returns the one chosen.
// An empty answer gives fallback, or is asked again if that is "". A "yes" is never typed ahead.
func Choose(ctx context.Context, console *term.Console, question, fallback string, options ...string) (string, error) {
	shown := make([]string, len(options))
	for i, option := range options {
		if shown[i] = "[" + option[:1] + "]" + option[1:]; option == fallback {
			shown[i] = "[" + strings.ToUpper(option[:1]) + "]" + option[1:]
		}
	}
	for {
		answer, err := read(ctx, console, strings.TrimSpace(question+" "+strings.Join(shown, ", "))+":", term.Prompt{Consent: options[0] == "yes"})
		if err != nil || (answer == "" && fallback != "") {
			return fallback, err
		}
		for _, option := range options {
			if answer != "" && strings.HasPrefix(option, strings.ToLower(answer)) {
				return option, nil
			}
		}
	}
}

// Confirm asks a question whose default answer is no.
func Confirm(ctx context.Context, console *term.Console, question string) bool {
	answer, err := Choose(ctx, console, question, "no", "yes", "no")
	return err == nil && answer == "yes"
}

// emptyText is typed for a value that is an empty string.
const emptyText = `""`

// Fill asks for each field that values lacks, and adds it. An optional field left empty stays out.
func Fill(ctx context.Context, console *term.Console, fields []Field, values map[string]string) error {
	for _, field := range fields {
		if _, given := values[field.Name]; given {
			continue
		}
		value, err := field.ask(ctx, console, values)
		if err != nil {
			return err
		}
		if value == emptyText {
			values[field.Name] = ""
		} else if value != "" {
			values[field.Name] = value
		}
	}
	return nil
}

func (f Field) ask(ctx context.Context, console *term.Console, others map[string]string) (string, error) {
	f.introduce(console.Out, others)
	complete := func(line string) (int, []string) {
		if f.Suggest != nil {
			return 0, f.Suggest(line, others)
		}
		return 0, slices.DeleteFunc(slices.Clone(f.Choices), func(choice string) bool { return !strings.HasPrefix(choice, line) })
	}
	for {
		value, err := Ask(ctx, console, f.label(), complete)
		if err != nil {
			return "", err
		}
		switch value = f.meant(value); {
		case value == "" && f.Required:
			err = errors.New(`this one is required; "" is empty text, and Ctrl-C leaves the form`)
		case value == emptyText && f.Check != nil:
			err = f.Check("")
		case value != "" && f.Check != nil:
			err = f.Check(value)
		}
		if err == nil {
			return value, nil
		}
		console.Out.Linef(render.Red, "  %v", err)
	}
}

// meant returns the value that an answer stands for.
func (f Field) meant(answer string) string {
	if answer == "" {
		return f.Default
	}
	if number, err := strconv.Atoi(answer); err == nil && number >= 1 && number <= len(f.Choices) && f.numbered() {
		return cmp.Or(f.Choices[number-1], emptyText)
	}
	if at := slices.IndexFunc(f.Choices, func(choice string) bool { return strings.EqualFold(choice, answer) }); at >= 0 && !slices.Contains(f.Choices, answer) {
		return f.Choices[at]
	}
	return answer
}

func (f Field) numbered() bool {
	return !slices.ContainsFunc(f.Choices, func(choice string) bool { _, err := strconv.Atoi(choice); return err == nil })
}

func (f Field) introduce(out *render.Output, others map[string]string) {
	if f.Description != "" {
		out.Linef(render.Dim, "%s", words.Clip(f.Description, 400))
	}
	var rows [][]render.Cell
	numbered := f.numbered()
	for i, choice := range f.Choices {
		row := []render.Cell{render.NumberCell(i + 1), {Text: cmp.Or(choice, emptyText)}, {Style: render.Dim}}
		if i < len(f.Labels) {
			row[2].Text = f.Labels[i]
		}
		if !numbered {
			row = row[1:]
		}
		rows = append(rows, row)
	}
	out.Table(rows)
	if f.Suggest != nil {
		const shown = 8
		if suggestions := f.Suggest("", others); len(suggestions) > 0 {
			out.Linef(render.Dim, "such as: %s", words.Clip(strings.Join(suggestions[:min(len(suggestions), shown)], ", "), 200))
		}
	}
}

func (f Field) label() string {
	notes := []string{"optional"}
	if f.Required {
		notes[0] = "required"
	}
	if f.Hint != "" {
		notes = append(notes, f.Hint)
	}
	label := words.Clip(f.Name, 60) + " (" + strings.Join(notes, ", ") + ")"
	if f.Default != "" {
		label += " [" + words.Clip(f.Default, 40) + "]"
	}
	return label + ":"
}
