package cli

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/kunna-agent/kunna-agent/internal/form"
	"github.com/kunna-agent/kunna-agent/internal/oauth"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A terminalLogin takes the person at the terminal through one server's logins.
type terminalLogin struct {
	app   *app
	pause func() (resume func())
	// agreed means that the person asked for the login.
	agreed, noBrowser bool
	// left means that they gave one up.
	left atomic.Bool
}

func (t *terminalLogin) Agree(ctx context.Context, request oauth.Request) (done func(), yes bool) {
	resume, release := t.pause(), t.app.attend().Hold()
	done = func() { release(); resume() }
	wants := "a login"
	if request.StepUp {
		wants = "more access"
	}
	if wants += " through " + request.Issuer; len(request.Scopes) > 0 {
		wants += ", for: " + strings.Join(request.Scopes, " ")
	}
	t.app.stderr.Linef(render.Yellow, "%s needs %s", request.Server, render.Exact(wants))
	if t.agreed {
		return done, true
	}
	if answer, err := form.Choose(ctx, t.app.attend().Console, "Log in now?", "yes", "yes", "no"); err != nil || answer != "yes" {
		done()
		return nil, false
	}
	return done, true
}

func (t *terminalLogin) Visit(ctx context.Context, page string, paste func(string) error) error {
	out, console := t.app.stderr, t.app.attend().Console
	lead := "Open this page in a browser, on any machine:"
	if !t.noBrowser && t.app.openBrowser(ctx, page) {
		lead = "Your browser is opening this page:"
	}
	out.Linef(render.Plain, "%s\n\n  %s\n", lead, render.Exact(page))
	out.Linef(render.Dim, "On another machine it ends at a page that does not load. Paste that page's address here.")
	for {
		line, err := form.Ask(ctx, console, "Address or code:", nil)
		if errors.Is(err, form.ErrCancelled) && console.Interactive {
			t.left.Store(true)
			return errors.New("the login was given up")
		} else if err != nil {
			return nil //nolint:nilerr // Without input, the browser can still come back.
		}
		if err = paste(line); err == nil {
			return nil
		}
		out.Linef(render.Red, "  %v", err)
	}
}

// openBrowser reports whether it started $BROWSER, or the desktop's own, on a web page.
func (a *app) openBrowser(ctx context.Context, page string) bool {
	argv, _ := words.Split(a.Env.Get("BROWSER")) // One that is not a command is as good as none.
	switch {
	case len(argv) > 0:
	case a.Env.Get("SSH_CONNECTION") != "":
		return false
	case runtime.GOOS == "darwin":
		argv = []string{"open"}
	case runtime.GOOS == "windows":
		argv = []string{"rundll32", "url.dll,FileProtocolHandler"}
	case a.Env.Get("DISPLAY") != "" || a.Env.Get("WAYLAND_DISPLAY") != "":
		argv = []string{"xdg-open"}
	default:
		return false
	}
	browser := exec.CommandContext(context.WithoutCancel(ctx), argv[0], append(argv[1:], page)...)
	if browser.Env = a.Env; browser.Start() != nil {
		return false
	}
	go func() { _ = browser.Wait() }() // It may outlive us, and the address is shown in case it fails.
	return true
}
