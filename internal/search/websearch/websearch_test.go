package websearch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
)

const key = "example-key"

// A service is a mock of a provider's wire format.
type service struct {
	// query returns the request's query, and whether the provider would take the request.
	query        func(*http.Request) (string, bool)
	reply, entry string
	empty        string
}

var services = map[string]service{
	"tavily": {
		query: func(r *http.Request) (string, bool) {
			var body struct{ Query string }
			err := json.NewDecoder(r.Body).Decode(&body)
			return body.Query, err == nil && r.Method == http.MethodPost && r.URL.Path == "/search" && r.Header.Get("Authorization") == "Bearer "+key
		},
		reply: `{"results":[%s]}`, entry: `{"url":%q,"title":"Q & A","content":%q,"score":0.5,"raw_content":null}`, empty: `{"results":[]}`,
	},
	"brave": {
		query: func(r *http.Request) (string, bool) {
			q := r.FormValue("q")
			return q, r.Method == http.MethodGet && r.URL.Path == "/res/v1/web/search" && r.Header.Get("X-Subscription-Token") == key &&
				len(strings.Fields(q)) <= 50 && r.FormValue("text_decorations") == "false" && (len(r.FormValue("count")) == 1 || r.FormValue("count") <= "20")
		},
		reply: `{"web":{"results":[%s]}}`, entry: `{"url":%q,"title":"Q &amp; A","description":%q}`, empty: `{"type":"search"}`,
	},
	"searxng": {
		query: func(r *http.Request) (string, bool) {
			return r.FormValue("q"), r.URL.Path == "/search" && r.FormValue("format") == "json" && r.FormValue("pageno") >= "1" && !strings.HasPrefix(r.UserAgent(), "Go")
		},
		reply: `{"results":[%s],"unresponsive_engines":[["one","timeout"]]}`, entry: `{"url":%q,"title":"Q & A","content":%q,"score":2}`, empty: `{"results":[],"unresponsive_engines":[]}`,
	},
}

func (s service) results(urls ...string) string {
	var entries []string
	for _, address := range urls {
		entries = append(entries, fmt.Sprintf(s.entry, address, strings.Repeat("long text ", 500)))
	}
	return fmt.Sprintf(s.reply, strings.Join(entries, ","))
}

// serve returns a client of a mock that always gives one reply, and a function that lists the queries so far.
func serve(t *testing.T, name string, status int, body string) (*Client, func() []string) {
	var mu sync.Mutex
	var queries []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, ok := services[name].query(r)
		if !ok || utf8.RuneCountInString(query) > 400 {
			t.Errorf("%s would refuse %s %s with %q", name, r.Method, r.URL, query)
		}
		mu.Lock()
		queries = append(queries, query)
		mu.Unlock()
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return New(config.Search{Provider: name, APIKey: key, BaseURL: server.URL, PerSecond: 1000}, secret.NewRedactor([]string{key})), func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(queries)
	}
}

