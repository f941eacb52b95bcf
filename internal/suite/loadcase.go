package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

func (l *loader) turn(node config.Node) Turn {
	if !node.IsMap() {
		return Turn{At: node.Position(), Ask: l.String(node)}
	}
	turn := Turn{
		At: node.Position(), Ask: l.String(node.Get("ask")), Prompt: l.prompt(node.Get("prompt")), Args: l.Map(node.Get("args")),
		Resources: l.Strings(node.Get("resources")),
	}
	for _, file := range l.Strings(node.Get("files")) {
		turn.Files = append(turn.Files, l.path(file))
	}
	return turn
}

func (l *loader) readCase(node config.Node, defaults Case) *Case {
	l.Keys(node, keys("name description turns expect", turnKeys, defaultKeys, overrideKeys)...)
	c := l.readInherited(node, defaults)
	c.Name, c.At, c.Settings = l.String(node.Get("name")), node.Position(), l.Settings(node, l.env)
	c.Expect = expect.Read(&l.Reader, node.Get("expect"), l.folder)
	for _, item := range node.Get("turns").Items() {
		if item.IsMap() {
			l.Keys(item, keys(turnKeys, "expect")...)
		}
		turn := l.turn(item)
		turn.Expect = expect.Read(&l.Reader, item.Get("expect"), l.folder)
		c.Turns = append(c.Turns, turn)
	}
	own := l.turn(node)
	if len(c.Turns) == 0 {
		c.Turns = []Turn{own}
		return &c
	}
	if question := node.Get("ask", "prompt"); question.Exists() {
		l.Fail(question, "a case with turns asks only in them; make this its first turn")
	}
	c.Turns[0].inherit(own)
	return &c
}

// readInherited returns c with the keys that a suite sets for all its cases, and a case for itself.
func (l *loader) readInherited(node config.Node, c Case) Case {
	c.Repeat = cmp.Or(l.Count(node.Get("repeat")), c.Repeat)
	c.PassRate = cmp.Or(config.ReadWith(&l.Reader, node.Get("pass_rate"), parseRate), c.PassRate)
	if fresh := node.Get("fresh_servers"); fresh.Exists() {
		c.FreshServers = l.Bool(fresh)
	}
	stubs := map[string]toolbridge.Stub{}
	maps.Copy(stubs, c.Stubs)
	if table := node.Get("stubs"); table.Exists() && !table.IsMap() {
		l.Fail(table, "expected results by tool here")
	}
	for _, entry := range node.Get("stubs").Entries() {
		stubs[entry.Key] = readStub(entry.Value)
		c.stubbed = append(slices.Clip(c.stubbed), expect.Name{Text: entry.Key, At: entry.At.Position()})
	}
	c.Stubs = stubs
	if answers := node.Get("elicit"); answers.Exists() {
		c.answers = nil
		for _, item := range answers.Items() {
			c.answers = append(c.answers, l.answer(item))
		}
	}
	if sampling := node.Get("sampling"); sampling.IsMap() {
		l.Keys(sampling, "reply")
		if c.samples, c.sampled = true, l.String(sampling.Get("reply")); c.sampled == "" {
			l.Fail(sampling, "give the reply's text, or write sampling: allow to let the model answer")
		}
	} else if sampling.Exists() {
		c.samples, c.sampled = expect.Choice(&l.Reader, sampling, "allow", "deny") == "allow", ""
	}
	return c
}

func (l *loader) answer(node config.Node) servers.Answer {
	if node.IsMap() {
		return servers.Answer{Action: servers.Accept, Content: node.JSON().String()}
	}
	return servers.Answer{Action: expect.Choice(&l.Reader, node, servers.Accept, servers.Decline, servers.Cancel)}
}

// readStub takes text, any JSON value, or {error: TEXT}.
func readStub(node config.Node) toolbridge.Stub {
	if failure := node.Get("error"); failure.Exists() && len(node.Entries()) == 1 {
		return toolbridge.Stub{Text: failure.JSON().Plain(), IsError: true}
	} else if !node.Exists() {
		return toolbridge.Stub{}
	}
	return toolbridge.Stub{Text: node.JSON().Plain()}
}

func parseRate(text string) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	rate, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if percent {
		rate /= 100
	}
	if err != nil || !(rate > 0 && rate <= 1) {
		return 0, errors.New("expected a share above 0 and up to 1, such as 0.8 or 80%")
	}
	return rate, nil
}

// nameCases refuses a name that is given twice, and names the nameless after what they ask.
func nameCases(cases []*Case) error {
	taken := map[string]string{}
	for _, c := range cases {
		if at, twice := taken[c.Name]; twice && c.Name != "" {
			return errorAt(c.At, "the case at %s is also named %q; rename one", at, c.Name)
		}
		taken[c.Name] = c.At
	}
	copies := map[string]int{}
	for _, c := range cases {
		if c.Name != "" {
			continue
		}
		var values []string
		for _, name := range slices.Sorted(maps.Keys(c.Turns[0].Args)) {
			values = append(values, c.Turns[0].Args[name])
		}
		base := cmp.Or(words.Clip(strings.TrimSpace(c.Turns[0].Ask+" "+strings.Join(values, ", ")), 60), "case")
		for c.Name = base; taken[c.Name] != ""; c.Name = fmt.Sprintf("%s (%d)", base, copies[base]+1) {
			copies[base]++
		}
		taken[c.Name] = c.At
	}
	return nil
}
