package audit

import (
	"maps"
	"slices"

	"github.com/planward/planward/plan"
)

// rewind forgets what some steps did, so that they can start afresh.
func (w *walker) rewind(ids []string) {
	for _, id := range ids {
		s := w.steps[id]
		if s != nil && (s.wrote() || slices.ContainsFunc(slices.Collect(maps.Values(s.members)), (*step).wrote)) {
			w.unsupported(Once, "rewind", "step %s is recorded as starting afresh, but it had made a write", excerpt(id))
		} else if w.current != nil {
			delete(w.steps, id)
			w.current.rewound[id] = true
		}
	}
}

// wrote reports whether the step has made a write, or may have.
func (s *step) wrote() bool {
	if s.def.Tool == plan.ToolSubplan && s.def.ForEach == "" {
		return s.status == plan.Running || s.result != nil
	}
	return s.last != nil && mayHaveHappened(s.last)
}
