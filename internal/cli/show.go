package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type showOptions struct {
	json, plan, attempts, graph bool
	version                     int
	result, output, step        string
}

func (a *app) showCommand() *cobra.Command {
	var o showOptions
	command := &cobra.Command{
		Use:   "show RUN",
		Short: "Show a run, one of its versions, or a step's result",
		Long:  "Show a run from its history. It needs no worker, tool or secret, and runs no step.",
		Example: a.examples("show kettle", "show kettle --version 1", "show kettle --result order",
			"show kettle --plan -o kettle.yaml", "show kettle --graph", "show kettle --attempts"),
		Args: positional,
		RunE: func(c *cobra.Command, args []string) error {
			if c.Flags().Changed("version") && o.version < 1 {
				return usagef("--version is %d, but versions count from 1", o.version)
			}
			return a.show(c.Context(), args[0], o)
		},
	}
	command.Flags().BoolVar(&o.json, "json", false, "print the status object, or with --version or --plan that, as JSON")
	command.Flags().IntVar(&o.version, "version", 0, "show the version with this `number`: its reason, diff and approval")
	command.Flags().StringVar(&o.result, "result", "", "print the whole result of this `step`")
	command.Flags().BoolVar(&o.plan, "plan", false, "print the plan as a file for apply")
	command.Flags().StringVarP(&o.output, "output", "o", "", "with --plan: `file` to save it in")
	command.Flags().BoolVar(&o.graph, "graph", false, "print the plan, or that of --version, as a Mermaid flowchart")
	command.Flags().BoolVar(&o.attempts, "attempts", false, "list every attempt at a model call or a tool call")
	command.Flags().StringVar(&o.step, "step", "", "list only the attempts of this `step`, or planner's task, with whole inputs")
	return command
}

func (a *app) show(ctx context.Context, id string, o showOptions) error {
	if o.result != "" && (o.plan || o.version != 0) {
		return usagef("--result goes with neither --plan nor --version")
	}
	if o.output != "" && (!o.plan || o.json) {
		return usagef("-o saves a plan as YAML: it needs --plan, and does not go with --json")
	}
	if o.graph && (o.json || o.plan || o.attempts || o.result != "" || o.step != "") {
		return usagef("--graph prints Mermaid, and goes only with --version")
	}
	if o.attempts || o.step != "" {
		return a.showAttempts(ctx, id, o)
	}
	past := &histories{app: a, read: map[string]*workflows.Snapshot{}}
	snapshot, err := past.snapshot(ctx, id)
	if err != nil {
		return err
	}
	status, style := snapshot.Status, a.console.ResultStyle()
	switch {
	case o.graph:
		return a.showGraph(ctx, past, status, o.version)
	case o.result != "":
		return a.showResult(ctx, status, o.result)
	case o.plan || o.version != 0:
		return a.showVersion(ctx, past, status, o)
	case o.json:
		return a.printJSON(status)
	}
	a.loadVerifications(ctx, status, nil)
	if err := a.console.Result(style.Run(status, snapshot.Versions)); err != nil {
		return err
	}
	waiting, err := a.waiting(ctx, style, past, status, false)
	if err != nil {
		return err
	}
	return a.console.Result(waiting)
}

func (a *app) showResult(ctx context.Context, status workflows.Status, id string) error {
	i := slices.IndexFunc(status.Steps, func(step workflows.StepStatus) bool { return step.ID == id })
	var step workflows.StepStatus
	var err error
	if i >= 0 {
		step = status.Steps[i]
	} else if step, err = a.earlierStep(ctx, status.ID, id); errors.Is(err, runs.ErrNotFound) {
		return usagef("the run has no step %q: see its steps with %s", id, a.command("show", []string{status.ID}))
	} else if err != nil {
		return err
	}
	if step.ResultRef != nil {
		var whole json.RawMessage
		if err := a.load(ctx, step.ResultRef, &whole); err != nil {
			return err
		}
		step.Result = whole
	}
	if len(step.Result) == 0 {
		return usagef("step %s has no result: it is %s", id, step.Status)
	}
	return a.printJSON(step.Result)
}

