package workflows

import "go.temporal.io/sdk/workflow"

// The changes to the workflow that a released history must not meet in its replay.
const (
	changeRecall        = "recall-unsent-writes"
	changeLastingDoubt  = "doubt-outlasts-retry"
	changeSendWrite     = "writes-leave-a-trail"
	changeAwaitLease    = "await-lease"
	changeResetRechecks = "progress-resets-rechecks"
)

// has reports whether this execution runs with a change.
func has(ctx workflow.Context, change string) bool {
	return workflow.GetVersion(ctx, change, workflow.DefaultVersion, 1) == 1
}
