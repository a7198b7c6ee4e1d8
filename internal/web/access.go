package web

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/temporal/access"
)

const (
	policy = "default-src 'none'; script-src 'self'; style-src %s; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// maxNameBytes is the most that a run takes for "by".
	maxNameBytes = 200
)

type visitor struct {
	Name string
	// Session is true if a cookie named them, which signing out can take back.
	Session bool
}

type visitorKey struct{}

func visitorOf(r *http.Request) visitor {
	v, _ := r.Context().Value(visitorKey{}).(visitor)
	return v
}

// guard lets through only the requests of someone who is known, made at one of
// the page's own names and, if they change anything, by the page itself.
func (s *server) guard(pages http.Handler) (http.Handler, error) {
	origins := http.NewCrossOriginProtection()
	if s.public.Host != "" {
		if err := origins.AddTrustedOrigin(s.public.Scheme + "://" + strings.ToLower(s.public.Host)); err != nil {
			return nil, fmt.Errorf("web.url: %w", err)
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", fmt.Sprintf(policy, "'self'"))
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		r = s.withoutBase(r)
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		switch {
		case (r.URL.Path == "/healthz" || r.URL.Path == "/livez") && (r.Method == http.MethodGet || r.Method == http.MethodHead):
			s.probe(w, r)
		case !s.answersAt(r.Host):
			http.Error(w, "The review page does not answer at this name. Set web.url in its config to the address at which people reach it.", http.StatusForbidden)
		case origins.Check(r) != nil:
			http.Error(w, "The request came from another site, and changed nothing.", http.StatusForbidden)
		default:
			s.admit(w, r, pages)
		}
	}), nil
}

// probe answers anybody, at whatever address the machine has, and so gives no detail.
func (s *server) probe(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/healthz" && s.Healthy() != nil {
		http.Error(w, "unreachable: Temporal does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// withoutBase takes off the path of web.url, unless a proxy has done so.
func (s *server) withoutBase(r *http.Request) *http.Request {
	rest, found := strings.CutPrefix(r.URL.EscapedPath(), s.base)
	if s.base == "" || !found || rest != "" && rest[0] != '/' {
		return r
	}
	r = r.Clone(r.Context())
	r.URL.RawPath = "/" + strings.TrimPrefix(rest, "/")
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // It came from EscapedPath.
	return r
}

func hostname(hostPort string) string { return strings.ToLower((&url.URL{Host: hostPort}).Hostname()) }

// answersAt turns away a site whose own name has been pointed at this machine.
// Any port passes, so that the page works through a tunnel.
func (s *server) answersAt(hostPort string) bool {
	name := hostname(hostPort)
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback() || name != "" && slices.Contains([]string{"localhost", hostname(s.public.Host), strings.ToLower(s.Host)}, name)
}

func (s *server) admit(w http.ResponseWriter, r *http.Request, pages http.Handler) {
	query := r.URL.Query()
	offered, inLink := query.Get("token"), query.Has("token") && r.Method == http.MethodGet
	query.Del("token")
	next := r.URL.EscapedPath()
	if len(query) > 0 {
		next += "?" + query.Encode()
	}
	inForm := r.URL.Path == "/sign-in" && r.Method == http.MethodPost
	switch {
	case inForm:
		r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
		offered, next = strings.TrimSpace(r.PostFormValue("token")), r.PostFormValue("next")
		// People paste the whole link that the command printed.
		if link, err := url.Parse(offered); err == nil && link.Host != "" && link.Query().Has("token") {
			offered = link.Query().Get("token")
		}
	case r.Method != http.MethodGet:
		// A decision is not made on signing in: they come back to the run, and look again.
		next = strings.Join(firstN(strings.Split(r.URL.EscapedPath(), "/"), 3), "/")
		if !strings.HasPrefix(next, "/runs/") {
			next = "/"
		}
	}
	next = localPath(next)
	who, known := s.identify(r)
	switch {
	case (inLink || inForm) && s.holder(offered) != "":
		s.signIn(w, r, offered, next)
	case inLink && known:
		http.Redirect(w, r, s.base+next, http.StatusSeeOther)
	case inForm || !known:
		s.askForToken(w, next, inLink || inForm)
	default:
		if err := r.ParseForm(); err != nil {
			s.explain(w, r, unreadable(err))
			return
		}
		pages.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitorKey{}, who)))
	}
}

