package render

import (
	"strings"

	"github.com/rivo/uniseg"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
)

// Function shows a tool's own schema beside what the model gets, and each change that was made.
func (o *Output) Function(f *toolbridge.Function) {
	o.Linef(Plain, "%s", f.Description)
	left := strings.Split(Safe(o.Secrets.Redact("The server's: "+f.Own.Name+"\n"+jsonx.Indent(f.Own.Schema))), "\n")
	right := strings.Split(Safe(o.Secrets.Redact("The model's: "+f.Name+"\n"+jsonx.Indent(f.Schema))), "\n")
	widest := func(lines []string) (width int) {
		for _, line := range lines {
			width = max(width, uniseg.StringWidth(line))
		}
		return width
	}
	if column := widest(left) + 3; column+widest(right) > o.Width() {
		o.Linef(Plain, "\n%s\n\n%s", strings.Join(left, "\n"), strings.Join(right, "\n"))
	} else {
		rows := max(len(left), len(right))
		left, right = append(left, make([]string, rows)...), append(right, make([]string, rows)...)
		o.Raw("\n")
		for i := range rows {
			o.Linef(Plain, "%s", strings.TrimRight(left[i]+strings.Repeat(" ", column-uniseg.StringWidth(left[i]))+right[i], " "))
		}
	}
	o.Raw("\n")
	if f.Name != f.Own.Name {
		o.Linef(Yellow, "- renamed to %s, to be legal and unique", f.Name)
	} else if len(f.Adapted.Changes) == 0 {
		o.Linef(Dim, "Nothing that it says was changed.")
	}
	for _, change := range f.Adapted.Changes {
		o.Linef(Yellow, "- %s", change)
	}
}
