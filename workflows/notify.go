package workflows

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// maxAnnounced is how many questions may be open before another is not
	// announced. Whoever comes for those will find the rest.
	maxAnnounced    = 5
	maxNoticeWrites = 20
	maxNoticeBytes  = 16 << 10
	maxNoticeText   = 2000
	maxNoticeGaps   = 10
	// noticeLife is how long a notification is tried for.
	noticeLife = 72 * time.Hour
)

// A notifier sends the notifications of a run and its children.
type notifier struct{ *execution }

func (n notifier) gateOpened(ctx workflow.Context, g *gate.Gate) {
	if !n.Setup.Notify {
		return
	}
	data := wire.NoticeData{Status: string(AwaitingApproval), Reason: g.Why, Version: g.Version, Digest: g.Digest}
	versions := n.allVersions()
	if i := slices.IndexFunc(versions, func(v *Version) bool { return v.Number == g.Version && v.Plan != nil }); i >= 0 {
		writes, stored := writesToCome(versions[i], g)
		data.Writes, data.WritesLeftOut = fitWrites(writes)
		data.WritesLeftOut += stored
	}
	n.announce(ctx, wire.NoticeApproval, data)
}

func (n notifier) questionAsked(ctx workflow.Context, q Question) {
	if !n.Setup.Notify || len(n.Shared.Questions) >= maxAnnounced {
		return
	}
	data := wire.NoticeData{Status: string(AwaitingAnswer), Question: &wire.NoticeAsk{ID: q.ID, Kind: q.Kind, Text: q.Text, Options: q.Options}}
	if q.ArgsRef != nil {
		data.WritesLeftOut = 1
	} else if q.Tool != "" {
		data.Writes, data.WritesLeftOut = fitWrites([]wire.NoticeWrite{{Step: q.Step, Tool: q.Tool, Args: q.Args}})
	}
	n.announce(ctx, wire.NoticeQuestion, data)
}

// ended returns once every notice has been started, since a child that has
// not would end with the run.
func (n notifier) ended(ctx workflow.Context) {
	if !n.Setup.Notify || n.Root != "" {
		return
	}
	if !n.Requested.PlanOnly {
		n.announce(ctx, wire.NoticeEnd, wire.NoticeData{
			Status: string(n.Ended), Reason: clip.To(n.Stop.Reason, maxNoticeText), Version: n.current().Number,
			Answer: clip.To(n.Answer.Answer, maxNoticeText), Gaps: n.Gaps[:min(len(n.Gaps), maxNoticeGaps)],
			OwnWords: reporter(n).ownWords(), Changed: reporter(n).changed(),
		})
	}
	_ = workflow.Await(ctx, func() bool { return n.mail.sending == 0 })
}

// announce hands a notice to a workflow of its own, which outlives the run. It does not yield.
func (n notifier) announce(ctx workflow.Context, kind string, data wire.NoticeData) {
	data.ID, data.Goal, data.Model, data.Usage = n.id, clip.To(n.Goal, maxNoticeText), n.Setup.Model, n.Used.Usage
	n.Notices++
	// The dot keeps this id from being that of a step's child.
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(n.base, workflow.ChildWorkflowOptions{
		WorkflowID:        fmt.Sprintf("%s/notice.%d-%s", n.id, n.Notices, wire.ShortHash(currentRun(ctx), 6)),
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON, StaticSummary: "notify: " + kind,
	}), wire.NotifyWorkflow, wire.Notice{Type: kind, Timestamp: workflow.Now(ctx).UTC(), Data: data}, n.Setup.Settings.Notify)
	n.mail.track(n.base, child.GetChildWorkflowExecution())
}

// writesToCome lists the writes of a version that have not run, with the values that its gate knows.
// Those whose arguments are in the blob store are only counted.
func writesToCome(v *Version, g *gate.Gate) (writes []wire.NoticeWrite, stored int) {
	for _, step := range v.Plan.Steps[v.Frozen:] {
		if step.StoredArgs != nil {
			stored++
			continue
		}
		calls := step.Body()
		if calls == nil {
			calls = []plan.Step{step}
		}
		for _, call := range calls {
			if !slices.Contains(v.WriteTools, call.Tool) {
				continue
			}
			w := wire.NoticeWrite{Step: step.ID, Title: clip.To(step.Title, maxTitleBytes), Tool: call.Tool, Args: call.Args, ForEach: step.ForEach, Repeat: step.Repeat || call.Repeat}
			if known := g.Args(step.ID); known != nil {
				w.Args = known
			}
			writes = append(writes, w)
		}
	}
	return writes, stored
}

// fitWrites leaves out whole writes, never a part of one.
func fitWrites(all []wire.NoticeWrite) (shown []wire.NoticeWrite, leftOut int) {
	room := maxNoticeBytes
	for _, w := range all {
		if len(w.Args) <= room && len(shown) < maxNoticeWrites {
			shown, room = append(shown, w), room-len(w.Args)
		}
	}
	return shown, len(all) - len(shown)
}

// notify delivers a notice to each target of the worker's config, apart from the others.
func notify(ctx workflow.Context, notice wire.Notice, settings string) error {
	var targets []string
	listed, err := runLocal(ctx, wire.ListTargets, "read the config", settings)
	if err == nil && listed != nil {
		err = json.Unmarshal(listed, &targets)
	}
	if err != nil {
		return err
	}
	var deliveries []workflow.Future
	for i, target := range targets {
		deliveries = append(deliveries, workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			Summary:                fmt.Sprintf("post to notify[%d]", i),
			StartToCloseTimeout:    callMargin,
			ScheduleToCloseTimeout: noticeLife,
			HeartbeatTimeout:       heartbeatTimeout,
			RetryPolicy:            &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: time.Hour},
		}), wire.Deliver, wire.Delivery{Target: target, Notice: notice}))
	}
	var failed error
	for _, delivery := range deliveries {
		if err := delivery.Get(ctx, nil); err != nil {
			failed = err
		}
	}
	return failed
}
