package httptool

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func call(t *testing.T, effect plan.Effect, endpoint Endpoint, args string) (string, error) {
	t.Helper()
	made, err := New(plan.Tool{Name: "t", Effect: effect}, endpoint, secret.NewRedactor([]string{"hunter2000"}))
	if err != nil {
		t.Fatal(err)
	}
	result, err := made.Call(t.Context(), json.RawMessage(args))
	var reply struct{ Text string }
	_ = json.Unmarshal(result, &reply)
	return reply.Text, err
}

func outcome(err error) tool.Outcome {
	got, _ := tool.Classify(err)
	return got
}

func TestRequests(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body)))
	})
	const refused = ""
	for _, c := range []struct {
		endpoint   Endpoint
		args, want string
	}{
		{Endpoint{URL: "/a"}, ``, `POST /a {}`},
		{Endpoint{URL: "/a/{id}", Method: "put"}, `{"id":9007199254740993,"n":1}`, `PUT /a/9007199254740993 {"n":1}`},
		{Endpoint{URL: "/a/{id}/b", Method: "GET"}, `{"id":"x/y ?#%{id}"}`, `GET /a/x%2Fy%20%3F%23%25%7Bid%7D/b`},
		{Endpoint{URL: "/a?v=1&q={q}", Method: "GET"}, `{"q":"a&b=c","tag":[1,true],"none":null}`, `GET /a?v=1&q=a%26b%3Dc&tag=1&tag=true`},
		{Endpoint{URL: "/a", Params: []Param{{Arg: "dry", In: "query", Name: "dry"}}}, `{"dry":true,"n":1}`, `POST /a?dry=true {"n":1}`},
		{Endpoint{URL: "/a", Encoding: Form}, `{"m":{"k":"a b"},"l":[{"p":1}]}`, `POST /a l%5B0%5D%5Bp%5D=1&m%5Bk%5D=a+b`},
		{Endpoint{URL: "/a", Method: "DELETE"}, `{"n":1}`, `DELETE /a?n=1`},
		{Endpoint{URL: "/a", Method: "DELETE", Encoding: JSON}, `{"n":1}`, `DELETE /a {"n":1}`},
		{Endpoint{URL: "/a/{id}"}, `{}`, refused},
		{Endpoint{URL: "/a/{id}"}, `{"id":""}`, refused},
		{Endpoint{URL: "/a/{id}"}, `{"id":"."}`, refused},
		{Endpoint{URL: "/a/{id}"}, `{"id":".."}`, refused},
		{Endpoint{URL: "/a/{id}"}, `{"id":"x/../../b"}`, refused},
		{Endpoint{URL: "/a/{id}"}, `{"id":[1]}`, refused},
		{Endpoint{URL: "/a?tenant=1", Method: "GET"}, `{"tenant":2}`, refused},
		{Endpoint{URL: "/a", Params: []Param{{Arg: "h", In: "header", Name: "X-H"}}}, `{"h":"a\r\nX-Other: b"}`, refused},
	} {
		c.endpoint.URL = server.URL + c.endpoint.URL
		got, err := call(t, plan.Write, c.endpoint, c.args)
		if got != c.want || (outcome(err) == tool.Refused) != (c.want == refused) {
			t.Errorf("%s with %s: got %q, %v; want %q", c.endpoint.URL, c.args, got, err, c.want)
		}
	}
}

func TestStatuses(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		status, _ := strconv.Atoi(r.FormValue("status"))
		w.Header().Set("Date", "Mon, 02 Jan 2006 15:04:05 GMT")
		w.Header().Set("Retry-After", r.FormValue("wait"))
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		// The secret straddles the place where the body is cut.
		_, _ = io.WriteString(w, "no luck "+strings.Repeat(".", 586)+"hunter2000")
	})
	for _, c := range []struct {
		status int
		header string
		want   tool.Outcome
		wait   time.Duration
	}{
		{400, "", tool.Refused, 0}, {401, "", tool.Refused, 0}, {408, "", tool.Doubt, 0}, {500, "", tool.Doubt, 0},
		{429, "7", tool.Busy, 7 * time.Second}, {429, "Mon, 02 Jan 2006 15:05:05 GMT", tool.Busy, time.Minute},
		{429, "soon", tool.Busy, 0}, {429, "1e30", tool.Busy, maxRetryAfter}, {503, "2", tool.Doubt, 2 * time.Second},
		{303, "", tool.Doubt, 0}, {307, "", tool.Refused, 0},
	} {
		calls.Store(0)
		_, err := call(t, plan.Write, Endpoint{URL: server.URL, Encoding: Form}, fmt.Sprintf(`{"status":%d,"wait":%q}`, c.status, c.header))
		got, wait := tool.Classify(err)
		if text := fmt.Sprint(err); got != c.want || wait != c.wait || calls.Load() != 1 || !strings.Contains(text, "no luck") || strings.Contains(text, "hunt") {
			t.Errorf("%+v: got %s, %s after %d calls: %v", c, got, wait, calls.Load(), err)
		}
	}
}

func TestWriteByGETIsNotResent(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 3 {
			panic(http.ErrAbortHandler)
		}
	})
	endpoint := Endpoint{URL: server.URL, Method: "GET"}
	for i, c := range []struct {
		effect plan.Effect
		want   tool.Outcome
	}{{plan.Read, tool.OK}, {plan.Write, tool.OK}, {plan.Write, tool.Doubt}, {plan.Write, tool.OK}} {
		if _, err := call(t, c.effect, endpoint, ""); outcome(err) != c.want || int(calls.Load()) != i+1 {
			t.Fatalf("call %d: %v, and the server saw %d", i+1, err, calls.Load())
		}
	}
}

func TestUnsentIsBusy(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := serve(t, http.NotFound)
	closed.Close()
	for _, address := range []string{closed.URL, untrusted.URL} {
		_, err := call(t, plan.Write, Endpoint{URL: address + "/private?sig=private"}, "")
		if outcome(err) != tool.Busy || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: %s, %v", address, outcome(err), err)
		}
	}
}

func TestCutBodyIsInDoubt(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{}")
	})
	if _, err := call(t, plan.Write, Endpoint{URL: server.URL}, ""); outcome(err) != tool.Doubt {
		t.Errorf("got %s, %v", outcome(err), err)
	}
}

func TestRedirectedReadKeepsHeadersAtHome(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		_, _ = fmt.Fprintf(w, "key:%s%s", r.Header.Get("X-Api-Key"), r.Referer())
	}
	home, away := serve(t, handler), serve(t, handler)
	endpoint := Endpoint{URL: home.URL, Method: "GET", Headers: map[string]string{"X-Api-Key": "k"}}
	for to, want := range map[string]string{home.URL: "key:k", away.URL: "key:"} {
		if got, err := call(t, plan.Read, endpoint, fmt.Sprintf(`{"to":%q}`, to)); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