func TestEveryProvider(t *testing.T) {
	const a, b = "https://example.com/a", "https://example.com/b"
	for name, s := range services {
		t.Run(name, func(t *testing.T) {
			client, queries := serve(t, name, 200, s.results(a, a, "javascript:void(0)", b, "https://example.com/c"))
			hits, err := client.Search(t.Context(), `tea & "milk"=1`, 2)
			if err != nil || len(hits) != 2 || hits[0].URL != a || hits[1].URL != b || hits[0].Title != "Q & A" || hits[1].Score <= 0 ||
				len(hits[0].Snippet) > maxSnippet || !strings.HasPrefix(hits[0].Snippet, "long text") || !slices.Equal(queries(), []string{`tea & "milk"=1`}) {
				t.Errorf("got %+v, %v after %q", hits, err, queries())
			}
			for i, long := range []string{strings.Repeat("extraordinary ", 43), strings.Repeat("a ", 300), strings.Repeat("語", 600)} {
				hits, err := client.Search(t.Context(), long, 99)
				if sent := queries()[i+1]; err != nil || len(hits) != 3 || len(sent) < 99 || !strings.HasPrefix(long, sent) || i < 2 && long[len(sent)] != ' ' {
					t.Errorf("a long query was sent as %q: %v", sent, err)
				}
			}
			client, _ = serve(t, name, 200, s.empty)
			if hits, err := client.Search(t.Context(), "x", 5); err != nil || len(hits) > 0 {
				t.Errorf("an empty search gives %v, %v", hits, err)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		provider string // "" is every one
		status   int
		body     string
		outcome  tool.Outcome
		says     string
	}{
		{"", 429, "", tool.Busy, "429"},
		{"", 500, "", tool.Doubt, "500"},
		{"", 0, "", tool.Doubt, "no reply"},
		{"", 400, "bad " + key, tool.Refused, "bad [redacted]"},
		{"", 302, "", tool.Refused, "follows no redirect"},
		{"", 200, "<html>", tool.Failed, "check base_url"},
		{"", 200, strings.Repeat(" ", maxReplyBytes+1), tool.Failed, "over 8 MB"},
		{"tavily", 401, "", tool.Refused, "check search.api_key"},
		{"tavily", 432, `{"detail":{"error":"over the plan"}}`, tool.Refused, "over the plan"},
		{"tavily", 433, "", tool.Refused, "pay-as-you-go"},
		{"tavily", 200, "{}", tool.Failed, "check provider"},
		{"brave", 429, `{"error":{"code":"RATE_LIMITED"}}`, tool.Busy, "RATE_LIMITED"},
		{"brave", 429, `{"error":{"code":"QUOTA_LIMITED"}}`, tool.Refused, "quota is used up"},
		{"brave", 422, `{"error":{"code":"SUBSCRIPTION_TOKEN_INVALID"}}`, tool.Refused, "check search.api_key"},
		{"searxng", 403, "", tool.Refused, "search.formats"},
		{"searxng", 429, "", tool.Busy, "server.limiter"},
		{"searxng", 200, services["searxng"].results(), tool.Busy, "one: timeout"},
	} {
		for name := range services {
			if c.provider != "" && c.provider != name {
				continue
			}
			client, queries := serve(t, name, c.status, c.body)
			_, err := client.Search(t.Context(), "x", 5)
			outcome, wait := tool.Classify(err)
			if outcome != c.outcome || !strings.Contains(err.Error(), c.says) || len(queries()) != 1 || c.status == 429 && outcome == tool.Busy && wait != 7*time.Second {
				t.Errorf("%s, %d: %s, wait %s, %d requests: %v", name, c.status, outcome, wait, len(queries()), err)
			}
		}
	}
}

func TestSearXNGDropsCommandsAndCapsPages(t *testing.T) {
	client, queries := serve(t, "searxng", 200, services["searxng"].results(slices.Repeat([]string{"https://example.com"}, fullPage)...))
	if _, err := client.Search(t.Context(), "!!g :fr <3 tea! !", 99); err != nil || !slices.Equal(queries(), []string{"g fr 3 tea!", "g fr 3 tea!"}) {
		t.Errorf("sent %q: %v", queries(), err)
	}
}

func TestPacing(t *testing.T) {
	client, queries := serve(t, "brave", 200, "{}")
	client.config.PerSecond = 1e-4
	if _, err := client.Search(t.Context(), "first", 1); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := client.Search(ctx, "second", 1)
	if outcome, _ := tool.Classify(err); outcome != tool.Busy || !strings.Contains(err.Error(), "rate") || len(queries()) != 1 {
		t.Errorf("%v after %q", err, queries())
	}
}

func TestEndpoints(t *testing.T) {
	for _, c := range [][3]string{
		{"tavily", "", "https://api.tavily.com/search"},
		{"brave", "", "https://api.search.brave.com/res/v1/web/search"},
		{"brave", "https://example.com/res/v1/", "https://example.com/res/v1/web/search"},
		{"searxng", "https://example.com/x/search?language=de", "https://example.com/x/search?language=de"},
		{"searxng", "https://example.com/research", "https://example.com/research/search"},
	} {
		if got, err := New(config.Search{Provider: c[0], BaseURL: c[1]}, nil).endpoint(nil); err != nil || got.String() != c[2] {
			t.Errorf("%v gives %v, %v", c, got, err)
		}
	}
}
