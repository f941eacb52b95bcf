package markdown_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"

	"github.com/kunna-agent/kunna-agent/internal/render/markdown"
)

// tagged shows a style as {parameters|text}.
func tagged(style, text string) string {
	if style == "" {
		return text
	}
	return "{" + style + "|" + text + "}"
}

func untagged(_, text string) string { return text }

func whole(s markdown.Stream, text string) string {
	finished, _ := s.Write(text)
	return strings.Join(append(finished, s.Close()...), "\n")
}

func TestStyles(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"**b** *i* ***both*** ~~no~~ `a*b*`":     "{1|b} {3|i} {1;3|both} {9|no} {36|a*b*}",
		"**bold *and* more**, _so_":              "{1|bold }{1;3|and}{1| more}, {3|so}",
		"**Note:** 这是**重点**。":                    "{1|Note:} 这是{1|重点}。",
		"## Title `x`":                           "{1;35|Title }{1;35;36|x}",
		"[the *docs*](http://a.test/x_(y)) now":  "{4|the }{3;4|docs}{2| (http://a.test/x_(y))} now",
		`\*not\* a\_b`:                           "*not* a_b",
		"``a ` b``":                              "{36|a ` b}",
		"```go\nif f(1) { // \"x\n\t`a\nb`\n```": "{2|```go}\n{35|if} {34|f}({33|1}) { {2|// \"x}\n    {32|`a}\n{32|b`}\n{2|```}",
		"```json\n{\"a\": \"b\"}\n```":           "{2|```json}\n{{34|\"a\"}: {32|\"b\"}}\n{2|```}",
		"````\n```\n# *x*\n````\n*y*":            "{2|````}\n```\n# *x*\n{2|````}\n{3|y}",
		"```diff\n-a\n+b":                        "{2|```diff}\n{31|-a}\n{32|+b}",
	} {
		if got := whole(markdown.Stream{Paint: tagged, Width: 80, Height: 20}, source); got != want {
			t.Errorf("%q:\ngot  %q\nwant %q", source, got, want)
		}
	}
}

