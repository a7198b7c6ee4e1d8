package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/planward/planward/internal/cli/doctor"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type doctorOptions struct {
	json    bool
	timeout time.Duration
}

func (a *app) doctorCommand() *cobra.Command {
	var o doctorOptions
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, models, tools and server",
		Long: `Check all that a run needs, and say how to mend each fault. Each model is asked to
plan a small sample job and to call a sample tool. It also makes one call to the
embeddings and to the search service, and starts the MCP servers to list their
tools. It calls none of your tools.

It exits 0 if all is sound or has only warnings, 2 for a fault in the config,
and 1 for any other.`,
		Example: a.examples("doctor", "doctor --address localhost:7233 --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.doctor(c.Context(), o) },
	}
	command.Flags().BoolVar(&o.json, "json", false, "print the checks as JSON")
	command.Flags().DurationVar(&o.timeout, "timeout", time.Minute, "the longest `duration` to wait for the checks, which all run at once")
	return command
}

func (a *app) doctor(ctx context.Context, o doctorOptions) error {
	if o.timeout <= 0 {
		return usagef("--timeout is %s: give a duration such as 30s", o.timeout)
	}
	options := doctor.Options{
		ConfigFile: a.configFile, DataDir: a.folder(), Queue: a.queue, Timeout: o.timeout, Log: a.log, OpenBlobs: a.openBlobs,
		Connect: func(ctx context.Context) (*runs.Client, error) {
			err := a.connect(ctx)
			return a.runs, err
		},
	}
	if a.cluster != nil {
		options.Cluster = a.place()
	}
	if a.console.Animated() {
		a.console.Draw(func(view.Style, int) []string { return []string{"Checking…"} })
	}
	checks := doctor.Run(ctx, options)
	if err := ctx.Err(); err != nil {
		return err
	}
	count, inConfig := map[string]int{}, false
	for _, c := range checks {
		count[c.Status]++
		inConfig = inConfig || c.Status == view.CheckFault && c.Kind == doctor.KindConfig
	}
	faults := count[view.CheckFault]
	var err error
	if o.json {
		err = a.printJSON(struct {
			OK     bool         `json:"ok"`
			Checks []view.Check `json:"checks"`
		}{faults == 0, checks})
	} else {
		err = a.console.Result(a.console.ResultStyle().Checks(checks))
	}
	switch {
	case err != nil:
		return err
	case inConfig:
		return usagef("%s to mend, beginning with the config", view.Count(faults, "fault"))
	case faults > 0:
		return fmt.Errorf("%s to mend", view.Count(faults, "fault"))
	case count[view.CheckWarning] > 0:
		a.console.Note("No faults, and " + view.Count(count[view.CheckWarning], "warning") + ".")
	default:
		a.console.Note("All is sound.")
	}
	return nil
}
