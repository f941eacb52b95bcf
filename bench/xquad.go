package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/chat"
	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/event"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/llm/provider"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
)

func readData(path string) (gjson.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return gjson.Result{}, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return gjson.Result{}, fmt.Errorf("%s: %w", path, err)
	}
	data, err := io.ReadAll(unzipped)
	return gjson.ParseBytes(data), err
}

// A question's evidence is its answer with the 20 characters before it, or the 20 after.
type question struct {
	text, answer string
	evidence     []string
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// readXQuAD returns every paragraph as one document without headings, and the questions.
func readXQuAD(path string) (document string, questions []question, err error) {
	data, err := readData(path)
	var paragraphs []string
	for _, paragraph := range data.Get("data.#.paragraphs|@flatten").Array() {
		text := []rune(paragraph.Get("context").Str)
		paragraphs = append(paragraphs, string(text))
		for _, qa := range paragraph.Get("qas").Array() {
			q := question{text: qa.Get("question").Str, answer: qa.Get("answers.0.text").Str}
			start := min(len(text), int(qa.Get("answers.0.answer_start").Int()))
			end := min(len(text), start+len([]rune(q.answer)))
			for _, span := range [][]rune{text[max(0, start-20):end], text[start:min(len(text), end+20)]} {
				if len(span) >= end-start+10 {
					q.evidence = append(q.evidence, squeeze(string(span)))
				}
			}
			questions = append(questions, q)
		}
	}
	return strings.Join(paragraphs, "\n\n"), questions, err
}

func newConversation(settings config.Settings, pool *servers.Pool, model llm.Model, counters *tokens.Counters) *chat.Conversation {
	pool = cmp.Or(pool, servers.NewPool(servers.Options{}))
	return chat.New(chat.Options{Settings: settings, Pool: pool, Model: model, Counters: counters, Emit: func(event.Event) {}})
}

func pinned(text string) mcpctx.Attachment {
	return mcpctx.Attachment{URI: "book://all", Docs: []*llm.Document{{Name: "book://all", Text: text, Resource: true}}}
}

func evidence(ctx context.Context, o options) error {
	paths, err := filepath.Glob(filepath.Join(o.data, "xquad.*.json.gz"))
	if err != nil {
		return err
	}
	fmt.Println("\n| XQuAD language | Tokens in all | Evidence kept in 1,500 |\n|---|---|---|")
	counters := tokens.NewCounters()
	for _, path := range paths {
		document, questions, err := readXQuAD(path)
		if err != nil {
			return err
		}
		conversation := newConversation(config.Settings{Budget: 3000, ResourceBudget: 1500}, nil, llm.Absent{}, counters)
		conversation.Pin(pinned(document))
		kept := 0
		for _, q := range questions {
			plan, err := conversation.Preview(ctx, chat.Input{Text: q.text})
			if err != nil {
				return err
			}
			sent := squeeze(plan.Request.Messages[1].Text())
			if slices.ContainsFunc(q.evidence, func(span string) bool { return strings.Contains(sent, span) }) {
				kept++
			} else if o.misses {
				fmt.Println("missed:", q.text, q.evidence)
			}
		}
		fmt.Printf("| %s | %d | %s |\n", strings.Split(filepath.Base(path), ".")[1], counters.For("").Count(document), share(kept, len(questions)))
	}
	return nil
}

func share(part, whole int) string {
	return fmt.Sprintf("%.1f%% (%d of %d)", 100*float64(part)/float64(whole), part, whole)
}

// answers asks the model in $KUNNA_MODEL, with excerpts and then with as many tokens from the start.
func answers(ctx context.Context, o options) error {
	const asked, allowed = 100, 500
	document, questions, err := readXQuAD(filepath.Join(o.data, "xquad.en.json.gz"))
	if err != nil {
		return err
	}
	rand.New(rand.NewPCG(7, 7)).Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	settings := config.FromEnv(os.Environ())
	settings.Temperature, settings.MaxOutput, settings.NoBuiltins = new(0.0), 40, true
	settings.System = "Answer the question from the text, in a few words."
	model, err := provider.Opener{Env: os.Environ()}.Open(ctx, settings)
	if err != nil {
		return err
	}
	defer model.Close()
	counters := tokens.NewCounters()
	head := document[:sort.Search(allowed*10, func(n int) bool { return counters.For("").Count(document[:n]) >= allowed })]
	fmt.Printf("\n| %s, %d tokens of XQuAD | The reply holds the answer |\n|---|---|\n", model.Name(), allowed)
	for _, arm := range []struct {
		name, text string
		limit      int
	}{{"Excerpts", document, allowed}, {"The start", strings.ToValidUTF8(head, ""), 0}} {
		right := 0
		settings.ResourceBudget = arm.limit
		for _, q := range questions[:asked] {
			conversation := newConversation(settings, nil, model, counters)
			conversation.Pin(pinned(arm.text))
			outcome, err := conversation.Send(ctx, chat.Input{Text: q.text})
			if err != nil {
				return err
			}
			if strings.Contains(strings.ToLower(outcome.Answer), strings.ToLower(q.answer)) {
				right++
			}
		}
		fmt.Printf("| %s | %s |\n", arm.name, share(right, asked))
	}
	return nil
}
