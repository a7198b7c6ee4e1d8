package web

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
)

type listPage struct {
	Runs []runs.Execution
	// Inbox is true for the runs that wait, and Later on any page but the first.
	Inbox, Later bool
	Next         string
}

func (s *server) inbox(w http.ResponseWriter, r *http.Request) error {
	return s.list(w, r, frame{Title: "Inbox", Section: "inbox"}, s.Runs.Waiting)
}

func (s *server) allRuns(w http.ResponseWriter, r *http.Request) error {
	if id := strings.TrimSpace(r.URL.Query().Get("id")); id != "" {
		http.Redirect(w, r, s.runPath(id), http.StatusSeeOther)
		return nil
	}
	return s.list(w, r, frame{Title: "All runs", Section: "runs"}, s.Runs.Page)
}

func (s *server) list(w http.ResponseWriter, r *http.Request, f frame, find func(context.Context, []byte) (runs.Page, error)) error {
	cursor, err := base64.RawURLEncoding.DecodeString(r.URL.Query().Get("after"))
	if err != nil {
		return errNoPage
	}
	page, err := find(r.Context(), cursor)
	if err != nil && len(cursor) > 0 {
		// Temporal's error does not tell a cursor that it cannot read from a fault of its own.
		return fmt.Errorf("%w\nIf the address was cut short, start again from the first page", err)
	}
	if err != nil {
		return err
	}
	if len(cursor) == 0 {
		f.Poll = 3 * time.Second
	}
	f.Body = listPage{Runs: page.Runs, Inbox: f.Section == "inbox", Later: len(cursor) > 0, Next: base64.RawURLEncoding.EncodeToString(page.Next)}
	s.render(w, r, http.StatusOK, "list", f)
	return nil
}
