package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/observe/stats"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type statsOptions struct {
	json  bool
	since string
}

func (a *app) statsCommand() *cobra.Command {
	var o statsOptions
	command := &cobra.Command{
		Use:   "stats",
		Short: "Say how well past runs went",
		Long: `Print replans per run, the budget-exhaustion rate, searches per finding and the
citation pass rate, over the runs that have ended. Each run counts once, as it
first ended, with its children. It needs no worker.`,
		Example: a.examples("stats", "stats --since 12h --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.stats(c.Context(), o) },
	}
	command.Flags().StringVar(&o.since, "since", "30d", "count the runs that ended since `when`: an age such as 7d or 12h, or a date")
	command.Flags().BoolVar(&o.json, "json", false, "print a JSON object")
	return command
}

func (a *app) stats(ctx context.Context, o statsOptions) error {
	since, err := parseSince(o.since, time.Now())
	if err != nil {
		return err
	}
	summary := stats.NewSummary(since)
	if !a.unused() {
		if err := a.connect(ctx); err != nil {
			return err
		}
		blobs, err := a.openBlobs(ctx)
		if err != nil {
			return err
		}
		defer blobs.Close()
		if err := summary.Gather(ctx, a.runs, blobs); err != nil {
			return err
		}
	}
	if summary.UnreadReports > 0 {
		defer a.console.Note("The research figures leave out " + view.Count(summary.UnreadReports, "report") +
			". Pass the workers' --config, to reach their blob store. One cause: " + summary.WhyUnread)
	}
	if o.json {
		return a.printJSON(summary)
	}
	return a.console.Result(a.console.ResultStyle().Stats(a.place(), summary))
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
		return since, usagef("--since is %q: give an age such as 30d or 12h, or a date such as %s", text, now.Format(time.DateOnly))
	case !since.Before(now):
		return since, usagef("--since is %q, which is not in the past: give an age such as 30d, or an earlier date", text)
	case since.Unix() < 0:
		// Temporal's times do not go back further.
		return time.Unix(0, 0), nil
	}
	return since, nil
}
