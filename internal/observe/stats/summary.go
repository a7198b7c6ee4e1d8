package stats

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
	"go.temporal.io/api/serviceerror"
	"golang.org/x/sync/errgroup"
)

const (
	// readers bounds the runs that are read at once.
	readers     = 8
	readTimeout = time.Minute
)

// A Ratio is a figure with the counts behind it.
type Ratio struct {
	// Value is nil while the denominator is zero.
	Value       *float64 `json:"value"`
	Numerator   int      `json:"numerator"`
	Denominator int      `json:"denominator"`
}

func (r *Ratio) add(numerator, denominator int) {
	r.Numerator, r.Denominator = r.Numerator+numerator, r.Denominator+denominator
	if r.Denominator > 0 {
		r.Value = new(float64(r.Numerator) / float64(r.Denominator))
	}
}

// A Summary holds the figures of the runs that ended since some time.
type Summary struct {
	Since              time.Time `json:"since"`
	Runs               int       `json:"runs"`
	ReplansPerRun      Ratio     `json:"replans_per_run"`
	BudgetExhaustion   Ratio     `json:"budget_exhaustion_rate"`
	SearchesPerFinding Ratio     `json:"searches_per_finding"`
	CitationPass       Ratio     `json:"citation_pass_rate"`
	// Exhausted counts the runs that each limit cut short.
	Exhausted map[string]int `json:"exhausted"`
	// UnreadReports counts the research reports that are missing from the last two
	// figures, and WhyUnread is the cause for one of them.
	UnreadReports int    `json:"unread_reports"`
	WhyUnread     string `json:"-"`
}

func NewSummary(since time.Time) *Summary {
	return &Summary{Since: since.UTC(), Exhausted: map[string]int{}}
}

func (s *Summary) add(c Counts, unread error) {
	s.Runs++
	cutShort := 0
	if c.Exhausted != "" {
		cutShort = 1
		s.Exhausted[c.Exhausted]++
	}
	s.ReplansPerRun.add(c.Replans, 1)
	s.BudgetExhaustion.add(cutShort, 1)
	s.SearchesPerFinding.add(c.Searches, c.Findings)
	s.CitationPass.add(c.Passed, c.Checked)
	if unread != nil {
		s.UnreadReports, s.WhyUnread = s.UnreadReports+1, unread.Error()
	}
}

// Gather adds the runs that Temporal still holds. It needs no worker.
func (s *Summary) Gather(ctx context.Context, client *runs.Client, blobs *blob.Store) error {
	var mu sync.Mutex
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(readers)
	for e, err := range client.Ended(ctx, s.Since) {
		reading.Go(func() error {
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			status, err := result(ctx, client, e)
			switch {
			// Retention may remove a run that was just listed.
			case errors.Is(err, runs.ErrNotFound), errors.As(err, new(*serviceerror.NotFound)):
			case err != nil:
				return fmt.Errorf("read run %s: %w", e.ID, err)
			case status != nil:
				counts, unread := Measure(ctx, status, blobs)
				mu.Lock()
				defer mu.Unlock()
				s.add(counts, unread)
			}
			return nil
		})
	}
	return reading.Wait()
}

// result returns nil for an execution that does not count.
func result(ctx context.Context, client *runs.Client, e runs.Execution) (*workflows.Status, error) {
	input, err := client.FirstInput(ctx, e.ID, e.RunID)
	if err != nil || KindOf(input, e.Parent != "") != Run {
		return nil, err
	}
	status := &workflows.Status{}
	return status, client.Temporal.GetWorkflow(ctx, e.ID, e.RunID).Get(ctx, status)
}
