package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/plan"
)

const planWorkflow = "PlanAndExecute"

// input is what an audit reads of the input that a client gave a run.
type input struct {
	Limits      plan.LimitSettings `json:"limits"`
	AutoApprove bool               `json:"auto_approve"`
	Approved    *struct {
		Digest string `json:"digest"`
		By     string `json:"by"`
	} `json:"approved"`
	ApprovedWrites []string        `json:"approved_writes"`
	Plan           json.RawMessage `json:"plan"`
	Resume         string          `json:"resume"`
	Undo           string          `json:"undo"`

	By     string                     `json:"by"`
	Vars   map[string]json.RawMessage `json:"vars"`
	Signed struct {
		Schedule string `json:"schedule"`
	} `json:"signed"`
}

// inputOf returns nothing for an execution whose input another execution wrote.
func inputOf(e *history.Execution) (in input) {
	if e.Previous == "" && !isChild(e) {
		_ = json.Unmarshal(e.Input, &in) // A bare goal asks for nothing.
	}
	return in
}

// readsOnly reports whether a workflow type is that of a child that may not write.
func readsOnly(workflowType string) bool {
	return workflowType == wire.AgentWorkflow || workflowType == wire.RoutineWorkflow
}

// isChild tells a run's own child from a run that some other workflow started.
func isChild(e *history.Execution) bool {
	if e.Parent.WorkflowID == "" || !strings.HasPrefix(e.WorkflowID, e.Parent.WorkflowID+"/") {
		return false
	}
	var handed struct {
		State json.RawMessage `json:"planward_state"`
	}
	return readsOnly(e.Type) || json.Unmarshal(e.Input, &handed) == nil && handed.State != nil
}

// fetch returns nil for a history that the source does not hold.
func (a *auditor) fetch(ref history.Ref) *history.Execution {
	e, tried := a.fetched[ref]
	if tried || a.err != nil {
		return e
	}
	e, err := a.source.Execution(a.ctx, ref.WorkflowID, ref.RunID)
	if err != nil && !errors.Is(err, history.ErrMissing) {
		a.err = err
	}
	a.fetched[ref] = e
	return e
}

func (a *auditor) rootOf(e *history.Execution) *history.Execution {
	for isChild(e) {
		parent := a.fetch(e.Parent)
		if parent == nil {
			break
		}
		e = parent
	}
	return e
}

// A family is the executions of one workflow id that share a ledger: those that
// continue-as-new, a resume, an undo or a reset made of one another.
type family struct {
	*auditor
	id      string
	members []*member
	byID    map[string]*member
}

type member struct {
	*history.Execution
	input input
}

// before returns the run id of the execution that this one goes on from.
func (m *member) before() string { return cmp.Or(m.Previous, m.input.Resume, m.input.Undo) }

// refused reports whether this is a resume or an undo that was turned down, and did nothing.
func (m *member) refused() bool {
	return m.Failed && m.input.Resume+m.input.Undo != "" && !slices.ContainsFunc(m.Events, func(e history.Event) bool {
		return e.Kind == history.ChildAsked && e.Name != wire.NotifyWorkflow || e.Kind == history.Scheduled && e.Name != wire.Inherit
	})
}

func (m *member) kind() string {
	switch {
	case m.Base != "":
		return "reset"
	case m.Previous != "":
		return "continue"
	case m.input.Resume != "":
		return "resume"
	case m.input.Undo != "":
		return "undo"
	case m.Type == wire.AgentWorkflow:
		return plan.ToolAgent
	case m.Type == wire.RoutineWorkflow:
		return "routine"
	case isChild(m.Execution):
		return plan.ToolSubplan
	}
	return "start"
}

func (a *auditor) gather(seed *history.Execution) *family {
	f := &family{auditor: a, id: seed.WorkflowID, byID: map[string]*member{}}
	f.join(seed)
	since := seed.Started
	for _, m := range f.members {
		if m.Started.Before(since) {
			since = m.Started
		}
	}
	// No event leads to the resume of an execution that was reset afterwards, or
	// to the first of two resets of one execution.
	ids, err := a.source.RunIDs(a.ctx, f.id, since)
	if err != nil {
		a.miss(Place{Run: f.id}, "history", "other executions may have been erased by a reset, and cannot be looked for: %v", err)
	}
	for grew := true; grew; {
		grew = false
		for _, id := range ids {
			if f.byID[id] != nil {
				continue
			}
			if e := f.get(id); e != nil && f.byID[e.RunID] == nil && (f.byID[e.Base] != nil || f.byID[(&member{e, inputOf(e)}).before()] != nil) {
				f.join(e)
				grew = true
			}
		}
	}
	slices.SortStableFunc(f.members, func(x, y *member) int { return x.Started.Compare(y.Started) })
	return f
}

func (f *family) get(runID string) *history.Execution {
	if runID == "" {
		return nil
	}
	return f.fetch(history.Ref{WorkflowID: f.id, RunID: runID})
}

// join adds an execution and all that it names.
func (f *family) join(e *history.Execution) {
	if e == nil || f.byID[e.RunID] != nil {
		return
	}
	m := &member{e, inputOf(e)}
	f.members, f.byID[e.RunID] = append(f.members, m), m
	f.report.Executions = append(f.report.Executions, Execution{Run: f.id, Execution: e.RunID, Kind: m.kind(), Started: e.Started, Events: e.Last})
	f.report.Running = f.report.Running || f.open(m)
	for _, flaw := range e.Flaws {
		f.miss(Place{f.id, e.RunID, flaw.Event}, "events", "%s", flaw.Text)
		f.gaps = append(f.gaps, gap{f.id, flaw.At})
	}
	follow := func(runID, role string) (found bool) {
		other := f.get(runID)
		if runID != "" && other == nil {
			f.miss(Place{Run: f.id, Execution: runID}, "history", "a history is missing: that of the execution that %s %s", e.RunID, role)
		}
		f.join(other)
		return runID == "" || other != nil
	}
	if !follow(m.before(), "goes on from") {
		f.gaps = append(f.gaps, gap{f.id, e.Started})
		f.join(f.get(e.First))
	}
	if !follow(e.Next, "continues as") {
		f.gaps = append(f.gaps, gap{f.id, e.Ended})
	}
	follow(e.Base, "was reset from, which holds the writes that the reset erased")
}

// open reports whether an execution is running, as far as this audit sees.
func (f *family) open(m *member) bool {
	return m.Live && (!m.Closed || !f.horizon.IsZero() && m.Ended.After(f.horizon))
}

// lines returns each chain of executions, oldest first. There is more than one only after
// a reset. The first chain is the current one, and the others are those that resets erased.
func (f *family) lines() [][]*member {
	covered := map[*member]bool{}
	var lines [][]*member
	for _, m := range slices.Backward(f.members) {
		if covered[m] || m.refused() {
			continue
		}
		var line []*member
		for seen := map[*member]bool{}; m != nil && !seen[m]; m = f.byID[m.before()] {
			if seen[m], covered[m] = true, true; !m.refused() {
				line = append(line, m)
			}
			if m.before() == "" {
				break
			}
		}
		slices.Reverse(line)
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		return [][]*member{nil}
	}
	return lines
}

// owner returns the execution in which an event first happened: a reset copies
// those before its fork.
func (f *family) owner(m *member, event int64) (runID string, started time.Time) {
	for range f.members {
		if event >= m.Fork {
			break
		}
		base := f.byID[m.Base]
		if base == nil {
			return m.Base, time.Time{}
		}
		m = base
	}
	return m.RunID, m.Started
}
