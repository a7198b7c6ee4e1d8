package workflows

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const maxErrorBytes = 2000

// drive takes a step as far as it can go: to its end, or until it parks.
func (r *run) drive(ctx workflow.Context, u *unit) {
	t := r.Tasks[u.id]
	if t == nil {
		t = &task{Status: plan.Pending}
		r.Tasks[u.id] = t
	}
	if t.Status == plan.Pending {
		if skipped := r.skippedInput(u); skipped != "" {
			r.end(ctx, u, t, plan.Skipped, "step "+skipped+" was skipped")
			return
		}
		if u.isGroup() {
			r.openGroup(ctx, u, t)
			return
		}
		if u.step.Computed() {
			r.compute(ctx, u, t)
			return
		}
		// The one question that a pending step can have is its confirmation.
		if answer, ok := r.takeAnswer(&t.Question); ok {
			if t.Confirmed = answer.Answer == "yes"; !t.Confirmed {
				r.end(ctx, u, t, plan.Failed, "a person declined this call; do not make it again")
				return
			}
		}
		if !r.prepare(ctx, u, t) || !r.cleared(u) || !r.confirm(ctx, u, t) || !r.require(ctx, u, t) || !r.cleared(u) {
			return
		}
	}
	switch tool := u.step.Tool; {
	case u.isGroup():
		r.closeGroup(ctx, u, t)
	case tool == plan.ToolAskUser:
		r.askUser(ctx, u, t)
	case tool == plan.ToolWait:
		r.wait(ctx, u, t)
	case tool == plan.ToolLLM:
		r.llm(ctx, u, t)
	case r.hasChild(u):
		r.runChild(ctx, u, t)
	case u.node.Write:
		r.write(ctx, u, t)
	default:
		r.read(ctx, u, t)
	}
}

func (r *run) skippedInput(u *unit) string {
	for _, name := range u.node.SkippedWith() {
		if t := r.Tasks[u.resolve(name)]; t != nil && t.Status == plan.Skipped {
			return name
		}
	}
	return ""
}

// scope returns what u's expressions can see.
func (r *run) scope(u *unit) wire.Scope {
	scope := wire.Scope{Values: map[string]wire.Value{}, Vars: r.current().Plan.Vars, StartedAt: r.StartedAt}
	names := u.node.Uses
	if u.group != nil {
		names = slices.Concat(u.group.node.Uses, names)
		scope.Values["item"], scope.Item = r.Tasks[u.group.id].Items, u.item+1
	}
	for _, name := range names {
		if t := r.Tasks[u.resolve(name)]; t != nil && t.Status == plan.Skipped && slices.Contains(u.node.Optional, name) {
			scope.Values[name] = wire.Inline([]byte("null"))
		} else if t != nil {
			scope.Values[name] = t.Result
		}
	}
	return scope
}

func (r *run) toolOf(name string) plan.Tool {
	tool := r.Setup.Tools[name]
	tool.Name = name
	if tool.Timeout == 0 {
		tool.Timeout = plan.DefaultTimeout
	}
	return tool
}

func (r *run) prepareInput(u *unit) wire.PrepareInput {
	return wire.PrepareInput{
		Step: u.id, Tool: r.toolOf(u.step.Tool), Rules: r.Setup.Rules, When: u.conditions(),
		Args: u.step.Template(), Verbatim: wire.StoredArgs(u.step), Scope: r.scope(u),
	}
}

// conditions lists those that are checked when u's turn comes.
func (u *unit) conditions() []string {
	if u.group != nil && u.group.node.PerItem {
		return []string{u.group.step.When, u.step.When}
	}
	return []string{u.step.When}
}

// restsOnModel reports whether a value that a model wrote flows into u.
func (r *run) restsOnModel(u *unit) bool {
	return slices.ContainsFunc(u.node.Inputs, func(name string) bool {
		input := r.Tasks[u.resolve(name)]
		return input != nil && input.Authored
	})
}

// prepare checks a step's condition and resolves its arguments, once.
func (r *run) prepare(ctx workflow.Context, u *unit, t *task) bool {
	if t.Hash != "" {
		return true
	}
	call, ok := local[wire.Prepared](ctx, r, wire.Prepare, "resolve "+u.id, r.prepareInput(u))
	switch {
	case !ok:
	case call.Skip != "":
		r.end(ctx, u, t, plan.Skipped, call.Skip)
	case call.Fault != "":
		r.end(ctx, u, t, plan.Failed, call.Fault)
	default:
		t.Args, t.Hash, t.Builtin = call.Args, call.Hash, call.Builtin
		t.Authored = r.restsOnModel(u)
		return true
	}
	return false
}

// cleared reports whether a step may go on. A write that may not goes back in
// the queue, and asks for the review or the approval that it lacks.
func (r *run) cleared(u *unit) bool {
	if !u.node.Write {
		return !r.stopping()
	}
	if r.writesOpen() && (r.reviewDue() || r.current().Approval == nil) {
		r.wantWrite = true
	}
	if !r.writesOpen() {
		r.place(u)
		return false
	}
	return true
}

