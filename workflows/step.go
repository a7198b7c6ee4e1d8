package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/markdown"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A step is one unit of the schedule, while a coroutine works on it.
type step struct {
	*execution
	*schedule.Unit
	task *schedule.Task
}

// run takes the step as far as it can go: to its end, or until it parks.
func (s step) run(ctx workflow.Context) {
	if s.task.SignIn != "" && !(signInWait{s}).finish(ctx) {
		return
	}
	if s.task.Status == plan.Pending && !s.begin(ctx) {
		return
	}
	switch tool := s.Step.Tool; {
	case s.IsLoop():
		loopStep{s}.close(ctx)
	case tool == plan.ToolAskUser:
		builtinStep{s}.askUser(ctx)
	case tool == plan.ToolWait:
		builtinStep{s}.wait(ctx)
	case tool == plan.ToolLLM:
		builtinStep{s}.llm(ctx)
	case hasChild(s.Setup.Tools, tool):
		childStep{s}.run(ctx)
	case s.Node.Write:
		writeStep{s}.run(ctx)
	default:
		s.read(ctx)
	}
}

// begin does all that comes before a pending step's call, and reports whether the call may be made now.
func (s step) begin(ctx workflow.Context) bool {
	switch skipped := s.Inputs().Skipped(); {
	case skipped != "" && s.Inputs().Excepted(skipped):
		s.task.Excepted = true
		s.end(ctx, plan.Skipped, "it depends on step "+skipped+", which a person left out")
		return false
	case skipped != "":
		s.end(ctx, plan.Skipped, "step "+skipped+" was skipped")
		return false
	case s.IsLoop():
		loopStep{s}.open(ctx)
		return false
	case s.Step.Computed():
		builtinStep{s}.compute(ctx)
		return false
	}
	// The one question that a pending step can have is its confirmation.
	if answer, ok := s.takeAnswer(&s.task.Question); ok {
		if s.Setup.ChangeSets {
			s.newEpoch()
		}
		if s.task.Confirmed = answer.Answer == "yes"; !s.task.Confirmed {
			s.end(ctx, plan.Failed, "a person declined this call; do not make it again")
			return false
		}
	}
	if !s.resolveArgs(ctx) || s.endEarly(ctx, "", s.Rulings[s.task.Key].Denied) {
		return false
	}
	if s.needsApproval() {
		s.noteClearance()
	}
	// Checking a require takes time, in which the run may have stopped or come to need a new plan.
	if s.mayStart() && (!s.confirm(ctx) || !requireCheck{step: s}.holds(ctx)) {
		return false
	}
	if !s.mayStart() {
		s.postpone()
		return false
	}
	return true
}

// needsApproval is true for a write, and for a read that reaches outside unless its address needs none.
func (s step) needsApproval() bool { return s.Node.Write || s.task.Key != "" }

// mayStart reports whether the call may be made. A write also needs its review and its approval.
func (s step) mayStart() bool {
	if !s.needsApproval() {
		return !s.stopping()
	}
	return s.writesOpen() && !s.reviewDue() && s.covers(s.task.Key, s.ruled())
}

// postpone puts a write that may not start back in the queue, and asks for the review or the approval that it lacks.
func (s step) postpone() {
	if !s.needsApproval() {
		return
	}
	uncovered := s.writesOpen() && !s.reviewDue()
	if s.uncovered = s.uncovered || uncovered; uncovered && s.headStart.on {
		s.headStart.aside = append(s.headStart.aside, s.Unit)
		return
	}
	s.writeBlocked = s.writeBlocked || s.writesOpen()
	s.steps.Enqueue(s.Unit)
}

func (s step) scope() wire.Scope { return s.Inputs().Scope(s.current().Plan.Vars, s.StartedAt) }

func (s step) prepareInput() wire.PrepareInput {
	return wire.PrepareInput{
		Step: s.ID, Tool: s.tool(s.Step.Tool), Rules: s.Setup.Rules, When: s.Inputs().Conditions(),
		Args: s.Step.Template(), Verbatim: wire.StoredArgs(s.Step), Scope: s.scope(), Gated: s.gated(), Excepted: s.followsException(),
	}
}

