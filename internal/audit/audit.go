// Package audit checks, from a run's Temporal histories alone, that every write
// was approved (P1), that none was made twice (P2), that the limits held (P4), that every
// write went where its run was told and was decided by those entitled to (P7),
// and that none repeated another unnoticed (P8).
//
// It shares no state and no approval rules with the workflow, only the plan format
// and its expressions. It never reads the state that an execution hands on, and takes
// the workflow's records as claims, to be checked against the signals, calls and
// results around them.
package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/text/clip"
)

// ErrNotARun is wrapped by the error for a workflow that is not planward's.
var ErrNotARun = errors.New("not a planward run")

// errUnread is the error of a value whose blob has been reported missing.
var errUnread = errors.New("a blob is missing")

// Run audits the latest run with a workflow id, or the run that it is a child
// of. blobs may be nil. The error wraps history.ErrMissing if there is no such
// run; whatever else is missing makes the report Incomplete.
func Run(ctx context.Context, source history.Source, blobs *blob.Store, workflowID string) (*Report, error) {
	a, err := examine(ctx, source, blobs, workflowID)
	if err != nil {
		return nil, err
	}
	return &a.report, nil
}

// An auditor is one pass over a run's histories.
type auditor struct {
	ctx    context.Context
	source history.Source
	blobs  *blob.Store
	// err is the first failure of the source itself.
	err     error
	fetched map[history.Ref]*history.Execution
	// horizon, if set, is the time past which events are left out.
	horizon time.Time

	report     Report
	found      map[Finding]bool
	gaps       []gap
	suspicions []suspicion
	readable   map[string]bool
	// identified holds what workers said of the proofs that they found valid.
	identified map[string]wire.Identified

	// inboxes has one inbox for each line of the root's executions.
	inboxes  []*inbox
	children map[history.Ref]*walker
	// calls holds each attempt once, however many lines share it.
	calls   []*call
	known   map[Place]*call
	lastSeq int
}

// A gap is a time from which a run's events are not all known.
type gap struct {
	run  string
	from time.Time
}

// A suspicion is a violation inferred from the absence of an event. It is reported as
// a violation only if no history is missing up to that time.
type suspicion struct {
	Finding
	at time.Time
}

func newAuditor(ctx context.Context, source history.Source, blobs *blob.Store) *auditor {
	return &auditor{
		ctx: ctx, source: source, blobs: blobs, fetched: map[history.Ref]*history.Execution{},
		found: map[Finding]bool{}, readable: map[string]bool{}, children: map[history.Ref]*walker{}, known: map[Place]*call{},
		identified: map[string]wire.Identified{},
	}
}

func examine(ctx context.Context, source history.Source, blobs *blob.Store, workflowID string) (*auditor, error) {
	a := newAuditor(ctx, source, blobs)
	if err := a.pass(workflowID); err != nil || !a.report.Running || len(a.report.Executions) == 1 {
		return a, err
	}
	// The histories of a run that is going were read at different moments, so one
	// may show the effect of what another does not show yet. Read again, they all
	// reach the latest time that was seen.
	again := newAuditor(ctx, source, blobs)
	for ref, e := range a.fetched {
		if e != nil && e.Ended.After(again.horizon) {
			again.horizon = e.Ended
		}
		if e != nil && e.Closed {
			again.fetched[ref] = e
		}
	}
	return again, again.pass(workflowID)
}

func (a *auditor) pass(workflowID string) error {
	latest, err := a.source.Execution(a.ctx, workflowID, "")
	if err != nil {
		return err
	}
	if latest.Type != "" && latest.Type != planWorkflow && !readsOnly(latest.Type) {
		return fmt.Errorf("%w: %q is a workflow of type %q", ErrNotARun, latest.WorkflowID, latest.Type)
	}
	a.fetched[latest.Ref] = latest
	main := a.check(a.rootOf(latest))
	a.checkRepeats(a.readEarlierRuns(main.family))
	a.conclude(main)
	return cmp.Or(a.err, a.ctx.Err())
}

