package jsonx_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
)

func TestQuotedTextReadsBack(t *testing.T) {
	t.Parallel()
	pieces := []string{"plain", `"`, `\`, "\n", "\r", "\t", "\x00", "\x1f", "\x7f", "é", "图", "🐟", "\u2028", "\xff", "\xe5\x9b", "<"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		var got string
		quoted := jsonx.Quote(text.String())
		// Each byte that is not UTF-8 becomes U+FFFD.
		if err := json.Unmarshal([]byte(quoted), &got); err != nil || got != string([]rune(text.String())) || !utf8.ValidString(quoted) {
			t.Fatalf("%q was written as %q and read as %q: %v", text.String(), quoted, got, err)
		}
	}
}

func TestParsingKeepsOrderAndDigits(t *testing.T) {
	t.Parallel()
	const text = `{"z":12345678901234567890,"a":[1.10,1e3,null,true],"":{"<":"é\n"}}`
	if value, err := jsonx.Parse(text); err != nil || value.String() != text {
		t.Errorf("got %s, %v", value, err)
	}
}
