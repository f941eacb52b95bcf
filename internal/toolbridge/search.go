package toolbridge

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/rank"
)

// searchTexts is what is known of each tool: its name counts most, its arguments least.
func (t *table) searchTexts() [][]rank.Field {
	texts := make([][]rank.Field, len(t.offered))
	for i, f := range t.offered {
		var arguments strings.Builder
		argumentWords(gjson.Parse(f.Schema), &arguments)
		texts[i] = []rank.Field{
			{Text: f.Own.Name + " " + f.Own.Title, Weight: 2},
			{Text: f.Description, Weight: 1},
			{Text: f.Group() + " " + arguments.String(), Weight: 0.5},
		}
	}
	return texts
}

func argumentWords(node gjson.Result, out *strings.Builder) {
	for key, value := range node.ForEach {
		switch {
		case key.Str == "properties":
			for name, property := range value.ForEach {
				out.WriteString(name.Str + " ")
				argumentWords(property, out)
			}
		case key.Str == "description" || key.Str == "enum":
			out.WriteString(value.String() + " ")
		case value.Type == gjson.JSON:
			argumentWords(value, out)
		}
	}
}

func (t *table) rank(query []rank.Field) rank.Ranking {
	texts := t.texts()
	return rank.Rank(query, len(texts), func(i int, buffer []rank.Field) []rank.Field { return append(buffer, texts[i]...) })
}
