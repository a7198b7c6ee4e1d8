package model

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planward/planward/internal/tool/throttle"
	openai "github.com/sashabaranov/go-openai"
)

const (
	maxReplyBytes = 8 << 20
	// A stream wraps each token in a few hundred bytes.
	maxStreamBytes = 64 << 20
	maxFaultBytes  = 256 << 10
	maxHeaderBytes = 1024
	maxRetryAfter  = time.Hour
)

// An exchange stands between go-openai and the network for one request. It
// adds what the library cannot send, and keeps the answer as it came, since the
// library's types drop or choke on parts of what providers really reply.
type exchange struct {
	client *http.Client
	call   *call

	started   bool
	connected atomic.Bool

	status   int
	header   http.Header
	body     []byte
	tooLarge bool
	readErr  error
}

func (x *exchange) Do(original *http.Request) (*http.Response, error) {
	request, err := x.rewrite(original)
	if err != nil {
		return nil, err
	}
	x.started = true
	response, err := x.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	limit := maxReplyBytes
	switch {
	case response.StatusCode/100 != 2:
		limit = maxFaultBytes
	case x.call.endpoint.Stream:
		limit = maxStreamBytes
	}
	x.status, x.header = response.StatusCode, response.Header
	x.body, x.readErr = io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	x.tooLarge = len(x.body) > limit
	x.body = bytes.TrimSpace(bytes.TrimPrefix(x.body, []byte(byteOrderMark)))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func (x *exchange) rewrite(original *http.Request) (*http.Request, error) {
	body, err := io.ReadAll(original.Body)
	if err != nil {
		return nil, err
	}
	if body, err = x.call.amend(body); err != nil {
		return nil, err
	}
	ctx := httptrace.WithClientTrace(original.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(ctx, original.Method, original.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = original.Header
	if x.call.endpoint.APIKey == "" {
		request.Header.Del(openai.AzureAPIKeyHeader)
	}
	request.Header.Set("User-Agent", "planward")
	for name, value := range x.call.endpoint.Headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	request.Header.Set("X-Planward-Run", escapeHeader(x.call.Run))
	request.Header.Set("X-Planward-Task", escapeHeader(x.call.Task))
	return request, nil
}

// escapeHeader percent-encodes all but visible ASCII, and bounds the length.
func escapeHeader(text string) string {
	var out strings.Builder
	for i := 0; i < len(text) && out.Len() <= maxHeaderBytes-3; i++ {
		if b := text[i]; b > ' ' && b <= '~' && b != '%' {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}

// rootCause describes err without the address that net/http puts before it.
func rootCause(err error) string {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return fmt.Sprint(err)
}

func isTLSMistake(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}

// retryDelay is where Gemini puts its wait.
var retryDelay = regexp.MustCompile(`"retryDelay":\s*"([\d.]+)s"`)

func retryAfter(header http.Header, body []byte) time.Duration {
	var inBody time.Duration
	if match := retryDelay.FindSubmatch(body); match != nil {
		inBody = throttle.ParseWait(string(match[1]), time.Second, maxRetryAfter)
	}
	precise := throttle.ParseWait(header.Get("Retry-After-Ms"), time.Millisecond, maxRetryAfter)
	return cmp.Or(precise, throttle.RetryAfter(header, maxRetryAfter), inBody)
}
