package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type listOptions struct {
	json     bool
	statuses []string
	limit    int
}

var allPhases = []workflows.Phase{
	workflows.Planning, workflows.AwaitingApproval, workflows.Running, workflows.AwaitingAnswer,
	workflows.Completed, workflows.Partial, workflows.Unreachable, workflows.Declined, workflows.Rejected, workflows.Expired, workflows.Canceled,
	runs.Failed, runs.Terminated, runs.TimedOut, runs.Encrypted,
}

func (a *app) listCommand() *cobra.Command {
	var o listOptions
	command := &cobra.Command{
		Use:     "list",
		Short:   "List runs",
		Long:    "List runs, newest first. If there are more than --limit, those still going are kept.",
		Example: a.examples("list", "list --status awaiting_approval,awaiting_answer --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.list(c.Context(), o) },
	}
	command.Flags().BoolVar(&o.json, "json", false, "print a JSON list")
	command.Flags().StringSliceVar(&o.statuses, "status", nil, "only runs with one of these `statuses`")
	command.Flags().IntVar(&o.limit, "limit", 50, "most runs to list; 0 lists all")
	return command
}

func (a *app) list(ctx context.Context, o listOptions) error {
	if o.limit < 0 {
		return usagef("--limit is %d: give a number of runs, or 0 for all", o.limit)
	}
	phases, err := parsePhases(o.statuses)
	if err != nil {
		return err
	}
	rows := []view.RunRow{}
	if !a.unused() {
		if err := a.connect(ctx); err != nil {
			return err
		}
		found, err := a.runs.List(ctx, phases, o.limit)
		if err != nil {
			return err
		}
		rows = runRows(found)
	}
	if o.limit > 0 && len(rows) == o.limit {
		defer a.console.Note(fmt.Sprintf("Stopped at --limit %d; --limit 0 lists all.", o.limit))
	}
	switch {
	case o.json:
		return a.printJSON(rows)
	case len(rows) == 0 && len(phases) > 0:
		a.console.Note("No runs with that status in " + a.place() + ".")
	case len(rows) == 0:
		a.console.Note("No runs in " + a.place() + ".")
		if where := strings.TrimSpace(a.whereRunsLive()); where != "" {
			a.console.Note(where)
		}
	default:
		return a.console.Result(a.console.ResultStyle().Runs(rows))
	}
	return nil
}

func parsePhases(statuses []string) (phases []workflows.Phase, _ error) {
	for _, status := range statuses {
		if !slices.Contains(allPhases, workflows.Phase(status)) {
			return nil, usagef("%q is not a status: use any of %v", status, allPhases)
		}
		phases = append(phases, workflows.Phase(status))
	}
	return phases, nil
}

func runRows(found []runs.Execution) []view.RunRow {
	rows := make([]view.RunRow, len(found))
	for i, e := range found {
		rows[i] = view.RunRow{ID: e.ID, Goal: e.Goal, Status: e.Phase, Paused: e.Paused, Started: e.Started, Ended: e.Ended}
	}
	return rows
}

func (a *app) toolsCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "tools",
		Short:   "List the tools that plans may use",
		Long:    "List the config's tools and the built-in ones, with the effect and source of each.\nIt connects to MCP servers to ask for their tools, and calls none.",
		Example: a.examples("tools", "tools --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.tools(c.Context(), asJSON) },
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON list, with the schemas")
	return command
}

func (a *app) tools(ctx context.Context, asJSON bool) error {
	cfg, err := config.Load(a.configFile)
	if err != nil {
		return err
	}
	box, err := toolbox.OpenIn(ctx, cfg, a.folder(), nil, a.log)
	if err != nil {
		return err
	}
	defer box.Close()
	a.warnOfPrograms(cfg)
	var rows []view.ToolRow
	own, builtins := box.Catalog(), plan.Builtins(cfg.NoModelReason() == "")
	for _, name := range slices.Sorted(maps.Keys(own)) {
		rows = append(rows, view.ToolRow{Tool: own[name], Source: box.Source(name)})
	}
	for _, name := range slices.Sorted(maps.Keys(builtins)) {
		rows = append(rows, view.ToolRow{Tool: builtins[name], Source: "built in"})
	}
	if asJSON {
		return a.printJSON(rows)
	}
	return a.console.Result(a.console.ResultStyle().Tools(rows))
}
