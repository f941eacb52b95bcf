package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"
)

// The addresses in these two tests are only judged. Nothing is dialled or looked up.
func TestZones(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]zone{
		"203.0.113.9": internet, "10.1.2.3": intranet, "100.64.0.9": intranet, "fd00::9": intranet, "::ffff:192.168.0.9": intranet,
		"127.0.0.9": thisMachine, "::1": thisMachine, "0.0.0.0": thisMachine, "169.254.7.7": linkLocal, "fe80::9": linkLocal,
	} {
		if got := zoneOf(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s is in zone %d, want %d", address, got, want)
		}
	}
}

func TestPlainHTTPIsForWhatTheUserNamedSo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		server, host string
		allowed      bool
	}{
		{"http://10.0.0.1/mcp", "10.0.0.2", true}, {"http://203.0.113.9/mcp", "203.0.113.9:81", true},
		{"https://10.0.0.1/mcp", "10.0.0.2", false}, {"http://10.0.0.1/mcp", "203.0.113.9", false},
	} {
		if err := newGuard(c.server).checkScheme(t.Context(), &url.URL{Scheme: "http", Host: c.host}); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAServerSendsUsNoFurtherInThanItIs(t *testing.T) {
	t.Parallel()
	local := httptest.NewServer(http.NotFoundHandler())
	defer local.Close()
	for reach, refused := range map[zone]bool{internet: true, intranet: true, thisMachine: false} {
		g := &guard{reach: func(context.Context) zone { return reach }}
		if _, err := fetch(t.Context(), g.client(), local.URL); errors.Is(err, errRefused) != refused {
			t.Errorf("from zone %d: %v", reach, err)
		}
	}
}
