package workflows

import (
	"cmp"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/retry"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A writeStep makes one write, at most once.
type writeStep struct{ step }

// run enters the write in the ledger and sends it, or goes on settling one that is in doubt.
func (s writeStep) run(ctx workflow.Context) {
	if s.task.Status == plan.Pending && !s.enterLedger(ctx) {
		return
	}
	for s.task.Active() {
		if s.task.Status == plan.Running {
			(&sender{writeStep: s}).send(ctx)
		} else if !s.settle(ctx) {
			return
		}
	}
}

func (s writeStep) enterLedger(ctx workflow.Context) bool {
	t := s.task
	if why := (caller{s.execution}).awaitRoom(ctx, plan.Usage{ToolCalls: 1}); why != "" {
		t.Hold(why)
		return false
	}
	if !s.mayStart() {
		s.postpone()
		return false
	}
	got, ok := link{s.execution}.request(ctx, message{Kind: addWrite, NewWrite: &newWrite{
		Entry:  wire.Entry{Hash: t.Hash, Run: s.self(), Step: s.ID, Tool: s.Step.Tool, Args: t.Args, Undoes: s.Undoes[s.ID]},
		Repeat: s.repeats(), Counted: slices.Contains(s.Setup.Policy.Counted, s.Step.Tool), RuledAt: s.RuledAt,
		Version: s.current().Number, Approval: reporter{s.execution}.clearance(t),
	}})
	switch {
	case got.Stopping:
		s.stop(Canceled, "its root run is ending")
		return false
	case !ok:
		return false
	case got.Outdated:
		s.rulings, s.headStart.last = rulings{}, ""
		s.postpone()
		return false
	case got.Refusal != "":
		s.end(ctx, plan.Failed, got.Refusal)
		return false
	}
	t.Write = &schedule.Write{Key: got.Key, Repeat: got.Repeat}
	if !got.Reset {
		t.Write.Execution = s.trustedRun(ctx)
	}
	// A child has yielded to ask its root, and the plan may be in question by now.
	if !s.writesOpen() {
		s.requeue(ctx)
		return false
	}
	t.Status = plan.Running
	return true
}

// requeue takes a write that was never sent out of the ledger, to start again later.
func (s writeStep) requeue(ctx workflow.Context) {
	s.mark(ctx, wire.WriteVoid, wire.Value{})
	s.task.Status, s.task.Write, s.task.Error = plan.Pending, nil, ""
	s.steps.Enqueue(s.Unit)
}

// mark tells the ledger what is now known of the write.
func (s writeStep) mark(ctx workflow.Context, to wire.WriteState, result wire.Value) {
	link{s.execution}.send(ctx, message{Kind: markWrite, Mark: &wire.Entry{Key: s.task.Write.Key, Hash: s.task.Hash, State: to, Result: result}})
}

// A sender makes the attempts at a write that follow each other with no person between them.
type sender struct {
	writeStep
	failures retry.Counter
	// doubt is the error of one of those attempts that may have had its effect.
	doubt string
}

// unsent reports whether the write has only waited for its turn, and so counts as a new one.
func (s *sender) unsent() bool { return s.failures.OnlyThrottled() && s.task.Write.DoubtedAt.IsZero() }

// inDoubt reports whether any attempt so far may have had its effect.
func (s *sender) inDoubt() bool { return s.doubt != "" || s.task.Write.Unsettled != "" }

// send makes attempts for as long as another is safe. It leaves the step ended, held, unknown or back in the queue.
func (s *sender) send(ctx workflow.Context) {
	for {
		need, ok := s.awaitTurn(ctx)
		if !ok {
			return
		}
		out, lost := s.attempt(ctx, need)
		if out.Outcome == recalled {
			s.task.Attempts--
			continue
		}
		wait, again := s.afterAttempt(ctx, out, lost)
		switch {
		case !again:
			return
		case !caller{s.execution}.backOff(ctx, wait, s.ID):
			s.giveUp(ctx, obstacle{why: runStopped})
			return
		case s.unsent() && !s.writesOpen():
			// The plan may be in question by now.
			s.requeue(ctx)
			return
		}
	}
}

// awaitTurn waits until an attempt may be made, and returns what it will use.
func (s *sender) awaitTurn(ctx workflow.Context) (need plan.Usage, ok bool) {
	for {
		if s.Pauses.on() && s.unsent() {
			s.requeue(ctx)
			return need, false
		}
		_ = workflow.Await(ctx, func() bool { return !s.Pauses.on() || s.stopping() })
		var found obstacle
		if s.task.Attempts == 0 {
			need.ToolCalls = 1
		} else if s.doubt == "" {
			// Time has passed, and this attempt may be the one that has the effect.
			found = requireCheck{step: s.step}.check(ctx)
		}
		if found.why == "" {
			found = obstacle{why: caller{s.execution}.awaitRoom(ctx, need)}
		}
		if found.why != "" {
			s.giveUp(ctx, found)
			return need, false
		}
		if !s.Pauses.on() {
			return need, true
		}
	}
}

func (s *sender) attempt(ctx workflow.Context, need plan.Usage) (out wire.ToolOutput, lost bool) {
	t, v := s.task, s.current()
	// Only the first version of a saved plan, with no preset, has arguments that the run's input alone can fix.
	fromInput := s.Requested.Saved && v.Number == 1 && s.Requested.Preset.Name == "" && len(s.Node.Inputs) == 0 && !s.Node.Timed
	t.Attempts++
	s.newEpoch()
	out, lost = caller{s.execution}.attemptTool(ctx, s.attempts.begin(s.base), wire.ToolInput{
		Step: s.ID, Tool: s.Step.Tool, Args: t.Args, Purpose: wire.PurposeStep, Version: v.Number,
		Attempt: t.Attempts, Timeout: s.tool(s.Step.Tool).Timeout, Expect: s.Inputs().StandaloneExpect(), Confirmed: t.Confirmed,
		Key: t.Write.Key, Again: s.doubt != "", Execution: t.Write.Execution, Lease: plan.Duration(lease.Term), Settings: t.Write.Settings,
		Since: cmp.Or(t.Write.WithheldAt, s.LedgerSince), Decided: s.Inputs().FixedAt(v.At), Derived: !fromInput,
		Origin: s.origin(s.inDoubt() || !t.Write.DoubtedAt.IsZero()), Frees: s.Frees[s.ID], Policy: s.policy(), Allowed: t.Allowed,
	}, need, s.Step.Title)
	s.attempts.open--
	s.newEpoch()
	return out, lost
}

// afterAttempt acts on an attempt's outcome, and returns the wait before the next, if there is to be one.
func (s *sender) afterAttempt(ctx workflow.Context, out wire.ToolOutput, lost bool) (wait time.Duration, again bool) {
	w, idempotent := s.task.Write, s.tool(s.Step.Tool).Idempotent
	if out.Repeats != nil && !w.Warned {
		w.Warned = true
		link{s.execution}.send(ctx, message{Kind: warnOfRepeat, Warning: s.Label() + " " + out.Repeats.Describe()})
	}
	switch {
	case out.Earlier != nil && s.Setup.ChangeSets && !s.inDoubt():
		s.holdForPerson(s.task.Key, out.Earlier, s.Label()+" "+out.Earlier.Describe())
		s.requeue(ctx)
		return 0, false
	case out.Outcome == tool.OK:
		s.mark(ctx, wire.WriteDone, out.Result)
		s.task.FromModel = false
		s.conclude(ctx, out.Result, s.checkExpect(ctx, out.Result, out.Expect))
		return 0, false
	case out.Withheld != "":
		reset := w.Execution != out.Withheld
		w.Execution, w.WithheldAt = out.Withheld, workflow.Now(ctx)
		if s.putInDoubt(ctx, out.Error); reset {
			outlastLease(ctx, w)
		}
		return 0, false
	case out.Changed && out.Settings != "" && s.inDoubt():
		// The question that follows offers the new settings, so the plan needs no new version.
		w.Offered = out.Settings
		s.keepDoubt(ctx, "nothing was sent, as "+out.Error)
		return 0, false
	case out.Changed:
		w.Offered = out.Settings
		s.giveUp(ctx, obstacle{why: s.toolChanged(s.Step.Tool)})
		return 0, false
	case out.SignIn:
		s.giveUp(ctx, obstacle{why: out.Error, signIn: true})
		return 0, false
	case out.Outcome == tool.Doubt:
		s.doubt = out.Error
	}
	switch {
	case out.Conflict && idempotent && s.inDoubt():
		wait, again = s.failures.Conflict(out.RetryAfter.Std())
	case out.Outcome == tool.Busy, out.Outcome == tool.Doubt && idempotent:
		wait, again = s.failures.Next(lost, out.Throttled, out.RetryAfter.Std())
	}
	switch {
	case again:
	case s.inDoubt():
		s.keepDoubt(ctx, out.Error)
	case out.Outcome == tool.Failed:
		s.mark(ctx, wire.WriteFailed, wire.Value{})
		s.end(ctx, plan.Failed, out.Error)
	default:
		s.mark(ctx, wire.WriteVoid, wire.Value{})
		s.end(ctx, plan.Failed, out.Error)
	}
	return wait, again
}

// giveUp makes no more attempts. The write leaves the ledger only if it surely was not made.
func (s *sender) giveUp(ctx workflow.Context, o obstacle) {
	if s.inDoubt() {
		s.keepDoubt(ctx, o.why)
		return
	}
	s.mark(ctx, wire.WriteVoid, wire.Value{})
	s.holdBack(ctx, o)
}

// keepDoubt leaves the write in doubt, and says why sending it again did not settle that.
func (s *sender) keepDoubt(ctx workflow.Context, since string) {
	why := cmp.Or(s.doubt, s.task.Write.Unsettled)
	if since != why {
		why += resendFailed + since
	}
	s.putInDoubt(ctx, why)
}
