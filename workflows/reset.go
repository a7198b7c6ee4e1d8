package workflows

import (
	"cmp"

	"go.temporal.io/sdk/workflow"
)

// A Temporal reset replays the start of a history under a new run id, and forgets the
// rest, with any write that it held. These functions let a run notice that.

// originalRun is the Temporal run id that this execution began with. Unlike the
// current one, it is the same in the replay that follows a reset.
func originalRun(ctx workflow.Context) string {
	info := workflow.GetInfo(ctx)
	return cmp.Or(info.OriginalRunID, info.WorkflowExecution.RunID)
}

// currentRun returns the Temporal run id. It is recorded, as a reset replays the earlier events under a new one.
func currentRun(ctx workflow.Context) (id string) {
	_ = workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: "note the run id"}, func(ctx workflow.Context) any {
		return workflow.GetInfo(ctx).WorkflowExecution.RunID
	}).Get(&id)
	return id
}

// everReset reports whether this execution, or one before it, was reset.
func (o *origin) everReset(ctx workflow.Context) bool {
	return currentRun(ctx) != originalRun(ctx) || o.WasReset
}

// trustedRun names the Temporal run in which a write is known to be new. After a reset there is none.
func (o *origin) trustedRun(ctx workflow.Context) string {
	if o.WasReset {
		return ""
	}
	return originalRun(ctx)
}
