package audit

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// stepStates says what became of each top-level step that started, by its id.
type stepStates map[string]wire.StepState

// progress tells what became of the steps of the current version. A step counts
// as broken only if the events show that it was.
func (w *walker) progress() stepStates {
	progress := stepStates{}
	for id, s := range w.steps {
		state := wire.StepState{ID: id, Status: w.statusOf(s), Passed: s.passed}
		if s.def.ForEach != "" && s.unlisted == nil {
			state.Status, state.Resumable = w.loopStatus(s)
		}
		if state.Status != "" {
			progress[id] = state
		}
	}
	return progress
}

// statusOf returns "" for a step that has not started.
func (w *walker) statusOf(s *step) plan.Status {
	if s == nil {
		return ""
	}
	if s.status == "" && w.shared(s) != nil {
		// Its require or its confirmation may have kept it from taking the result.
		if s.def.Require != "" || w.setup.Tools[s.def.Tool].Confirm {
			return plan.Done
		}
	} else if s.status != plan.Done || s.exempt {
		return s.status
	}
	var result json.RawMessage
	var err error
	met := w.withAnyChoice(func() bool {
		if result, err = w.resultOf(s); err != nil || s.def.Expect == "" {
			return true
		}
		holds, err := w.scope(s, map[string]json.RawMessage{"result": result}).Test(s.def.Expect)
		return holds || errors.Is(err, errUnread)
	})
	switch poll := s.def.Poll; {
	case err != nil && !errors.Is(err, errUnread):
		return plan.Failed
	case met:
		return plan.Done
	case poll != nil && s.last != nil && !s.last.ended.Add(poll.Every.Std()).After(s.since.Add(poll.For.Std())):
		return plan.Running
	}
	return plan.Unexpected
}

// loopStatus returns a for_each step's status, and whether it has calls still to make.
func (w *walker) loopStatus(group *step) (status plan.Status, unfinished bool) {
	status = plan.Done
	body := group.def.Body()
	for item := range group.items {
		skipped := w.skippedIn(group, item, body)
		for _, inner := range body {
			m := group.members[group.memberID(item, inner.ID)]
			switch own := w.statusOf(m); {
			case own == plan.Done || skipped[inner.ID]:
			case own.Broken() && !m.passed:
				return plan.Failed, true
			case own.Broken():
				status = plan.Unexpected
			default:
				unfinished = true
			}
		}
	}
	switch {
	case unfinished && group.passed:
		return plan.Failed, true
	case unfinished:
		return plan.Running, true
	}
	return status, false
}

// skippedIn returns the steps of one item that were skipped. Those that only use
// a skipped one leave no event.
func (w *walker) skippedIn(group *step, item int, body []plan.Step) map[string]bool {
	skipped := map[string]bool{}
	for grew := true; grew; {
		grew = false
		for _, inner := range body {
			m := group.members[group.memberID(item, inner.ID)]
			if !skipped[inner.ID] && (m != nil && m.status == plan.Skipped ||
				len(skipped) > 0 && slices.ContainsFunc(w.node(group.id, inner.ID).SkippedWith(), func(name string) bool { return skipped[name] })) {
				skipped[inner.ID], grew = true, true
			}
		}
	}
	return skipped
}

// carry keeps, for the next version, its frozen steps and the finished calls of
// the for_each steps that go on.
func (w *walker) carry(next *version, resumed []string, progress stepStates) {
	kept := map[string]*step{}
	for id, s := range w.steps {
		i, listed := next.index[id]
		frozen := listed && i < next.frozen
		resumes := listed && slices.Contains(resumed, id) && next.Plan.Steps[i].ForEach == s.def.ForEach
		if !frozen && !resumes {
			continue
		}
		maps.DeleteFunc(s.members, func(_ string, m *step) bool {
			status := w.statusOf(m)
			m.passed = status.Broken()
			return resumes && (status == "" || status == plan.Failed || status == plan.Unexpected && !w.setup.Tools[m.def.Tool].Writes())
		})
		s.passed = frozen && (progress[id].Status.Broken() || progress[id].Resumable)
		if kept[id], s.collected = s, nil; resumes {
			s.def, s.whenHolds = &next.Plan.Steps[i], false
		}
	}
	w.steps = kept
}