// check makes the checks that need only one run's histories, and returns the walker of its current line.
func (a *auditor) check(root *history.Execution) *walker {
	a.report = Report{Run: root.WorkflowID, Writes: []Write{}, Violations: []Finding{}, Missing: []Finding{}, Notes: []Finding{}}

	lines := a.walkAll(root, inheritance{})
	for _, line := range lines {
		a.checkLimits(line)
	}
	reset := slices.ContainsFunc(a.report.Executions, func(e Execution) bool { return e.Kind == "reset" })
	for _, c := range a.calls {
		c.kept = !reset
	}
	lines[0].each(func(w *walker) {
		for _, c := range w.calls {
			a.known[c.Place].kept = true
		}
	})
	slices.SortStableFunc(a.calls, byDispatch)
	a.checkWrites()
	return lines[0]
}

func (a *auditor) conclude(main *walker) {
	r := &a.report
	for _, d := range a.suspicions {
		if slices.ContainsFunc(a.gaps, func(h gap) bool { return within(d.Run, h.run) && !h.from.After(d.at) }) {
			d.Text = "not proven either way, as events are missing: " + d.Text
			a.add(&r.Missing, d.Finding)
		} else {
			a.add(&r.Violations, d.Finding)
		}
	}
	slices.SortStableFunc(r.Executions, func(x, y Execution) int { return x.Started.Compare(y.Started) })
	r.Usage, r.Limits, r.Requester = main.usage, main.limits, main.requester
	switch {
	case len(r.Violations) > 0:
		r.Verdict = Violated
	case len(r.Missing) > 0:
		r.Verdict = Incomplete
	default:
		r.Verdict = Passed
	}
}

func within(id, run string) bool { return id == run || strings.HasPrefix(id, run+"/") }

func (a *auditor) add(list *[]Finding, f Finding) {
	if !a.found[f] {
		a.found[f], *list = true, append(*list, f)
	}
}

// violate reports what the events show, whatever else may be missing.
func (a *auditor) violate(at Place, promise, check, format string, args ...any) {
	a.add(&a.report.Violations, Finding{promise, check, fmt.Sprintf(format, args...), at})
}

// suspect reports something that should have come earlier, and was not found.
func (a *auditor) suspect(at Place, when time.Time, promise, check, format string, args ...any) {
	a.suspicions = append(a.suspicions, suspicion{Finding{promise, check, fmt.Sprintf(format, args...), at}, when})
}

func (a *auditor) miss(at Place, check, format string, args ...any) {
	a.add(&a.report.Missing, Finding{"", check, fmt.Sprintf(format, args...), at})
}

func (a *auditor) note(at Place, check, format string, args ...any) {
	a.add(&a.report.Notes, Finding{"", check, fmt.Sprintf(format, args...), at})
}

// load returns a value's JSON. Its only error is errUnread.
func (a *auditor) load(at Place, v wire.Value) (json.RawMessage, error) {
	if v.Blob == "" {
		return v.JSON, nil
	}
	if ok, tried := a.readable[v.Blob]; tried && !ok {
		return nil, errUnread
	}
	data, err := json.RawMessage(nil), errors.New("no blob store was given")
	if a.blobs != nil {
		data, err = a.blobs.Load(a.ctx, v)
	}
	if err == nil && !json.Valid(data) {
		err = errors.New("it is not JSON")
	}
	if a.readable[v.Blob] = err == nil; err != nil {
		a.miss(at, "blob", "blob %s cannot be read: %v", excerpt(v.Blob), err)
		return nil, errUnread
	}
	return data, nil
}

// lazily returns a function that loads a value once, however many steps use it.
func (a *auditor) lazily(at Place, v wire.Value) func() (json.RawMessage, error) {
	return sync.OnceValues(func() (json.RawMessage, error) { return a.load(at, v) })
}

// require makes sure that the blobs that values name can be read.
func (a *auditor) require(at Place, values ...wire.Value) {
	for _, v := range values {
		if _, tried := a.readable[v.Blob]; v.Blob != "" && !tried {
			_, _ = a.load(at, v)
		}
	}
}

// excerpt is as much of a text as a message quotes.
func excerpt(text string) string { return clip.To(text, 300) }
