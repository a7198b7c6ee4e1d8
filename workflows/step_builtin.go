package workflows

import (
	"cmp"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A builtinStep needs no tool of the config's.
type builtinStep struct{ step }

// compute works out a step that makes no call: a value, a gap, or the end of the run.
func (s builtinStep) compute(ctx workflow.Context) {
	if s.stopping() {
		return
	}
	got, ok := local[wire.Computed](ctx, s.execution, wire.Compute, "work out "+s.ID, wire.ComputeInput{
		Step: s.ID, When: s.Inputs().Conditions(), Formula: s.Step.Formula(), InWords: s.Step.Value == "", Scope: s.scope(),
	})
	if !ok || s.endEarly(ctx, got.Skip, got.Fault) {
		return
	}
	if s.Step.End != "" {
		s.dropGoal(Phase(s.Step.End), got.Text)
	} else if s.Step.Gap != "" {
		s.task.Gaps = []string{got.Text}
	}
	s.task.Result, s.task.FromModel = got.Result, s.Inputs().FromModel()
	if unmet := s.checkExpect(ctx, got.Result, nil); unmet != "" {
		s.end(ctx, plan.Unexpected, fmt.Sprintf("`%s` is %s, and %s", s.Step.Value, clip.To(string(got.Result.JSON), 200), unmet))
	} else {
		s.end(ctx, plan.Done, "")
	}
}

func (s builtinStep) askUser(ctx workflow.Context) {
	answer, ok := s.takeAnswer(&s.task.Question)
	if !ok {
		s.task.Status = plan.Running
		s.ask(ctx, Question{Kind: QuestionAsk, Text: s.task.Builtin.Question, Options: s.task.Builtin.Options})
		return
	}
	s.task.FromModel = false
	s.concludeWait(ctx, "answer", answer.Answer)
}

func (s builtinStep) wait(ctx workflow.Context) {
	if s.task.Status == plan.Pending {
		s.task.Status = plan.Running
		s.sleepUntil(workflow.Now(ctx).Add(s.task.Builtin.Duration.Std()))
		return
	}
	s.concludeWait(ctx, "waited", s.task.Builtin.Duration)
}

// concludeWait ends a step that waited for the world to change, with a result of one field.
func (s builtinStep) concludeWait(ctx workflow.Context, field string, value any) {
	s.newEpoch()
	result := wire.Inline(encode(map[string]any{field: value}))
	s.conclude(ctx, result, s.checkExpect(ctx, result, nil))
}

// llm makes one model call. An answer that misses its expect goes to a stronger
// model, if the routing policy has one.
func (s builtinStep) llm(ctx workflow.Context) {
	t, model := s.task, modelCaller{s.execution}
	if answer, ok := s.takeAnswer(&t.Question); ok && answer.Answer == "stop" {
		t.Hold(stoppedWhileBlocked)
		s.stop(Partial, stoppedWhileBlocked)
		return
	}
	t.Status, t.FromModel, t.Call = plan.Running, true, cmp.Or(t.Call, &wire.ModelCall{})
	if ahead := s.Ahead[t.Hash]; ahead != nil && !ahead.IsZero() && s.checkExpect(ctx, *ahead, nil) == "" {
		s.conclude(ctx, *ahead, "")
		return
	}
	for {
		result, got := model.ask(ctx, t.Call, s.ID, wire.ComposeInput{Task: wire.TaskLLM, Job: &wire.Job{Args: t.Args}})
		t.Attempts += got.attempts
		switch {
		case got.blocked != "":
			s.ask(ctx, blockedQuestion(got.blocked))
		case got.held != "":
			t.Hold(got.held)
		case got.fault != "":
			s.end(ctx, plan.Failed, got.fault)
		default:
			unmet := s.checkExpect(ctx, result, nil)
			if unmet != "" && model.reroute(ctx, t.Call, wire.TaskLLM, wire.CauseExpect) {
				continue
			}
			hash := t.Hash
			s.conclude(ctx, result, unmet)
			if s.Setup.ByValue() && unmet == "" && !s.Setup.AutoApprove {
				// A refresh must not change a text that was approved, unless its prompt has changed.
				s.keepAhead(hash, result)
			}
		}
		return
	}
}
