package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/proof"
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
	// signer proves the name to a worker.
	signer *proof.Signer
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
			http.Error(w, "The review page does not accept requests for this host name. Set web.url in its config to the address at which people reach it.", http.StatusForbidden)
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
	var holder visitor
	if inLink || inForm {
		holder = s.holderOf(proof.NewSigner(offered))
	}
	switch {
	case holder.Name != "":
		s.signIn(w, r, holder, next)
	case inLink && known:
		s.say(w, r, next, "The token in that link is not valid for this page, so you are still signed in as "+who.Name+".")
	case inForm || !known:
		form := signInForm{Next: next, Wrong: inLink || inForm}
		if form.Unsent = !inForm && r.Method == http.MethodPost && r.URL.Path != "/sign-out"; form.Unsent && r.ParseForm() == nil {
			form.Typed = typedText(r)
		}
		s.askForToken(w, form)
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
