//go:build e2e

package e2e

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/llm/llmtest"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

// pageProbe opens the report in a frame of a given width, uses it as a reader would, and prints what it saw.
const pageProbe = `<!doctype html><pre id="seen"></pre><iframe src="/report" style="width:%dpx;height:800px;border:0"></iframe><script>
const frame = document.querySelector("iframe");
frame.onload = () => {
  const win = frame.contentWindow, doc = win.document, seen = [];
  const shown = selector => [...doc.querySelectorAll(selector)].filter(e => e.checkVisibility());
  const overflows = () => doc.documentElement.scrollWidth > doc.documentElement.clientWidth;
  const level = colour => colour.match(/\d+/g).slice(0, 3).reduce((sum, n) => sum + +n, 0) / 3;
  const place = point => {
    const own = point.getBoundingClientRect(), track = point.parentNode.getBoundingClientRect();
    return Math.round(20 * (own.left + own.width / 2 - track.left) / track.width) * 5;
  };
  const style = win.getComputedStyle(doc.body);
  seen.push("dark=" + (level(style.backgroundColor) < level(style.color)));
  seen.push("foreign=" + doc.querySelectorAll("script,img,link,iframe").length);
  seen.push("points=" + shown(".point").map(place), "overflows=" + overflows(), "sheets=" + shown(".sheet").length);
  shown("td a.fail")[0].click();
  seen.push("opened=" + shown(".sheet").length + "," + overflows(), "text=" + shown(".sheet")[0].innerText);
  shown(".sheet a")[0].click();
  seen.push("back=" + shown("main").length + "," + shown(".sheet").length);
  document.getElementById("seen").textContent = seen.join("\n");
};
</script>`

func TestReportPageInChromium(t *testing.T) {
	markup := `<img src=x onerror="alert(1)"><script>alert(2)</script>` + strings.Repeat("wide", 80)
	w, model := testkit.New(t), llmtest.NewEndpoint(t)
	model.Otherwise(func(out http.ResponseWriter, r llmtest.Request) {
		llmtest.Text(markup+r.Said("system")+r.Said("user"))(out, r)
	})
	w.Flags = model.Flags()
	w.Run(0, "trial", "--html", "r.html", w.Write("t.yaml", `
variants: {"<img src=x>": {}, told: {system: clear}}
cases:
  - {name: "</td><script>alert(3)</script>", ask: murky, expect: {answer: {contains: clear}}}
  - {ask: clear, expect: {answer: {contains: clear}}}
  - {ask: anything}
`))
	page := w.Read("r.html")
	for _, look := range []struct {
		name, scheme string
		width        int
	}{{"light", "1", 1200}, {"dark", "0", 1200}, {"narrow", "1", 360}} {
		t.Run(look.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/report" {
					fmt.Fprint(out, page)
				} else {
					fmt.Fprintf(out, pageProbe, look.width)
				}
			}))
			defer server.Close()
			dom, err := exec.CommandContext(t.Context(), "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
				"--user-data-dir="+t.TempDir(), "--blink-settings=preferredColorScheme="+look.scheme, "--dump-dom", server.URL).Output()
			if err != nil {
				t.Fatalf("this test needs chromium on the PATH: %v", err)
			}
			seen, _, _ := strings.Cut(string(dom), "</pre>")
			testkit.Contains(t, html.UnescapeString(seen), fmt.Sprintf("dark=%t", look.name == "dark"), "foreign=0", "points=50,100", "overflows=false",
				"sheets=0", "opened=1,false", "wrong answer", markup, "back=1,0")
		})
	}
}
