// Package httptool makes a tool of an HTTP endpoint.
package httptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

const maxRedirects = 10

// New returns a tool that calls the endpoint. Its errors pass through redactor.
func New(spec plan.Tool, endpoint Endpoint, redactor *secret.Redactor) (tool.Tool, error) {
	if err := endpoint.Check(); err != nil {
		return nil, err
	}
	return &caller{spec, endpoint, redactor}, nil
}

// A caller is a tool.Linked.
type caller struct {
	spec     plan.Tool
	endpoint Endpoint
	redactor *secret.Redactor
}

func (c *caller) Spec() plan.Tool { return c.spec }

func (c *caller) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	page, err := c.Page(ctx, args, "")
	return page.Result, err
}

func (c *caller) Page(ctx context.Context, args json.RawMessage, link string) (tool.Page, error) {
	req, err := c.endpoint.request(ctx, args)
	if err == nil && link != "" {
		err = c.endpoint.follow(req, link)
	}
	if err != nil {
		return tool.Page{}, &tool.Error{Outcome: tool.Refused, Err: err}
	}
	key := tool.Key(ctx)
	if key != "" {
		req.Header.Set(cmp.Or(c.endpoint.IdempotencyHeader, "Idempotency-Key"), key)
	}
	resp, err := sender(key != "" || c.spec.Writes()).do(req, c.redactor, false)
	if err != nil {
		return tool.Page{}, err
	}
	defer resp.Body.Close()
	return readPage(resp)
}

// Fetch makes a read as a tool would. It returns a 2xx, or the 304 that answers an If-None-Match.
func Fetch(req *http.Request, redactor *secret.Redactor) (*http.Response, error) {
	return sender(false).do(req, redactor, req.Header.Get("If-None-Match") != "")
}

// sender is true for a write.
type sender bool

func (write sender) do(req *http.Request, redactor *secret.Redactor, conditional bool) (*http.Response, error) {
	client := http.Client{Transport: write, CheckRedirect: write.checkRedirect}
	resp, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	unchanged := resp.StatusCode == http.StatusNotModified && conditional
	if resp.StatusCode/100 != 2 && !unchanged {
		defer resp.Body.Close()
		return nil, StatusError(resp, redactor)
	}
	return resp, nil
}

func (write sender) RoundTrip(req *http.Request) (*http.Response, error) {
	return Send(req, bool(write))
}

func (write sender) checkRedirect(next *http.Request, via []*http.Request) error {
	if write {
		return http.ErrUseLastResponse
	}
	if len(via) >= maxRedirects {
		return tool.Errorf(tool.Refused, "more than %d redirects", maxRedirects)
	}
	next.Header.Del("Referer")
	if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme && next.URL.Scheme != "https" {
		// Any configured header may be a credential, and it is for the configured host alone.
		next.Header = http.Header{"Accept": next.Header["Accept"], "Content-Type": next.Header["Content-Type"]}
	}
	return nil
}