func unreadable(err error) *problem {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return &problem{status: http.StatusRequestEntityTooLarge, Title: "That is too large", Text: "A form may hold 5 MB. Go back, and shorten it."}
	}
	return &problem{status: http.StatusBadRequest, Title: "The request cannot be read", Text: err.Error()}
}

// localPath returns "/" for whatever a browser could take for another site.
func localPath(path string) string {
	u, err := url.Parse(path)
	if err != nil || u.Host != "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) || u.Path == "/sign-in" {
		return "/"
	}
	return path
}

func (s *server) identify(r *http.Request) (visitor, bool) {
	if name := s.fromProxy(r); name != "" {
		return visitor{Name: name}, true
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if name := s.holder(strings.TrimSpace(token)); name != "" {
			return visitor{Name: name}, true
		}
	}
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		nonce, _, _ := strings.Cut(cookie.Value, ".")
		for name, token := range s.Tokens {
			if access.SameToken(cookie.Value, session(token, nonce)) && s.Sessions.Holds(cookie.Value) {
				return visitor{Name: name, Session: true}, true
			}
		}
	}
	return visitor{}, false
}

func (s *server) fromProxy(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if s.Proxy == nil || err != nil {
		return ""
	}
	trusted := slices.ContainsFunc(s.Proxy.Ranges(), func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap().WithZone("")) })
	// Of two values, one was the visitor's own.
	names := r.Header.Values(s.Proxy.Header)
	if !trusted || len(names) != 1 || len(names[0]) > maxNameBytes {
		return ""
	}
	return strings.TrimSpace(names[0])
}

// holder returns the name of a token, or "" if it is nobody's.
func (s *server) holder(offered string) (holder string) {
	for name, token := range s.Tokens {
		if token != "" && access.SameToken(offered, token) {
			holder = name
		}
	}
	return holder
}

// session is a cookie's value. It proves a token without holding it, so a token
// that is replaced ends all of its sessions.
func session(token, nonce string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("session " + nonce))
	return fmt.Sprintf("%s.%x", nonce, mac.Sum(nil))
}

// cookieName holds the port, since a browser shares cookies between the ports of a host.
func cookieName(r *http.Request) string {
	return strings.TrimSuffix("planward_"+(&url.URL{Host: r.Host}).Port(), "_")
}

func (s *server) setSession(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Strict would sign out everyone who follows a link from a notification.
		SameSite: http.SameSiteLaxMode,
		Secure:   s.public.Scheme == "https" && (hostname(r.Host) == hostname(s.public.Host) || r.Header.Get("X-Forwarded-Proto") == "https"),
	})
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request, token, next string) {
	cookie := session(token, rand.Text())
	// The cookie that this one replaces could never be signed out afterwards.
	if err := errors.Join(s.endSession(r), s.Sessions.Begin(cookie)); err != nil {
		s.explain(w, r, fmt.Errorf("sign in: %w", err))
		return
	}
	s.setSession(w, r, cookie, int(access.SessionLength.Seconds()))
	http.Redirect(w, r, s.base+next, http.StatusSeeOther)
}

func (s *server) endSession(r *http.Request) (err error) {
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		err = errors.Join(err, s.Sessions.End(cookie.Value))
	}
	return err
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := s.endSession(r); err != nil {
		return fmt.Errorf("sign out: %w", err)
	}
	s.setSession(w, r, "", -1)
	http.Redirect(w, r, s.base+"/", http.StatusSeeOther)
	return nil
}
