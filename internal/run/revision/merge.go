// Package revision holds the rules between two versions of a plan: which steps
// are frozen, whether an approval carries over, and what needs a person. It is pure.
package revision

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// Progress maps the top-level steps that started to what became of them.
type Progress map[string]wire.StepState

// NewProgress indexes the top-level steps among states.
func NewProgress(states []wire.StepState) Progress {
	progress := make(Progress, len(states))
	for _, state := range states {
		if !state.Member {
			progress[state.ID] = state
		}
	}
	return progress
}

// Merged is a new version's steps: those that are frozen, then those to come.
type Merged struct {
	Steps []plan.Step
	// Ran is the status of each frozen step.
	Ran map[string]plan.Status
	// Resumed lists the for_each steps that go on from where they stopped.
	Resumed []string
	Faults  plan.Findings
}

// Merge puts the proposed steps after the current steps that ran.
//
// A proposal should list only the steps to come, but planners and people often
// restate the whole plan. So a step that ran and is listed again as it was is
// left frozen. A failed or skipped step may be listed again to give it another
// try. So may an unexpected read, unless the proposal restates finished steps
// too, in which case it is taken as restated with them.
func Merge(current, proposed []plan.Step, progress Progress, tools plan.Catalog) Merged {
	was := index(current)
	restates := slices.ContainsFunc(proposed, func(step plan.Step) bool {
		return progress[step.ID].Status == plan.Done
	})
	merged := Merged{Ran: map[string]plan.Status{}}
	var upcoming []plan.Step
	again := map[string]bool{}
	for _, step := range proposed {
		state, started := progress[step.ID]
		old := was[step.ID]
		switch {
		case !started:
		case restates && state.Passed && sameCall(old, step):
			continue
		case state.Resumable:
			if identity(old) == identity(step) {
				merged.Resumed = append(merged.Resumed, step.ID)
			}
		case state.Status == plan.Failed, state.Status == plan.Skipped:
		case state.Status == plan.Unexpected && !writes(old, tools) && (!restates || !sameCall(old, step)):
		case sameCall(old, step):
			continue
		default:
			merged.Faults = append(merged.Faults, plan.Finding{Step: step.ID, Field: "id", Message: fmt.Sprintf(
				"step %s has run and cannot be changed; leave it out, and give the new step another id", step.ID)})
			continue
		}
		again[step.ID] = true
		upcoming = append(upcoming, step)
	}
	for _, step := range current {
		state, started := progress[step.ID]
		if !started || again[step.ID] {
			continue
		}
		merged.Steps = append(merged.Steps, step)
		merged.Ran[step.ID] = state.Status
		if state.Resumable {
			merged.Ran[step.ID] = plan.Failed
		}
	}
	merged.Steps = append(merged.Steps, upcoming...)
	return merged
}

// Remaining returns the steps of a plan that is kept as it is. With retry, the
// broken steps that can be tried again are among them.
func Remaining(current []plan.Step, progress Progress, tools plan.Catalog, retry bool) []plan.Step {
	var steps []plan.Step
	for _, step := range current {
		state, started := progress[step.ID]
		broken := state.Status == plan.Failed || state.Status == plan.Unexpected && !writes(step, tools)
		if !started || !state.Passed && (state.Resumable || retry && broken) {
			steps = append(steps, step)
		}
	}
	return steps
}

// Same reports whether next, of which the first frozen steps have run, has the
// same steps to come, claims and ending as current.
func Same(current, next *plan.Plan, frozen int, progress Progress) bool {
	toCome := Remaining(current.Steps, progress, nil, false)
	return slices.EqualFunc(toCome, next.Steps[frozen:], func(a, b plan.Step) bool { return identity(a) == identity(b) }) &&
		slices.Equal(current.Claims, next.Claims) && current.Open == next.Open && (current.Answer == next.Answer || next.Answer == "")
}

// WriteTools lists, sorted, the tools of a plan that are writes.
func WriteTools(steps []plan.Step, tools plan.Catalog) []string {
	return slices.DeleteFunc(plan.ToolsOf(steps...), func(name string) bool { return !tools[name].Writes() })
}

func index(steps []plan.Step) map[string]plan.Step {
	byID := make(map[string]plan.Step, len(steps))
	for _, step := range steps {
		byID[step.ID] = step
	}
	return byID
}

func writes(step plan.Step, tools plan.Catalog) bool {
	return slices.ContainsFunc(plan.ToolsOf(step), func(name string) bool { return tools[name].Writes() })
}

func sameCall(a, b plan.Step) bool {
	return a.Tool == b.Tool && bytes.Equal(a.Formula(), b.Formula()) && a.End == b.End && a.ForEach == b.ForEach && bytes.Equal(canonical(a.Args), canonical(b.Args)) &&
		reflect.DeepEqual(a.StoredArgs, b.StoredArgs) && slices.EqualFunc(a.Steps, b.Steps, sameCall)
}

// identity hashes all of a step that affects what it does.
func identity(step plan.Step) [sha256.Size]byte {
	data, _ := json.Marshal(essence(step)) // Its arguments are canonical JSON.
	return sha256.Sum256(data)
}

func essence(step plan.Step) plan.Step {
	step.Title, step.Why = "", ""
	step.Args = canonical(step.Args)
	step.Needs = slices.Sorted(slices.Values(step.Needs))
	step.Supports = slices.Sorted(slices.Values(step.Supports))
	step.Steps = slices.Clone(step.Steps)
	for i, inner := range step.Steps {
		step.Steps[i] = essence(inner)
	}
	return step
}

// canonical quotes what is not JSON, so that it still differs from all else.
func canonical(data json.RawMessage) json.RawMessage {
	out, err := plan.Canonical(data)
	if err != nil {
		out, _ = json.Marshal(string(data))
	}
	return out
}
