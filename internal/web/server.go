// Package web is the review page, on which a person without a terminal reads a
// run and decides it. It reads histories and sends updates, as the commands do,
// and keeps nothing in memory that a restart would lose.
package web

import (
	"cmp"
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view/proposal"
	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"
)

type Options struct {
	config.Web
	// People, if it is set, gives the tokens and keys that hold now.
	People func() config.Web
	Runs   *runs.Client
	Load   proposal.Loader
	// Queue is where the page starts runs, and NewID makes an id from a goal.
	Queue string
	NewID func(goal string) string
	// Sessions are those of the browsers that have signed in.
	Sessions *access.Sessions
	// Secret seals the signing keys in their cookies.
	Secret string
	// ProxySigner vouches for the names that Proxy gives. It may be nil.
	ProxySigner *proof.Signer
	// Healthy fails while Temporal does not answer.
	Healthy func() error
	// Host is a name that the page answers at, beside loopback and that of URL.
	Host string
	Log  *zap.Logger
}

type server struct {
	Options
	// public is the parsed URL, and base is its path, with which every link begins.
	public  *url.URL
	base    string
	pages   *template.Template
	cookies cipher.AEAD
	// recent spares a history from being replayed again while it has not grown.
	recent  *lru.Cache[string, *runState]
	replays singleflight.Group
	// pasts holds the stories of the executions that have ended, with all that came before each.
	pasts *lru.Cache[string, past]
	index *runs.Index
}

const (
	cachedRuns = 32
	// maxFormBytes leaves room for the largest plan, percent-encoded.
	maxFormBytes = 5 << 20
)

func New(o Options) (_ http.Handler, err error) {
	s := &server{Options: o}
	s.Log = cmp.Or(o.Log, zap.NewNop())
	if s.public, err = url.Parse(o.URL); err != nil {
		return nil, fmt.Errorf("web.url: %w", err)
	}
	s.base = strings.TrimRight(s.public.EscapedPath(), "/")
	if s.pages, err = s.parseTemplates(); err != nil {
		return nil, err
	}
	if s.cookies, err = newCookieSeal(o.Secret); err != nil {
		return nil, err
	}
	if s.recent, err = lru.New[string, *runState](cachedRuns); err != nil {
		return nil, err
	}
	if s.pasts, err = lru.New[string, past](cachedRuns); err != nil {
		return nil, err
	}
	s.index = runs.NewIndex(o.Runs)
	mux := http.NewServeMux()
	for pattern, page := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":                          s.inbox,
		"GET /runs":                         s.allRuns,
		"GET /runs/{id}":                    s.showRun,
		"GET /runs/{id}/versions/{n}":       s.showVersion,
		"GET /runs/{id}/steps/{step}":       s.showStep,
		"GET /runs/{id}/versions/{n}/edit":  s.showEditor,
		"POST /runs/{id}/versions/{n}/edit": s.edit,
		"POST /runs/{id}/approve":           s.approve,
		"POST /runs/{id}/reject":            s.reject,
		"POST /runs/{id}/revise":            s.revise,
		"POST /runs/{id}/answer":            s.answer,
		"POST /runs/{id}/cancel":            s.cancel,
		"POST /runs/{id}/undo":              s.undo,
		"GET /runs/{id}/{$}":                s.withoutSlash,
		"GET /runs/{$}":                     s.withoutSlash,
		"GET /runs/{id}/changes.csv":        s.download,
		"POST /runs/{id}/resume":            s.resume,
		"GET /new":                          s.showNew,
		"POST /new":                         s.start,
		"GET /sign-in":                      s.toInbox,
		"POST /sign-out":                    s.signOut,
		"GET /assets/{name}":                asset,
		"/":                                 func(http.ResponseWriter, *http.Request) error { return errNoPage },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := page(w, r); err != nil {
				s.explain(w, r, err)
			}
		})
	}
	return s.guard(mux)
}

// A problem is a request that could not be served, in words for the person who made it.
type problem struct {
	status      int
	Title, Text string
	// Run is the run to go back to, and Typed is text of theirs that was not sent.
	Run, Typed string
}

func (p *problem) Error() string { return p.Text }

var errNoPage = &problem{status: http.StatusNotFound, Title: "There is no such page", Text: "Check the address, or start from the inbox."}

func (s *server) explain(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(r.Context().Err(), context.Canceled) {
		return
	}
	p, known := errors.AsType[*problem](err)
	if !known {
		s.Log.Error("the review page failed", zap.String("route", r.Pattern), zap.Error(err))
		p = &problem{status: http.StatusBadGateway, Title: "This cannot be shown just now", Text: err.Error(), Run: r.PathValue("id")}
	}
	s.render(w, r, p.status, "problem", frame{Title: p.Title, Body: p})
}

func (s *server) withoutSlash(w http.ResponseWriter, r *http.Request) error {
	to := url.URL{RawQuery: r.URL.RawQuery}
	http.Redirect(w, r, s.base+strings.TrimSuffix(r.URL.EscapedPath(), "/")+to.String(), http.StatusSeeOther)
	return nil
}

func (s *server) toInbox(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, s.base+"/", http.StatusSeeOther)
	return nil
}

// runPath returns the link to a run, or to something below it.
func (s *server) runPath(id string, below ...any) string {
	path := s.base + "/runs/" + url.PathEscape(id)
	for _, part := range below {
		path += "/" + url.PathEscape(fmt.Sprint(part))
	}
	return path
}
