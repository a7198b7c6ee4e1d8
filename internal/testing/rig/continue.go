package rig

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/testbed"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// Fill takes the history past the 4 MiB at which the server suggests
// continue-as-new, with signals that the run lists as ignored under "filler".
func (run *Run) Fill() {
	run.rig.t.Helper()
	for range 9 {
		run.Signal("filler", strings.Repeat("x", 480<<10))
	}
}

// Continue makes a run that has no call in flight continue as new, and waits until it has.
func (run *Run) Continue() {
	run.rig.t.Helper()
	before := run.RunID()
	run.Fill()
	Until(run.rig.t, "continue-as-new", func() bool {
		if run.RunID() != before {
			return true
		}
		// The server does not count the events that came with the latest workflow task.
		// The run may continue, and even end, before this one arrives.
		err := run.rig.Client.SignalWorkflow(run.rig.t.Context(), run.ID, "", "filler", nil)
		if err != nil && run.RunID() == before {
			run.rig.must(err)
		}
		return false
	})
}

// ContinueAndStop is like Continue, but stops the worker as the run continues, so
// that the new execution has had no task. The worker must be in this process.
func (run *Run) ContinueAndStop() {
	r, started, stopped := run.rig, make(chan struct{}), make(chan struct{})
	r.t.Helper()
	r.Change(func(o *Options) {
		o.BeforeContinue = sync.OnceFunc(func() {
			go func() {
				defer close(stopped)
				<-started
				r.StopWorker()
			}()
			for r.polls.Load() > 0 && r.t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
		})
	})
	// A signal that came during the last task would send it back to the stopped worker.
	r.StopWorker()
	run.Fill()
	run.Signal("filler", nil)
	r.StartWorker()
	close(started)
	select {
	case <-stopped:
	case <-time.After(testbed.Patience):
		r.t.Fatal("the run did not continue as new")
	}
}

func (r *Rig) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if _, poll := request.(*workflowservice.PollWorkflowTaskQueueRequest); poll {
		r.polls.Add(1)
		defer r.polls.Add(-1)
	}
	completed, _ := request.(*workflowservice.RespondWorkflowTaskCompletedRequest)
	for _, command := range completed.GetCommands() {
		r.mu.Lock()
		hook := r.options.BeforeContinue
		r.mu.Unlock()
		if hook != nil && command.GetContinueAsNewWorkflowExecutionCommandAttributes() != nil {
			hook()
		}
	}
	err := invoke(ctx, method, request, reply, conn, options...)
	lose := func(task *workflowservice.PollActivityTaskQueueResponse) bool {
		return task.GetActivityType().GetName() == wire.SendWrite && r.loseWrite.Swap(false)
	}
	switch reply := reply.(type) {
	case *workflowservice.PollActivityTaskQueueResponse:
		if lose(reply) {
			reply.Reset()
		}
	case *workflowservice.RespondWorkflowTaskCompletedResponse:
		reply.ActivityTasks = slices.DeleteFunc(reply.ActivityTasks, lose)
	}
	return err
}

// LoseNextWrite drops the next attempt at a write on its way from the server to the worker.
func (r *Rig) LoseNextWrite() {
	r.loseWrite.Store(true)
}
