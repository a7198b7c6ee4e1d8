package workflows

import (
	"errors"
	"fmt"

	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
)

// pauses counts the times that a run was paused and let go on, so an odd count is a
// pause. A child takes the highest that its parent has sent, in whatever order they came.
type pauses int

func (p pauses) on() bool { return p%2 == 1 }

// hearPause handles a person's Pause in the root, and a parent's count in a child. It never yields.
func (r *run) hearPause(ctx workflow.Context, payload converter.RawValue) error {
	data, err := payloadJSON(SignalPause, payload)
	if err != nil {
		return err
	}
	var p struct {
		Paused *bool  `json:"paused"`
		Config string `json:"config"`
		Count  pauses `json:"count"`
	}
	err = decodeStrict(data, &p, "paused")
	switch {
	case err == nil && r.Root != "" && p.Count == 0:
		return fmt.Errorf("this is a child run: send it to %s", r.Root)
	case err == nil && r.Root != "":
		r.setPauses(ctx, max(r.Pauses, p.Count))
	case err != nil || p.Paused == nil:
		return errors.New(`malformed: send {"paused": true} or {"paused": false}`)
	default:
		if r.Follower = ""; p.Config != r.Setup.Settings.Config {
			r.Follower, r.dirty = clip.To(p.Config, 100), true
		}
		r.setPaused(ctx, *p.Paused)
	}
	return nil
}

func (r *run) setPaused(ctx workflow.Context, paused bool) {
	if paused != r.Pauses.on() {
		r.setPauses(ctx, r.Pauses+1)
	}
}

func (r *run) setPauses(ctx workflow.Context, count pauses) {
	if count == r.Pauses {
		return
	}
	r.Pauses, r.dirty = count, true
	if count.on() {
		r.outbox.recall()
	}
	for _, id := range r.Children {
		r.passOnPauses(ctx, id)
	}
}

func (r *run) passOnPauses(ctx workflow.Context, child string) {
	r.deliver(workflow.SignalExternalWorkflow(ctx, child, "", SignalPause, map[string]pauses{"count": r.Pauses}))
}

// An outbox holds the attempts at writes that have been handed to Temporal.
type outbox struct {
	scope  workflow.Context
	cancel workflow.CancelFunc
	// attempts counts those that have not ended.
	attempts int
}

// open returns the context for one more attempt.
func (o *outbox) open(base workflow.Context) workflow.Context {
	if o.scope == nil {
		o.scope, o.cancel = workflow.WithCancel(base)
	}
	o.attempts++
	return o.scope
}

// recall takes back the attempts that no worker has begun to send. The others run to their end.
func (o *outbox) recall() {
	if o.scope != nil {
		o.cancel()
		o.scope = nil
	}
}
