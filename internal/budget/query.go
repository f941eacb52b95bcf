package budget

import (
	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/rank"
)

// queryFor says what a slot is wanted for: the question, and for a result its call's arguments.
func (l *layout) queryFor(s *slot) []rank.Field {
	if s.part.Focus != nil {
		return []rank.Field{{Text: s.part.Focus.Query, Weight: 1}}
	}
	query := l.question(s.turn)
	if s.role != llm.Result {
		return query
	}
	turn := l.in.Turns[s.turn]
	for _, message := range turn[:s.message] {
		for _, call := range message.Calls {
			if call.ID == turn[s.message].CallID {
				for _, value := range gjson.Parse(l.sendable(call.Arguments)).ForEach {
					query[0].Text += " " + value.String()
				}
			}
		}
	}
	return query
}

// question is a turn's question and, faintly, the one before, which a follow-up leans on.
func (l *layout) question(turn int) []rank.Field {
	text := func(turn Turn) string { return turn[questionAt(turn)].OwnText() }
	query := []rank.Field{{Text: text(l.in.Turns[turn]), Weight: 1}}
	if turn > 0 {
		query = append(query, rank.Field{Text: text(l.in.Turns[turn-1]), Weight: 0.15})
	}
	return query
}
