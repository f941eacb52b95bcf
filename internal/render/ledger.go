package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/budget"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// look gives each kind of item a mark of its own, so that the bar reads without colour too.
func look(kind string) (mark string, style Style) {
	switch kind {
	case budget.KindSystem:
		return "▒", Purple
	case budget.KindTools:
		return "▓", Blue
	case budget.KindResource:
		return "█", Green
	case budget.KindResult:
		return "▚", Cyan
	case budget.KindHistory:
		return "▄", Yellow
	}
	return "░", Dim
}

// Ledger draws a bar and a table of where a request's tokens go.
func (o *Output) Ledger(ledger budget.Ledger) {
	width := min(o.Width()-4, 72)
	bar, sum, drawn := "", 0, 0
	var rows [][]Cell
	for _, item := range ledger.Items {
		mark, style := look(item.Kind)
		sum += max(item.Tokens, 0)
		cells := min(width, max(sum*width/max(ledger.Budget, ledger.Used), drawn+min(max(item.Tokens, 0), 1))) - drawn
		bar, drawn = bar+o.Paint(style, strings.Repeat(mark, cells)), drawn+cells
		name, detail := item.Name, item.Note
		switch item.Kind {
		case budget.KindTools:
			name = "tools: " + name
		case budget.KindResource, budget.KindResult:
			detail = item.State
			if item.State != budget.Full {
				detail += " of " + words.Number(item.FullTokens)
			}
			detail = strings.TrimSuffix(detail+", "+item.Note, ", ")
		}
		rows = append(rows, []Cell{{Text: mark, Style: style}, {Text: name}, NumberCell(item.Tokens), {Text: detail, Style: Dim}})
	}
	o.Linef(Bold, "%s of %s tokens (%d%%)", words.Number(ledger.Used), words.Number(ledger.Budget), Percent(ledger.Used, ledger.Budget))
	o.Raw("  " + bar + o.Paint(Dim, strings.Repeat("·", width-drawn)) + "\n")
	o.Table(append(rows, []Cell{{Text: "·", Style: Dim}, {Text: "free"}, NumberCell(max(0, ledger.Budget-ledger.Used)), {}}))
}

// Percent rounds up, so that a little is never none.
func Percent(part, whole int) int { return (part*100 + whole - 1) / max(whole, 1) }

// TurnSummary writes the line that follows a turn. Used is the size of its last request.
func (o *Output) TurnSummary(usage llm.Usage, used, limit int, elapsed time.Duration) {
	tokens := "no token counts from the endpoint"
	if usage.Input > 0 {
		tokens = fmt.Sprintf("%s in, %s out, %s cached", words.Number(usage.Input), words.Number(usage.Output), words.Number(usage.Cached))
	}
	o.Linef(Dim, "%s · %d%% of %s · %s", tokens, Percent(used, limit), words.Number(limit), Duration(elapsed))
}

// Duration writes a time as briefly as is useful.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}
