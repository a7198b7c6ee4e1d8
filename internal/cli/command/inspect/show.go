package inspect

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/follow"
	"github.com/planward/planward/internal/cli/outfile"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type showOptions struct {
	*command.Deps
	json, plan, attempts, graph bool
	changes, csv                bool
	version                     int
	result, output, step        string
}

func NewShow(d *command.Deps) *cobra.Command {
	o := &showOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "show RUN",
		Short: "Show a run, its change set, a version, or a step's result",
		Long:  "Show a run from its history. It needs no worker, tool or secret, and runs no step.",
		Example: d.Hints.Examples("show kettle", "show kettle --changes", "show kettle --changes --csv", "show kettle --version 1",
			"show kettle --result order", "show kettle --plan -o kettle.yaml", "show kettle --graph", "show kettle --attempts"),
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON: the run's status, or what --changes, --version or --plan selects")
	cmd.Flags().BoolVar(&o.changes, "changes", false, "list every call of the waiting change set, or of the run's latest change set")
	cmd.Flags().BoolVar(&o.csv, "csv", false, "with --changes: print CSV, for a spreadsheet")
	flags.AddVersion(cmd, &o.version, "show the version with this `number`: its reason, diff and approval")
	cmd.Flags().StringVar(&o.result, "result", "", "print the whole result of this `step`")
	cmd.Flags().BoolVar(&o.plan, "plan", false, "print the plan as a file for apply")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "with --plan: `file` to save it in")
	cmd.Flags().BoolVar(&o.graph, "graph", false, "print the plan, or that of --version, as a Mermaid flowchart")
	cmd.Flags().BoolVar(&o.attempts, "attempts", false, "list every attempt at a model call or a tool call")
	cmd.Flags().StringVar(&o.step, "step", "", "list only the attempts of this `step`, or planner's task, with whole inputs")
	return cmd
}

func (o *showOptions) run(ctx context.Context, id string) error {
	if o.changes || o.csv {
		return o.showChanges(ctx, id)
	}
	if o.result != "" && (o.plan || o.version != 0) {
		return exit.Usagef("--result cannot be combined with --plan or --version")
	}
	if o.output != "" && (!o.plan || o.json) {
		return exit.Usagef("-o saves a plan as YAML: it needs --plan, and does not go with --json")
	}
	if o.graph && (o.json || o.plan || o.attempts || o.result != "" || o.step != "") {
		return exit.Usagef("--graph prints Mermaid, and goes only with --version")
	}
	if o.attempts || o.step != "" {
		return o.showAttempts(ctx, id)
	}
	past := o.Conn.Histories()
	snapshot, err := past.Snapshot(ctx, id)
	if err != nil {
		return err
	}
	status, style := snapshot.Status, o.Console.ResultStyle()
	switch {
	case o.graph:
		return o.showGraph(ctx, past, status)
	case o.result != "":
		return o.showResult(ctx, status, o.result)
	case o.plan || o.version != 0:
		return o.showVersion(ctx, past, status)
	case o.json:
		return o.Console.JSON(status)
	}
	follow.LoadVerifications(ctx, o.Project.LoadValue, status, nil)
	if err := o.Console.Result(style.Run(status, snapshot.Versions)); err != nil {
		return err
	}
	waiting, err := follow.Waiting(ctx, style, o.Hints, past, o.Project.LoadValue, status, false)
	if err != nil {
		return err
	}
	return o.Console.Result(waiting)
}

func (o *showOptions) showResult(ctx context.Context, status workflows.Status, id string) error {
	i := slices.IndexFunc(status.Steps, func(step workflows.StepStatus) bool { return step.ID == id })
	var step workflows.StepStatus
	var err error
	if i >= 0 {
		step = status.Steps[i]
	} else if step, err = o.earlierStep(ctx, status.ID, id); errors.Is(err, runs.ErrNotFound) {
		return exit.Usagef("the run has no step %q: see its steps with %s", id, o.Hints.Command("show", []string{status.ID}))
	} else if err != nil {
		return err
	}
	if step.Result, err = proposal.Loader(o.Project.LoadValue).Whole(ctx, step.Result, step.ResultRef); err != nil {
		return err
	}
	if len(step.Result) == 0 {
		return exit.Usagef("step %s has no result: it is %s", id, step.Status)
	}
	return o.Console.JSON(step.Result)
}

