package mcptool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
)

func (s *Server) dialHTTP(life context.Context, c *session) error {
	address, err := url.Parse(s.options.URL)
	if err != nil {
		return httptool.CheckURL(s.options.URL)
	}
	sender := &sender{options: s.options, address: address, session: c}
	client := &http.Client{Transport: sender}
	var transport mcp.Transport = &mcp.StreamableClientTransport{
		Endpoint: s.options.URL, HTTPClient: client, DisableStandaloneSSE: true, MaxEventSize: maxMessageBytes,
	}
	if s.options.SSE {
		transport = &mcp.SSEClientTransport{Endpoint: s.options.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}
	}
	c.explain = sender.explain
	if c.Connection, err = transport.Connect(life); err != nil {
		return sender.explain(err)
	}
	return nil
}

// A sender makes a session's HTTP requests.
type sender struct {
	options Options
	address *url.URL
	session *session
	denied  atomic.Bool
	// signedOut is the last request's error if it needs a sign-in. The SDK passes on only its text.
	signedOut atomic.Pointer[tool.Error]
}

func (s *sender) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.send(req)
	// A GET that succeeds is a stream, which carries many answers.
	if err == nil && (req.Method != http.MethodGet || resp.StatusCode/100 != 2) {
		call, _ := req.Context().Value(requestKey{}).(*attempt)
		resp.Body = &boundedBody{ReadCloser: resp.Body, call: call}
	}
	return resp, err
}

func (s *sender) send(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.URL.Host == s.address.Host {
		httptool.SetHeaders(req, s.options.Headers)
	}
	if version, ok := s.session.version.Load().(string); ok && req.Header.Get("Mcp-Protocol-Version") == "" {
		req.Header.Set("Mcp-Protocol-Version", version)
	}
	// All that is posted for a call, its cancellation too, fails as an error below.
	call, _ := req.Context().Value(callKey{}).(*attempt)
	if call == nil || req.Method != http.MethodPost {
		resp, err := s.exchange(req, false)
		s.denied.Store(err == nil && (resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden))
		return resp, err
	}
	if key := tool.Key(req.Context()); key != "" && req.Context().Value(requestKey{}) != nil {
		req.Header.Set("Idempotency-Key", key)
	}
	resp, err := s.exchange(req, call.write)
	if err != nil {
		return nil, err
	}
	switch code := resp.StatusCode; {
	case code/100 == 2:
		if strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
			return buffered(resp)
		}
		return resp, nil
	case code == http.StatusTemporaryRedirect || code == http.StatusPermanentRedirect:
		// Many servers send /mcp to /mcp/ this way, before any tool sees the request.
		if to, err := resp.Location(); err == nil && to.Host == req.URL.Host && to.Path == req.URL.Path+"/" {
			return resp, nil
		}
	}
	// As an error, the status fails this call alone. The SDK would fail all on the session.
	defer resp.Body.Close()
	failure := httptool.StatusError(resp, s.options.redactor())
	if req.Header.Get("Mcp-Session-Id") != "" && (resp.StatusCode == http.StatusNotFound ||
		resp.StatusCode == http.StatusBadRequest && strings.Contains(strings.ToLower(failure.Error()), "session")) {
		s.session.retire()
		return nil, tool.Errorf(tool.Busy, "the server dropped the session: %w", failure.Err)
	}
	return nil, failure
}

// buffered reads a reply whole. The SDK would read it without limit, and fail
// every call on the session if this one's time ran out meanwhile.
func buffered(resp *http.Response) (*http.Response, error) {
	defer resp.Body.Close()
	var body strings.Builder
	if _, err := io.Copy(&body, io.LimitReader(resp.Body, maxMessageBytes+1)); err != nil {
		return nil, tool.Errorf(tool.Doubt, "the reply was cut short: %w", err)
	}
	if body.Len() > maxMessageBytes {
		return nil, tool.TooLarge()
	}
	resp.Body = io.NopCloser(strings.NewReader(body.String()))
	return resp, nil
}

var quotedURL = regexp.MustCompile(`\w+ "https?://[^"]*": `)

// explain leaves out the URL, which the SDK's errors quote in full.
func (s *sender) explain(err error) error {
	if signedOut := s.signedOut.Load(); signedOut != nil {
		return signedOut.Err
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	} else if quotedURL.MatchString(err.Error()) {
		err = errors.New(quotedURL.ReplaceAllString(err.Error(), ""))
	}
	if s.denied.Load() {
		return fmt.Errorf("%w: give the server's credentials under headers, or run planward login %s", err, s.options.Name)
	}
	return err
}
