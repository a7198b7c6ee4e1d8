package runs

import (
	"context"
	"fmt"

	"github.com/planward/planward/workflows"
	"go.temporal.io/api/workflowservice/v1"
)

const (
	// PageRuns is how many runs a page has, unless many of Temporal's rows are child runs.
	PageRuns = 25
	// maxPageCalls bounds the search for a page among executions that do not count.
	maxPageCalls = 100
)

// A Page is some runs, in the order of Temporal's list, without child runs.
type Page struct {
	Runs []Execution
	// Next is the cursor of the following page. It is empty on the last.
	Next []byte
}

// Page lists runs from a cursor, or from the start with none: those still going,
// then the others by their end. It costs one page of Temporal's list, unless
// most of that is child runs.
func (c *Client) Page(ctx context.Context, cursor []byte) (Page, error) {
	return c.page(ctx, "ExecutionStatus != 'ContinuedAsNew'", cursor, func(Execution) bool { return true })
}

// Waiting is Page for the runs that wait for a person. It reads only open executions.
func (c *Client) Waiting(ctx context.Context, cursor []byte) (Page, error) {
	return c.page(ctx, "ExecutionStatus = 'Running'", cursor, func(e Execution) bool {
		return e.Phase == workflows.AwaitingApproval || e.Phase == workflows.AwaitingAnswer
	})
}

func (c *Client) page(ctx context.Context, filter string, cursor []byte, keep func(Execution) bool) (Page, error) {
	page, seen := Page{Next: cursor}, map[string]bool{}
	// Each further call asks for more, as the runs that count are then few among the others.
	for calls, size := 0, int32(PageRuns); calls < maxPageCalls; calls, size = calls+1, min(2*size, 8*PageRuns) {
		listed, err := c.Temporal.ListWorkflow(ignoreMissingKeys(ctx), &workflowservice.ListWorkflowExecutionsRequest{
			Query: ours + filter, PageSize: size, NextPageToken: page.Next,
		})
		if err != nil {
			return Page{}, fmt.Errorf("list runs: %w", err)
		}
		for _, info := range listed.GetExecutions() {
			e := execution(info)
			if seen[e.ID] || e.Parent != "" {
				continue
			}
			if e = c.corrected(ctx, e); keep(e) {
				seen[e.ID], page.Runs = true, append(page.Runs, e)
			}
		}
		if page.Next = listed.GetNextPageToken(); len(page.Next) == 0 || len(page.Runs) >= PageRuns/2 {
			break
		}
	}
	return page, nil
}
