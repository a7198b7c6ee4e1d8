package review

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

const proxyToken = "token-of-the-proxy-0123"

// bothWays runs a test against a page that takes tokens, and against `planward web` behind a proxy that names people.
func bothWays(t *testing.T, options func(*testing.T) rig.Options, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("tokens", func(t *testing.T) { test(t, newSite(t, options(t))) })
	t.Run("proxy", func(t *testing.T) { test(t, newProxiedSite(t, options(t))) })
}

// newProxiedSite runs the page as a cluster does: in a process of its own, with its own data folder and no worker.
// The proxy speaks TLS, and its own sign-in is a cookie that holds a name.
func newProxiedSite(t *testing.T, o rig.Options) *site {
	t.Parallel()
	testbed.Need(t, "chromium")
	front := httptest.NewUnstartedServer(nil)
	public := "https://" + front.Listener.Addr().String() + "/review"
	o.Config += "\nweb: " + quote(map[string]any{"url": public, "plans": savedPlans(t), "proxy": map[string]any{
		"header": "X-Forwarded-User", "from": []string{"127.0.0.1"}, "key": workflows.NewSigner(proxyToken).Key(),
	}})
	r := rig.New(t, o)
	command := testbed.Command(t, r.Dir, "web", "--address", r.Address, "--task-queue", r.Queue, "--data-dir", t.TempDir(), "--port", "0")
	command.Env = append(testbed.Env("PLANWARD_PROXY_TOKEN="+proxyToken), testbed.Variables(r.Address)...)
	page, err := url.Parse(testbed.Start(t, command).Await(`Review page: +(http://[^/]+)/`)[1])
	must(t, err)

	cookie := "user_" + page.Port()
	mux := http.NewServeMux()
	mux.HandleFunc("/login", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: cookie, Value: r.FormValue("name"), Secure: true})
		http.Redirect(w, r, public+r.FormValue("next"), http.StatusSeeOther)
	})
	mux.Handle("/review/", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(page)
			r.SetXForwarded()
			r.Out.Host = r.In.Host
			r.Out.Header.Del("X-Forwarded-User")
			if user, err := r.In.Cookie(cookie); err == nil {
				r.Out.Header.Set("X-Forwarded-User", user.Value)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	front.Config.Handler = mux
	front.StartTLS()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return &site{Rig: r, t: t, url: public, signIn: func(name, path string) string {
		return front.URL + "/login?" + url.Values{"name": {name}, "next": {path}}.Encode()
	}}
}