// earlierStep looks for a step in the executions that a run went on from, as an
// undo has only steps of its own.
func (a *app) earlierStep(ctx context.Context, run, id string) (workflows.StepStatus, error) {
	e, err := a.find(ctx, run)
	for err == nil {
		var snapshot *workflows.Snapshot
		if e, err = a.runs.Earlier(ctx, e); err != nil {
			break
		}
		if snapshot, err = a.runs.Snapshot(ctx, e); err != nil {
			break
		}
		for _, step := range snapshot.Status.Steps {
			if step.ID == id {
				return step, nil
			}
		}
	}
	return workflows.StepStatus{}, err
}

func (a *app) showVersion(ctx context.Context, past *histories, status workflows.Status, o showOptions) error {
	number := o.version
	if number == 0 {
		number = status.Version
	}
	gate := status.Gate
	if gate != nil && gate.Version != number {
		gate = nil
	}
	proposal, err := a.proposal(ctx, past, status, number, gate)
	switch {
	case err != nil:
		return err
	case !o.plan && o.json:
		return a.printJSON(proposal.Version)
	case !o.plan:
		return a.console.Result(a.console.ResultStyle().Proposal(proposal))
	}
	saved := reusable(proposal.Version.Plan, passed(proposal.Version, proposal.Status.Steps))
	if o.json {
		return a.printJSON(saved)
	}
	if err := a.savePlan(saved, o.output); err != nil || toStdout(o.output) {
		return err
	}
	a.console.Print(a.console.Style().Hints("Saved "+view.Text(o.output), a.hint("run it", "apply", o.output, presetFlagsFor(saved)...)))
	return nil
}

// passed returns the steps that had run before a version was made. One that
// broke later is still part of the work.
func passed(v workflows.Version, steps []workflows.StepStatus) []workflows.StepStatus {
	ran := map[string]bool{}
	for _, step := range v.Plan.Steps[:min(v.Frozen, len(v.Plan.Steps))] {
		ran[step.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(steps), func(step workflows.StepStatus) bool { return !ran[step.ID] })
}

// reusable returns a plan without the steps that broke and that nothing needs.
func reusable(p *plan.Plan, steps []workflows.StepStatus) *plan.Plan {
	dropped := map[string]bool{}
	for _, step := range steps {
		dropped[step.ID] = step.Status.Broken()
	}
	supported := map[string]bool{}
	for _, step := range p.Steps {
		for _, claim := range step.Supports {
			supported[claim] = supported[claim] || !dropped[step.ID]
		}
	}
	uses := map[string][]string{}
	needed := p.AnswerUses()
	for i, node := range plan.Analyze(p, nil) {
		step := p.Steps[i]
		uses[step.ID] = node.Uses
		if !dropped[step.ID] || slices.ContainsFunc(step.Supports, func(claim string) bool { return !supported[claim] }) {
			needed = append(needed, step.ID)
		}
	}
	kept := map[string]bool{}
	for ; len(needed) > 0; needed = needed[1:] {
		if id := needed[0]; !kept[id] {
			kept[id] = true
			needed = append(needed, uses[id]...)
		}
	}
	out := *p
	out.Steps = slices.DeleteFunc(slices.Clone(p.Steps), func(step plan.Step) bool { return !kept[step.ID] })
	if len(out.Steps) == 0 {
		return p
	}
	return &out
}

// histories reads runs by replaying them, each at most once.
type histories struct {
	*app
	read map[string]*workflows.Snapshot
}

func (h *histories) snapshot(ctx context.Context, id string) (*workflows.Snapshot, error) {
	if snapshot := h.read[id]; snapshot != nil {
		return snapshot, nil
	}
	e, err := h.find(ctx, id)
	if err != nil {
		return nil, err
	}
	h.read[id], err = h.runs.Snapshot(ctx, e)
	return h.read[id], err
}

func (h *histories) Status(ctx context.Context, id string) (workflows.Status, error) {
	snapshot, err := h.snapshot(ctx, id)
	if err != nil {
		return workflows.Status{}, err
	}
	return snapshot.Status, nil
}

func (h *histories) Version(ctx context.Context, id string, number int) (workflows.Version, error) {
	snapshot, err := h.snapshot(ctx, id)
	if err != nil {
		return workflows.Version{}, err
	}
	if len(snapshot.Versions) == 0 {
		return workflows.Version{}, usagef("the run has no plan: it is %s", snapshot.Status.Status)
	}
	for _, v := range snapshot.Versions {
		if v.Number == number {
			return v, nil
		}
	}
	return workflows.Version{}, usagef("the run has no version %d: its latest is %d", number, snapshot.Status.Version)
}
