package notify

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/throttle"
)

// Refused is an endpoint's answer other than success.
type Refused struct {
	// Permanent means that the same post would get the same answer again.
	Permanent  bool
	RetryAfter time.Duration
	message    string
}

func (r *Refused) Error() string { return r.message }

func refusal(response *http.Response, redactor *secret.Redactor) *Refused {
	code, address := response.StatusCode, response.Request.URL
	r := &Refused{
		Permanent: permanent(code), RetryAfter: throttle.RetryAfter(response.Header, time.Hour),
		message: fmt.Sprintf("%s answered %d %s", address.Host, code, http.StatusText(code)),
	}
	// Slack gives its reason as a word, such as channel_is_archived. A page of HTML says no more than its status.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	if reason := tool.Excerpt(withoutAddress(redactor.Text(string(body)), address)); reason != "" && reason[0] != '<' {
		r.message += ": " + reason
	}
	return r
}

func permanent(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	case http.StatusMovedPermanently, http.StatusPermanentRedirect:
		return true
	}
	return status/100 == 4
}

// withoutAddress masks the path and the query, which an error may repeat, and which are often the endpoint's password.
func withoutAddress(text string, address *url.URL) string {
	parts := append(strings.Split(address.Path, "/"), address.Path)
	for _, values := range address.Query() {
		parts = append(parts, values...)
	}
	return secret.NewRedactor(parts).Text(text)
}
