package notify

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/run/wire"
)

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status       int
		body, reason string
		permanent    bool
	}{
		{400, "invalid_payload", "400 Bad Request: invalid_payload", true},
		{403, "action_prohibited", ": action_prohibited", true},
		{404, "no_service", ": no_service", true},
		{410, "channel_is_archived", ": channel_is_archived", true},
		{308, "", "308 Permanent Redirect", true},
		{404, "<html>Cannot POST</html>", "404 Not Found", true},
		{404, "no %2Fservices%2FT0%2Fpath-token, path-token or query-token", ": no [redacted], [redacted] or [redacted]", true},
		{401, "{\n \"error\": \"signing-secret is wrong\"\n}", `: { "error": "[redacted] is wrong" }`, true},
		{302, "", "302 Found", false},
		{408, "", "408 Request Timeout", false},
		{409, "in progress", ": in progress", false},
		{429, "rate_limited", ": rate_limited", false},
		{500, "rollup_error", ": rollup_error", false},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		to := config.Target{URL: server.URL + "/services/T0/path-token?code=query-token", Format: config.FormatSlack}
		err := Post(t.Context(), to, "msg_1", wire.Notice{}, secret.NewRedactor([]string{"signing-secret"}))
		server.Close()
		if refused, ok := errors.AsType[*Refused](err); !ok || refused.Permanent != c.permanent || !strings.HasSuffix(err.Error(), c.reason) {
			t.Errorf("%d %s gives %#v, want it to end in %q, with permanent %v", c.status, c.body, err, c.reason, c.permanent)
		}
	}
}
