package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/temporal/access"
)

const opsToken = "token-of-ops-0123456"

// dataDirs holds the data folder of each test.
var dataDirs = map[*testing.T]string{}

// ask sends a request from 192.0.2.1 to a page that has just started, with no Temporal behind it.
// headers are names and values in turn.
func ask(t *testing.T, c config.Web, method, target, body string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	if c.Tokens == nil {
		c.Tokens = map[string]string{"ops": opsToken}
	}
	if dataDirs[t] == "" {
		dataDirs[t] = t.TempDir()
	}
	sessions, err := access.OpenSessions(dataDirs[t])
	if err != nil {
		t.Fatal(err)
	}
	handler, err := New(Options{Web: c, Sessions: sessions, Healthy: func() error { return errors.New("dial temporal.internal: refused") }})
	if err != nil {
		t.Fatal(err)
	}
	if strings.HasPrefix(target, "/") {
		target = "http://127.0.0.1:8234" + target
	}
	r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	handler.ServeHTTP(w, r)
	return w
}

// neverBegun returns a cookie that is sealed as it should be, and that no sign-in gave out.
func neverBegun(t *testing.T) string {
	seal, err := newCookieSeal("")
	if err != nil {
		t.Fatal(err)
	}
	return (&server{cookies: seal}).session(proof.NewSigner(opsToken))
}

// who returns the name under which a request is let in, or "" if it gets 401.
func who(t *testing.T, c config.Web, headers ...string) string {
	t.Helper()
	w := ask(t, c, "GET", "/nowhere", "", headers...)
	if w.Code == http.StatusUnauthorized {
		return ""
	}
	_, name, _ := strings.Cut(w.Body.String(), `your decisions"><bdi>`)
	name, _, _ = strings.Cut(name, "<")
	if name == "" {
		t.Fatalf("status %d, with no name:\n%s", w.Code, w.Body)
	}
	return name
}

func TestWithoutATokenOnlyTheHealthCheckAnswers(t *testing.T) {
	for _, path := range []string{
		"/", "/runs", "/runs/a", "/runs/a/versions/1", "/runs/a/versions/1/edit", "/runs/a/steps/b", "/runs/a/approve", "/runs/a/reject", "/runs/a/revise",
		"/runs/a/answer", "/runs/a/cancel", "/runs/a/undo", "/assets/page.js", "/sign-in", "/sign-out", "/nowhere", "/healthz/", "/?token=", "/?token=wrong",
	} {
		for _, method := range []string{"GET", "POST"} {
			for _, offered := range []string{"", "Bearer ", "Bearer wrong", "Basic " + opsToken} {
				w := ask(t, config.Web{}, method, path, "", "Authorization", offered)
				if policy := w.Header().Get("Content-Security-Policy"); w.Code != http.StatusUnauthorized || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
					t.Errorf("%s %s with %q gives %d under the policy %s", method, path, offered, w.Code, policy)
				}
			}
		}
	}
	if w := ask(t, config.Web{}, "GET", "http://10.0.0.7:8234/livez", ""); w.Code != http.StatusOK {
		t.Errorf("/livez gives %d", w.Code)
	}
	if w := ask(t, config.Web{}, "GET", "http://10.0.0.7:8234/healthz", ""); w.Code != http.StatusServiceUnavailable || strings.Contains(w.Body.String(), "temporal.internal") {
		t.Errorf("with Temporal down, /healthz gives %d: %s", w.Code, w.Body)
	}
}

func TestATokenInALinkBecomesACookie(t *testing.T) {
	w := ask(t, config.Web{}, "GET", "/runs/a%2Fb?from=100&token="+opsToken, "")
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil || w.Header().Get("Location") != "/runs/a%2Fb?from=100" {
		t.Fatalf("got %v, %v", w.Header(), err)
	}
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure || strings.Contains(cookie.Value, opsToken) {
		t.Errorf("the cookie is %s", cookie)
	}
	for value, want := range map[string]string{cookie.Value: "ops", neverBegun(t): "", "A" + cookie.Value: "", opsToken: ""} {
		if got := who(t, config.Web{}, "Cookie", cookie.Name+"="+value); got != want {
			t.Errorf("the cookie %s is taken for %q, want %q", value, got, want)
		}
	}
	if got := who(t, config.Web{Tokens: map[string]string{"ops": "a-token-that-is-new"}}, "Cookie", cookie.Name+"="+cookie.Value); got != "" {
		t.Errorf("the cookie of a token that was replaced is taken for %q", got)
	}
}

