package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/writelog"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/proxy"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
)

// Grace is how long a blob is safe after it was last put. A blob is put before
// any history names it, and clocks and the server's list of runs may be behind.
const Grace = 24 * time.Hour

// A Job is one pruning of a namespace and its store.
type Job struct {
	Namespace
	Store *blob.Store
	// OwnsStore is true if the namespace uses the store without having enlisted.
	OwnsStore bool
	// EndedBefore, if set, has the executions that ended before it deleted. The server
	// fixes an execution's last day when it ends, and would keep them all the same.
	EndedBefore time.Time
	DryRun      bool
}

// A Report says what a Job deleted, or would have.
type Report struct {
	DryRun     bool  `json:"dry_run"`
	Executions int   `json:"executions_deleted"`
	Blobs      int   `json:"blobs_deleted"`
	Bytes      int64 `json:"bytes_deleted"`
	// Named and Recent count the blobs that are kept, by the reason.
	Named  int `json:"blobs_named"`
	Recent int `json:"blobs_recent"`
}

// Run deletes nothing unless it could read all that is to stay.
func (j Job) Run(ctx context.Context) (Report, error) {
	report, cutoff := Report{DryRun: j.DryRun}, time.Now().Add(-Grace)
	blobs, expired, named, err := j.survey(ctx)
	if err != nil {
		return report, fmt.Errorf("nothing was deleted: %w", err)
	}
	if report.Executions = len(expired); len(expired) > 0 && !j.DryRun {
		if err := j.delete(ctx, expired); err != nil {
			return report, err
		}
		// One of them may have been resumed meanwhile, by a run that names its blobs.
		if named, err = j.mark(ctx, blobs, nil); err != nil {
			return report, fmt.Errorf("old runs were deleted, but no blob: %w", err)
		}
	}
	for _, b := range blobs {
		old := b.Written.Before(cutoff)
		if old && !named[b.Hash] && !j.DryRun {
			if old, err = j.Store.DeleteIfOlder(ctx, b.Hash, cutoff); err != nil {
				return report, err
			}
		}
		switch {
		case named[b.Hash]:
			report.Named++
		case old:
			report.Blobs, report.Bytes = report.Blobs+1, report.Bytes+b.Bytes
		default:
			report.Recent++
		}
	}
	if j.DryRun {
		return report, nil
	}
	if err := writelog.Prune(ctx, j.Store); err != nil {
		return report, fmt.Errorf("forget old writes: %w", err)
	}
	return report, nil
}

func (j Job) survey(ctx context.Context) (blobs []blob.Info, expired []execution, named map[string]bool, err error) {
	if blobs, err = j.Store.List(ctx); err != nil {
		return nil, nil, nil, err
	}
	if !j.EndedBefore.IsZero() {
		err = j.eachListed(ctx, func(info *workflowpb.WorkflowExecutionInfo) {
			if ended := info.GetCloseTime(); ended != nil && ended.AsTime().Before(j.EndedBefore) {
				expired = append(expired, executionOf(info.GetExecution()))
			}
		})
	}
	if err == nil {
		named, err = j.mark(ctx, blobs, expired)
	}
	return blobs, expired, named, err
}

// delete returns once the executions are gone, which the server sees to in the background.
func (j Job) delete(ctx context.Context, executions []execution) error {
	for _, e := range executions {
		_, err := j.Service.DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{Namespace: j.Name, WorkflowExecution: e.proto()})
		if err != nil && !isNotFound(err) {
			return fmt.Errorf("delete run %q: %w", e.id, err)
		}
	}
	for _, e := range executions {
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
			_, err := j.Service.DescribeWorkflowExecution(ignoreMissingKeys(ctx), &workflowservice.DescribeWorkflowExecutionRequest{Namespace: j.Name, Execution: e.proto()})
			if isNotFound(err) {
				break
			}
			if ctx.Err() != nil || time.Now().After(deadline) {
				return errors.Join(fmt.Errorf("the server has yet to delete run %q, so no blob was deleted: prune again later", e.id), err)
			}
		}
	}
	return nil
}

// mark returns the blobs that a history, a schedule or a record names, directly or
// through other blobs.
func (j Job) mark(ctx context.Context, blobs []blob.Info, skip []execution) (map[string]bool, error) {
	if len(blobs) == 0 {
		return nil, nil
	}
	users, err := j.users(ctx)
	if err != nil {
		return nil, err
	}
	named := make(map[string]bool, len(blobs))
	for _, b := range blobs {
		named[b.Hash] = false
	}
	var unsearched []string
	search := func(data []byte) error {
		return findHashes(data, func(hash string) {
			if already, stored := named[hash]; stored && !already {
				named[hash], unsearched = true, append(unsearched, hash)
			}
		}, 0)
	}
	for _, n := range users {
		err := n.walk(ctx, skip, func(read reader) error {
			return read(ctx, func(part proto.Message) error { return searchPayloads(ctx, part, search) })
		})
		if err != nil {
			return nil, err
		}
	}
	if err := j.Store.EachRecord(ctx, search); err != nil {
		return nil, err
	}
	for ; len(unsearched) > 0; unsearched = unsearched[1:] {
		data, err := j.Store.Get(ctx, unsearched[0])
		if err == nil {
			err = search(data)
		}
		if err != nil {
			return nil, err
		}
	}
	return named, nil
}

func searchPayloads(ctx context.Context, part proto.Message, search func([]byte) error) error {
	return proxy.VisitPayloads(ctx, part, proxy.VisitPayloadsOptions{
		Visitor: func(_ *proxy.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
			for _, p := range payloads {
				if err := search(p.GetData()); err != nil {
					return nil, err
				}
			}
			return payloads, nil
		},
	})
}
