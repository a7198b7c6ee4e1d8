package workflows

import (
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

func builtIn(tool string) bool {
	switch tool {
	case plan.ToolLLM, plan.ToolAgent, plan.ToolSubplan, plan.ToolAskUser, plan.ToolWait:
		return true
	}
	return false
}

func (r *run) askUser(ctx workflow.Context, u *unit, t *task) {
	answer, ok := r.takeAnswer(&t.Question)
	if !ok {
		t.Status = plan.Running
		r.askFor(ctx, u, t, Question{Kind: QuestionAsk, Text: t.Builtin.Question, Options: t.Builtin.Options})
		return
	}
	t.Authored = false
	r.concludeWait(ctx, u, t, struct {
		Answer string `json:"answer"`
	}{answer.Answer})
}

func (r *run) wait(ctx workflow.Context, u *unit, t *task) {
	if t.Status == plan.Pending {
		t.Status = plan.Running
		r.sleepUntil(u, t, workflow.Now(ctx).Add(t.Builtin.Duration.Std()))
		return
	}
	r.concludeWait(ctx, u, t, struct {
		Waited plan.Duration `json:"waited"`
	}{t.Builtin.Duration})
}

// concludeWait ends a step that waited for the world to change.
func (r *run) concludeWait(ctx workflow.Context, u *unit, t *task, result any) {
	r.worldChanged()
	value := wire.Inline(encode(result))
	r.conclude(ctx, u, t, value, r.unmet(ctx, u, value, nil))
}

// llm makes one model call. An answer that misses its expect goes to a stronger
// model, if the routing policy has one.
func (r *run) llm(ctx workflow.Context, u *unit, t *task) {
	if answer, ok := r.takeAnswer(&t.Question); ok && answer.Answer == "stop" {
		r.hold(t, "the model was blocked, and a person stopped the run")
		r.stop(Partial, t.Error)
		return
	}
	if t.Call == nil {
		t.Call = &modelCall{}
	}
	t.Status, t.Authored = plan.Running, true
	for {
		result, got := r.askModel(ctx, t.Call, u.id, wire.ComposeInput{Task: wire.TaskLLM, Job: &wire.Job{Args: t.Args}})
		t.Attempts += got.attempts
		switch {
		case got.blocked != "":
			r.askFor(ctx, u, t, blockedQuestion(got.blocked))
		case got.held != "":
			r.hold(t, got.held)
		case got.fault != "":
			r.end(ctx, u, t, plan.Failed, got.fault)
		default:
			unmet := r.unmet(ctx, u, result, nil)
			if unmet != "" && r.reroute(ctx, t.Call, wire.TaskLLM, causeExpect) {
				continue
			}
			r.conclude(ctx, u, t, result, unmet)
		}
		return
	}
}

// askModel gets the answer to a prompt. One that misses its schema goes to a
// stronger model, or back to be mended.
func (r *run) askModel(ctx workflow.Context, call *modelCall, step string, what wire.ComposeInput) (wire.Value, modelReply) {
	args := what.Job.Args
	for repairs, attempts := 0, 0; ; {
		got := r.callModel(ctx, call, step, what)
		attempts += got.attempts
		if got.attempts = attempts; got.reply.IsZero() {
			return wire.Value{}, got
		}
		read, ok := local[wire.Interpreted](ctx, r, wire.Interpret, "read the reply for "+step, wire.InterpretInput{Task: what.Task, Args: args, Reply: got.reply})
		switch {
		case !ok:
			got.held = "the run stopped"
		case read.Fault == "":
		case r.reroute(ctx, call, what.Task, string(wire.ModelInvalid)):
			continue
		case repairs < maxRepairs:
			repairs++
			what.Job = &wire.Job{Args: args, Turns: []wire.Turn{{Message: got.reply}, {Note: read.Fault}}}
			continue
		default:
			got.fault = "the model's reply could not be used: " + read.Fault
		}
		return read.Result, got
	}
}
