package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/store"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func version1() string { return string(must(os.ReadFile("../../testdata/conversation-v1.jsonl"))) }

func storeWith(t *testing.T, content string) (store.Store, string) {
	t.Helper()
	s := store.Store{Dir: t.TempDir()}
	path := filepath.Join(s.Dir, "conversations", "first.jsonl")
	testkit.New(t).Write(path, content)
	return s, path
}

func ask(t *testing.T, journal *store.Journal, text string) {
	t.Helper()
	if err := journal.Messages(true, "m", []llm.Message{llm.NewText(llm.User, text)}); err != nil {
		t.Fatal(err)
	}
}

func texts(saved *store.Saved) string {
	var all []string
	for _, message := range slices.Concat(saved.Turns...) {
		all = append(all, message.Text())
	}
	return strings.Join(all, "|")
}

func TestVersion1AlwaysOpens(t *testing.T) {
	t.Parallel()
	s, _ := storeWith(t, version1())
	saved := must(s.Load(""))
	reply, more := saved.Turns[0][1], saved.Turns[0][4].Parts[0]
	got := fmt.Sprintln(texts(saved), saved.System, saved.Pins[0].Docs[0].Text, reply.Calls[0].Name, string(reply.Echo.Fields["reasoning_content"]), more.Focus.Query, more.Doc == saved.Documents["r2"])
	if want := "How deep?||3 metres||3 metres|It is 3 metres deep. Be brief. Gate code 4417. depth \"hm\" metres true\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAFileCutAnywhereKeepsItsWholeLinesAndGoesOn(t *testing.T) {
	t.Parallel()
	whole := version1()
	for size := strings.IndexByte(whole, '\n') + 1; size < len(whole); size += 53 {
		s, _ := storeWith(t, whole[:size])
		clean, _ := storeWith(t, whole[:strings.LastIndexByte(whole[:size], '\n')+1])
		journal, saved, err := s.Resume("fir")
		if err != nil || texts(saved) != texts(must(clean.Load("first"))) {
			t.Fatalf("cut at %d: %v", size, err)
		}
		ask(t, journal, "next")
		if err := journal.Close(); err != nil || texts(must(s.Load("first"))) != strings.TrimPrefix(texts(saved)+"|next", "|") {
			t.Fatalf("cut at %d, it went on as %s: %v", size, texts(must(s.Load("first"))), err)
		}
	}
}

func TestASecondUserOfAConversationGetsACopy(t *testing.T) {
	t.Parallel()
	s, _ := storeWith(t, version1())
	var journals []*store.Journal
	for range 2 {
		journal, _, err := s.Resume("first")
		if err != nil {
			t.Fatal(err)
		}
		defer journal.Close()
		journals = append(journals, journal)
	}
	for i, journal := range journals {
		ask(t, journal, fmt.Sprint("from ", i))
	}
	for i, journal := range journals {
		if got := texts(must(s.Load(journal.ID))); !strings.HasSuffix(got, fmt.Sprint("deep.|from ", i)) {
			t.Errorf("%s holds %s", journal.ID, got)
		}
	}
}

func TestWhatCouldNotBeWrittenIsWrittenLater(t *testing.T) {
	t.Parallel()
	s := store.Store{Dir: t.TempDir()}
	obstacle := testkit.New(t).Write(filepath.Join(s.Dir, "conversations"), "")
	journal := s.NewJournal()
	defer journal.Close()
	testkit.Contains(t, fmt.Sprint(journal.Messages(true, "m", []llm.Message{llm.NewText(llm.User, "one")})), "cannot save")
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	if ask(t, journal, "two"); texts(must(s.Load(journal.ID))) != "one|two" {
		t.Errorf("the file holds %s", texts(must(s.Load(journal.ID))))
	}
}

func TestNewerAndDamagedFilesAreRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		strings.Replace(version1(), `"version":1`, `"version":2`, 1): "format version 2",
		strings.Replace(version1(), `{"type":"pins"`, "garbage", 1):  "first.jsonl:4",
	} {
		s, path := storeWith(t, content)
		_, _, err := s.Resume("first")
		if testkit.Contains(t, fmt.Sprint(err), want); string(must(os.ReadFile(path))) != content {
			t.Error("the file was changed")
		}
	}
}

func TestAFileTornInItsFirstLineIsPassedOver(t *testing.T) {
	t.Parallel()
	s, path := storeWith(t, version1())
	world, torn := testkit.New(t), filepath.Join(filepath.Dir(path), "second.jsonl")
	world.Write(torn, version1()[:12])
	if saved, err := s.Load(""); err != nil || saved.ID != "first" {
		t.Errorf("got %v, %v", saved, err)
	}
	world.Write(torn, `{"version":99}`)
	_, err := s.Load("second")
	testkit.Contains(t, fmt.Sprint(err), "format version 99")
}
