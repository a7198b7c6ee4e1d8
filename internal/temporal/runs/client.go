// Package runs is the client side of a run: it starts, reads, steers and lists
// runs and schedules through Temporal's API, and never executes a step.
package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// The failures that a caller can put right.
var (
	ErrNotFound = errors.New("not found")
	ErrInUse    = errors.New("id is in use")
)

// A Refusal is a run's reason for turning down its input or a decision.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// refusal turns an application error of the given type into a Refusal.
func refusal(err error, errorType string) error {
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok && app.Type() == errorType {
		return &Refusal{Reason: app.Message()}
	}
	return err
}

type Client struct {
	Temporal  client.Client
	namespace string
	identity  string
	// expiries maps the run ids of waiting runs whose memos have no expiry to that of their gates.
	expiries sync.Map
}

// Dial connects, and checks that the namespace exists.
func Dial(ctx context.Context, options client.Options, within time.Duration) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	options.Namespace = cmp.Or(options.Namespace, client.DefaultNamespace)
	options.ConnectionOptions.GetSystemInfoTimeout = within
	c, err := client.DialContext(ctx, Tune(options))
	if err != nil {
		return nil, cmp.Or(denied(err), err)
	}
	// Any call would do. This one needs no right beyond those that a run needs.
	_, err = c.DescribeWorkflowExecution(ctx, "planward-namespace-check", "")
	if err := denied(err); err != nil {
		c.Close()
		return nil, err
	}
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		c.Close()
		return nil, fmt.Errorf("namespace %q: %w", options.Namespace, ErrNotFound)
	}
	return &Client{Temporal: c, namespace: options.Namespace, identity: options.Identity}, nil
}

func (c *Client) Namespace() string { return c.namespace }

func (c *Client) Close() { c.Temporal.Close() }

// HasWorker reports whether a worker has recently polled the queue. It waits a
// moment for one that is just starting.
func (c *Client) HasWorker(ctx context.Context, queue string) (bool, error) {
	for deadline := time.Now().Add(3 * time.Second); ; {
		polled, err := c.Polled(ctx, queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
		if err != nil {
			return false, fmt.Errorf("describe task queue: %w", err)
		}
		if polled {
			return true, nil
		}
		if time.Now().After(deadline) || !Sleep(ctx, 200*time.Millisecond) {
			return false, ctx.Err()
		}
	}
}

// Polled reports whether a worker has recently polled a queue for one kind of task.
func (c *Client) Polled(ctx context.Context, queue string, kind enumspb.TaskQueueType) (bool, error) {
	// A poll lasts a minute, and the server remembers it for five.
	const stale = 2 * time.Minute
	described, err := c.Temporal.DescribeTaskQueue(ctx, queue, kind)
	for _, poller := range described.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < stale {
			return true, nil
		}
	}
	return false, err
}

// Sleep waits between two polls or attempts. It reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}
