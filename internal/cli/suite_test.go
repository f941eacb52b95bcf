package cli_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// callsThenEchoes makes one call in each turn, and answers with its result.
func callsThenEchoes(tool, arguments string) llmtest.Reply {
	return func(w http.ResponseWriter, r llmtest.Request) {
		if last := r.Get("messages|@reverse|0"); last.Get("role").Str == "tool" {
			llmtest.Text(last.Get("content").Str)(w, r)
		} else {
			llmtest.Calls(tool, arguments)(w, r)
		}
	}
}

func suiteWorld(t *testing.T, suite string, otherwise llmtest.Reply, replies ...llmtest.Reply) (*testkit.World, *llmtest.Endpoint) {
	t.Helper()
	t.Parallel()
	w, model := scripted(t, replies...)
	if otherwise != nil {
		model.Otherwise(otherwise)
	}
	w.Write("s.yaml", suite)
	return w, model
}

func TestSuiteExplainsFailuresInEveryReport(t *testing.T) {
	w, _ := suiteWorld(t, `
x-asked: &asked {ask: "Air in B1?"}
cases:
  - {<<: *asked, name: right, expect: {calls: [{tool: read-sensor, args: {building: B1}}], answer: {contains: 1008}}}
  - {<<: *asked, name: "<b>\e[2J", expect: {calls: [{tool: read-sensor, args: {building: B2}}]}}
  - {<<: *asked, name: other, expect: {calls: [list-rooms]}}
  - name: second turn
    turns: [One, {ask: Two, expect: {max_steps: 1}}]
    expect: {calls: [{tool: read-sensor, count: 2}]}
`, callsThenEchoes("read-sensor", `"{\"building\":\"B1\",\"metric\":\"co2\"}"`))
	out := w.Run(1, "test", "s.yaml", "--junit", "out/j.xml", "--html", "out/r.html")
	for _, text := range []string{out.Stdout, w.Read("out/j.xml"), w.Read("out/r.html")} {
		testkit.Contains(t, text, "wrong arguments", "wrong tool", "over the limit in turn 2", "repaired: read-sensor", "sent as")
		testkit.Lacks(t, text, "\x1b", `<b>\x1b[2J</b>`)
	}
	testkit.Contains(t, out.Stdout, `building is "B1", expected "B2"`, "s.yaml:5", "Not exercised: campus:book-room, campus:list-rooms",
		"read-sensor was called in place of list-rooms in 1 run", "4 cases: 1 passed, 3 failed")
	var junit struct {
		Failures int `xml:"failures,attr"`
	}
	if err := xml.Unmarshal([]byte(w.Read("out/j.xml")), &junit); err != nil || junit.Failures != 3 {
		t.Errorf("%+v, %v", junit, err)
	}
}

func TestSuiteMistakesCostNoRequest(t *testing.T) {
	w, model := suiteWorld(t, "", nil)
	w.Write("rows.csv", "ask,tool,contain\nhi,book-room,x\n")
	for suite, cause := range map[string]string{
		"version: 2": "s.yaml:1: this file has format version 2",
		"cases: [{ask: b, resources: 'campus://handbok', expect: {calls: []}}]": `did you mean "campus://handbook"`,
		"cases: []":                                                                         "there are no cases",
		"cases:\n- {name: a, ask: b}":                                                       `s.yaml:2: the case "a" expects nothing`,
		"variants: {a: {}}\ncases: [{}]":                                                    "kunna-agent trial",
		"cases: [{name: a}, {name: a}]":                                                     "also named",
		"cases_from: rows.csv":                                                              `rows.csv:2: nothing takes the column "contain"`,
		"cases: [{expect: {calls: []}}]":                                                    "nothing is asked",
		"cases:\n- ask: b\n  expect:\n    calls: [book-rom]":                                `s.yaml:4: unknown tool "book-rom"`,
		"cases: [{ask: b, stubs: {bok: x}, expect: {calls: []}}]":                           `unknown tool "bok"`,
		"cases: [{ask: b, expect: {not_called: ['drop-*']}}]":                               `unknown tool "drop-*"`,
		"cases: [{prompt: campus-report, expect: {calls: []}}]":                             "missing building",
		"repeat: 2m\ncases: [{ask: b, expect: {calls: []}}]":                                "more than 1,000,000 runs",
		"cases: [{prompt: campus-report, args: {building: B1, x: y}, expect: {calls: []}}]": `nothing takes the argument "x"`,
	} {
		testkit.Contains(t, w.Run(2, "test", w.Write("s.yaml", suite)).Stderr, cause)
	}
	w.Write("s.yaml", "cases: [{ask: b, expect: {calls: []}}]")
	for flag, cause := range map[string]string{"--shard=2/2": "gets none", "--shard=0/2": "I from 1", "--run=x": "matches no case", "--replay=no": "no folder", "--html=s.yaml": "cannot take the place"} {
		testkit.Contains(t, w.Run(2, "test", "s.yaml", flag).Stderr, cause)
	}
	testkit.Contains(t, w.Run(2, "test", "s.yaml", "--junit=out", "--html=./out").Stderr, "a file of its own")
	if len(model.Requests()) > 0 {
		t.Error("the model was asked")
	}
}

