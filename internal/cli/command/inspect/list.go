// Package inspect has the commands that read runs and change nothing: list,
// show, audit and stats.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/observe/stats"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

var Phases = []workflows.Phase{
	workflows.Planning, workflows.AwaitingApproval, workflows.Running, workflows.AwaitingAnswer,
	workflows.Completed, workflows.Partial, workflows.Unreachable, workflows.Declined, workflows.Rejected, workflows.Expired, workflows.Canceled,
	runs.Failed, runs.Terminated, runs.TimedOut, runs.Encrypted,
}

type listOptions struct {
	*command.Deps
	json     bool
	statuses []string
	limit    int
}

func NewList(d *command.Deps) *cobra.Command {
	o := &listOptions{Deps: d}
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List runs",
		Long:    "List runs, newest first. If there are more than --limit, runs in progress take priority.",
		Example: d.Hints.Examples("list", "list --status awaiting_approval,awaiting_answer --json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print a JSON list")
	cmd.Flags().StringSliceVar(&o.statuses, "status", nil, "only runs with one of these `statuses`")
	cmd.Flags().IntVar(&o.limit, "limit", 50, "maximum number of runs to list; 0 lists all")
	return cmd
}

func (o *listOptions) run(ctx context.Context) error {
	if o.limit < 0 {
		return exit.Usagef("--limit is %d: give a number of runs, or 0 for all", o.limit)
	}
	phases, err := ParsePhases(o.statuses)
	if err != nil {
		return err
	}
	rows := []runs.Execution{}
	if !o.Conn.Unused() {
		if err := o.Conn.Connect(ctx); err != nil {
			return err
		}
		if rows, err = o.Conn.Runs.List(ctx, phases, o.limit); err != nil {
			return err
		}
	}
	if o.limit > 0 && len(rows) == o.limit {
		defer o.Console.Note(fmt.Sprintf("Stopped at --limit %d; --limit 0 lists all.", o.limit))
	}
	switch {
	case o.json:
		return o.Console.JSON(rows)
	case len(rows) == 0 && len(phases) > 0:
		o.Console.Note("No runs with that status in " + o.Conn.Place() + ".")
	case len(rows) == 0:
		o.Console.Note("No runs in " + o.Conn.Place() + ".")
		if where := strings.TrimSpace(o.Conn.WhereRunsLive()); where != "" {
			o.Console.Note(where)
		}
	default:
		return o.Console.Result(o.Console.ResultStyle().Runs(rows))
	}
	return nil
}

func ParsePhases(statuses []string) (phases []workflows.Phase, _ error) {
	for _, status := range statuses {
		if !slices.Contains(Phases, workflows.Phase(status)) {
			return nil, exit.Usagef("%q is not a status: use any of %v", status, Phases)
		}
		phases = append(phases, workflows.Phase(status))
	}
	return phases, nil
}

type statsOptions struct {
	*command.Deps
	json  bool
	since string
}

func NewStats(d *command.Deps) *cobra.Command {
	o := &statsOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Show statistics about past runs",
		Long: `Print replans per run, the budget-exhaustion rate, searches per finding and the
citation pass rate, over the runs that have ended. Each run counts once, as it
first ended, with its children. It needs no worker.`,
		Example: d.Hints.Examples("stats", "stats --since 12h --json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().StringVar(&o.since, "since", "30d", "count the runs that ended since `when`: an age such as 7d or 12h, or a date")
	cmd.Flags().BoolVar(&o.json, "json", false, "print a JSON object")
	return cmd
}

func (o *statsOptions) run(ctx context.Context) error {
	since, err := parseSince(o.since, time.Now())
	if err != nil {
		return err
	}
	summary := stats.NewSummary(since)
	if !o.Conn.Unused() {
		if err := o.Conn.Connect(ctx); err != nil {
			return err
		}
		blobs, err := o.Project.OpenBlobs(ctx)
		if err != nil {
			return err
		}
		defer blobs.Close()
		if err := summary.Gather(ctx, o.Conn.Runs, blobs); err != nil {
			return err
		}
	}
	if summary.UnreadReports > 0 {
		defer o.Console.Note("The research figures leave out " + view.Count(summary.UnreadReports, "report") +
			". Pass the workers' --config, to reach their blob store. One cause: " + summary.WhyUnread)
	}
	return o.Console.Show(o.json, summary, o.Console.ResultStyle().Stats(o.Conn.Place(), summary))
}

// parseSince reads an age, a local date or an RFC 3339 time.
func parseSince(text string, now time.Time) (time.Time, error) {
	since, err := time.ParseInLocation(time.DateOnly, text, now.Location())
	if err != nil {
		since, err = time.Parse(time.RFC3339, text)
	}
	if age, notAge := time.ParseDuration(text); notAge == nil {
		since, err = now.Add(-age), nil
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, notDays := strconv.ParseUint(number, 10, 16); notDays == nil {
			since, err = now.AddDate(0, 0, -int(days)), nil
		}
	}
	switch {
	case err != nil:
		return since, exit.Usagef("--since is %q: give an age such as 30d or 12h, or a date such as %s", text, now.Format(time.DateOnly))
	case !since.Before(now):
		return since, exit.Usagef("--since is %q, which is not in the past: give an age such as 30d, or an earlier date", text)
	case since.Unix() < 0:
		// Temporal's times do not go back further.
		return time.Unix(0, 0), nil
	}
	return since, nil
}
