package suite

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/prompts"
)

// A Verdict is a model's grading of an answer.
type Verdict struct {
	Criterion string `json:"criterion"`
	Pass      bool   `json:"pass"`
	Reason    string `json:"reason"`
}

// askJudge shows the judge what the user asked and the answer. It is not told which model gave it.
func (a *attempt) askJudge(ctx context.Context, criterion, answer string) (Verdict, error) {
	var questions []string
	for _, turn := range a.conversation.Agent.Turns() {
		for _, message := range turn {
			if message.Role == llm.User {
				questions = append(questions, message.OwnText())
			}
		}
	}
	judge := chat.New(chat.Options{
		Settings: config.Settings{System: prompts.JudgeSystem.String(), NoBuiltins: true, MaxSteps: 1, Seed: a.Settings.Seed},
		Pool:     servers.NewPool(servers.Options{}), Model: a.cast.judge, Counters: a.Counters, Emit: func(event.Event) {},
	})
	text := prompts.JudgeCase.With("question", strings.Join(questions, llm.Separator), "answer", answer) + llm.Separator + prompts.JudgeAsk.With("criterion", criterion)
	outcome, err := judge.Send(ctx, chat.Input{Messages: []llm.Message{llm.NewText(llm.User, text)}})
	if err != nil {
		return Verdict{}, err
	}
	verdict, ok := readVerdict(outcome.Answer)
	if verdict.Criterion = criterion; !ok {
		return verdict, fault.Unreachable.Errorf("it gave no verdict, only %s; name a stronger judge_model", expect.Excerpt(outcome.Answer))
	}
	return verdict, nil
}

// readVerdict takes the last JSON object with a verdict, since a judge may first quote the answer,
// or else a reply that starts with PASS or FAIL.
func readVerdict(reply string) (Verdict, bool) {
	for at := strings.LastIndexByte(reply, '{'); at >= 0; at = strings.LastIndexByte(reply[:at], '{') {
		var graded struct {
			Pass   *bool
			Reason string
		}
		if json.NewDecoder(strings.NewReader(reply[at:])).Decode(&graded) == nil && graded.Pass != nil {
			return Verdict{Pass: *graded.Pass, Reason: graded.Reason}, true
		}
	}
	const marks = " \t\n*:.-"
	text := strings.TrimLeft(reply, marks)
	word, rest := text[:min(len(text), len("pass"))], text[min(len(text), len("pass")):]
	// In small letters it may be the start of a sentence, unless it stands apart.
	apart := rest == "" || (strings.Contains(marks, rest[:1]) && (rest[0] != ' ' || word == strings.ToUpper(word)))
	if pass := strings.EqualFold(word, "pass"); apart && (pass || strings.EqualFold(word, "fail")) {
		return Verdict{Pass: pass, Reason: strings.TrimLeft(rest, marks)}, true
	}
	return Verdict{}, false
}
