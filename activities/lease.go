package activities

import (
	"context"
	"errors"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool/lease"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
)

// newLease returns the lease of a write's attempt. Its first check fails if the run has
// recalled the write. Later ones do not, as the write may be half sent by then.
func newLease(ctx context.Context) *lease.Lease {
	info, service, begun := activity.GetInfo(ctx), activity.GetClient(ctx).WorkflowService(), false
	// activity.RecordHeartbeat may hold a heartbeat back, and never says how it was answered.
	request := &workflowservice.RecordActivityTaskHeartbeatRequest{Namespace: info.Namespace, TaskToken: info.TaskToken}
	return lease.New(func(ctx context.Context) (err error) {
		if request.Details, err = converter.GetDefaultDataConverter().ToPayloads(wire.Trail{Sending: true}); err != nil {
			return err
		}
		// Once the time-out has passed with no heartbeat, no answer could be a yes.
		ctx, cancel := context.WithTimeout(ctx, max(info.HeartbeatTimeout, 2*lease.Term))
		defer cancel()
		for {
			reply, err := service.RecordActivityTaskHeartbeat(ctx, request)
			switch {
			case err == nil && reply.GetCancelRequested() && !begun:
				return errRecalled
			case err == nil:
				begun = true
				return nil
			case abandoned(err):
				return err
			}
			select {
			case <-ctx.Done():
				return errors.Join(errors.New("the Temporal server did not confirm it"), err)
			case <-time.After(100 * time.Millisecond):
			}
		}
	}, info.Deadline)
}
