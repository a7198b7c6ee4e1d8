package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A schedule's zone must resolve where the system has no zone files.

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type scheduleOptions struct {
	applyOptions
	cron, timezone string
}

func (a *app) scheduleCommand() *cobra.Command {
	var o scheduleOptions
	command := &cobra.Command{
		Use:   "schedule PLAN",
		Short: "Run a saved plan on a cron line",
		Long: `Run a saved plan on a cron line, as a Temporal Schedule. You approve that exact plan
once, here; a run that revises its writes waits for a person. A time is skipped
while the last run is still going. It fires only while serve, worker or web is running.`,
		Example: a.examples(`schedule report.yaml --cron "0 9 * * MON-FRI" --timezone Europe/Paris`,
			`schedule sweep.yaml --cron @hourly --id sweep --var folder=inbox --yes`, "schedule list", "schedule delete sweep"),
		Args: positional,
		RunE: func(c *cobra.Command, args []string) error { return a.schedule(c.Context(), args[0], o) },
	}
	flags := command.Flags()
	flags.StringVar(&o.cron, "cron", "", "`when` to run: five cron fields, @hourly, @daily or \"@every 10m\"")
	flags.StringVar(&o.timezone, "timezone", "UTC", "IANA time `zone` of the cron line")
	flags.StringVar(&o.id, "id", "", "`id` of the schedule (default the file's name)")
	flags.BoolVarP(&o.yes, "yes", "y", false, "approve the plan without being asked")
	flags.StringVar(&o.by, "by", "", "`name` to record with the approval (default your user name)")
	o.addVars(command)
	addLimits(command, &o.limits)
	command.AddCommand(a.scheduleListCommand(), a.scheduleDeleteCommand())
	return command
}

func (a *app) schedule(ctx context.Context, path string, o scheduleOptions) error {
	if strings.TrimSpace(o.cron) == "" {
		return usagef(`--cron is missing: say when to run, as in --cron "0 9 * * MON-FRI"`)
	}
	if err := runs.CheckCron(o.cron); err != nil {
		return err
	}
	zone, err := time.LoadLocation(o.timezone)
	if err != nil || o.timezone == "Local" {
		return usagef("%q is not a time zone: use an IANA name, such as Europe/Paris or UTC", o.timezone)
	}
	saved, err := a.checkPlan(ctx, path, o.applyOptions, a.cluster == nil, true)
	if err != nil {
		return err
	}
	// The one approval is of this plan. A revision must not approve itself.
	saved.input.AutoApprove = false
	proposal, err := a.scheduledVersion(ctx, saved)
	if err != nil {
		return err
	}
	style := a.console.Style()
	if o.yes || !a.console.Interactive() {
		a.console.Print(style.Proposal(proposal) + "\n")
		if !o.yes {
			return usagef("there is no terminal to ask on: add --yes to approve this plan for every scheduled run")
		}
	} else {
		a.console.Present(style.Proposal(proposal) + "\n")
		if !a.confirm(ctx, fmt.Sprintf("Approve it for every run at %q (%s)?", o.cron, o.timezone)) {
			a.console.Note("Nothing was scheduled.")
			return cmp.Or(ctx.Err(), error(outcome(workflows.Rejected)))
		}
	}
	saved.input.Approved = &workflows.Approve{Digest: proposal.Version.Digest, By: o.person()}
	saved.input.ApprovedWrites = proposal.Version.WriteTools
	if saved.input.Settings, err = a.settings(a.queue); err != nil {
		return err
	}
	// This command will be gone by then, so a run must not look for a worker with its very config.
	delete(saved.input.Settings, fingerprint.Config)
	if err := a.connect(ctx); err != nil {
		return err
	}
	s := runs.Schedule{ID: cmp.Or(o.id, saved.stem()), Goal: saved.plan.Goal, Cron: o.cron, Timezone: o.timezone, By: o.person()}
	err = a.runs.CreateSchedule(ctx, s, a.queue, saved.input)
	if errors.Is(err, runs.ErrInUse) {
		return usagef("the schedule %s exists: choose another --id, or first run %s", view.Quote(s.ID), a.command("schedule delete", []string{s.ID}))
	}
	if err != nil {
		return err
	}
	switch next, err := a.runs.NextTime(ctx, s.ID); {
	case err != nil:
		a.console.Note("Its next time could not be read: " + err.Error())
	case next.IsZero():
		if err := a.runs.DeleteSchedule(ctx, s.ID); err != nil {
			return fmt.Errorf("the schedule %s never fires, and could not be deleted: %w", view.Quote(s.ID), err)
		}
		return usagef("--cron %q never fires, so nothing was scheduled: check its day and month", o.cron)
	default:
		a.console.Note("Next run: " + next.In(zone).Format("Mon 2006-01-02 15:04:05 MST"))
	}
	a.console.Note("Scheduled. It fires only while serve, worker or web is running.")
	return a.console.Result(view.Text(s.ID) + "\n")
}

