// Package httptool makes a tool of an HTTP endpoint.
package httptool

import (
	"context"
	"encoding/json"
	"errors"
	"io"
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
	return tool.New(spec, func(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
		req, err := endpoint.request(ctx, args)
		if err != nil {
			return nil, &tool.Error{Outcome: tool.Refused, Err: err}
		}
		key := tool.Key(ctx)
		if key != "" {
			req.Header.Set("Idempotency-Key", key)
		}
		reply, err := sender(key != "" || spec.Writes()).do(req, redactor)
		if err != nil {
			return nil, err
		}
		defer reply.Close()
		body, err := io.ReadAll(io.LimitReader(reply, tool.MaxReplyBytes+1))
		if err != nil {
			return nil, tool.Errorf(tool.Doubt, "the reply from %s was cut short: %w", req.URL.Host, err)
		}
		return tool.Result(body)
	}), nil
}

// Fetch makes a read as a tool would, and returns the body of a 2xx.
func Fetch(req *http.Request, redactor *secret.Redactor) (io.ReadCloser, error) {
	return sender(false).do(req, redactor)
}

// sender is true for a write.
type sender bool

func (write sender) do(req *http.Request, redactor *secret.Redactor) (io.ReadCloser, error) {
	client := http.Client{Transport: write, CheckRedirect: write.checkRedirect}
	resp, err := client.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, StatusError(resp, redactor)
	}
	return resp.Body, nil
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