func TestSuiteArgumentsFillQuestionsHoweverTheyAreSpelt(t *testing.T) {
	w, model := suiteWorld(t, `
args: {pond_name: south}
cases_from: rows.csv
cases: [{ask: Spare, args: {building: B1}, expect: {calls: []}}]
`, llmtest.Text("ok"))
	w.Write("rows.csv", "ask,contains,Pond Name,note\n"+
		"{{pond_name}}/{{ POND NAME }}/{{note}}/{{other}},ok,north,{{pond_name}}\n{{pond_name}}/{{note}}.,ok,,\n")
	testkit.Contains(t, w.Run(0, "test", "s.yaml").Stderr, `s.yaml:4: the argument "building" is passed over`)
	for i, want := range []string{"Spare", "north/north/{{pond_name}}/{{other}}", "south/."} {
		if got := strings.TrimSpace(model.Requests()[i].Said("user")); got != want {
			t.Errorf("asked %q, want %q", got, want)
		}
	}
}

func TestSuiteNamesTheStepLimitThatTheCaseSet(t *testing.T) {
	w, _ := suiteWorld(t, "max_steps: 4\ncases: [{ask: b, expect: {max_steps: 2}}]", llmtest.Calls("search-campus-buildings", `{"query":"x"}`))
	testkit.Contains(t, w.Run(1, "test", "s.yaml").Stdout, "an answer within 2 steps")
}

func TestSuitesOfOneNameKeepTheirOwnRecordings(t *testing.T) {
	w, _ := suiteWorld(t, "cases: [{name: c, ask: one, expect: {calls: []}}]", llmtest.Text("ok"))
	w.Write("b/s.yaml", "cases: [{name: c, ask: two, expect: {calls: []}}]")
	for _, shard := range []string{"1/2", "2/2"} {
		w.Run(0, "test", "s.yaml", "b/s.yaml", "--record", "tape", "--shard", shard)
	}
	w.Run(0, "test", "b/s.yaml", "s.yaml", "--replay", "tape")
	w.Run(0, "test", "./b/s.yaml", "--replay", "tape")
	// Without its extension, this name would be the folder above the recordings.
	w.Run(0, "test", w.Write("...yaml", w.Read("s.yaml")), "--record", "tape/inner")
	if kept, _ := filepath.Glob(filepath.Join(w.Dir, "tape/inner/*/c.1.json")); len(kept) != 1 {
		t.Errorf("the folder of recordings holds %q", kept)
	}
}

func TestSuiteOutagesAreNeitherPassesNorFailures(t *testing.T) {
	w, model := suiteWorld(t, "repeat: 30\npass_rate: 1%\ncases: [{ask: b, expect: {calls: []}}]", llmtest.Status(401, "bad key"), llmtest.Text("hi"))
	out := w.Run(3, "test", "s.yaml", "--json")
	testkit.Contains(t, out.JSON("cases.0.[ok,runs,passed,errors]").Raw, "[false,1,1,29]")
	if asked := len(model.Requests()); asked != 11 {
		t.Errorf("an endpoint that is down got %d requests", asked)
	}
	out = w.Run(3, "test", "s.yaml", "-s", "gone=./no-such-server", "--junit", "j.xml")
	testkit.Contains(t, out.Stdout+w.Read("j.xml"), "server gone", `errors="1"`)
}