func TestSigningOutEndsEveryCopyOfThatCookieAlone(t *testing.T) {
	signIn := func(headers ...string) string {
		cookie, _, _ := strings.Cut(ask(t, config.Web{}, "GET", "/?token="+opsToken, "", headers...).Header().Get("Set-Cookie"), ";")
		if who(t, config.Web{}, "Cookie", cookie) != "ops" {
			t.Fatalf("the cookie %q lets nobody in", cookie)
		}
		return cookie
	}
	replaced, elsewhere := signIn(), signIn()
	left := signIn("Cookie", replaced)
	ask(t, config.Web{}, "POST", "/sign-out", "", "Cookie", left)
	for cookie, want := range map[string]string{left: "", replaced: "", elsewhere: "ops"} {
		if got := who(t, config.Web{}, "Cookie", cookie); got != want {
			t.Errorf("the cookie %s is taken for %q, want %q", cookie, got, want)
		}
	}
}

func TestSigningInLeadsOnlyToThisSite(t *testing.T) {
	for next, want := range map[string]string{
		"/runs/a%2Fb": "/runs/a%2Fb", "": "/", "//example.com": "/", `/\example.com`: "/", "https://example.com": "/", "/\t/example.com": "/", "/sign-in": "/",
	} {
		w := ask(t, config.Web{}, "POST", "/sign-in", url.Values{"token": {" " + opsToken + "\n"}, "next": {next}}.Encode())
		if got := w.Header().Get("Location"); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
	if page := ask(t, config.Web{}, "POST", "/runs/a/approve", "").Body.String(); !strings.Contains(page, `name="next" value="/runs/a"`) {
		t.Errorf("a decision by someone who is signed out does not lead back to its run:\n%s", page)
	}
}

func TestHostOriginAndSize(t *testing.T) {
	public := config.Web{URL: "https://Review.example.com/plans/"}
	for _, c := range []struct {
		target, body string
		headers      []string
		want         int
	}{
		{"/sign-out", "", nil, http.StatusSeeOther},
		{"http://localhost:1/plans/sign-out", "", nil, http.StatusSeeOther},
		{"http://[::1]:8234/sign-out", "", []string{"Origin", "http://[::1]:8234"}, http.StatusSeeOther},
		{"http://review.example.com/sign-out", "", []string{"Sec-Fetch-Site", "same-origin"}, http.StatusSeeOther},
		{"/sign-out", "", []string{"Origin", "https://review.example.com"}, http.StatusSeeOther},
		{"http://other.example.com/sign-out", "", nil, http.StatusForbidden},
		{"/sign-out", "", []string{"Origin", "http://127.0.0.1:9000"}, http.StatusForbidden},
		{"/sign-out", "", []string{"Origin", "null"}, http.StatusForbidden},
		{"/sign-out", "", []string{"Sec-Fetch-Site", "same-site"}, http.StatusForbidden},
		{"/sign-out", strings.Repeat("a", maxFormBytes+1), nil, http.StatusRequestEntityTooLarge},
	} {
		w := ask(t, public, "POST", c.target, c.body, append(c.headers, "Authorization", "Bearer "+opsToken)...)
		if w.Code != c.want || w.Code == http.StatusSeeOther && w.Header().Get("Location") != "/plans/" {
			t.Errorf("%s with %q gives %d to %q, want %d", c.target, c.headers, w.Code, w.Header().Get("Location"), c.want)
		}
	}
	if got := ask(t, public, "GET", "http://review.example.com/plans?token="+opsToken, "").Header(); !strings.Contains(got.Get("Set-Cookie"), "Secure") {
		t.Errorf("behind https, the reply is %v", got)
	}
}

func TestOnlyTheProxyNamesAPerson(t *testing.T) {
	behind := func(from string) config.Web {
		return config.Web{Proxy: &config.WebProxy{Header: "X-User", From: []string{from}}}
	}
	for want, got := range map[string][]string{
		"finance": {who(t, behind("192.0.2.0/24"), "X-User", "finance"), who(t, behind("192.0.2.1"), "x-user", "finance")},
		"ops":     {who(t, behind("127.0.0.1"), "X-User", "finance", "Authorization", "bearer "+opsToken)},
		"": {
			who(t, config.Web{}, "X-User", "finance"),
			who(t, behind("127.0.0.1"), "X-User", "finance", "X-Forwarded-For", "127.0.0.1"),
			who(t, behind("192.0.2.1"), "X-User", "finance", "X-User", "support"),
			who(t, behind("192.0.2.1"), "X-User", " "),
		},
	} {
		for i, name := range got {
			if name != want {
				t.Errorf("request %d is taken for %q, want %q", i, name, want)
			}
		}
	}
}
