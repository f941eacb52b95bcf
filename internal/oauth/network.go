package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

// requestTimeout limits each request to an issuer.
const requestTimeout = 30 * time.Second

// A zone is how far inside an address lies. A server may send us no further in than the user did.
type zone int

const (
	internet zone = iota
	intranet
	thisMachine
	// linkLocal is where cloud machines keep their own credentials.
	linkLocal
)

func zoneOf(address netip.Addr) zone {
	address = address.Unmap()
	sharedSpace := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10) // Overlay networks use it.
	switch {
	case address.IsLoopback() || address.IsUnspecified():
		return thisMachine
	case !address.IsGlobalUnicast():
		return linkLocal
	case address.IsPrivate() || sharedSpace.Contains(address):
		return intranet
	}
	return internet
}

// zoneOfHost is the outermost zone of a host's addresses. A name that only a proxy can resolve is on the internet.
func zoneOfHost(ctx context.Context, host string) zone {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil || len(addresses) == 0 {
		return internet
	}
	return zoneOf(slices.MinFunc(addresses, func(a, b netip.Addr) int { return int(zoneOf(a) - zoneOf(b)) }))
}

// A guard is the transport for addresses that a server or its issuer gave us.
type guard struct {
	// named are the addresses that the user wrote: the server's, and perhaps the issuer's.
	named []*url.URL
	reach func(context.Context) zone
}

func newGuard(addresses ...string) *guard {
	g := &guard{}
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			g.named = append(g.named, parsed)
		}
	}
	g.reach = func(ctx context.Context) (deepest zone) {
		for _, address := range g.named {
			deepest = max(deepest, zoneOfHost(ctx, address.Hostname()))
		}
		return deepest
	}
	return g
}

// checkScheme allows plain HTTP on this machine, on a host that the user wrote with http://, and on the intranet of one.
func (g *guard) checkScheme(ctx context.Context, target *url.URL) error {
	if target.Scheme == "https" && target.Host != "" {
		return nil
	}
	if target.Scheme == "http" {
		where := zoneOfHost(ctx, target.Hostname())
		permits := func(named *url.URL) bool {
			return named.Scheme == "http" && (where == intranet || strings.EqualFold(named.Hostname(), target.Hostname()))
		}
		if where == thisMachine || slices.ContainsFunc(g.named, permits) {
			return nil
		}
	}
	return fmt.Errorf("%s is %w, since it does not use https", target.Redacted(), errRefused)
}

var errRefused = errors.New("refused")

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, host := request.Context(), request.URL.Hostname()
	if err := g.checkScheme(ctx, request.URL); err != nil {
		return nil, err
	}
	reach := g.reach(ctx)
	tooFar := fmt.Errorf("%s is %w, since it is a more private address than the server's; if it is yours, name it as the entry's oauth.issuer", host, errRefused)
	proxy, err := http.ProxyFromEnvironment(request)
	if err != nil {
		return nil, err
	}
	if proxy != nil && zoneOfHost(ctx, host) > reach {
		return nil, tooFar
	}
	// Judging the address as it is dialled leaves no time for its name to change.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if dialled, err := netip.ParseAddrPort(address); proxy == nil && (err != nil || zoneOf(dialled.Addr()) > reach) {
			return tooFar
		}
		return nil
	}}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

// client follows a redirect to another origin only for metadata, which is asked for without credentials.
func (g *guard) client() *http.Client {
	return &http.Client{Transport: g, Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		const maxRedirects = 10
		if first := via[0]; first.Method != http.MethodGet && (next.Method != first.Method || origin(next.URL) != origin(first.URL)) {
			return fmt.Errorf("a redirect to %s is %w, since credentials must not follow it", origin(next.URL), errRefused)
		}
		if len(via) == maxRedirects {
			return errors.New("it redirects without end")
		}
		return nil
	}}
}

// origin is a URL's scheme, host and port, in one spelling.
func origin(address *url.URL) string {
	defaultPort := ":80"
	if address.Scheme == "https" {
		defaultPort = ":443"
	}
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort)
}
