package workflows

import (
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const (
	// maxRereads bounds the times that one check of a require makes each read.
	maxRereads = 3
	// grace is the least time for which a check trusts its own reads, whatever
	// fresh_for is. It is also how late a result may arrive and still count as new.
	grace = 30 * time.Second
)

// A requireCheck checks a step's precondition on fresh reads.
type requireCheck struct {
	step
	// rereads holds the reads that this check has made again, by step id.
	rereads map[string]reread
}

type reread struct {
	result wire.Value
	at     time.Time
	times  int
}

// An obstacle says why a step may not be called now, and whether a new plan could help.
type obstacle struct {
	why    string
	replan bool
	// signIn is true if a person can remove it by signing in.
	signIn bool
}

// holds checks the precondition, and holds the step back if it is not met.
func (c requireCheck) holds(ctx workflow.Context) bool {
	found := c.check(ctx)
	if found.why != "" {
		c.holdBack(ctx, found)
	}
	return found.why == ""
}

func (s step) holdBack(ctx workflow.Context, o obstacle) {
	if o.signIn {
		// The step meets every check again before its call is made.
		s.task.Status, s.task.Write, s.task.Error = plan.Pending, nil, ""
		signInWait{s}.begin(ctx, o.why)
		return
	}
	args := s.task.Args
	if s.task.Hold(o.why); o.replan {
		s.noteSurprise(wire.Surprise{Kind: wire.LessonRequire, Tool: s.Step.Tool, Args: args, Check: s.Step.Require, Found: s.task.Error})
		s.noteFailure(fmt.Sprintf("%s did not start: %s", s.Label(), s.task.Error))
	}
}

func (c requireCheck) check(ctx workflow.Context) obstacle {
	const unchecked = "its require condition could not be checked"
	if c.Step.Require == "" {
		return obstacle{}
	}
	c.rereads = map[string]reread{}
	if found := c.refresh(ctx); found.why != "" {
		return found
	}
	scope := c.scope()
	for _, name := range c.Node.Checks {
		if source := c.steps.Unit(c.Resolve(name)); source != nil {
			var ok bool
			if scope.Values[name], ok = c.latest(ctx, source); !ok {
				return obstacle{why: unchecked + ": " + runStopped}
			}
		}
	}
	verdict, ok := local[wire.Judgement](ctx, c.execution, wire.Judge, "check what "+c.ID+" requires", wire.JudgeInput{Step: c.ID, Expr: c.Step.Require, Scope: scope})
	if !ok {
		return obstacle{why: unchecked}
	}
	return obstacle{why: describeCheck("require", c.Step.Require, verdict), replan: true}
}

// refresh makes the reads that the require names again, until all are fresh at one
// moment: while one waits or is retried, the others age.
func (c requireCheck) refresh(ctx workflow.Context) obstacle {
	var sources []*schedule.Unit
	for _, name := range c.Node.Checks {
		if source := c.steps.Unit(c.Resolve(name)); source != nil {
			sources = append(sources, source.Calls()...)
		}
	}
	stale := func(source *schedule.Unit) bool { return c.stale(workflow.Now(ctx), source) }
	for slices.ContainsFunc(sources, stale) {
		for _, source := range sources {
			if !stale(source) {
				continue
			}
			times := c.rereads[source.ID].times
			if times == maxRereads {
				return obstacle{why: fmt.Sprintf("its require condition could not be checked: the reads that it uses take longer than fresh_for (%s), so raise fresh_for", c.Setup.Limits.FreshFor)}
			}
			c.reads = nil
			got := caller{c.execution}.read(ctx, wire.ToolInput{Step: c.ID, Tool: source.Step.Tool, Args: source.Task().Args, Purpose: wire.PurposeRequire, Confirmed: true}, "")
			if got.held != "" {
				return obstacle{why: "its require condition could not be checked: " + got.held}
			}
			if got.SignIn {
				return obstacle{why: got.Error, signIn: true}
			}
			if got.Outcome != tool.OK {
				return obstacle{why: fmt.Sprintf("require `%s` could not be checked, as %s could not be read again: %s", c.Step.Require, source.ID, got.Error), replan: true}
			}
			if times > 0 {
				// A result that is late time after time has only waited in a long task queue.
				got.lag = 0
			}
			c.rereads[source.ID] = reread{got.Result, workflow.Now(ctx).Add(-got.lag), times + 1}
		}
	}
	return obstacle{}
}

// stale reports whether source's read must be made again before the require is judged.
func (c requireCheck) stale(now time.Time, source *schedule.Unit) bool {
	freshFor := c.Setup.Limits.FreshFor.Std()
	if last, ok := c.rereads[source.ID]; ok {
		return now.Sub(last.at) > max(freshFor, grace)
	}
	t, tool := source.Task(), source.Step.Tool
	if t == nil || t.Result.IsZero() || source.Node.Write || source.Step.Computed() || plan.IsBuiltin(tool) || hasChild(c.Setup.Tools, tool) {
		return false
	}
	// A child does not hear of the writes that its parent's other steps make.
	return now.Sub(t.At)+t.Lag.Std() > freshFor || t.Epoch != c.Epoch || c.Root != ""
}

// latest returns source's result, with the reads that were made again in their places.
func (c requireCheck) latest(ctx workflow.Context, source *schedule.Unit) (wire.Value, bool) {
	if last, ok := c.rereads[source.ID]; ok {
		return last.result, true
	}
	if slices.ContainsFunc(source.Members, func(member *schedule.Unit) bool { return c.rereads[member.ID].times > 0 }) {
		results := make([]wire.Value, len(source.Members))
		for i, member := range source.Members {
			results[i], _ = c.latest(ctx, member)
		}
		return collect(ctx, c.execution, source, results)
	}
	if t := source.Task(); t != nil {
		return t.Result, true
	}
	return wire.Value{}, true
}