// resolveArgs checks the step's condition and works out its arguments, once.
func (s step) resolveArgs(ctx workflow.Context) bool {
	if s.task.Hash != "" {
		return true
	}
	call, ok := s.prepare(ctx)
	if s.task.Key, s.task.Excepted = call.Key, call.Excepted; !ok || s.endEarly(ctx, call.Skip, call.Fault) {
		return false
	}
	s.task.Args, s.task.Hash, s.task.Builtin, s.task.FromModel = call.Args, call.Hash, call.Builtin, s.Inputs().FromModel()
	return true
}

// endEarly ends the step if there is a reason to skip it, or a fault in its expressions.
func (s step) endEarly(ctx workflow.Context, skip, fault string) (ended bool) {
	switch {
	case skip != "":
		s.end(ctx, plan.Skipped, skip)
	case fault != "":
		s.end(ctx, plan.Failed, fault)
	}
	return skip+fault != ""
}

// confirm asks about a call that the approval alone does not cover. It returns false if the step must wait for the answer.
func (s step) confirm(ctx workflow.Context) bool {
	var why string
	_, shown := s.Cover[s.task.Key]
	switch {
	case s.task.Confirmed:
		return true
	case s.tool(s.Step.Tool).Confirm:
		why = "The config requires a person to confirm every call of this tool."
	case s.Node.Write && s.Step.Tool != plan.ToolSubplan && s.task.FromModel && !shown && s.task.Allowed == "" && !slices.Contains(s.ShownCalls, s.task.Hash):
		why = "Its arguments contain values that a model wrote and that the approver did not see."
	default:
		return true
	}
	if s.Setup.AutoApprove && len(s.task.Needs) == 0 {
		record(ctx, "auto-confirm "+s.ID, wire.Record{Record: wire.RecordAnswer, Kind: QuestionConfirm, Step: s.ID, Answer: "yes", How: wire.ByAuto})
		s.task.Confirmed = true
		return true
	}
	s.askAboutCall(ctx, QuestionConfirm, fmt.Sprintf("Call %s for step %s? %s", s.Step.Tool, s.ID, why), "yes", "no")
	return false
}

// read runs a read step, or one round of its poll.
func (s step) read(ctx workflow.Context) {
	t, poll := s.task, s.Step.Poll
	if poll != nil && t.Status == plan.Pending {
		t.Until = workflow.Now(ctx).Add(poll.For.Std())
	}
	t.Status, t.Epoch = plan.Running, s.Epoch
	in := wire.ToolInput{Step: s.ID, Tool: s.Step.Tool, Args: t.Args, Purpose: wire.PurposeStep, Expect: s.Inputs().StandaloneExpect(), Confirmed: t.Confirmed, Allowed: t.Allowed}
	if s.Refreshing[s.ID] != "" && s.RefreshCalls < s.Setup.Limits.MaxToolCalls {
		in.Refresh, s.RefreshCalls = true, s.RefreshCalls+1
	}
	var got readReply
	if poll == nil {
		got = caller{s.execution}.cachedRead(ctx, in, t.Hash, s.Step.Title)
	} else {
		got = caller{s.execution}.read(ctx, in, s.Step.Title)
		s.reads = nil
	}
	if t.Attempts += got.attempts; got.held != "" {
		t.Hold(got.held)
		return
	}
	if got.SignIn {
		signInWait{s}.begin(ctx, got.Error)
		return
	}
	var unmet string
	if got.Outcome == tool.OK {
		unmet = s.checkExpect(ctx, got.Result, got.Expect)
	}
	if poll != nil && (unmet != "" || transient(got.Outcome)) {
		if next := workflow.Now(ctx).Add(poll.Every.Std()); !next.After(t.Until) {
			s.sleepUntil(next)
			return
		}
		unmet = fmt.Sprintf("after polling for %s, %s", poll.For, unmet)
	}
	if got.Outcome != tool.OK {
		s.end(ctx, plan.Failed, got.Error)
		return
	}
	s.conclude(ctx, got.Result, unmet)
	t.Lag, t.At = plan.Duration(got.lag), cmp.Or(got.readAt, t.At)
}

