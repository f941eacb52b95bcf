package tokens_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"

	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
)

func TestAgreesWithThePlainTokenizer(t *testing.T) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	pieces := strings.Split("the|Word|iPhone|HTTP|'s|'LL|’| |  |\n|\r\n|\t|\u00a0|\u2028|1|42|2026|½|٣|.|,\"|{|/|-|é|e\u0301|\u0301|图书馆|。|ห้องสมุด|किताब|🐟|<|endoftext|>|\x7f|_|ß", "|")
	for _, encoding := range []string{tokens.O200K, tokens.CL100K} {
		plain, err := tiktoken.GetEncoding(encoding)
		if err != nil {
			t.Fatal(err)
		}
		counter, random := tokens.New(encoding), rand.New(rand.NewPCG(1, 2))
		for range 3000 {
			var text strings.Builder
			for range random.IntN(14) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			if got, want := counter.Count(text.String()), len(plain.EncodeOrdinary(text.String())); got != want {
				t.Fatalf("%s: %q counts as %d, want %d", encoding, text.String(), got, want)
			}
		}
		for _, unit := range []string{"a", " ", "\n", "=", "🐟", "图书馆", "ab", " \n"} {
			text := strings.Repeat(unit, 700)
			if got, want := counter.Count(text), len(plain.EncodeOrdinary(text)); got < want || got > want+24 {
				t.Errorf("%s: a run of %q counts as %d, want %d or a little more", encoding, unit, got, want)
			}
		}
	}
}

func TestHugeTexts(t *testing.T) {
	counter := tokens.New("")
	text := strings.Repeat("The pond is 3 metres deep. ", 40_000)
	exact := counter.Count(text)
	if got := counter.Estimate(text); got < exact*97/100 || got > exact*103/100 {
		t.Errorf("Estimate = %d, want about %d", got, exact)
	}
	if got := counter.CountUpTo(text, 100); got <= 100 || got > 110 {
		t.Errorf("CountUpTo(100) = %d, want just over 100", got)
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		tokens.New(tokens.O200K).Load()
	}
}
