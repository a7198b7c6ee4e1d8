package workflows

import (
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// rereads is the state of the extra reads around a gate. Reads ahead run early, to fill in the change set.
// Refreshes repeat stale reads after an approval. Each kind may make max_tool_calls calls, in addition to the
// run's other calls.
type rereads struct {
	// Ahead holds the results of the reads ahead and of llm steps, by the hash of the call. A failed call has the zero
	// Value. When the step's turn comes, a read is repeated, but an llm step reuses its result.
	Ahead      map[string]*wire.Value `json:"ahead,omitempty"`
	AheadCalls int                    `json:"ahead_calls,omitempty"`
	// AheadToReview are those whose results the planner has not seen yet.
	AheadToReview []wire.AheadRead `json:"ahead_to_review,omitempty"`
	// Refreshing maps the steps that are being made again to a digest of the result that they had.
	Refreshing   map[string]string `json:"refreshing,omitempty"`
	RefreshCalls int               `json:"refresh_calls,omitempty"`
	// FactsChanged is true from a refresh that found another result until the next approval by a person.
	FactsChanged     bool `json:"facts_changed,omitempty"`
	FactsEverChanged bool `json:"facts_ever_changed,omitempty"`
}

func (r *rereads) keepAhead(hash string, result wire.Value) {
	if r.Ahead == nil {
		r.Ahead = map[string]*wire.Value{}
	}
	r.Ahead[hash] = &result
}

// foreseen reports whether a call gave the same result when it was made ahead. The planner has reviewed that one.
func (r *rereads) foreseen(hash string, result wire.Value) bool {
	ahead := r.Ahead[hash]
	return ahead != nil && digestOf(*ahead) == digestOf(result)
}

func digestOf(v wire.Value) string { return wire.ShortHash(string(encode(v)), 32) }

// unchanged ends a step's refresh, and reports whether it had the same result before.
func (r *rereads) unchanged(id string, result wire.Value) bool {
	was, refreshing := r.Refreshing[id]
	same := refreshing && was == digestOf(result)
	delete(r.Refreshing, id)
	r.FactsChanged = r.FactsChanged || refreshing && !same
	r.FactsEverChanged = r.FactsEverChanged || r.FactsChanged
	return same
}

// A rereader makes those reads.
type rereader struct{ *execution }

func (r rereader) readAhead(ctx workflow.Context, reads []wire.AheadRead) {
	for _, read := range reads {
		_ = workflow.Await(ctx, func() bool { return r.freeSlots() > 0 || r.busy == 0 })
		r.busy++
		workflow.Go(ctx, func(ctx workflow.Context) {
			r.keepAhead(read.Hash, r.readOne(ctx, read))
			r.busy--
		})
	}
	_ = workflow.Await(ctx, func() bool { return r.busy == 0 })
	// One review sees all these results, which saves one after each read in its place.
	for _, read := range reads {
		if r.Setup.Review == plan.ReviewBeforeWrites && !r.Ahead[read.Hash].IsZero() && hasChange(ctx, changeReviewAhead) {
			r.AheadToReview, r.Unreviewed = append(r.AheadToReview, read), true
		}
	}
}

// readOne returns the zero Value for a read that fails. Its step finds out why, in its place.
func (r rereader) readOne(ctx workflow.Context, read wire.AheadRead) wire.Value {
	if read.Tool == plan.ToolLLM {
		result, _ := modelCaller(r).ask(ctx, &wire.ModelCall{}, read.Step, wire.ComposeInput{Task: wire.TaskLLM, Job: &wire.Job{Args: read.Args}, Ahead: read.Hash})
		return result
	}
	if r.AheadCalls >= r.Setup.Limits.MaxToolCalls {
		return wire.Value{}
	}
	r.AheadCalls++
	got := caller(r).read(ctx, wire.ToolInput{Step: read.Step, Tool: read.Tool, Args: read.Args, Purpose: wire.PurposeAhead}, "")
	if got.Outcome != tool.OK {
		return wire.Value{}
	}
	return got.Result
}

func (r rereader) repeatable(u *schedule.Unit) bool {
	return changeset.Repeatable(*u.Step, r.tool(u.Step.Tool))
}

// refresh repeats the reads that the approved calls depend on, if they are older than fresh_for. It does nothing
// after a gate that a refresh caused, because a call whose value changes constantly would otherwise never be sent.
func (r rereader) refresh(ctx workflow.Context) {
	again := r.FactsChanged
	if r.FactsChanged = false; again || !r.Setup.Refresh || !r.Setup.ByValue() {
		return
	}
	isRead := func(u *schedule.Unit) bool {
		return u.Task().Is(plan.Done) && !u.Step.Computed() && u.Step.Tool != plan.ToolLLM
	}
	stale := r.steps.Stale(r.current().Frozen, func(u *schedule.Unit) bool {
		return isRead(u) && workflow.Now(ctx).Sub(u.Task().At)+u.Task().Lag.Std() > r.Setup.Limits.FreshFor.Std()
	}, r.repeatable)
	r.Refreshing = map[string]string{}
	for _, u := range stale {
		for _, call := range u.Calls() {
			if call.Task().Is(plan.Done) && !call.Step.Computed() {
				r.Refreshing[call.ID] = digestOf(call.Task().Result)
			}
		}
	}
	r.rewind(ctx, "read again what the approved calls rest on", stale)
}

// reopenLoops lets a new version treat a loop that waits for its first write as one that has not begun.
func (r rereader) reopenLoops(ctx workflow.Context) {
	if r.Setup.ByValue() && r.ownGate() != nil {
		r.rewind(ctx, "take back the loops that have made no write", r.steps.Unwritten(r.repeatable))
	}
}

func (r rereader) rewind(ctx workflow.Context, summary string, steps []*schedule.Unit) {
	if len(steps) == 0 {
		return
	}
	rewound := wire.Record{Record: wire.RecordRewind}
	for _, u := range steps {
		rewound.Steps = append(rewound.Steps, u.ID)
	}
	record(ctx, summary, rewound)
	r.steps.Rewind(steps)
	r.reschedule()
}