func (r *run) reviewDue() bool { return r.Unseen && r.Setup.Review != plan.ReviewNever }

// confirm asks about a call that the approval alone does not vouch for.
func (r *run) confirm(ctx workflow.Context, u *unit, t *task) bool {
	var why string
	switch {
	case t.Confirmed:
		return true
	case r.toolOf(u.step.Tool).Confirm:
		why = "Every call of this tool is confirmed."
	case u.node.Write && u.step.Tool != plan.ToolSubplan && t.Authored && !slices.Contains(r.Seen, t.Hash):
		why = "Its arguments hold values that a model wrote, and the approver did not see."
	default:
		return true
	}
	if r.Setup.AutoApprove {
		record(ctx, "auto-confirm "+u.id, wire.Record{Record: wire.RecordAnswer, Kind: QuestionConfirm, Step: u.id, Answer: "yes", How: wire.ByAuto})
		t.Confirmed = true
		return true
	}
	r.askFor(ctx, u, t, aboutCall(u, t, Question{
		Kind: QuestionConfirm, Options: []string{"yes", "no"},
		Text: fmt.Sprintf("Call %s for step %s? %s", u.step.Tool, u.id, why),
	}))
	return false
}

func aboutCall(u *unit, t *task, q Question) Question {
	q.Tool, q.Args = u.step.Tool, t.Args.JSON
	if q.Args == nil {
		q.ArgsRef = refTo(t.Args)
	}
	return q
}

// rootName matches a name at the start of a path in an expression.
var rootName = regexp.MustCompile(`(?:^|[^.\w])([A-Za-z_]\w*)`)

// ownExpect returns the step's expect if it surely looks at nothing but the
// result. The call's activity can then judge it, which saves an event.
func ownExpect(u *unit) string {
	for _, match := range rootName.FindAllStringSubmatch(u.step.Expect, -1) {
		if name := match[1]; name == "item" || name == "vars" || name == "run" || slices.Contains(u.node.Uses, name) {
			return ""
		}
	}
	return u.step.Expect
}

// unmet says why a result fails the step's expect, or returns "" if it does not.
// known is the verdict of the call's own activity, if it gave one.
func (r *run) unmet(ctx workflow.Context, u *unit, result wire.Value, known *wire.Judgement) string {
	if u.step.Expect == "" {
		return ""
	}
	if known == nil {
		scope := r.scope(u)
		scope.Values["result"] = result
		verdict, ok := local[wire.Judgement](ctx, r, wire.Judge, "check "+u.id, wire.JudgeInput{Step: u.id, Expr: u.step.Expect, Scope: scope})
		if !ok {
			verdict.Fault = "it could not be evaluated"
		}
		known = &verdict
	}
	return describeCheck("expect", u.step.Expect, *known)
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

// conclude ends a step with its result: done, or unexpected for the reason given.
func (r *run) conclude(ctx workflow.Context, u *unit, t *task, result wire.Value, unmet string) {
	t.Result = result
	// A script seldom checks its writes. In a loop, the first item's results show the planner what they look like.
	checked := u.step.Expect != "" || r.Facts.Script.Text != "" && u.item > 0
	expected := u.node.Write && checked && unmet == "" || u.step.Tool == plan.ToolWait
	r.Unseen = r.Unseen || !expected || r.Setup.Review == plan.ReviewEveryStep
	if unmet != "" {
		r.end(ctx, u, t, plan.Unexpected, unmet)
	} else {
		r.end(ctx, u, t, plan.Done, "")
	}
}

func (r *run) end(ctx workflow.Context, u *unit, t *task, status plan.Status, why string) {
	t.Status, t.Error, t.At = status, clip.To(why, maxErrorBytes), workflow.Now(ctx)
	t.Write, t.Builtin, t.Call, t.Hash = nil, nil, nil, ""
	if status.Broken() {
		r.broke(describeBreak(u, t))
		r.surprisedBy(u, t)
		return
	}
	if status == plan.Done && !u.step.Computed() {
		r.Progress++
	}
	r.pass(u)
}

// hold keeps a step that has had no effect from starting, for the reason given.
func (r *run) hold(t *task, why string) {
	*t = task{Status: plan.Pending, Held: true, Error: clip.To(why, maxErrorBytes)}
}

// broke asks for a replan, if there is still one to be had.
func (r *run) broke(what string) {
	const maxBreaks = 20
	r.reads.clear()
	if r.Final == "" && len(r.Breaks) < maxBreaks {
		r.Breaks = append(r.Breaks, what)
	}
}

func describeBreak(u *unit, t *task) string {
	if t.Status == plan.Unexpected {
		return fmt.Sprintf("%s gave an unexpected result: %s", label(u), t.Error)
	}
	return fmt.Sprintf("%s failed: %s", label(u), t.Error)
}

func label(u *unit) string {
	if u.step.Computed() && u.step.Title != "" {
		return fmt.Sprintf("step %s (%s)", u.id, u.step.Title)
	}
	if u.step.Tool == "" {
		return "step " + u.id
	}
	return fmt.Sprintf("step %s (%s)", u.id, u.step.Tool)
}
