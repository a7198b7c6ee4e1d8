package runs

import (
	"context"
	"fmt"

	"github.com/planward/planward/workflows"
	"go.temporal.io/api/workflowservice/v1"
)

const (
	pageRuns = 50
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
	return c.page(ctx, "ExecutionStatus != 'ContinuedAsNew'", pageRuns, cursor, func(Execution) bool { return true })
}

// Waiting is Page for the runs that wait for a person. It reads only open executions.
func (c *Client) Waiting(ctx context.Context, cursor []byte) (Page, error) {
	return c.page(ctx, "ExecutionStatus = 'Running'", 4*pageRuns, cursor, func(e Execution) bool {
		return e.Phase == workflows.AwaitingApproval || e.Phase == workflows.AwaitingAnswer
	})
}

func (c *Client) page(ctx context.Context, filter string, size int32, cursor []byte, keep func(Execution) bool) (Page, error) {
	page, seen := Page{Next: cursor}, map[string]bool{}
	for range maxPageCalls {
		listed, err := c.Temporal.ListWorkflow(ignoreMissingKeys(ctx), &workflowservice.ListWorkflowExecutionsRequest{
			Query: "WorkflowType = '" + workflows.WorkflowType + "' AND " + filter, PageSize: size, NextPageToken: page.Next,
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
		if page.Next = listed.GetNextPageToken(); len(page.Next) == 0 || len(page.Runs) >= pageRuns/2 {
			break
		}
	}
	return page, nil
}
