package audit

import (
	"slices"
	"time"

	"github.com/planward/planward/internal/temporal/history"
)

// readEarlierRuns lists the writes of the earlier runs that had this run's workflow id, and returns
// their calls in the order of time. Their histories may have expired, which is no fault of this run.
func (a *auditor) readEarlierRuns(own *family) (calls []*call) {
	read := map[history.Ref]bool{}
	var writes []Write
	for _, latest := range a.earlierExecutions(own) {
		if read[latest.Ref] {
			continue
		}
		run := newAuditor(a.ctx, a.source, a.blobs)
		run.fetched = a.fetched
		run.conclude(run.check(latest))
		if run.report.Verdict != Passed {
			a.note(Place{Run: own.id, Execution: latest.RunID}, "earlier_run", "the audit of an earlier run with this id is %s, which does not count for this run", run.report.Verdict)
		}
		for _, e := range run.report.Executions {
			read[history.Ref{WorkflowID: e.Run, RunID: e.Execution}], e.EarlierRun = true, true
			a.report.Executions = append(a.report.Executions, e)
		}
		for _, write := range run.report.Writes {
			write.EarlierRun = true
			writes = append(writes, write)
		}
		calls = append(calls, run.calls...)
	}
	a.report.Writes = append(writes, a.report.Writes...)
	slices.SortStableFunc(a.report.Writes, func(x, y Write) int { return x.At.Compare(y.At) })
	slices.SortStableFunc(calls, byDispatch)
	return calls
}

// earlierExecutions returns the other executions with a run's workflow id that began before its latest, the newest first.
func (a *auditor) earlierExecutions(own *family) (others []*history.Execution) {
	ids, _ := a.source.RunIDs(a.ctx, own.id, time.Time{}) // gather has reported any error.
	began := own.members[len(own.members)-1].Started
	for _, id := range ids {
		if own.byID[id] != nil {
			continue
		}
		switch e, err := a.source.Execution(a.ctx, own.id, id); {
		case err != nil:
			a.note(Place{Run: own.id, Execution: id}, "earlier_run", "the writes of an earlier run with this id are not listed: %s", excerpt(err.Error()))
		case own.byID[e.RunID] == nil && e.Type == planWorkflow && !isChild(e) && e.Started.Before(began):
			a.fetched[e.Ref], others = e, append(others, e)
		}
	}
	slices.SortStableFunc(others, func(x, y *history.Execution) int { return y.Started.Compare(x.Started) })
	return others
}

func byDispatch(x, y *call) int { return x.dispatched.Compare(y.dispatched) }
