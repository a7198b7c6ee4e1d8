package workflows

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/changeset"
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

func (n notifier) gateWaits(ctx workflow.Context, g *gate.Gate, reminder bool) {
	if !n.Setup.Notify {
		return
	}
	data := wire.NoticeData{Status: string(AwaitingApproval), Reason: g.Why, Version: g.Version, Digest: g.Digest}
	set := g.ChangeSet()
	var writes []wire.NoticeWrite
	for _, c := range slices.Concat(set.Calls, set.Others) {
		// An approval of the plan covers the calls whose values are not known too.
		if c.State == "" || c.State == changeset.Later && !n.Setup.ByValue() {
			writes = append(writes, n.noticeWrite(g.Version, c))
		}
	}
	data.Writes, _ = fitWrites(writes)
	if data.WritesLeftOut = set.Count - len(data.Writes); !n.Setup.ByValue() {
		data.WritesLeftOut += set.States[changeset.Later]
	}
	data.Changes, data.CallsOnly = new(set.Head(0, 0)), n.Setup.ByValue()
	addNeeds(&data, n.quorum(g.Needs).Standing(g.Votes), reminder)
	n.announce(ctx, wire.NoticeApproval, data)
}

func addNeeds(data *wire.NoticeData, needs []Need, reminder bool) {
	data.Reminder = reminder
	for _, need := range needs {
		if data.Needs = append(data.Needs, need.Describe()); need.Group != "" && len(need.Approved) < need.Count {
			data.Groups = append(data.Groups, need.Group)
		}
	}
}

func (n notifier) questionWaits(ctx workflow.Context, q openQuestion, reminder bool) {
	if !n.Setup.Notify {
		return
	}
	data := wire.NoticeData{Status: string(AwaitingAnswer), Question: &wire.NoticeAsk{ID: q.ID, Kind: q.Kind, Text: q.Text, Options: q.Options}}
	if q.ArgsRef != nil {
		data.WritesLeftOut = 1
	} else if q.Tool != "" {
		data.Writes, data.WritesLeftOut = fitWrites([]wire.NoticeWrite{{Step: q.Step, Tool: q.Tool, Args: q.Args}})
	}
	addNeeds(&data, n.standing(q), reminder)
	n.announce(ctx, wire.NoticeQuestion, data)
}

// failedToStart tells of a scheduled run that ends before it began, as nobody is watching it.
// The run may not have read the config, so the notice goes out even if there turns out to be no target.
func (n notifier) failedToStart(ctx workflow.Context, err error) {
	if n.scheduled && hasChange(ctx, changeStartNotice) {
		n.announce(ctx, wire.NoticeEnd, wire.NoticeData{Status: "failed", Reason: clip.To("the scheduled run could not start: "+cause(err), maxNoticeText)})
		_ = workflow.Await(ctx, func() bool { return n.mail.sending == 0 })
	}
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
	data.Requester = n.Parties.Requester
	n.Notices++
	// The dot keeps this id from being that of a step's child.
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(n.base, workflow.ChildWorkflowOptions{
		WorkflowID:        fmt.Sprintf("%s/notice.%d-%s", n.id, n.Notices, wire.ShortHash(currentRun(ctx), 6)),
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON, StaticSummary: "notify: " + kind,
	}), wire.NotifyWorkflow, wire.Notice{Type: kind, Timestamp: workflow.Now(ctx).UTC(), Data: data}, n.Setup.Settings.Notify)
	n.mail.track(n.base, child.GetChildWorkflowExecution())
}

func (n notifier) noticeWrite(version int, c changeset.Call) wire.NoticeWrite {
	w := wire.NoticeWrite{Step: c.ID, Tool: c.Tool, Args: c.Args, Summary: c.Summary, Repeat: c.Repeat || c.Earlier != nil}
	for _, v := range n.allVersions() {
		if v.Number != version || v.Plan == nil {
			continue
		}
		if i := slices.IndexFunc(v.Plan.Steps, func(step plan.Step) bool { return changeset.Names(step.ID, c.ID) }); i >= 0 {
			if w.Title = clip.To(v.Plan.Steps[i].Title, maxTitleBytes); c.Item == nil {
				w.ForEach = v.Plan.Steps[i].ForEach
			}
		}
	}
	return w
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
	listed, err := runLocal(ctx, wire.ListTargets, "read the config", wire.Audience{Settings: settings, Groups: notice.Data.Groups})
	if err == nil && listed != nil {
		err = json.Unmarshal(listed, &targets)
	}
	if err != nil {
		return err
	}
	var deliveries []workflow.Future
	for i, target := range targets {
		if target == "" {
			continue
		}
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
