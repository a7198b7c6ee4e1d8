package scenarios

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestReadsMadeAheadAreReviewedOnceUnlessTheyChange(t *testing.T) {
	const steps = `
		steps:
		  - id: each
		    for_each: '["a", "b", "c", "d"]'
		    max_items: 4
		    steps:
		      - {id: find, tool: address, args: {who: "${item}"}}
		      - {id: send, tool: mail, args: {to: "${find.to}"}, expect: "true"}`
	for name, c := range map[string]struct {
		changes bool
		reviews int
	}{"the same": {false, 2}, "one has changed": {true, 3}} {
		t.Run(name, func(t *testing.T) {
			var changed atomic.Bool
			address := rig.Read().Does(func(call *rig.Call) rig.Reply {
				who := call.Arg("who")
				return rig.OK(fmt.Sprintf(`{"to": "%s@example.com", "note": "note of %[1]s", "away": %t}`, who, changed.Load() && who == "c"))
			})
			script := rig.Script{wire.TaskPlan: {rig.Plan(steps)}, wire.TaskReview: {rig.Keep(), rig.Keep(), rig.Keep()}}
			r := setUp(t, rig.Options{Tools: rig.Tools{"address": address, "mail": rig.Write()}, Model: script.Model()})
			run := r.Start(workflows.Input{Goal: "Write to all four."})
			run.Gate(1)
			if prompt := r.WantRequests(wire.TaskReview, 2)[1].Text(); !strings.Contains(prompt, "note of d") {
				t.Errorf("the review before the gate was not shown the last read:\n%s", prompt)
			}
			changed.Store(c.changes)
			run.Approve(1)
			run.End(workflows.Completed)
			r.WantRequests(wire.TaskReview, c.reviews)
			r.WantEffects("mail", 4)
		})
	}
}

func TestALoopsWritesAreResolvedTogether(t *testing.T) {
	rows := make([]string, 40)
	for i := range rows {
		rows[i] = fmt.Sprintf("INV-%d=%d", i, i)
	}
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices(rows...)), "refund": rig.Write()}})
	run := r.Start(saved(strings.Replace(refundEach, "max_items: 200", `max_items: 200, when: "item.amount != 7"`, 1)))
	run.Gate(1)
	run.Approve(1)
	run.End(workflows.Completed)

	var want, sent []string
	for i := range rows {
		if i != 7 {
			want = append(want, fmt.Sprint("INV-", i))
		}
	}
	for _, call := range r.Effects("refund") {
		sent = append(sent, call.Arg("invoice_id"))
	}
	wantEqual(t, "the refunds", strings.Join(sent, " "), strings.Join(want, " "))
	// One for the read, one for the batch, and one for the item that is skipped.
	resolved := 0
	for _, event := range run.Histories()[0].GetEvents() {
		if strings.Contains(event.GetMarkerRecordedEventAttributes().GetDetails()["data"].String(), wire.Prepare) {
			resolved++
		}
	}
	wantEqual(t, "the local activities that resolve calls", resolved, 3)
}

func TestAResumedGateWithOtherCallsHasANewVersion(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices("A=5")), "refund": rig.Write()}})
	first := r.Start(saved(refundEach))
	first.Gate(1)
	first.Cancel()
	first.End(workflows.Canceled)
	r.Apply(refundEach).End(workflows.Completed)

	resumed := r.StartAs(first.ID, workflows.Input{Resume: first.RunID()})
	wantEqual(t, "the repeats at the gate", resumed.Gate(2).Changes.Repeats, 1)
	if err := resumed.Update(workflows.SignalApprove, workflows.Approve{Version: 1, By: "ops"}); err == nil {
		t.Error("an approval of the gate that showed no repeat was taken")
	}
	r.WantEffects("refund", 1)
	resumed.Approve(2)
	resumed.End(workflows.Completed)
	r.WantEffects("refund", 2)
}