// checkExpect says why a result fails the step's expect, or returns "" if it does not.
// known is the verdict of the call's own activity, if it gave one.
func (s step) checkExpect(ctx workflow.Context, result wire.Value, known *wire.Judgement) string {
	if s.Step.Expect == "" {
		return ""
	}
	if known == nil {
		scope := s.scope()
		scope.Values["result"] = result
		verdict, ok := local[wire.Judgement](ctx, s.execution, wire.Judge, "check "+s.ID, wire.JudgeInput{Step: s.ID, Expr: s.Step.Expect, Scope: scope})
		if !ok {
			verdict.Fault = "it could not be evaluated"
		}
		known = &verdict
	}
	return describeCheck("expect", s.Step.Expect, *known)
}

func describeCheck(field, expr string, verdict wire.Judgement) string {
	switch {
	case verdict.Holds:
		return ""
	case verdict.Fault != "":
		return fmt.Sprintf("%s `%s` could not be checked: %s", field, expr, verdict.Fault)
	case verdict.Seen != "":
		return fmt.Sprintf("%s `%s` is false: %s", field, expr, verdict.Seen)
	}
	return fmt.Sprintf("%s `%s` is false", field, expr)
}

// conclude ends the step with its result: done, or unexpected for the reason given.
func (s step) conclude(ctx workflow.Context, result wire.Value, unmet string) {
	s.task.Result = result
	// A script seldom checks its writes. In a loop, the first item's results show the planner what they look like.
	checked := s.Step.Expect != "" || s.Lint.Script.Text != "" && s.Item > 0
	expected := s.Node.Write && checked && unmet == "" || s.Step.Tool == plan.ToolWait
	expected = expected || s.Setup.Review == plan.ReviewBeforeWrites && s.foreseen(s.task.Hash, result) && hasChange(ctx, changeReviewAhead)
	if !s.unchanged(s.ID, result) {
		s.Unreviewed = s.Unreviewed || !expected || s.Setup.Review == plan.ReviewEveryStep
	}
	if unmet != "" {
		s.end(ctx, plan.Unexpected, unmet)
	} else {
		s.end(ctx, plan.Done, "")
	}
}

// end lets the steps that wait for this one start or, if it is broken, asks for a replan.
func (s step) end(ctx workflow.Context, status plan.Status, why string) {
	s.task.End(status, why, workflow.Now(ctx))
	if !status.Broken() {
		if status == plan.Done && !s.Step.Computed() {
			s.Progress++
		}
		s.steps.Release(s.Unit)
		return
	}
	// Another try at it needs another approval.
	delete(s.Cover, s.task.Key)
	s.noteFailure(s.Failure())
	s.tell(ctx, Event{Kind: EventFailure, Version: s.current().Number, Step: s.ID, Text: s.Failure()})
	surprise := wire.Surprise{Kind: wire.LessonFailure, Tool: s.Step.Tool, Args: s.task.Args, Found: s.task.Error}
	if status == plan.Unexpected {
		surprise.Kind, surprise.Check = wire.LessonExpect, s.Step.Expect
	}
	if !s.IsLoop() {
		s.noteSurprise(surprise)
	}
}

// ask parks the step on a question. Parking must be the last thing that a step's coroutine does.
func (s step) ask(ctx workflow.Context, q Question) {
	q.Step = s.ID
	s.task.Question = link{s.execution}.ask(ctx, q, s.task.Needs...)
	s.steps.Park(s.Unit)
}

func (s step) askAboutCall(ctx workflow.Context, kind, text string, options ...string) {
	q := Question{Kind: kind, Text: text, Options: options, Tool: s.Step.Tool, Args: s.task.Args.JSON}
	if q.Args == nil {
		q.ArgsRef = refTo(s.task.Args)
	}
	s.ask(ctx, q)
}

// sleepUntil parks the step on a durable timer.
func (s step) sleepUntil(at time.Time) {
	s.task.WakeAt = at
	s.startTimer()
	s.steps.Park(s.Unit)
}

func (s step) startTimer() {
	s.timers++
	wait := max(0, s.task.WakeAt.Sub(workflow.Now(s.base)))
	timer := workflow.NewTimerWithOptions(s.interruptible, wait, workflow.TimerOptions{Summary: markdown.Caption(s.ID + " waits")})
	workflow.Go(s.base, func(ctx workflow.Context) {
		err := timer.Get(ctx, nil)
		s.wake()
		// A refresh may have started the step afresh meanwhile.
		if s.timers--; err == nil && s.Tasks[s.ID] == s.task {
			s.task.WakeAt = time.Time{}
			executor{s.execution}.wakeStep(s.ID)
		}
	})
}
