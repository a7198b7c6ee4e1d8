package embedded

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/temporal/access"
)

const webRefusal = `Temporal Web requires the credentials from planward's data folder.
In a browser, open the link that planward serve printed. planward env --web prints it again.
For the Temporal CLI and /codec, run: eval "$(planward env)"`

// A webAuth lets into Temporal Web those who have its token: in a link, which it
// swaps for a cookie, or as a bearer token. The codec has a second token.
type webAuth struct {
	token, codecToken string
	next              http.Handler
}

func (a webAuth) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A browser shares cookies between the ports of a host.
	name := "planward_temporal_" + (&url.URL{Host: r.Host}).Port()
	query, bearer := r.URL.Query(), r.Header.Get("Authorization")
	switch {
	case r.Method == http.MethodGet && access.SameToken(query.Get("token"), a.token):
		http.SetCookie(w, &http.Cookie{Name: name, Value: a.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		query.Del("token")
		page := url.URL{Path: "/" + strings.TrimLeft(r.URL.Path, "/"), RawPath: r.URL.RawPath, RawQuery: query.Encode()}
		http.Redirect(w, r, page.String(), http.StatusSeeOther)
	case access.SameToken(bearer, "Bearer "+a.token),
		access.SameToken(bearer, "Bearer "+a.codecToken) && slices.Contains([]string{codecPath + "/encode", codecPath + "/decode"}, r.URL.Path),
		slices.ContainsFunc(r.CookiesNamed(name), func(c *http.Cookie) bool { return access.SameToken(c.Value, a.token) }):
		a.next.ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, webRefusal, http.StatusUnauthorized)
	}
}

// localOnly turns away a page whose own name has been pointed at loopback. Any
// port passes, so that Web works through a tunnel.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.ToLower((&url.URL{Host: r.Host}).Hostname()) {
		case loopback, "localhost", "::1":
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "Temporal Web answers only at 127.0.0.1 and localhost.", http.StatusForbidden)
		}
	})
}
