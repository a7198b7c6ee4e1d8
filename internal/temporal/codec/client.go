package codec

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/tool"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Install has a client encrypt with keys. With nil it encrypts nothing, but
// still refuses what others have encrypted, which it would otherwise misread.
func Install(options *client.Options, keys *seal.Keys) {
	c := &connection{keys: keys, log: options.Logger}
	if c.log == nil {
		c.log = log.NewStructuredLogger(slog.Default())
	}
	dial := &options.ConnectionOptions.DialOptions
	*dial = append(slices.Clip(*dial), grpc.WithChainUnaryInterceptor(c.intercept))
}

// unreadableReason marks the error of a call, whose Go type the SDK does not keep.
const unreadableReason = "PLANWARD_UNREADABLE_PAYLOAD"

// Unreadable reports whether a call failed because its reply could not be
// decrypted. To make it again is of no use.
func Unreadable(err error) bool {
	failed, ok := errors.AsType[*serviceerror.FailedPrecondition](err)
	return ok && slices.ContainsFunc(failed.Status().Details(), func(detail any) bool {
		info, _ := detail.(*errdetails.ErrorInfo)
		return info.GetReason() == unreadableReason
	})
}

func unreadable(cause error) error {
	marked, err := status.New(codes.FailedPrecondition, cause.Error()).WithDetails(&errdetails.ErrorInfo{Reason: unreadableReason})
	if err != nil {
		return cause
	}
	return marked.Err()
}

type connection struct {
	keys *seal.Keys
	log  log.Logger
	// behind is set once another worker has been seen to seal with a key that this one lacks.
	behind atomic.Pointer[error]

	mu   sync.Mutex
	said time.Time
}

func (c *connection) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	switch request.(type) {
	case *workflowservice.PollWorkflowTaskQueueRequest, *workflowservice.PollActivityTaskQueueRequest:
		if cause := c.behind.Load(); cause != nil {
			c.logError("this worker takes no more tasks until it is started with the key", "cause", (*cause).Error())
			return unreadable(*cause)
		}
	}
	if message, ok := request.(proto.Message); ok && c.keys != nil {
		// The SDK sends the same request again when it retries, and keeps its payloads.
		message = proto.Clone(message)
		if err := sealMessage(ctx, c.keys, message); err != nil {
			return err
		}
		request = message
	}
	if err := invoke(ctx, method, request, reply, conn, options...); err != nil {
		return c.openError(ctx, err)
	}
	message, ok := reply.(proto.Message)
	if !ok {
		return nil
	}
	err := Open(ctx, c.keys, message)
	if err == nil {
		return nil
	}
	switch task := reply.(type) {
	case *workflowservice.PollWorkflowTaskQueueResponse:
		// Left unanswered, the task times out and goes to the next worker.
		c.logError("this worker cannot decrypt a run, and leaves it for a worker that has the key", "run", task.GetWorkflowExecution().GetWorkflowId(), "cause", err.Error())
	case *workflowservice.PollActivityTaskQueueResponse:
		if _, lacking := errors.AsType[*seal.KeyError](err); lacking {
			c.behind.Store(&err)
		}
		handBack(ctx, conn, invoke, task, err)
	}
	return unreadable(err)
}

// handBack says that a tool call was not made. Left to time out, a write would be in doubt.
// The reply is not encrypted, since the other workers may lack this one's key too.
func handBack(ctx context.Context, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, task *workflowservice.PollActivityTaskQueueResponse, cause error) {
	result, err := converter.GetDefaultDataConverter().ToPayloads(wire.ToolOutput{Outcome: tool.Busy, Error: "a worker could not read the call: " + cause.Error()})
	if name := task.GetActivityType().GetName(); err != nil || name != wire.CallTool && name != wire.SendWrite {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	request := &workflowservice.RespondActivityTaskCompletedRequest{Namespace: task.GetWorkflowNamespace(), TaskToken: task.GetTaskToken(), Result: result}
	_ = invoke(ctx, workflowservice.WorkflowService_RespondActivityTaskCompleted_FullMethodName, request, new(workflowservice.RespondActivityTaskCompletedResponse), conn)
}

// openError decrypts the failure that comes with a refused query.
func (c *connection) openError(ctx context.Context, err error) error {
	failed, ok := status.FromError(err)
	if !ok || c.keys == nil || len(failed.Proto().GetDetails()) == 0 {
		return err
	}
	whole := failed.Proto()
	for _, detail := range whole.GetDetails() {
		if inner, err := detail.UnmarshalNew(); err == nil && Open(ctx, c.keys, inner) == nil {
			_ = detail.MarshalFrom(inner) // If this fails, the detail stays sealed.
		}
	}
	return status.ErrorProto(whole)
}

// logError logs at most once a minute. The SDK only warns of a poll that failed.
func (c *connection) logError(message string, pairs ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.said) > time.Minute {
		c.said = time.Now()
		c.log.Error(message, pairs...)
	}
}
