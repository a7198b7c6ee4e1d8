package web

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
)

var phases = []workflows.Phase{
	workflows.AwaitingApproval, workflows.AwaitingAnswer, workflows.Planning, workflows.Running, workflows.Completed, workflows.Partial,
	workflows.Unreachable, workflows.Declined, workflows.Rejected, workflows.Expired, workflows.Canceled, runs.Failed, runs.Terminated, runs.TimedOut,
}

type listPage struct {
	Runs []runRow
	// Inbox is true for the runs that wait.
	Inbox bool
	// First and Next are the queries of the first and the next page. Each is empty if there is no link to show.
	First, Next string
	Query       url.Values
	Phases      []workflows.Phase
	// Searched is true if Query has a filter, which Total runs match. Limit is set if only so many were searched.
	Searched     bool
	Total, Limit int
}

type runRow struct {
	runs.Execution
	// Key stays the same for as long as the run does.
	Key string
	// Waits is true if it waits for a person, and Yours if that could be the visitor.
	Waits, Yours bool
}

func (page *listPage) add(found []runs.Execution, r *http.Request) {
	for _, e := range found {
		waits := e.Phase == workflows.AwaitingApproval || e.Phase == workflows.AwaitingAnswer
		page.Runs = append(page.Runs, runRow{e, hex.EncodeToString([]byte(e.ID)), waits, waits && e.Overview.WaitsFor(visitorOf(r).Name)})
	}
}

func (s *server) inbox(w http.ResponseWriter, r *http.Request) error {
	return s.list(w, r, frame{Title: "Inbox", Section: "inbox"}, s.Runs.Waiting)
}

func (s *server) allRuns(w http.ResponseWriter, r *http.Request) error {
	f := frame{Title: "All runs", Section: "runs"}
	filter, err := filterOf(r.URL.Query())
	switch {
	case err != nil:
		return err
	case filter == runs.Filter{}:
		return s.list(w, r, f, s.Runs.Page)
	}
	return s.search(w, r, f, filter)
}

func badAddress(text string) error {
	return &problem{status: http.StatusBadRequest, Title: "That address cannot be read", Text: text}
}

// Temporal takes a long time to reject an invalid cursor, and gives no reason. So the page seals the cursors
// that it gives out.
var cursorLabel = []byte("cursor")

func (s *server) list(w http.ResponseWriter, r *http.Request, f frame, find func(context.Context, []byte) (runs.Page, error)) error {
	page := listPage{Inbox: f.Section == "inbox", Phases: phases}
	var cursor []byte
	if after := r.URL.Query().Get("after"); after == "" {
		f.Poll = 3 * time.Second
	} else {
		sealed, _ := base64.RawURLEncoding.DecodeString(after) // Anything else does not open.
		var err error
		if cursor, err = s.cookies.Open(nil, nil, sealed, cursorLabel); err != nil {
			return badAddress("The address does not point to a page of the list. If the link was cut short, start again from the first page.")
		}
		page.First = "?"
	}
	found, err := find(r.Context(), cursor)
	if err != nil {
		return err
	}
	if page.add(found.Runs, r); len(found.Next) > 0 {
		page.Next = "?after=" + base64.RawURLEncoding.EncodeToString(s.cookies.Seal(nil, nil, found.Next, cursorLabel))
	}
	f.Body = page
	s.render(w, r, http.StatusOK, "list", f)
	return nil
}

func filterOf(query url.Values) (runs.Filter, error) {
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	f := runs.Filter{Words: get("q"), Requester: get("requester"), Approver: get("approver"), Phase: workflows.Phase(get("status"))}
	if f.Phase != "" && !slices.Contains(phases, f.Phase) {
		return f, badAddress("There is no such status. Choose one from the list of all runs.")
	}
	for name, bound := range map[string]*time.Time{"from": &f.From, "to": &f.To} {
		var err error
		if *bound, err = time.Parse(time.DateOnly, get(name)); err != nil && get(name) != "" {
			return f, badAddress("Write a date as 2026-03-31.")
		}
	}
	if !f.To.IsZero() {
		f.To = f.To.AddDate(0, 0, 1)
	}
	return f, nil
}

func (s *server) search(w http.ResponseWriter, r *http.Request, f frame, filter runs.Filter) error {
	offset := min(queryNumber(r, "skip"), runs.MaxIndexed)
	found, err := s.index.Search(r.Context(), filter, offset)
	if err != nil {
		return err
	}
	page := listPage{Query: r.URL.Query(), Phases: phases, Searched: true, Total: found.Total}
	skipping := func(n int) string {
		query := maps.Clone(page.Query)
		query.Set("skip", strconv.Itoa(n))
		return "?" + query.Encode()
	}
	if page.add(found.Runs, r); offset+runs.PageRuns < found.Total {
		page.Next = skipping(offset + runs.PageRuns)
	}
	if offset > 0 {
		page.First = skipping(0)
	}
	if found.Partial {
		page.Limit = runs.MaxIndexed
	}
	f.Body = page
	s.render(w, r, http.StatusOK, "list", f)
	return nil
}
