package cli_test

import (
	"net/http"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestSaveTestAppendsCasesThatPass(t *testing.T) {
	const kept = "# mine\ncases:\n    - {name: old, ask: Air, expect: {calls: [read-sensor]}}  # kept\n\n# last\nrepeat: 1\n"
	w, _ := suiteWorld(t, kept, callsThenEchoes("read-sensor", `{"building":"B1"}`))
	w.Write("notes.txt", "calm")
	w.Write("ask.md", "Air in {{place}}?")
	w.Write("flow.yaml", "cases: []\n")
	script := "/save-test s.yaml\n/attach notes.txt campus://buildings\nAir: now?\n/prompt ./ask.md place=B1\n"
	files := []string{"s.yaml", "s.yaml", "flow.yaml", "in/new.json", "in/new.json"}
	for _, file := range files {
		script += "/save-test " + file + "\n"
	}
	out := w.Pipe(script, 0, "chat", "-s", "campus=env API_TOKEN=hunter2-secret "+testkit.Binary()+" serve demo", "--system", "Be brief.")
	testkit.Contains(t, out.Stderr, "nothing to save", `"Air: now? (2)"`, "export CAMPUS_TOKEN")
	testkit.Contains(t, w.Read("s.yaml"), "# kept\n    - name:", "\n\n# last\nrepeat: 1\n", "API_TOKEN=${CAMPUS_TOKEN}", "args: {building: B1}", "system: Be brief.")
	testkit.Lacks(t, w.Read("s.yaml")+w.Read("in/new.json"), "hunter2")
	w.Env = append(w.Env, "CAMPUS_TOKEN=hunter2-secret")
	testkit.Contains(t, w.Run(0, "test", "s.yaml", "flow.yaml", "in/new.json").Stdout, "6 cases: 6 passed")
	w.Pipe("/save-test resumed.yaml again\n", 0, "chat", "--continue")
	testkit.Contains(t, w.Run(0, "test", "resumed.yaml").Stdout+w.Read("resumed.yaml"), "again", "tool: read-sensor")
}

func TestSaveTestNamesAPinThatItCannotKeep(t *testing.T) {
	w, _ := suiteWorld(t, "", llmtest.Text("ok"))
	out := w.Pipe("/call search-campus-buildings query=library --add\nhi\n/save-test new.yaml\n", 0, "chat")
	testkit.Contains(t, out.Stderr, "the case does not attach it")
}

func TestSaveTestPinsFromTheTurnThatDid(t *testing.T) {
	w, model := suiteWorld(t, "", llmtest.Text("ok"))
	w.Write("early.txt", "Code 4417.")
	w.Write("late.txt", "Code 9090.")
	w.Pipe("/attach early.txt\none\n/attach late.txt\ntwo\n/detach late.txt\n/save-test new.yaml\n", 0, "chat")
	w.Run(0, "test", "new.yaml")
	for turn, sent := range model.Requests()[:2] {
		if again := model.Requests()[2+turn]; again.Said("") != sent.Said("") {
			t.Errorf("in turn %d the chat sent\n%s\nand the test\n%s", turn+1, sent.Said(""), again.Said(""))
		}
	}
}

func TestSaveTestKeepsAnswersToAServersQuestions(t *testing.T) {
	w, model := suiteWorld(t, "", func(w http.ResponseWriter, r llmtest.Request) {
		if r.Said("user") == "Rhyme" {
			llmtest.Text("live")(w, r)
		} else {
			callsThenEchoes("ask", "{}")(w, r)
		}
	})
	terminal := w.Terminal("chat", "-s", askingServer(t), "--allow=ask", "--allow=sampling")
	terminal.Answer("›", "go")
	terminal.Answer("Answer it?", "y")
	terminal.Answer("pond (", "north")
	terminal.Expect("accept north live.")
	terminal.Answer("›", "/save-test new.yaml")
	terminal.Expect("added")
	terminal.Answer("›", "/quit")
	terminal.Wait(0)
	w.Run(0, "test", "new.yaml")
	requests := model.Requests()
	testkit.Contains(t, requests[len(requests)-1].Said("tool"), "accept north live.")
}

func TestSaveTestLeavesEditedArgumentsFree(t *testing.T) {
	w, _ := suiteWorld(t, "", callsThenEchoes("book-room", `{"room":"B4-101","hour":9}`))
	terminal := w.Terminal("chat")
	terminal.Answer("›", "go")
	terminal.Answer("Run it?", "e")
	terminal.Answer("JSON", `{"room":"B4-102","hour":15}`)
	terminal.Answer("Run it?", "y")
	terminal.Expect("booked")
	terminal.Answer("›", "/save-test new.yaml")
	terminal.Expect("added")
	terminal.Answer("›", "/quit")
	terminal.Wait(0)
	w.Run(0, "test", "new.yaml")
	testkit.Contains(t, w.Read("new.yaml"), "tool: book-room")
}

func TestSaveTestKeepsHowAServerLogsIn(t *testing.T) {
	w, _ := suiteWorld(t, "", llmtest.Text("ok"))
	w.Write("c.yaml", `servers: {pond: {url: "`+testkit.Serve(t, newPond(), true)+`", oauth: {grant: jwt_bearer, assertion_file: id.jwt, issuer: "https://id.example"}}}`)
	w.Pipe("hi\n/save-test in/new.yaml\n", 0, "chat", "-c", "c.yaml")
	testkit.Contains(t, w.Read("in/new.yaml"), "assertion_file: ../id.jwt", "https://id.example")
}
