package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

const formSchema = `{"type":"object","required":["name","grams","token"],"$defs":{"Size":{"type":"string","enum":["small","large"]}},"properties":{
	"name":{"type":"string","description":"Which fish"},
	"grams":{"type":"integer","minimum":1,"maximum":50},
	"size":{"$ref":"#/$defs/Size"},
	"times":{"enum":[2,4,8]},
	"wet":{"type":"boolean","default":true},
	"note":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null},
	"days":{"type":"array","items":{"type":"integer"}},
	"where":{"type":"object","properties":{"depth":{"type":"number"}}}}}`

func formWorld(t *testing.T) *testkit.World {
	t.Helper()
	server := newInspected()
	addEchoTool(server, "feed", "Feed a fish.", formSchema)
	return inspecting(t, server)
}

func TestFormAsksFieldByField(t *testing.T) {
	t.Parallel()
	terminal := formWorld(t).Terminal("call", "feed")
	terminal.Expect("Which fish")
	for _, step := range [][3]string{
		{"name (required):", "", "this one is required"}, {"name (required):", "007"},
		{"grams (required, integer from 1 up to 50):", "lots", "expected integer"}, {"grams (", "51", "not 51"}, {"grams (", "5", "2  large"},
		{"size (optional):", "huge", "expected one of small, large"}, {"size (", "2"},
		{"times (optional):", "1", "expected one of 2, 4, 8"}, {"times (", "2"},
		{"wet (optional, yes or no) [yes]:", ""},
		{"note (optional):", ""},
		{"days (optional, JSON array):", `["x"]`, "days: type"}, {"days (", "[1, 2]", "Its keys: depth"},
		{"where (optional, JSON object):", "deep", "written as JSON"}, {"where (", `{"depth": 0.5}`},
		{"token (required):", `""`},
	} {
		terminal.Answer(step[0], step[1])
		terminal.Expect("\n", step[2])
	}
	terminal.Expect(`got {"name":"007","grams":5,"size":"large","times":2,"wet":true,"days":[1,2],"where":{"depth":0.5},"token":""}`)
	terminal.Wait(0)
}

func TestFormAsksOnlyForWhatIsStillRequired(t *testing.T) {
	t.Parallel()
	w := formWorld(t)
	terminal := w.Terminal("call", "feed", "name=koi", "token=t")
	terminal.Answer("grams (required", "3")
	terminal.Expect(`got {"name":"koi","grams":3,"token":"t"}`)
	terminal.Wait(0)

	refused := w.Terminal("call", "feed", "grams=99")
	refused.Expect("not 99")
	refused.Wait(2)

	left := w.Terminal("call", "feed")
	left.Expect("name (required):")
	left.Send("\x03")
	left.Wait(130)
	testkit.Lacks(t, left.Plain(), "got {")
}

func TestFormsForPromptsAndTemplatesShowCompletions(t *testing.T) {
	t.Parallel()
	w := testkit.New(t)
	prompt := w.Terminal("prompt", "campus-report")
	prompt.Expect("A building's name or id", "such as: ", "Linden Library")
	prompt.Answer("building (required):", "B4")
	prompt.Answer("audience (optional):", "")
	prompt.Expect("user:", "for the estates team")
	prompt.Wait(0)

	read := w.Terminal("read", "campus://sensors/{building}")
	read.Expect("such as: ")
	read.Expect("building (required):")
	read.Send("Lind\t")
	read.Answer("en Library", "")
	read.Expect(`"building": "B4"`)
	read.Wait(0)
}

func TestFormAnswersAServersQuestion(t *testing.T) {
	t.Parallel()
	server := newInspected()
	server.AddTool(&mcp.Tool{Name: "drain", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answer, err := request.Session.Elicit(ctx, &mcp.ElicitParams{
			Message: "Move the fish?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"move":{"type":"boolean"}},"required":["move"]}`),
		})
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(answer.Action, answer.Content)}}}, nil
	})
	w := inspecting(t, server)
	terminal := w.Terminal("call", "drain")
	terminal.Expect("pond asks:", "Move the fish?")
	terminal.Answer("Answer it?", "y")
	terminal.Answer("move (required, yes or no):", "n")
	terminal.Expect("acceptmap[move:false]")
	terminal.Wait(0)

	piped := w.Run(0, "call", "drain")
	testkit.Contains(t, piped.Stdout+piped.Stderr, "declinemap[]", "no terminal to ask in")
}

func TestChatCallsThroughAFormAndAddsTheResult(t *testing.T) {
	t.Parallel()
	w, model := scripted(t)
	terminal := w.Terminal()
	terminal.Answer("› ", "/call")
	terminal.Answer("Which tool", "read-sensor")
	terminal.Answer("building (required):", "B4")
	terminal.Answer("metric (optional) [temperature]:", "2")
	terminal.Expect(`"unit": "ppm"`)
	terminal.Answer("Add it to the conversation?", "y")
	terminal.Expect("pinned read-sensor(")
	terminal.Answer("› ", "/read campus://sensors/B4")
	terminal.Expect(`"temperature_c"`)
	terminal.Answer("Add it to the conversation?", "")
	terminal.Answer("› ", "Is it stuffy?")
	terminal.Expect("done")
	terminal.Answer("› ", "/call read-sensor B4")
	terminal.Answer("Add it to the conversation?", "/quit")
	terminal.Wait(0)
	said := model.Requests()[0].Said("")
	testkit.Contains(t, said, `"unit":"ppm"`)
	testkit.Lacks(t, said, "temperature_c")
}
