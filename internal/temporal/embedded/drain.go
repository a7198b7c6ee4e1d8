package embedded

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/common/primitives"
	"google.golang.org/grpc"
)

// settleFor is how long open polls get to take the tasks on their way to them.
// A poll cut off just as it is given a task loses it until a time-out.
const settleFor = 150 * time.Millisecond

// A drain ends the calls that wait, which would hold up a host that is
// leaving. Their clients send them again, to the next host.
type drain struct {
	leaving atomic.Bool
	polls   atomic.Int64
	cut     context.Context
	cutNow  context.CancelFunc
}

func newDrain() *drain {
	d := &drain{}
	d.cut, d.cutNow = context.WithCancel(context.Background())
	return d
}

func (d *drain) run() {
	d.leaving.Store(true)
	for deadline := time.Now().Add(settleFor); d.polls.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	d.cutNow()
}

func (d *drain) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	moving := serviceerror.NewUnavailable("the embedded server is moving to another process")
	switch request.(type) {
	case *workflowservice.PollWorkflowTaskQueueRequest, *workflowservice.PollActivityTaskQueueRequest, *workflowservice.PollNexusTaskQueueRequest:
		if fromServer(request.(taskPoll)) {
			// These have no next host, and would retry Unavailable while it waits for them.
			moving = serviceerror.NewCanceled("the embedded server is stopping")
			break
		}
		d.polls.Add(1)
		defer d.polls.Add(-1)
	case *workflowservice.GetWorkflowExecutionHistoryRequest, *workflowservice.QueryWorkflowRequest,
		*workflowservice.UpdateWorkflowExecutionRequest, *workflowservice.PollWorkflowExecutionUpdateRequest,
		*workflowservice.ExecuteMultiOperationRequest:
	default:
		return next(ctx, request)
	}
	if d.leaving.Load() {
		return nil, moving
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.cut, cancel)()
	response, err := next(ctx, request)
	if err != nil && d.cut.Err() != nil {
		return nil, moving
	}
	return response, err
}

type taskPoll interface {
	GetNamespace() string
	GetTaskQueue() *taskqueue.TaskQueue
}

func fromServer(p taskPoll) bool {
	const prefix = "temporal-sys-"
	return p.GetNamespace() == primitives.SystemLocalNamespace ||
		strings.HasPrefix(p.GetTaskQueue().GetName(), prefix) ||
		strings.HasPrefix(p.GetTaskQueue().GetNormalName(), prefix)
}
