// Package schedule has the commands that create, list and delete schedules.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A schedule's zone must resolve where the system has no zone files.

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type options struct {
	*command.Deps
	flags.Apply
	cron, timezone string
}

func NewSchedule(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	cmd := &cobra.Command{
		Use:   "schedule PLAN",
		Short: "Run a saved plan on a cron schedule",
		Long: `Run a saved plan on a cron schedule, as a Temporal Schedule. You approve the plan once,
when you create the schedule. Each run then sends its writes without showing their
values to anyone. A run still waits for a person if it revises its writes, if a rule
requires approvers, or if an earlier write already used the same once key.

A scheduled run is skipped if the previous run has not ended; schedule list shows which
run that is. A schedule fires only while serve, worker or web is running.`,
		Example: d.Hints.Examples(`schedule report.yaml --cron "0 9 * * MON-FRI" --timezone Europe/Paris`,
			`schedule sweep.yaml --cron @hourly --id sweep --var folder=inbox --yes`, "schedule list", "schedule delete sweep"),
		RunE: func(c *cobra.Command, args []string) error { return o.create(c.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.cron, "cron", "", "`when` to run: five cron fields, @hourly, @daily or \"@every 10m\"")
	flags.StringVar(&o.timezone, "timezone", "UTC", "IANA time `zone` of the cron line")
	flags.StringVar(&o.ID, "id", "", "`id` of the schedule (default the file's name)")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "approve the plan without being asked")
	flags.StringVar(&o.By, "by", "", "`name` to record with the approval (default your user name)")
	o.AddVars(cmd)
	o.AddLimits(cmd)

	list := &cobra.Command{
		Use:     "list",
		Short:   "List schedules",
		Example: d.Hints.Examples("schedule list", "schedule list --json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.list(c.Context()) },
	}
	list.Flags().BoolVar(&o.JSON, "json", false, "print a JSON list")
	cmd.AddCommand(list, &cobra.Command{
		Use:     "delete ID",
		Short:   "Delete a schedule, and leave its runs as they are",
		Example: d.Hints.Examples("schedule delete sweep"),
		RunE:    func(c *cobra.Command, args []string) error { return o.delete(c.Context(), args[0]) },
	})
	return cmd
}

func (o *options) create(ctx context.Context, path string) error {
	if strings.TrimSpace(o.cron) == "" {
		return exit.Usagef(`--cron is missing: say when to run, as in --cron "0 9 * * MON-FRI"`)
	}
	if err := runs.CheckCron(o.cron); err != nil {
		return err
	}
	zone, err := time.LoadLocation(o.timezone)
	if err != nil || o.timezone == "Local" {
		return exit.Usagef("%q is not a time zone: use an IANA name, such as Europe/Paris or UTC", o.timezone)
	}
	saved, err := o.Plans.Check(ctx, path, o.Apply, planfile.Mode{Lint: o.Conn.Embedded(), Bind: true})
	if err != nil {
		return err
	}
	// The one approval is of this plan. A revision must not approve itself.
	saved.Input.AutoApprove = false
	proposed, err := o.scheduledVersion(ctx, saved)
	if err != nil {
		return err
	}
	style := o.Console.Style()
	shown := style.Proposal(proposed) + "\n"
	if len(proposed.Version.WriteTools) > 0 {
		shown += style.Note("This approves the plan in advance. Each run computes the values of its writes and sends them without showing them to anyone, " +
			"unless a rule needs approvers for some of them.")
	}
	if o.Yes || !o.Console.Interactive() {
		o.Console.Print(shown)
		if !o.Yes {
			return exit.Usagef("there is no terminal to ask on: add --yes to approve this plan for every scheduled run")
		}
	} else {
		o.Console.Present(shown)
		if !o.Console.Confirm(ctx, fmt.Sprintf("Approve it for every run at %q (%s)?", o.cron, o.timezone)) {
			o.Console.Note("Nothing was scheduled.")
			return cmp.Or(ctx.Err(), error(exit.Outcome(workflows.Rejected)))
		}
	}
	saved.Input.Approved = &workflows.Approve{Digest: proposed.Version.Digest, By: o.Person()}
	saved.Input.ApprovedWrites = proposed.Version.WriteTools
	if saved.Input.Settings, err = o.Worker.Settings(o.Conn.Queue.Name); err != nil {
		return err
	}
	// This command will be gone by then, so a run must not look for a worker with its very config.
	delete(saved.Input.Settings, fingerprint.Config)
	if err := o.Conn.Connect(ctx); err != nil {
		return err
	}
	s := runs.Schedule{ID: cmp.Or(o.ID, saved.Stem()), Goal: saved.Plan.Goal, Cron: o.cron, Timezone: o.timezone, By: o.Person()}
	saved.Input.By = o.Person()
	// The list of schedules then has the name that each run will prove.
	if web, err := config.LoadWeb(o.Project.ConfigFile); err == nil && process.Signer() != nil {
		s.By = cmp.Or(web.Holder(process.Signer().Key()), s.By)
	}
	err = o.Conn.Runs.CreateSchedule(ctx, s, o.Conn.Queue.Name, saved.Input.SignedForSchedule(process.Signer(), s.ID))
	if errors.Is(err, runs.ErrInUse) {
		return exit.Usagef("the schedule %s exists: choose another --id, or first run %s", view.Quote(s.ID), o.Hints.Command("schedule delete", []string{s.ID}))
	}
	if err != nil {
		return err
	}
	switch next, err := o.Conn.Runs.NextTime(ctx, s.ID); {
	case err != nil:
		o.Console.Note("Its next time could not be read: " + err.Error())
	case next.IsZero():
		if err := o.Conn.Runs.DeleteSchedule(ctx, s.ID); err != nil {
			return fmt.Errorf("the schedule %s never fires, and could not be deleted: %w", view.Quote(s.ID), err)
		}
		return exit.Usagef("--cron %q never fires, so nothing was scheduled: check its day and month", o.cron)
	default:
		o.Console.Note("Next run: " + next.In(zone).Format("Mon 2006-01-02 15:04:05 MST"))
	}
	o.Console.Note("Scheduled. It fires only while serve, worker or web is running.")
	return o.Console.Result(view.Text(s.ID) + "\n")
}

// scheduledVersion returns a saved plan as its runs will see it. Only a
// cluster's worker knows that cluster's tools, so there it is asked.
func (o *options) scheduledVersion(ctx context.Context, saved planfile.Checked) (view.Proposal, error) {
	if !o.Conn.Embedded() {
		return o.Launcher.Draft(ctx, runs.Start{ID: project.NewID("check " + saved.Stem()), Queue: o.Conn.Queue.Name, Goal: saved.Plan.Goal, Input: saved.Input}, flags.Follow{})
	}
	var writeTools []string
	for _, step := range saved.Plan.Steps {
		for _, call := range append([]plan.Step{step}, step.Steps...) {
			if call.Tool != "" && saved.Context.Tools[call.Tool].Writes() && !slices.Contains(writeTools, call.Tool) {
				writeTools = append(writeTools, call.Tool)
			}
		}
	}
	return view.Proposal{
		Status: workflows.Status{Limits: saved.Context.Limits},
		Version: workflows.Version{
			Digest: saved.Plan.Digest(), Plan: saved.Plan, Warnings: saved.Warnings, Estimate: plan.Measure(saved.Plan, saved.Context),
			WriteTools: writeTools, Policy: saved.Policy,
		},
	}, nil
}

func (o *options) list(ctx context.Context) (err error) {
	rows := []runs.Schedule{}
	if !o.Conn.Unused() {
		if err := o.Conn.Connect(ctx); err != nil {
			return err
		}
		if rows, err = o.Conn.Runs.Schedules(ctx); err != nil {
			return err
		}
	}
	for i := range rows {
		if err := o.Conn.Runs.FindHoldUp(ctx, &rows[i]); err != nil {
			return err
		}
	}
	if o.JSON {
		return o.Console.JSON(rows)
	}
	if len(rows) == 0 {
		o.Console.Note("No schedules in " + o.Conn.Place() + ".")
		return nil
	}
	return o.Console.Result(o.Console.ResultStyle().Schedules(rows))
}

func (o *options) delete(ctx context.Context, id string) error {
	err := runs.ErrNotFound
	if !o.Conn.Unused() {
		if err = o.Conn.Connect(ctx); err == nil {
			err = o.Conn.Runs.DeleteSchedule(ctx, id)
		}
	}
	if errors.Is(err, runs.ErrNotFound) {
		return exit.Usagef("there is no schedule %s in %s: see those there with %s", view.Quote(id), o.Conn.Place(), o.Hints.Command("schedule list", nil))
	}
	if err == nil {
		o.Console.Note("Deleted the schedule " + id + ".")
	}
	return err
}
