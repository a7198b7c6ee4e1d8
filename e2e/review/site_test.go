package review

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/web"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
)

const token = "token-of-support-0123"

var tokens = map[string]string{"support": token, "finance": "token-of-finance-0123"}

// A site is a rig with the review page in front of it.
type site struct {
	*rig.Rig
	t   *testing.T
	url string
	// signIn returns an address that signs somebody in, and leads to a path.
	signIn func(name, path string) string
}

func newSite(t *testing.T, o rig.Options) *site {
	t.Parallel()
	o.Config += "\nweb: " + quote(map[string]any{"tokens": tokens})
	r := rig.New(t, o)
	store, err := blob.Open(t.Context(), r.Blobs)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	sessions, err := access.OpenSessions(t.TempDir())
	must(t, err)
	handler, err := web.New(web.Options{
		Web: config.Web{Tokens: tokens, Plans: savedPlans(t), TemporalURL: r.WebURL}, Runs: dial(t, r.Address), Sessions: sessions,
		Queue: r.Queue, NewID: func(string) string { return r.NewID() },
		Load: func(ctx context.Context, ref *workflows.Ref, into any) error {
			data, err := store.Load(ctx, wire.Value{Blob: ref.Blob, Item: ref.Item, Bytes: ref.Bytes})
			if err != nil {
				return err
			}
			return json.Unmarshal(data, into)
		},
	})
	must(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return &site{Rig: r, t: t, url: server.URL, signIn: func(name, path string) string {
		path, query, _ := strings.Cut(path, "?")
		return server.URL + path + "?token=" + tokens[name] + "&" + query
	}}
}

func dial(t testing.TB, address string) *runs.Client {
	c, err := runs.Dial(t.Context(), client.Options{
		HostPort: address, Logger: logging.SDK(zap.NewNop()), ConnectionOptions: client.ConnectionOptions{TLS: testbed.TLS(address)},
	}, testbed.Patience)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func pathOf(id string) string { return "/runs/" + url.PathEscape(id) }

// visit opens a run's page in a new tab.
func (s *site) visit(run *rig.Run) *tab {
	b := newTab(s.t)
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	return b
}

// request gets a page or, with a form, posts to it. It follows redirects.
func request(t *testing.T, address, token string, form url.Values) (status int, page string) {
	t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	r, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	must(t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := http.DefaultClient.Do(r)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	return reply.StatusCode, string(body)
}

// want is request, for a reply that must have a status and some texts.
func (s *site) want(status int, path string, form url.Values, texts ...string) string {
	s.t.Helper()
	got, page := request(s.t, s.url+path, token, form)
	if got != status {
		s.t.Fatalf("%s gives %d, want %d:\n%s", path, got, status, page)
	}
	wantText(s.t, page, texts...)
	return page
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.6000s", part, text)
		}
	}
}

func quote(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
