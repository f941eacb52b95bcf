package words_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

func TestJoinUndoesSplit(t *testing.T) {
	t.Parallel()
	want := []string{"run", "", "a b", "it's", `say "x"`, `C:\dir\x`, "$HOME", "é"}
	if got, err := words.Split(words.Join(want)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAssign(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"north the keeper's hut":       "map[note:the keeper's hut pond:north] <nil>",
		`"north pond" tone=calm is 'x`: "map[note:is 'x pond:north pond tone:calm] <nil>",
		`note="a \"b\" c" a b=c`:       `map[note:a "b" c pond:a b=c] <nil>`,
		`pond=[1, "] "] note='x y'`:    `map[note:x y pond:[1, "] "]] <nil>`,
		"pond=a note=b extra":          `map[] "extra" is not an argument; put a value of several words in quotes`,
	} {
		if got := fmt.Sprint(words.Assign(line, []string{"pond", "note"}, "tone")); got != want {
			t.Errorf("%s: got %s", line, got)
		}
	}
}