func TestSuiteServerThatGoesAwayIsAnOutage(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "pond"}, nil)
	server.AddTool(&mcp.Tool{Name: "depth", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	host := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	host.Config.SetKeepAlivesEnabled(false) // A call on a kept connection may leave before the close is noticed.
	w, _ := suiteWorld(t, "servers: {pond: {url: '"+host.URL+"'}}\ncases: [{ask: b, expect: {calls: [depth]}}]", func(w http.ResponseWriter, r llmtest.Request) {
		_ = host.Config.Close() // Only the first call has anything to close.
		callsThenEchoes("depth", "{}")(w, r)
	})
	testkit.Contains(t, w.Run(3, "test", "s.yaml").Stdout, "could not finish", "server pond")
}

func TestSuiteShowsNoPartOfASecret(t *testing.T) {
	w, _ := suiteWorld(t, "cases: [{ask: b, expect: {answer: {contains: yes}}}]", llmtest.Text(strings.Repeat("x", 285)+"sk-very-secret-indeed"))
	w.Env = append(w.Env, "OPENAI_API_KEY=sk-very-secret-indeed")
	out := w.Run(1, "test", "s.yaml", "--json", "--html=r.html", "--junit=j.xml")
	testkit.Lacks(t, out.Stdout+out.Stderr+w.Read("r.html")+w.Read("j.xml"), "sk-very")
}

func TestSuiteFreshServersAndSeeds(t *testing.T) {
	w, model := suiteWorld(t, `
repeat: 2
seed: 7
cases:
  - {name: shared, ask: Book, expect: {calls: [book-room]}}
  - {name: fresh, ask: Book, fresh_servers: true, expect: {calls: [book-room]}}
  - {name: stubbed, ask: Book, stubs: {book-room: {error: Down.}}, expect: {calls: [book-room], answer: {contains: Down.}}}
`, callsThenEchoes("book-room", `{"room":"B4-101","hour":9}`))
	out := w.Run(1, "test", "s.yaml", "--json")
	testkit.Contains(t, out.JSON("cases.#.passed").Raw, "[1,2,2]")
	testkit.Contains(t, out.JSON("cases.0.failures.0").Str, "server error (1 of 2 runs)", "already booked")
	if seeds := model.Requests()[0].Get("seed").Raw + model.Requests()[2].Get("seed").Raw; seeds != "78" {
		t.Errorf("seeds %s", seeds)
	}
}

// askingServer has a tool that asks for a form and then for the model.
func askingServer(t *testing.T) string {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "asker"}, nil)
	server.AddTool(&mcp.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		form, err := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Which?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"pond":{"type":"string"}}}`)})
		if err != nil {
			return nil, err
		}
		text := fmt.Sprint(form.Action, " ", form.Content["pond"])
		if sampled, err := r.Session.CreateMessage(ctx, &mcp.CreateMessageParams{MaxTokens: 9, Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Rhyme"}}}}); err == nil { //nolint:staticcheck // Servers still use it.
			text += " " + sampled.Content.(*mcp.TextContent).Text
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text + "."}}}, nil
	})
	return testkit.Serve(t, server, false)
}

func TestSuiteAnswersAServersQuestions(t *testing.T) {
	w, _ := suiteWorld(t, `
servers: {asker: {url: "`+askingServer(t)+`"}}
allow: [ask]
cases:
  - {ask: a, elicit: {pond: north}, sampling: {reply: canned}, expect: {answer: {contains: accept north canned.}}}
  - {ask: b, elicit: [cancel], sampling: allow, expect: {answer: {contains: cancel <nil> live.}}}
  - {ask: c, expect: {answer: {contains: decline <nil>.}}}
`, func(w http.ResponseWriter, r llmtest.Request) {
		if r.Said("user") == "Rhyme" {
			llmtest.Text("live")(w, r)
		} else {
			callsThenEchoes("ask", "{}")(w, r)
		}
	})
	w.Run(0, "test", "s.yaml", "--jobs=3", "--record=tapes")
	w.Run(0, "test", "s.yaml", "--jobs=3", "--replay=tapes")
}

func TestSuiteJudgeAndReplay(t *testing.T) {
	const suite = "replay_ignore: ['at \\d+']\ncases: [{name: kind, ask: 'Air at 10?', files: notes.txt, expect: {answer: {judge: It is polite.}}}]"
	w, model := suiteWorld(t, "", nil, llmtest.Text("Go away, sk-very-secret."), llmtest.Text(`{"reason":"It is rude.","pass":false}`), llmtest.Text("Hi"), llmtest.Text("Hmm."))
	w.Env = append(w.Env, "OPENAI_API_KEY=sk-very-secret")
	path := filepath.Join(w.Dir, w.Write("in/s.yaml", suite))
	w.Write("in/notes.txt", "calm")
	testkit.Contains(t, w.Run(1, "test", "in/s.yaml", "--record=tapes").Stdout, "It is rude.")
	testkit.Contains(t, model.Requests()[1].Said("user"), "Air at 10?", "Go away", "It is polite.")
	testkit.Contains(t, w.Run(3, "test", path, "--record=tapes").Stdout, "no verdict")
	testkit.Lacks(t, w.Read("tapes/s/kind.1.json"), "very-secret", "Hmm.")

	w.Flags = []string{"--replay=tapes"}
	w.Write(path, strings.Replace(suite, "at 10", "at 11", 1))
	testkit.Contains(t, w.Run(1, "test", path).Stdout, "It is rude.")
	testkit.Contains(t, w.Run(3, "test", path, "--repeat=2").Stdout, "no recording", "kind.2.json")
	w.Write("in/notes.txt", "stormy")
	testkit.Contains(t, w.Run(1, "trial", path).Stdout, "replay diverged", "- calm", "+ stormy")
}

func TestInterruptedSuiteWritesItsReports(t *testing.T) {
	stalled := make(chan struct{})
	w, _ := suiteWorld(t, "cases: [{ask: a, expect: {calls: []}}, {ask: b, expect: {calls: []}}]", func(http.ResponseWriter, llmtest.Request) { <-stalled }, llmtest.Text("hi"))
	defer close(stalled)
	terminal := w.Terminal("test", "s.yaml", "--junit=j.xml", "--html=r.html")
	terminal.Expect("1/2 runs")
	terminal.Send("\x03")
	terminal.Expect("1 passed, 1 interrupted")
	terminal.Wait(130)
	testkit.Contains(t, w.Read("j.xml")+w.Read("r.html"), `skipped="1"`, "1 interrupted")
}

func TestTrialOfVariantsAndModels(t *testing.T) {
	w, model := suiteWorld(t, `
