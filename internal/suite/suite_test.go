package suite

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/text/encoding/unicode"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/suite/expect"
)

func rowsOf(t *testing.T, content string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	cases, err := readRows(path, Case{})
	var out strings.Builder
	for _, c := range cases {
		fmt.Fprintln(&out, c.Name, c.Turns[0].Ask, c.Turns[0].Args, c.Expect.Answer.Contains)
	}
	return out.String(), err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean, want = "name,ask,pond,contains\na,\"Deep, or 5\"\"?\",north,3\nb,Où?,,4\n", "a Deep, or 5\"? map[pond:north] [3]\nb Où? map[] [4]\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean": clean, "UTF-16": utf16,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"semicolons":   "sep=;\nNAME; Ask ;pond;Contains;\na;Deep, or 5\"?;north;3;\n;;;;\nb;Où?;;4;\n",
		"tabs":         "name\task\tpond\tcontains\na\tDeep, or 5\"?\tnorth\t3\n\nb\tOù?\t\t4",
		"spaced":       "name , ask , pond , contains\na , \"Deep, or 5\"\"?\" , \"north\"  , 3\nb , Où? , , \"4\" \n",
		"a title":      "Ponds, spring\nName,,,\n,,,\n" + clean,
	} {
		if got, err := rowsOf(t, content); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	for content, want := range map[string]string{
		"Ponds\n\npond;unit\nnorth;m\n":       "  map[pond:north unit:m] []\n",
		"Ponds, spring\npond,unit,x\nn,m,1\n": "  map[pond:n unit:m x:1] []\n",
		"Ask\nDeep, or not?\n":                " Deep, or not? map[] []\n",
		"pond\nnorth\nsouth\n":                "  map[pond:north] []\n  map[pond:south] []\n",
	} {
		if got, err := rowsOf(t, content); got != want || err != nil {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
	for content, cause := range map[string]string{
		"name,ask\na,one, two\n":     "rows.csv:2: this row has 3 cells",
		"name,ask\na,\"one\nb,two\n": `rows.csv:2: a cell that starts with "`,
		"ask,Ask\na,b\n":             "two columns",
		"name,ask\n":                 "a row under it",
	} {
		if _, err := rowsOf(t, content); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestThePublishedSchemaIsTheFormat(t *testing.T) {
	var schema jsonschema.Schema
	data, err := os.ReadFile("../../docs/suite.schema.json")
	if err != nil || json.Unmarshal(data, &schema) != nil {
		t.Fatalf("cannot read the schema: %v", err)
	}
	// The loader lists a place's keys when it meets one that it does not know.
	expects := func(text string) string { return "cases: [{expect: " + text + "}]" }
	for document, place := range map[string]*jsonschema.Schema{
		"?": &schema, "cases: [?]": schema.Defs["case"], "cases: [{turns: [?]}]": schema.Defs["turn"].AnyOf[1],
		"variants: {a: ?}": schema.Defs["variant"], "servers: {a: ?}": schema.Defs["server"], expects("?"): schema.Defs["expect"],
		expects("{answer: ?}"): schema.Defs["expect"].Properties["answer"], expects("{calls: [?]}"): schema.Defs["call"].AnyOf[1],
	} {
		root, _ := config.Parse("s.yaml", strings.ReplaceAll(document, "?", "{zzz: 1}"))
		_, err := Read(root, nil)
		_, listed, _ := strings.Cut(fmt.Sprint(err), "the keys here are ")
		if read, published := slices.Sorted(strings.SplitSeq(listed, ", ")), slices.Sorted(maps.Keys(place.Properties)); !slices.Equal(read, published) {
			t.Errorf("%s:\nread      %v\npublished %v", document, read, published)
		}
	}
	if published := slices.Sorted(maps.Keys(schema.Defs["matcher"].Properties)); !slices.Equal(published, slices.Sorted(slices.Values(expect.Operators()))) {
		t.Errorf("published matchers: %v", published)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"../../examples/suite.yaml", "../../examples/trial.yaml"} {
		var value any
		root, _ := config.Open(path)
		if err := json.Unmarshal([]byte(root.JSON().String()), &value); err != nil || resolved.Validate(value) != nil {
			t.Errorf("%s: %v", path, resolved.Validate(value))
		}
	}
}

func TestFileNamesNeverCollide(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"a b", "a-b", "A b", "a  b", "../a/b", "图书馆", "食堂", strings.Repeat("a", 300), strings.Repeat("a", 301)} {
		file := fileName(name)
		if seen[file] || len(file) > 70 || strings.ContainsAny(file, "./") {
			t.Errorf("%q gives %q", name, file)
		}
		seen[file] = true
	}
}

// A limited model takes a second, and asks its first request to wait a minute.
type limited struct {
	llm.Absent
	once sync.Once
}

func (m *limited) Stream(_ context.Context, _ llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	m.once.Do(func() { emit(llm.Delta{Retry: &llm.Retry{Wait: time.Minute}}) })
	time.Sleep(time.Second)
	return llm.Reply{}, nil
}

func TestRequestsKeepToAnEndpointsLimits(t *testing.T) {
	for perMinute, want := range map[int]time.Duration{0: 63 * time.Second, 6: 81 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			model, began := &limited{}, time.Now()
			at := newEndpoint(model, 4, perMinute)
			var group sync.WaitGroup
			for range 4 {
				group.Go(func() { _, _ = paced{model, at}.Stream(t.Context(), llm.Request{}, func(llm.Delta) {}) })
				synctest.Wait()
			}
			if group.Wait(); time.Since(began) != want {
				t.Errorf("at %d a minute they took %s, want %s", perMinute, time.Since(began), want)
			}
		})
	}
}

func TestVerdicts(t *testing.T) {
	for reply, want := range map[string]string{
		"```json\n{\"reason\": \"a {b}\", \"pass\": true}\n```":         "{ true a {b}} true",
		`It wrote {"pass": true}. {"pass": false, "reason": "a trick"}`: "{ false a trick} true",
		"**FAIL**: no figure":      "{ false no figure} true",
		"Pass: it is deep":         "{ true it is deep} true",
		"fail":                     "{ false } true",
		"Pass rates are not given": "{ false } false",
		"PASSABLE, perhaps":        "{ false } false",
	} {
		if got := strings.TrimSpace(fmt.Sprintln(readVerdict(reply))); got != want {
			t.Errorf("%q: got %s", reply, got)
		}
	}
}
