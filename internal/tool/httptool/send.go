package httptool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/internal/tool/throttle"
)

const (
	maxErrorBody  = 64 << 10
	maxRetryAfter = 24 * time.Hour
)

var readTransport, writeTransport = newTransports()

func newTransports() (reads, writes *http.Transport) {
	reads = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
	}
	// net/http sends a request again by itself when a reused connection dies,
	// and on some HTTP/2 stream errors. A new HTTP/1 connection has neither.
	writes = &http.Transport{
		Proxy: reads.Proxy,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := reads.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			// The context of a dial ends with it, but the check must outlast that.
			return leasedConn{conn, context.WithoutCancel(ctx)}, nil
		},
		TLSHandshakeTimeout: reads.TLSHandshakeTimeout,
		DisableKeepAlives:   true,
		Protocols:           new(http.Protocols),
	}
	writes.Protocols.SetHTTP1(true)
	reads.ForceAttemptHTTP2 = true
	return reads, writes
}

// A leasedConn is the connection of one write. It sends nothing once that write's lease has ended.
type leasedConn struct {
	net.Conn
	call context.Context
}

func (c leasedConn) Write(data []byte) (int, error) {
	if err := lease.Check(c.call); err != nil {
		return 0, err
	}
	c.call.Value(sentKey{}).(*atomic.Bool).Store(true)
	return c.Conn.Write(data)
}

// sentKey finds, in a request's context, whether any of its bytes have gone out.
type sentKey struct{}

// Send makes one exchange, and follows no redirect. A write goes out at most
// once. The error says whether the request may have been sent, and names only
// the host, since the rest of a URL may be secret.
func Send(req *http.Request, write bool) (*http.Response, error) {
	var connected, sent atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		connected.Store(true)
		sent.Store(false) // A handshake is no part of the request.
	}}
	transport := readTransport
	if write {
		transport = writeTransport
	}
	resp, err := transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(context.WithValue(req.Context(), sentKey{}, &sent), trace)))
	switch {
	case err == nil:
		return resp, nil
	case !connected.Load():
		return nil, tool.Errorf(tool.Busy, "cannot connect to %s: %w", req.URL.Host, err)
	case errors.Is(err, lease.ErrEnded) && !sent.Load():
		return nil, tool.Errorf(tool.Busy, "nothing was sent to %s: %w", req.URL.Host, err)
	}
	return nil, tool.Errorf(tool.Doubt, "no reply from %s: %w", req.URL.Host, err)
}

// mayPass lists the statuses that are temporary when they come with a Retry-After.
var mayPass = []int{http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusLocked, http.StatusTooEarly}

// untilReset reads X-RateLimit-Reset, which is a Unix time with some services and a number of seconds with others.
func untilReset(header http.Header) time.Duration {
	const earliestTime = 1_000_000_000
	reset := header.Get("X-RateLimit-Reset")
	if seconds, err := strconv.ParseInt(reset, 10, 64); err == nil && seconds > earliestTime {
		reset = time.Unix(seconds, 0).UTC().Format(http.TimeFormat)
	}
	return throttle.RetryAfter(http.Header{"Retry-After": {reset}, "Date": header["Date"]}, maxRetryAfter)
}

// StatusError reads a response that is not a 2xx and says what it means for the call.
func StatusError(resp *http.Response, redactor *secret.Redactor) *tool.Error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	if text, err := decode(body, resp.Header); err == nil {
		body = text
	}
	code := resp.StatusCode
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
	if to, err := resp.Location(); err == nil && code/100 == 3 {
		place := url.URL{Scheme: to.Scheme, Host: to.Host}
		message += fmt.Sprintf(", to an address on %s (a write follows no redirect: give its final url)", place.String())
	}
	if text := tool.Excerpt(redactor.Text(string(redactor.JSON(body)))); text != "" {
		message += ": " + text
	}
	failure := &tool.Error{Outcome: tool.Doubt, Err: errors.New(message)}
	// Some services, GitHub among them, answer 403 when a rate limit is reached.
	spent := resp.Header.Get("X-RateLimit-Remaining") == "0"
	later := resp.Header.Get("Retry-After") != "" && slices.Contains(mayPass, code) || spent && code == http.StatusForbidden
	switch {
	case code == http.StatusTooManyRequests || later:
		failure.Outcome, failure.RetryAfter = tool.Busy, throttle.RetryAfter(resp.Header, maxRetryAfter)
		if failure.RetryAfter == 0 && spent {
			failure.RetryAfter = untilReset(resp.Header)
		}
	case code/100 == 5 || code == http.StatusRequestTimeout:
		failure.RetryAfter = throttle.RetryAfter(resp.Header, maxRetryAfter)
	case code/100 == 4:
		failure.Outcome = tool.Refused
		if failure.Conflict = code == http.StatusConflict; failure.Conflict {
			failure.RetryAfter = throttle.RetryAfter(resp.Header, maxRetryAfter)
		}
	case code == http.StatusTemporaryRedirect || code == http.StatusPermanentRedirect:
		// These two ask for the same request elsewhere. The others may follow a write that was done.
		failure.Outcome = tool.Refused
	}
	return failure
}
