package runs

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/planward/planward/workflows"
	"go.temporal.io/api/workflowservice/v1"
)

// List returns the latest execution of each run, newest first, without child
// runs. With phases, only runs in one of them count. A limit of zero is none.
func (c *Client) List(ctx context.Context, phases []workflows.Phase, limit int) ([]Execution, error) {
	const query = ours + "ExecutionStatus != 'ContinuedAsNew'"
	found := []Execution{}
	seen := map[string]bool{}
	// A few rows more than the limit leave room for child runs.
	pageSize := 0
	if limit > 0 && len(phases) == 0 {
		pageSize = limit + 10
	}
	// Temporal lists open executions first, then the others by their end, so the
	// first with an id is its latest.
	for e, err := range c.executions(ignoreMissingKeys(ctx), query, pageSize) {
		if err != nil {
			return nil, err
		}
		if seen[e.ID] || e.Parent != "" {
			continue
		}
		seen[e.ID] = true
		if e = c.corrected(ctx, e); len(phases) == 0 || slices.Contains(phases, e.Phase) {
			found = append(found, e)
		}
		if limit > 0 && len(found) == limit {
			break
		}
	}
	slices.SortStableFunc(found, func(a, b Execution) int { return b.Started.Compare(a.Started) })
	return found, nil
}

// AwaitListed waits, briefly, until List shows a run as it now is. Temporal
// updates its list in the background, which a server about to stop may not reach.
func (c *Client) AwaitListed(ctx context.Context, id string) {
	eventually(ctx, func(ctx context.Context) bool {
		now, err := c.Execution(ctx, id, "")
		if err != nil {
			return true
		}
		page, err := c.Temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "RunId = " + strconv.Quote(now.RunID)})
		if err != nil || len(page.GetExecutions()) == 0 {
			return err != nil
		}
		listed := execution(page.GetExecutions()[0])
		return listed.Open == now.Open && listed.Phase == now.Phase
	})
}

func eventually(ctx context.Context, holds func(context.Context) bool) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for !holds(ctx) && Sleep(ctx, 25*time.Millisecond) {
	}
}
