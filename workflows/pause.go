package workflows

import (
	"errors"
	"fmt"

	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
)

// pauses counts each pause and each resume, so an odd count means that the run is paused. A child keeps the
// highest count that its parent has sent, so the order of the signals does not matter.
type pauses int

func (p pauses) on() bool { return p%2 == 1 }

// A pauser stops a run and its children from sending writes, and lets them go on. It never yields.
type pauser struct{ *execution }

// handleSignal handles a person's Pause in the root, and a parent's count in a child.
func (p pauser) handleSignal(ctx workflow.Context, payload converter.RawValue) error {
	data, err := payloadJSON(SignalPause, payload)
	if err != nil {
		return err
	}
	var got struct {
		Paused *bool  `json:"paused"`
		Config string `json:"config"`
		Count  pauses `json:"count"`
	}
	switch err = decodeStrict(data, &got, "paused"); {
	case err == nil && p.Root != "" && got.Count == 0:
		return fmt.Errorf("this is a child run: send it to %s", p.Root)
	case err == nil && p.Root != "":
		p.setCount(ctx, max(p.Pauses, got.Count))
	case err != nil || got.Paused == nil:
		return errors.New(`malformed: send {"paused": true} or {"paused": false}`)
	default:
		if p.ResumedConfig = ""; got.Config != p.Setup.Settings.Config {
			p.ResumedConfig = clip.To(got.Config, 100)
			p.wake()
		}
		p.set(ctx, *got.Paused)
	}
	return nil
}

func (p pauser) set(ctx workflow.Context, paused bool) {
	if paused != p.Pauses.on() {
		p.setCount(ctx, p.Pauses+1)
	}
}

func (p pauser) setCount(ctx workflow.Context, count pauses) {
	if count == p.Pauses {
		return
	}
	if p.Pauses = count; count.on() {
		p.attempts.recall()
	}
	for _, child := range p.Children {
		p.tellChild(ctx, child)
	}
	p.wake()
}

func (p pauser) tellChild(ctx workflow.Context, child string) {
	p.mail.track(p.base, workflow.SignalExternalWorkflow(ctx, child, "", SignalPause, map[string]pauses{"count": p.Pauses}))
}

// writeAttempts are the attempts at writes that have been handed to Temporal.
type writeAttempts struct {
	scope  workflow.Context
	cancel workflow.CancelFunc
	// open counts those that have not ended.
	open int
}

// begin returns the context for one more attempt.
func (w *writeAttempts) begin(base workflow.Context) workflow.Context {
	if w.scope == nil {
		w.scope, w.cancel = workflow.WithCancel(base)
	}
	w.open++
	return w.scope
}

// recall takes back the attempts that no worker has begun to send. The others run to their end.
func (w *writeAttempts) recall() {
	if w.scope != nil {
		w.cancel()
		w.scope = nil
	}
}
