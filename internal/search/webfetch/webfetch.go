// Package webfetch reads web pages as text. It honours robots.txt, bounds what
// it reads, and by default connects to public addresses only.
package webfetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
)

const (
	agent           = "planward"
	defaultMaxBytes = 10 << 20
	maxRedirects    = 10
)

var errPrivate = errors.New("the address is not public")

// A Page is the main text at an address.
type Page struct {
	// URL is where the text was found, after redirects.
	URL, Title, Text string
}

// A Client makes one attempt at each page. It is safe for concurrent use.
type Client struct {
	transport *http.Transport
	maxBytes  int64
	reader    *extract.Reader
	redactor  *secret.Redactor
	// robots holds rules by the address of their file.
	robots *lru.Cache[string, siteRules]
}

// New returns a client that reads PDFs with reader.
func New(c config.Fetch, reader *extract.Reader, redactor *secret.Redactor) *Client {
	transport := newTransport(func(to netip.AddrPort) bool { return c.AllowPrivate || public(to.Addr()) })
	// A proxy would connect in our place, to an address that we never see.
	if c.AllowPrivate {
		transport.Proxy = http.ProxyFromEnvironment
	}
	robots, _ := lru.New[string, siteRules](256) // it refuses only a size below 1
	return &Client{transport: transport, maxBytes: cmp.Or(c.MaxBytes, defaultMaxBytes), reader: reader, redactor: redactor, robots: robots}
}

// newTransport asks about each connection just before it is made, so that no name or redirect can get round the answer.
func newTransport(allowed func(netip.AddrPort) bool) *http.Transport {
	dialer := &net.Dialer{Timeout: 15 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !allowed(to) {
			return errPrivate
		}
		return nil
	}}
	return &http.Transport{
		DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConns: 32, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 256 << 10,
	}
}

func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Get fetches a page, within the time that ctx allows.
func (c *Client) Get(ctx context.Context, address string) (Page, error) {
	to, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return Page{}, errAddress
	}
	resp, err := c.follow(ctx, to, c.checkRobots)
	if err != nil {
		return Page{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return Page{}, c.statusError(resp)
	}
	tooLarge := tool.Errorf(tool.Refused, "the page is over %d bytes: raise fetch.max_bytes to read it", c.maxBytes)
	if resp.ContentLength > c.maxBytes {
		return Page{}, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, c.maxBytes+1))
	if err != nil {
		return Page{}, fmt.Errorf("read the page: %w", err)
	} else if int64(len(body)) > c.maxBytes {
		return Page{}, tooLarge
	}
	final := resp.Request.URL
	d, err := c.reader.Page(ctx, body, resp.Header.Get("Content-Type"), final)
	if err != nil && ctx.Err() != nil {
		return Page{}, fmt.Errorf("read the page: %w", ctx.Err())
	} else if err != nil {
		return Page{}, &tool.Error{Outcome: tool.Failed, Err: err}
	}
	return Page{URL: final.String(), Title: cmp.Or(d.Title, final.String()), Text: d.Text}, nil
}

// statusError leaves out the body, which is a page of markup.
func (c *Client) statusError(resp *http.Response) *tool.Error {
	bare := *resp
	bare.Body = http.NoBody
	return httptool.StatusError(&bare, c.redactor)
}

var errAddress = tool.Errorf(tool.Refused, "the address must be an http or https URL, with no user name or password")

// follow gets an address through its redirects. Each must pass check, if there is one.
func (c *Client) follow(ctx context.Context, to *url.URL, check func(context.Context, *url.URL) error) (*http.Response, error) {
	for range maxRedirects + 1 {
		if to.Scheme != "http" && to.Scheme != "https" || to.Hostname() == "" || to.User != nil {
			return nil, errAddress
		}
		// Dot segments go now, so that robots.txt is asked about the path that the server will see.
		to = to.ResolveReference(to)
		to.Fragment, to.RawQuery = "", strings.ReplaceAll(to.RawQuery, " ", "%20")
		if check != nil {
			if err := check(ctx, to); err != nil {
				return nil, err
			}
		}
		req := &http.Request{Method: http.MethodGet, URL: to, Header: http.Header{
			"User-Agent": {agent}, "Accept": {"text/html, application/pdf, text/*;q=0.9, */*;q=0.5"},
		}}
		resp, err := c.transport.RoundTrip(req.WithContext(ctx))
		if err != nil {
			return nil, connectError(to.Host, err)
		}
		if resp.StatusCode/100 != 3 {
			return resp, nil
		}
		_ = resp.Body.Close()
		if to, err = resp.Location(); err != nil {
			return nil, tool.Errorf(tool.Failed, "HTTP %d, with no address to go to", resp.StatusCode)
		}
	}
	return nil, tool.Errorf(tool.Failed, "more than %d redirects", maxRedirects)
}

func connectError(host string, err error) error {
	if errors.Is(err, errPrivate) {
		return tool.Errorf(tool.Refused, "%s: %w: set fetch.allow_private to read it", host, errPrivate)
	}
	lookUp, _ := errors.AsType[*net.DNSError](err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || lookUp != nil && lookUp.IsNotFound {
		return tool.Errorf(tool.Refused, "cannot connect to %s: %w", host, err)
	}
	return tool.Errorf(tool.Busy, "no reply from %s: %w", host, err)
}