// confirm asks a question that only a typed yes agrees to.
func (a *app) confirm(ctx context.Context, question string) bool {
	reply, _ := a.console.Ask(ctx, a.console.Style().Prompt(question, "yes", "no"))
	return strings.EqualFold(reply, "y") || strings.EqualFold(reply, "yes")
}

// scheduledVersion returns a saved plan as its runs will see it. Only a
// cluster's worker knows that cluster's tools, so there it is asked.
func (a *app) scheduledVersion(ctx context.Context, saved savedPlan) (view.Proposal, error) {
	if a.cluster != nil {
		return a.draft(ctx, runs.Start{ID: newID("check " + saved.stem()), Queue: a.queue, Goal: saved.plan.Goal, Input: saved.input}, followOptions{})
	}
	var writeTools []string
	for _, step := range saved.plan.Steps {
		for _, call := range append([]plan.Step{step}, step.Steps...) {
			if call.Tool != "" && saved.context.Tools[call.Tool].Writes() && !slices.Contains(writeTools, call.Tool) {
				writeTools = append(writeTools, call.Tool)
			}
		}
	}
	return view.Proposal{
		Status: workflows.Status{Limits: saved.context.Limits},
		Version: workflows.Version{
			Digest: saved.plan.Digest(), Plan: saved.plan, Warnings: saved.warnings, Estimate: plan.Measure(saved.plan, saved.context),
			WriteTools: writeTools,
		},
	}, nil
}

func (a *app) scheduleListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "list",
		Short:   "List schedules",
		Example: a.examples("schedule list", "schedule list --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.listSchedules(c.Context(), asJSON) },
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON list")
	return command
}

func (a *app) listSchedules(ctx context.Context, asJSON bool) error {
	rows := []view.ScheduleRow{}
	if !a.unused() {
		if err := a.connect(ctx); err != nil {
			return err
		}
		found, err := a.runs.Schedules(ctx)
		if err != nil {
			return err
		}
		for _, s := range found {
			rows = append(rows, view.ScheduleRow(s))
		}
	}
	if asJSON {
		return a.printJSON(rows)
	}
	if len(rows) == 0 {
		a.console.Note("No schedules in " + a.place() + ".")
		return nil
	}
	return a.console.Result(a.console.ResultStyle().Schedules(rows))
}

func (a *app) scheduleDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "delete ID",
		Short:   "Delete a schedule, and leave its runs as they are",
		Example: a.examples("schedule delete sweep"),
		Args:    positional,
		RunE: func(c *cobra.Command, args []string) error {
			err := runs.ErrNotFound
			if !a.unused() {
				if err = a.connect(c.Context()); err == nil {
					err = a.runs.DeleteSchedule(c.Context(), args[0])
				}
			}
			if errors.Is(err, runs.ErrNotFound) {
				return usagef("there is no schedule %s in %s: see those there with %s", view.Quote(args[0]), a.place(), a.command("schedule list", nil))
			}
			if err == nil {
				a.console.Note("Deleted the schedule " + args[0] + ".")
			}
			return err
		},
	}
}