// earlierStep looks for a step in the executions that a run went on from, as an
// undo has only steps of its own.
func (o *showOptions) earlierStep(ctx context.Context, run, id string) (workflows.StepStatus, error) {
	e, err := o.Conn.Find(ctx, run)
	for err == nil {
		var snapshot *workflows.Snapshot
		if e, err = o.Conn.Runs.Earlier(ctx, e); err != nil {
			break
		}
		if snapshot, err = o.Conn.Runs.Snapshot(ctx, e); err != nil {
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

func (o *showOptions) showAttempts(ctx context.Context, id string) error {
	if o.plan || o.version != 0 || o.result != "" {
		return exit.Usagef("--attempts and --step cannot be combined with --plan, --version or --result")
	}
	source, err := o.Conn.Events(ctx, id)
	if err != nil {
		return err
	}
	blobs, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return err
	}
	defer blobs.Close()
	log, err := audit.Attempts(ctx, source, blobs, id)
	if err != nil {
		return err
	}
	if o.step != "" {
		if log.Attempts = slices.DeleteFunc(log.Attempts, func(t audit.Attempt) bool { return !t.Of(o.step) }); len(log.Attempts) == 0 {
			return exit.Usagef("no call was made for %q: see the steps and tasks that made one with %s --attempts", o.step, o.Hints.Command("show", []string{id}))
		}
	}
	return o.Console.Show(o.json, log, o.Console.ResultStyle().Attempts(log, o.step != ""))
}

func (o *showOptions) showGraph(ctx context.Context, past *connection.Histories, status workflows.Status) error {
	v, err := proposal.Version(ctx, past, o.Project.LoadValue, status.ID, cmp.Or(o.version, status.Version))
	if err != nil {
		return err
	}
	if v.Run != "" && v.Run != status.ID {
		if status, err = past.Status(ctx, v.Run); err != nil {
			return err
		}
	}
	latest, err := proposal.Version(ctx, past, o.Project.LoadValue, status.ID, status.Version)
	if err != nil {
		return err
	}
	statuses := map[string]plan.Status{}
	for _, step := range status.Steps {
		statuses[step.ID] = step.Status
	}
	// A status belongs to the step that now has the id, which may be another than this version's.
	for _, step := range v.Plan.Steps {
		if v.Number != latest.Number && !slices.ContainsFunc(latest.Plan.Steps, func(now plan.Step) bool { return reflect.DeepEqual(now, step) }) {
			statuses[step.ID] = view.Replaced
		}
	}
	return o.Console.Result(view.Mermaid(v.Plan, v.WriteTools, statuses))
}

func (o *showOptions) showVersion(ctx context.Context, past *connection.Histories, status workflows.Status) error {
	proposed, err := follow.Gather(ctx, o.Hints, past, o.Project.LoadValue, status, cmp.Or(o.version, status.Version))
	switch {
	case err != nil:
		return err
	case !o.plan:
		return o.Console.Show(o.json, proposed.Version, o.Console.ResultStyle().Proposal(proposed))
	}
	saved := reusable(proposed.Version.Plan, ranBefore(proposed.Version, proposed.Status.Steps))
	if o.json {
		return o.Console.JSON(saved)
	}
	if err := planfile.Save(o.Console, saved, o.output, o.Project.ConfigFile); err != nil || outfile.IsStdout(o.output) {
		return err
	}
	o.Console.Print(o.Console.Style().Hints("Saved "+view.Text(o.output), o.Hints.Hint("run it", "apply", o.output, planfile.PresetFlagsFor(saved)...)))
	return nil
}

// ranBefore returns the steps that had run before a version was made. One that
// broke later is still part of the work.
func ranBefore(v workflows.Version, steps []workflows.StepStatus) []workflows.StepStatus {
	ran := view.FrozenSteps(v)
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
