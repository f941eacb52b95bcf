package excerpt_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kunna-agent/kunna-agent/internal/budget/excerpt"
	"github.com/kunna-agent/kunna-agent/internal/budget/tokens"
	"github.com/kunna-agent/kunna-agent/internal/rank"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func repeat(count int, format string) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

func TestExcerptsFollowTheStructure(t *testing.T) {
	t.Parallel()
	counter := tokens.New("")
	manual := "# Manual\n\n" + repeat(40, "## Pump %[1]d\n\n### Care\n\nOil pump p%[1]d weekly. "+strings.Repeat("Keep it dry and clean. ", 20)+"\n\n")
	for _, c := range []struct {
		name, text, question string
		want                 []string
	}{
		{"manual.md", manual, "How is p27 oiled?", []string{"[Pump 27 > Care, line ", "Oil pump p27 weekly."}},
		{"outline.md", manual, "Summarise this document", []string{"[outline]", "## Pump 0 @", "Oil pump p39"}},
		{"nested.json", `{"total":3000,"data":{"rows":[` + repeat(3000, `{"id":"fish-%[1]d","tags":["t%[1]d"]},`) + `{}]}}`, "fish-2345", []string{"[$.data.rows[2345] @", `{"id":"fish-2345","tags":["t2345"]}`}},
		{"keyed.json", "{" + repeat(3000, `"user%[1]d":{"age":%[1]d,"city":"Leeds"},`) + `"z":0}`, "How old is user777?", []string{`"user777":{"age":777,"city":"Leeds"}`}},
		{"escaped.json", "[" + repeat(2000, `{"n":%d,"t":"other things"},`) + `{"t":"\u56fe\u4e66\u9986\u5728\u4e1c\u8fb9"},{"n":1}]`, "图书馆在哪里", []string{`\u56fe\u4e66\u9986`}},
		{"string.json", `{"content":"` + repeat(3000, `Valve v%d is shut.\n`) + `"}`, "v1500", []string{"[$.content @", "Valve v1500 is shut."}},
		{"unnamed table", "id;note\r\n" + repeat(3000, "r%d;plain\r\n"), "r2999", []string{"id;note\n", "r2999;plain"}},
		{"quoted.csv", "Stock list\n\nid,note\n" + repeat(3000, "r%[1]d,\"two\nlines %[1]d\"\n"), "r1200", []string{"id,note\n", "r1200,\"two\nlines 1200\""}},
		{"table.md", "| id | kg |\n|---|---|\n" + repeat(3000, "| c%[1]d | %[1]d |\n"), "c2222", []string{"| id | kg |", "| c2222 | 2222 |"}},
		{"users.py", repeat(900, "# step\ndef helper%d():\n    return None\n\n") + "def get_user_by_id(id):\n    return rows[id]\n\npass\n", "where is getUserById", []string{"def get_user_by_id(id):\n    return rows[id]"}},
		{"app.log", repeat(4000, "INFO request %d served\n") + "ERROR disk full\n" + repeat(4000, "INFO idle %d\n"), "any errors?", []string{"ERROR disk full\n"}},
		{"large.json", "[" + repeat(60, `{"id":"order-7%03[1]d","lines":[`+strings.Repeat("1,2,3,", 400)+`0],"status":"s%[1]d"},`) + "{}]", "order-7033", []string{`"order-7033"`, `"status":"s33"`}},
		{"wide.csv", "id," + repeat(300, "col%d,") + "\n" + repeat(50, "row%d,"+strings.Repeat("7,", 300)+"\n"), "row33", []string{"id,col0,", "row33,7"}},
		{"one line.csv", repeat(900, "v%d,"), "v850", []string{"v850,"}},
		{"one run", strings.Repeat("🐟", 50_000), "what?", []string{"🐟🐟"}},
	} {
		got := excerpt.NewSource(c.text, c.name, "", counter).For([]rank.Field{{Text: c.question, Weight: 1}}, 700)
		if count := counter.Count(got.Text); count > 700 || !utf8.ValidString(got.Text) {
			t.Errorf("%s: %d tokens, valid: %v", c.name, count, utf8.ValidString(got.Text))
		}
		testkit.Contains(t, got.Text, c.want...)
	}
}

func TestPagingReachesEverything(t *testing.T) {
	t.Parallel()
	counter := tokens.New("")
	for _, text := range []string{
		repeat(400, "Line w%d here.\n"),
		"[" + repeat(400, `{"k":"w%d here"},`) + "{}]",
		`[{"k":"` + repeat(400, "w%d here ") + `"}]`,
	} {
		source, seen := excerpt.NewSource(text, "", "", counter), ""
		for offset, pages := 0, 0; pages == 0 || offset > 0; pages++ {
			page := source.From(offset, 200)
			if pages > 100 || page.Text == "" {
				t.Fatalf("paging is stuck at %d", offset)
			}
			seen, offset = seen+page.Text, page.Next
		}
		for i := range 400 {
			if count := strings.Count(seen, fmt.Sprintf("w%d ", i)) + strings.Count(seen, fmt.Sprintf("w%d[", i)); count != 1 {
				t.Fatalf("w%d was shown %d times", i, count)
			}
		}
	}
}