models: [small, large]
variants:
  plain:
  told: {system: Say yes., descriptions: {book-room: Reworded.}}
cases: [{name: free, ask: Anything}]
cases_from: rows.csv
`, func(w http.ResponseWriter, r llmtest.Request) {
		answer := "no"
		if strings.Contains(r.Said("system"), "Say yes.") && strings.Contains(r.Get("tools").Raw, "Reworded.") && r.Get("model").Str == "large" {
			answer = "yes"
		}
		llmtest.Text(answer+" from "+r.Get("model").Str)(w, r)
	})
	w.Flags = []string{"--base-url", model.URL}
	w.Write("rows.csv", "Ask;Pond;Contains\n"+strings.Repeat("Is {{pond}} deep?;north;yes\n", 7))
	out := w.Run(0, "trial", "s.yaml", "--json", "--jobs=4", "--record=tapes")
	testkit.Contains(t, out.JSON("arms.#.passed").Raw+out.JSON("comparisons.2|@ugly").Raw, "[0,0,0,7]",
		`"a":"plain @ large","b":"told @ large","difference":1,"p_value":0.015625,"p_adjusted":0.046875`, `"finding":"better"`)
	testkit.Contains(t, model.Requests()[20].Said("user"), "Is north deep?")
	w.Flags = nil
	testkit.Contains(t, w.Run(0, "trial", "s.yaml", "--replay=tapes", "--shard=1/2").Stdout, "Too few cases to tell", "no from small  no from small")
}

func TestInitWritesASuiteThatRuns(t *testing.T) {
	w, _ := suiteWorld(t, "mine", callsThenEchoes("book-room", `{"room":"none","hour":9}`))
	testkit.Contains(t, w.Run(2, "test", "--init", "s.yaml").Stderr, "left as it is")
	w.Run(0, "test", "--init", "new.yaml")
	testkit.Contains(t, w.Run(1, "test", "new.yaml").Stdout, "pass  calls book-room", "4 cases: 1 passed, 3 failed")
}

// BenchmarkReplay replays cases of two requests and one real call each.
func BenchmarkReplay(b *testing.B) {
	for _, cases := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(cases), func(b *testing.B) {
			w := testkit.New(b)
			w.Timeout *= 10
			model := llmtest.NewEndpoint(b)
			model.Otherwise(callsThenEchoes("read-sensor", `{"building":"B1"}`))
			suite := "cases:\n"
			for i := range cases {
				suite += fmt.Sprintf("- {name: c%d, ask: Air, expect: {calls: [{tool: read-sensor, args: {building: B1}}]}}\n", i)
			}
			w.Run(0, append([]string{"test", w.Write("s.yaml", suite), "--run=^c0$", "--record=tapes"}, model.Flags()...)...)
			for i := 1; i < cases; i++ {
				if err := os.Link(filepath.Join(w.Dir, "tapes/s/c0.1.json"), filepath.Join(w.Dir, fmt.Sprintf("tapes/s/c%d.1.json", i))); err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				w.Run(0, "test", "s.yaml", "--replay=tapes")
			}
		})
	}
}