func TestWhatIsNotMarkupStays(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"Use Vec<T> or <b>this</b> &amp; that", "2*3*4 = 24 and 2 * 3 * 4 and 2**8 or 3**2", "snake_case_name and __init__ and _", "src/**/*.go, *.md and *.txt",
		"an **unclosed mark and a ` tick", `C:\Users\me and \(x\)`, "a[i](x) and [1] and [a](b", "cat a | wc\nnext", "#hashtag", "~/notes ~5", "    indented *code*",
	} {
		if got := whole(markdown.Stream{Paint: tagged, Width: 80, Height: 20}, text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestLayout(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"\n\none two three four five six\n\n\n\nend\n\n":       "one two three four\nfive six\n\nend",
		"- one two three four five\n  - [x] six\n10. seven":    "• one two three four\n  five\n  ☑ six\n10. seven",
		"> one two three four five\n> > six\n***":              "│ one two three four\n│ five\n│ │ six\n" + strings.Repeat("─", 20),
		"一二三四五六七八九十。十一":                                        "一二三四五六七八九\n十。十一",
		"see http://a.test/a/very/long/path ok":                "see\nhttp://a.test/a/very/long/path\nok",
		"| a | n |\n|---|--:|\n| 世界 | 1 |\n| x\\|y | 200 |\nz": "a    │   n\n─────┼────\n世界 │   1\nx|y  │ 200\nz",
		"a|b\n-|-\none two three four five|c|d":                "a            │ b\n─────────────┼──────\none two      │ c | d\nthree four   │\nfive         │",
		"|aaaaaa|bbbbbb|cccccc|\n|-|-|-|\n|1|2|3|\n|4|5|6|":    "aaaaaa: 1\nbbbbbb: 2\ncccccc: 3\n\naaaaaa: 4\nbbbbbb: 5\ncccccc: 6",
	} {
		if got := whole(markdown.Stream{Paint: untagged, Width: 20, Height: 20}, source); got != want {
			t.Errorf("%q:\n%s\nwant\n%s", source, got, want)
		}
	}
	if got := whole(markdown.Stream{Width: 20, Height: 20}, "# A\n- **b** `c`"); got != "# A\n• **b** `c`" {
		t.Errorf("without styles the marks must stay, got %q", got)
	}
}

func TestTextShowsAsItArrives(t *testing.T) {
	t.Parallel()
	s := markdown.Stream{Paint: tagged, Width: 80, Height: 20}
	for _, step := range [][2]string{{"Hel", "Hel"}, {"lo **", "Hello"}, {"wor", "Hello {1|wor}"}, {"ld*", "Hello {1|world}"}, {"* `x", "Hello {1|world} {36|x}"}} {
		if finished, open := s.Write(step[0]); len(finished) > 0 || !slices.Equal(open, step[1:]) {
			t.Errorf("after %q: %q and %q, want %q", step[0], finished, open, step[1])
		}
	}
}

// However a document is cut into pieces, and however little room there is, each word comes out once and in order.
func TestNoWordIsLost(t *testing.T) {
	t.Parallel()
	marks := []string{" ", " ", " ", " ", "\n", "\n\n", "\n- ", "\n> ", "\n# ", "\n1. ", "*", "**", "_", "`", "\n```go\n", "\n```\n", " | ", "\n|-|-|\n", "[", "](", ")", "世界", "\t", "\"", "\\", "\n    ", "~~", "e\u0301"}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 1))
		source, kinds := "", marks
		if seed%4 == 0 {
			kinds = slices.DeleteFunc(slices.Clone(marks), func(mark string) bool { return strings.Contains(mark, "\n") })
		}
		const count = 120
		for i := range count {
			source += string(rune(0x400+i)) + kinds[random.IntN(len(kinds))] + kinds[random.IntN(len(kinds))]
		}
		s := markdown.Stream{Paint: untagged, Width: 4 + random.IntN(40), Height: 1 + random.IntN(8)}
		var rows []string
		for rest := []rune(source); len(rest) > 0; {
			size := min(len(rest), 1+random.IntN(9))
			finished, open := s.Write(string(rest[:size]))
			if rows, rest = append(rows, finished...), rest[size:]; len(open) > s.Height {
				t.Fatalf("seed %d: %d open rows in a height of %d", seed, len(open), s.Height)
			}
		}
		shown, last := strings.Join(append(rows, s.Close()...), "\n"), 0
		for i := range count {
			at := strings.Index(shown, string(rune(0x400+i)))
			// A table may put a later cell on an earlier row, and repeats its header in records.
			if tabled := strings.Contains(source, "|-|"); at < 0 || (!tabled && (at < last || strings.Count(shown, string(rune(0x400+i))) > 1)) {
				t.Fatalf("seed %d: word %d is lost, repeated or out of order in\n%s\nfrom %q", seed, i, shown, source)
			}
			last = at
		}
	}
}

func TestTallParagraphKeepsItsMarkup(t *testing.T) {
	t.Parallel()
	s := markdown.Stream{Paint: tagged, Width: 21, Height: 6}
	source := "- " + strings.Repeat("a **bold pair** and `some code` ", 40)
	var rows []string
	for piece := range slices.Chunk([]byte(source), 3) {
		finished, _ := s.Write(string(piece))
		rows = append(rows, finished...)
	}
	if got, want := strings.Join(append(rows, s.Close()...), "\n"), whole(markdown.Stream{Paint: tagged, Width: 21, Height: 999}, source); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTallTableIsFinishedAsItGoes(t *testing.T) {
	t.Parallel()
	s := markdown.Stream{Paint: untagged, Width: 30, Height: 6}
	rows, _ := s.Write("| n | name |\n|---|---|\n")
	for i := range 200 {
		finished, _ := s.Write(fmt.Sprintf("| %d | pond |\n", i))
		rows = append(rows, finished...)
	}
	if len(rows) != 202 || uniseg.StringWidth(rows[2]) != uniseg.StringWidth(rows[201]) {
		t.Errorf("got %d rows:\n%s", len(rows), strings.Join(rows, "\n"))
	}
}

func BenchmarkStream(b *testing.B) {
	for name, text := range map[string]string{
		"prose":    strings.Repeat("## Ponds\n\nThe **north** pond is `3 m` deep, and [mapped](http://a.test).\n\n```go\nreturn depth(3)\n```\n", 200),
		"one line": strings.Repeat("a *word* and ", 1500),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				s := markdown.Stream{Paint: untagged, Width: 100, Height: 20}
				for piece := range slices.Chunk([]byte(text), 4) {
					s.Write(string(piece))
				}
				s.Close()
			}
		})
	}
}
