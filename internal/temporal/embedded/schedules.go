package embedded

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
)

const (
	// schedulerIdentity begins the identity under which Temporal's scheduler starts a run.
	schedulerIdentity = "temporal-scheduler-"
	// A process that has not renewed its notice for suspendedAfter is taken to be suspended.
	renewEvery, suspendedAfter = 2 * time.Second, 20 * time.Second
	// stampLength is that of the time with which the scheduler ends a run's id.
	stampLength = len("2006-01-02T15:04:05Z")
)

func renew(ctx context.Context, n presence.Notice, until <-chan struct{}) {
	ticks := time.Tick(renewEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-until:
			return
		case <-ticks:
			_ = n.Renew()
		}
	}
}

// guardSchedules refuses a start by Temporal's scheduler that must not happen.
// The scheduler runs in whichever command hosts the server, however briefly.
func (f folder) guardSchedules(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	start, ok := request.(*workflowservice.StartWorkflowExecutionRequest)
	if !ok || !strings.HasPrefix(start.GetIdentity(), schedulerIdentity) {
		return next(ctx, request)
	}
	reason, err := f.reasonToSkip(ctx, start)
	switch {
	case err != nil:
		return nil, serviceerror.NewUnavailablef("look for the schedule's open runs: %v", err)
	case reason != "":
		// The scheduler gives a time up on this type of error. It retries FailedPrecondition.
		return nil, serviceerror.NewInvalidArgumentf("%s is skipped: %s", start.GetWorkflowId(), reason)
	}
	return next(ctx, request)
}

func (f folder) reasonToSkip(ctx context.Context, start *workflowservice.StartWorkflowExecutionRequest) (string, error) {
	running := func(n presence.Notice) bool { return n.PID == os.Getpid() || n.RenewedWithin(suspendedAfter) }
	if !slices.ContainsFunc(f.notices().Live(presence.Worker), running) {
		return "no serve, worker or web is running on this data folder", nil
	}
	// A schedule that another client made has policies of its own, and so has a start by hand.
	id := start.GetWorkflowId()
	ours := start.GetWorkflowType().GetName() == workflows.WorkflowType && start.GetMemo().GetFields()[workflows.MemoGoal] != nil
	byHand := start.GetWorkflowIdReusePolicy() != enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
	prefix, due, stamped := cutStamp(id)
	if !ours || byHand || !stamped {
		return "", nil
	}
	// The scheduler has looked at the clock, but the host may have been suspended since.
	if time.Since(due) > runs.CatchUp {
		return "its time has passed", nil
	}
	// The scheduler forgets a run that it started just as the host left, and
	// never learns of one that was resumed.
	open, err := f.openRuns(ctx, prefix)
	for _, other := range open {
		if otherPrefix, _, stamped := cutStamp(other); stamped && otherPrefix == prefix && other != id {
			return other + " is still going", nil
		}
	}
	return "", err
}

// cutStamp parts a scheduled run's id into the schedule's, with its dash, and the time.
func cutStamp(id string) (prefix string, due time.Time, ok bool) {
	at := max(0, len(id)-stampLength)
	due, err := time.Parse(time.RFC3339, id[at:])
	return id[:at], due, err == nil
}

// openRuns returns the open workflows whose ids are prefix, a digit and any more.
// It reads the server's own table, as the list of runs may lag behind a crash.
func (f folder) openRuns(ctx context.Context, prefix string) (ids []string, err error) {
	db, err := f.openDatabase()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, `SELECT workflow_id FROM current_executions
		WHERE shard_id = 1 AND namespace_id = (SELECT id FROM namespaces WHERE name = ?1)
		AND workflow_id > ?2 || '0' AND workflow_id < ?2 || ':' AND status IN (?3, ?4)`,
		namespace, prefix, int(enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING), int(enumspb.WORKFLOW_EXECUTION_STATUS_PAUSED))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
