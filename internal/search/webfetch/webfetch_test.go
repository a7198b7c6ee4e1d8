package webfetch

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
)

func TestPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.2.3.4 100.128.0.1 172.32.0.1 223.255.255.254 2a00::1 ::ffff:1.2.3.4 64:ff9b::102:304",
		false: "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.9 192.168.1.1 198.18.0.1 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fc00::1 fe80::1%eth0 fec0::1 ff02::1 2a00::1%eth0",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if public(netip.MustParseAddr(address)) != want {
				t.Errorf("public(%s) is %v", address, !want)
			}
		}
	}
}

type site struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func (s *site) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func newSite(t *testing.T, robotsStatus int, robots string) *site {
	s := &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.URL.Path)
		s.mu.Unlock()
		switch r.URL.Path {
		case "/robots.txt":
			w.WriteHeader(robotsStatus)
			fmt.Fprint(w, robots)
		case "/go":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/gone":
			http.NotFound(w, r)
		case "/down":
			w.WriteHeader(http.StatusBadGateway)
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, strings.Repeat("a", 1<<20))
			_ = packed.Close()
		case "/stall":
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		default:
			fmt.Fprintf(w, "<html><title>Kettles</title><nav><a href=/>Shop menu</a></nav><article><p>%s</p></article>", strings.Repeat("Descale it monthly, with vinegar. ", 30))
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func newClient(t *testing.T, c config.Fetch) *Client {
	client := New(c, extract.NewReader(t.TempDir()), secret.NewRedactor(nil))
	t.Cleanup(client.Close)
	return client
}

func fails(t *testing.T, c *Client, address string, want tool.Outcome, says string) {
	t.Helper()
	_, err := c.Get(t.Context(), address)
	if outcome, _ := tool.Classify(err); outcome != want || !strings.Contains(err.Error(), says) {
		t.Errorf("%s: %s: %v, want %s", address, outcome, err, says)
	}
}

func TestPrivateAddressesAreRefused(t *testing.T) {
	inner, outer := newSite(t, 404, ""), newSite(t, 404, "")
	client := newClient(t, config.Fetch{})
	fails(t, client, inner.URL, tool.Refused, "fetch.allow_private")
	fails(t, client, strings.Replace(inner.URL, "127.0.0.1", "localhost", 1), tool.Refused, "fetch.allow_private")

	// The outer site stands in for a public one.
	client.transport = newTransport(func(to netip.AddrPort) bool { return to.String() == outer.Listener.Addr().String() })
	fails(t, client, outer.URL+"/go?to="+inner.URL, tool.Refused, "fetch.allow_private")
	if len(inner.requests()) > 0 || !slices.Contains(outer.requests(), "/go") {
		t.Errorf("the inner site got %v, and the outer %v", inner.requests(), outer.requests())
	}
}

func TestGet(t *testing.T) {
	s, client := newSite(t, 404, ""), newClient(t, config.Fetch{AllowPrivate: true, MaxBytes: 10_000})
	page, err := client.Get(t.Context(), s.URL+"/go?to=/page#part")
	if err != nil || page.URL != s.URL+"/page" || page.Title != "Kettles" || !strings.HasPrefix(page.Text, "Descale") || strings.Contains(page.Text, "menu") {
		t.Errorf("got %+v, %v", page, err)
	}
	if got := s.requests(); !slices.Equal(got, []string{"/robots.txt", "/go", "/page"}) {
		t.Errorf("the site got %v", got)
	}
	fails(t, client, s.URL+"/gone", tool.Refused, "404")
	fails(t, client, s.URL+"/down", tool.Doubt, "502")
	fails(t, client, s.URL+"/loop", tool.Failed, "redirects")
	fails(t, client, s.URL+"/packed", tool.Refused, "fetch.max_bytes")
	ftp := strings.Replace(s.URL, "http", "ftp", 1)
	for _, address := range []string{"kettles", ftp, s.URL + "/go?to=" + ftp, strings.Replace(s.URL, "//", "//ops:pw@", 1)} {
		fails(t, client, address, tool.Refused, "http or https")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := client.Get(ctx, s.URL+"/stall"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a page that never ends gives %v", err)
	}
}

func TestRobots(t *testing.T) {
	client := newClient(t, config.Fetch{AllowPrivate: true})
	s := newSite(t, 200, "\ufeffDisallow: /early\r\nUser-agent: *\nDisallow: /\n\nUser-agent: PlanWard\nCrawl-delay: soon\nDisallow: /staff # no\nAllow: /staff/open\nDisallow: /*.pdf$")
	for _, path := range []string{"/staff/pay", "/x/../staff", "/%73taff", "/a/b.pdf", "/go?to=/staff"} {
		fails(t, client, s.URL+path, tool.Refused, "robots.txt")
	}
	if _, err := client.Get(t.Context(), s.URL+"/staff/open"); err != nil || !slices.Equal(s.requests(), []string{"/robots.txt", "/go", "/staff/open"}) {
		t.Errorf("%v after %v", err, s.requests())
	}
	s = newSite(t, 200, "User-agent: *\nDisallow: /")
	fails(t, client, s.URL, tool.Refused, "robots.txt")
	s = newSite(t, 503, "")
	if fails(t, client, s.URL+"/page", tool.Doubt, "robots.txt"); len(s.requests()) != 1 {
		t.Errorf("the site got %v", s.requests())
	}
}
