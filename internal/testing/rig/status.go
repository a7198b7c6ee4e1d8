package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/workflows"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"
)

// stuck is how long a run may wait for a person while the test waits for the run.
const stuck = 20 * time.Second

func (run *Run) Query(out any, name string, args ...any) {
	run.rig.t.Helper()
	var last string
	Until(run.rig.t, "an answer to the query "+name, func() bool {
		run.rig.t.Helper()
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		value, err := run.rig.Client.QueryWorkflow(ctx, run.ID, "", name, args...)
		if _, refused := errors.AsType[*serviceerror.QueryFailed](err); refused {
			run.rig.t.Fatalf("query %s: %v", name, err)
		}
		if err != nil {
			if err.Error() != last {
				run.rig.t.Logf("query %s: %v", name, err)
			}
			last = err.Error()
			return false
		}
		run.rig.must(value.Get(out))
		return true
	})
}

// Status returns where the run stands.
func (run *Run) Status() (s workflows.Status) {
	run.rig.t.Helper()
	run.Query(&s, workflows.QueryStatus)
	for _, q := range s.Questions {
		if run.rig.neverArrived(q) {
			run.rig.t.Logf("Temporal lost the task of step %s, which never reached its tool; answering retry", q.Step)
			run.Answer(q, "retry")
			return run.Status()
		}
	}
	return s
}

// neverArrived reports whether a question is about a write whose task Temporal
// lost on its way to a healthy worker, as it may when it stalls for a second. The
// run is right to ask, and the tool's records show what a person would answer.
func (r *Rig) neverArrived(q workflows.Question) bool {
	return q.Kind == workflows.QuestionUnknownOutcome && strings.Contains(q.Text, "the worker stopped answering") && !r.stopped.Load() &&
		!slices.ContainsFunc(r.Calls(q.Tool), func(c *Call) bool { return strings.Contains(q.Text, c.Key) })
}

func (run *Run) Version(number int) (v workflows.Version) {
	run.rig.t.Helper()
	run.Query(&v, workflows.QueryPlan, map[string]int{"version": number})
	return v
}

// Await waits for a status. It fails early if the run ends without it, or goes
// on waiting for a person.
func (run *Run) Await(what string, holds func(workflows.Status) bool) workflows.Status {
	run.rig.t.Helper()
	start := time.Now()
	moved := start
	for pause := 30 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		s := run.Status()
		if holds(s) {
			return s
		}
		if !s.Idle {
			moved = time.Now()
		}
		if s.Status.Ended() || time.Since(moved) > stuck || time.Since(start) > testbed.Patience {
			run.rig.t.Fatalf("waited in vain for %s: %s", what, Show(s))
		}
		time.Sleep(pause)
	}
}

// Gate waits until a version waits for approval.
func (run *Run) Gate(version int) workflows.Status {
	run.rig.t.Helper()
	return run.Await(fmt.Sprintf("the gate of version %d", version), func(s workflows.Status) bool {
		return s.Gate != nil && s.Gate.Version == version
	})
}

// Question waits for an open question of a kind.
func (run *Run) Question(kind string) workflows.Question {
	run.rig.t.Helper()
	match := func(q workflows.Question) bool { return q.Kind == kind }
	s := run.Await("a question of kind "+kind, func(s workflows.Status) bool { return slices.ContainsFunc(s.Questions, match) })
	return s.Questions[slices.IndexFunc(s.Questions, match)]
}

// Result waits for the workflow's result, or its failure, for as long as the
// run is getting anywhere.
func (run *Run) Result() (workflows.Status, error) {
	run.rig.t.Helper()
	var before workflows.Status
	for moved := time.Now(); ; {
		var s workflows.Status
		calls := len(run.rig.Calls(""))
		ctx, cancel := context.WithTimeout(context.Background(), stuck)
		err := run.rig.Client.GetWorkflow(ctx, run.ID, "").Get(ctx, &s)
		if _, failed := errors.AsType[*temporal.WorkflowExecutionError](err); err == nil || failed {
			cancel()
			return s, err
		}
		<-ctx.Done()
		cancel()
		if len(run.rig.Calls("")) > calls {
			// A query would only slow a busy run down.
			moved, before = time.Now(), workflows.Status{}
			continue
		}
		if s = run.Status(); s.Usage != before.Usage {
			moved = time.Now()
		}
		if (s.Idle && before.Idle) || time.Since(moved) > testbed.Patience {
			run.rig.t.Fatalf("the run does not end: %s", Show(s))
		}
		before = s
	}
}

// End waits for the result, and stops the test unless the run ended as wanted.
func (run *Run) End(want workflows.Phase) workflows.Status {
	t := run.rig.t
	t.Helper()
	s, err := run.Result()
	run.rig.must(err)
	if s.Status != want {
		t.Fatalf("the run should end %s: %s", want, Show(s))
	}
	if (want == workflows.Completed && len(s.Gaps) > 0) || (want == workflows.Partial && len(s.Gaps) == 0) {
		t.Errorf("a run that is %s has %d gaps: %s", want, len(s.Gaps), Show(s))
	}
	return s
}

// Step returns the step of a status that has this id, or the zero value.
func Step(s workflows.Status, id string) workflows.StepStatus {
	for _, step := range s.Steps {
		if step.ID == id {
			return step
		}
	}
	return workflows.StepStatus{}
}

// Show returns a value as JSON of a length that suits a failure's message.
func Show(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return clip.Middle(string(data), 4000)
}
