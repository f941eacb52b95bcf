package cli_test

import (
	"net/http"
	"regexp"
	"sync"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/oauth/oauthtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// finishLogin opens the login page that the terminal shows, and then follows its redirect or pastes it.
func finishLogin(t *testing.T, terminal *testkit.Terminal, paste bool) {
	t.Helper()
	terminal.Expect("/authorize?", "Address or code:")
	pages := regexp.MustCompile(`http\S+/authorize\?\S+`).FindAllString(terminal.Plain(), -1)
	_, back, err := oauthtest.Browse(t.Context(), pages[len(pages)-1])
	if err != nil {
		t.Fatal(err)
	}
	if paste {
		terminal.Send("not a code\r")
		terminal.Expect("paste the whole address")
		terminal.Answer("Address or code:", back)
	} else if status, _, err := oauthtest.Browse(t.Context(), back); status != http.StatusOK {
		t.Fatalf("the callback answered %d (%v)", status, err)
	}
}

func TestLoginRefreshAndLogout(t *testing.T) {
	t.Parallel()
	w, site := testkit.New(t), oauthtest.New(t, oauthtest.Options{})
	look := []string{"call", "look", "--server", site.URL, "--trace", "trace.jsonl"}
	testkit.Contains(t, w.Run(3, look...).Stderr, "`kunna-agent login "+site.URL+"`")
	terminal := w.Terminal("login", site.URL)
	finishLogin(t, terminal, true)
	terminal.Expect("Logged in")
	terminal.Wait(0)

	site.Expire(false)
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			if output, err := w.Command(look...).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	processes.Wait()
	testkit.Lacks(t, w.Read("trace.jsonl")+terminal.Raw(), site.Tokens()...)

	testkit.Contains(t, w.Run(0, "logout", site.URL).Stdout, "Logged out")
	testkit.Contains(t, site.Counts("refresh_token", "revoke"), "refresh_token=1 revoke=1")
	w.Run(3, look...)
	testkit.Contains(t, w.Run(0, "logout", site.URL).Stdout, "no saved login")
}

func TestLoginToAServerThatGuardsOnlyCalls(t *testing.T) {
	t.Parallel()
	w, site := testkit.New(t), oauthtest.New(t, oauthtest.Options{OpenDoor: true})
	w.Flags = []string{"--config", w.Write("servers.json", `{"mcpServers":{"garden":{"url":"`+site.URL+`"}}}`)}
	testkit.Contains(t, w.Run(1, "call", "dig").Stderr, "`kunna-agent login garden --config servers.json`")
	terminal := w.Terminal("login", "garden", "--scope", "read write")
	finishLogin(t, terminal, false)
	terminal.Wait(0)
	testkit.Contains(t, w.Run(0, "call", "dig").Stdout, "did dig")
}

func TestTheChatAsksForALoginAndForMoreAccess(t *testing.T) {
	t.Parallel()
	w, model := scripted(t, llmtest.Calls("dig", "{}"), llmtest.Text("It is dug."))
	terminal := w.Terminal("--server", "garden="+oauthtest.New(t, oauthtest.Options{}).URL, "--yes")
	terminal.Expect("garden needs a login")
	terminal.Answer("Log in now?", "")
	finishLogin(t, terminal, false)
	terminal.Answer("/help", "dig a hole")
	terminal.Expect("garden needs more access", "read write")
	terminal.Answer("Log in now?", "y")
	finishLogin(t, terminal, true)
	terminal.Expect("It is dug.")
	testkit.Contains(t, model.Requests()[1].Said("tool"), "did dig")
}

func TestLeavingALogin(t *testing.T) {
	t.Parallel()
	terminal := testkit.New(t).Terminal("login", oauthtest.New(t, oauthtest.Options{}).URL)
	terminal.Expect("Address or code:")
	terminal.Send("\x03")
	terminal.Wait(130)
}

func TestLoginMistakes(t *testing.T) {
	t.Parallel()
	w, site := testkit.New(t), oauthtest.New(t, oauthtest.Options{})
	w.Flags = []string{"--config", w.Write("servers.yaml", `servers:
  local: {command: kunna-agent, args: [serve, demo]}
  keyed: {url: "`+site.URL+`", headers: {Authorization: Bearer its-own}}
  robot: {url: "`+site.URL+`", oauth: {grant: client_credentials, client_id: `+oauthtest.ClientID+`, client_secret: `+oauthtest.ClientSecret+`}}
`)}
	for target, wanted := range map[string]string{"local": "is a local command", "keyed": "has an Authorization header", "robt": "robot"} {
		testkit.Contains(t, w.Run(2, "login", target).Stderr, wanted)
	}
	testkit.Contains(t, w.Run(0, "login", "robot", "--json").JSON("issuer").Str, site.Issuer)
	for keys, wanted := range map[string]string{"grant: client_credentials": "needs a client_id", "clientid: x": "clientid", "grant: password": "not \"password\""} {
		w.Write("servers.yaml", "servers:\n  robot:\n    url: "+site.URL+"\n    oauth: {"+keys+"}\n")
		testkit.Contains(t, w.Run(2, "login", "robot").Stderr, "servers.yaml:4", wanted)
	}
}
