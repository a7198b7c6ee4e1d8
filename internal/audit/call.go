package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// maxAttempts is how often a call that the other side fails is tried before its step fails.
const maxAttempts = 5

// A call is one attempt at a tool call or a model call.
type call struct {
	// Place is the event that scheduled it, in the execution that ran it.
	Place
	toolIn  *wire.ToolInput
	toolOut *wire.ToolOutput
	// result loads that of a tool call that has an outcome.
	result   func() (json.RawMessage, error)
	modelIn  *wire.ModelInput
	modelOut *wire.ModelOutput
	id       callID
	step     *step

	// dispatched is later than sent if a reset had the call run again. seen is when
	// the workflow learned that it had ended.
	sent, dispatched, ended, seen time.Time
	sentSeq, endedSeq             int
	// lost says why it ended with no outcome. pending is true if it has not ended.
	lost    string
	pending bool
	// timedOut is true if Temporal gave up on it, and cutOff if its execution ended first.
	timedOut, cutOff bool
	// tries is how often Temporal started it.
	tries  int
	worker string
	// queue is its execution's task queue. Only the runs of one queue know of each other's writes.
	queue string

	// counts is true for the first attempt at a call.
	counts bool
	// room is set for a read that counts beside the run's tool calls, and names its kind.
	room   string
	limits *plan.Limits
	epoch  int
	// kept is false if a reset erased it.
	kept  bool
	write *write
	// held is the fingerprint of the settings that the run held for the tool, if any.
	held string
	// faults are violations, unless the worker did not send the call.
	faults []suspicion
}

// A callID is what the attempts at one call have in common.
type callID struct{ step, purpose, hash string }

func (c *call) attempt() int {
	if c.toolIn != nil {
		return c.toolIn.Attempt
	}
	return c.modelIn.Attempt
}

func (c *call) elapsed() plan.Duration {
	switch {
	case c.toolOut != nil:
		return max(0, c.toolOut.Elapsed)
	case c.modelOut != nil:
		return max(0, c.modelOut.Elapsed)
	}
	return 0
}

// outcome is that of a tool call. With none recorded it is in doubt.
func (c *call) outcome() tool.Outcome {
	if c.toolOut == nil {
		return tool.Doubt
	}
	return c.toolOut.Outcome
}

func (w *walker) scheduled(e history.Event) {
	c := &call{Place: w.here(), sent: e.At, sentSeq: w.seq(), limits: w.limits, epoch: w.epoch, queue: w.exec.TaskQueue}
	var child string
	switch {
	case e.Name == wire.AwaitChild && w.decode(&child):
		w.awaited[e.ID] = child
		return
	case e.Name == wire.CallTool && w.decode(&c.toolIn) && c.toolIn != nil:
		w.toolSent(c)
	case e.Name == wire.CallModel && w.decode(&c.modelIn) && c.modelIn != nil:
		w.modelSent(c)
	default:
		if e.Name != wire.Inherit && e.Name != wire.ReadEarlier {
			w.miss(c.Place, "payload", "the audit cannot determine what the activity %s did", excerpt(e.Name))
		}
		return
	}
	if w.limits == nil {
		w.unsupported(Bounded, "limits", "a call was made with no limits in force")
	}
	// An attempt is free only if it follows one that did not succeed.
	if c.counts = c.attempt() <= 1 || w.retries[c.id] == 0; !c.counts {
		w.retries[c.id]--
	}
	w.calls, w.inFlight[e.ID], w.fresh = append(w.calls, c), c, false
}

func (w *walker) toolSent(c *call) {
	in := c.toolIn
	args, unread := w.load(c.Place, in.Args)
	c.id = callID{in.Step, in.Purpose, plan.CallHash(in.Tool, args)}
	if unread != nil {
		c.id.hash = in.Tool + in.Args.Blob
	}
	s := w.step(in.Step)
	c.held = w.settingsOf(in, s)
	if spec, known := w.setup.Tools[in.Tool]; in.Key != "" || spec.Writes() && (known || w.limits != nil) {
		w.checkApproval(c, s, args, unread != nil)
	} else if s != nil && s.def.Tool == in.Tool && unread == nil && (in.Purpose == wire.PurposeStep || in.Purpose == wire.PurposeAhead) {
		w.checkOutbound(c, s, args)
	}
	switch {
	case in.Purpose == wire.PurposeReconcile:
		c.step = s
	case c.write != nil || s == nil:
	case in.Purpose == wire.PurposeAhead:
		c.room = "reads ahead"
	case in.Refresh && w.current.rewound[s.top().id]:
		c.room = "reads made again"
	}
	if in.Purpose != wire.PurposeStep || s == nil || s.def.Tool != in.Tool {
		return
	}
	if w.setup.Tools[in.Tool].Confirm && s.confirmed == nil {
		c.fault(Approved, "confirm", "step %s called %s, which needs a confirmation, without one", in.Step, in.Tool)
	}
	if c.write == nil && s.def.Poll == nil {
		w.reads[c.id.hash] = append(w.reads[c.id.hash], c)
	}
	if in.Attempt <= 1 {
		s.failures = 0
	}
	if s.since.IsZero() {
		s.since = c.sent
	}
	c.step, s.last, s.args, s.status, s.result = s, c, in.Args, plan.Running, nil
}

func (w *walker) modelSent(c *call) {
	in := c.modelIn
	w.require(c.Place, in.Prompt)
	c.id = callID{in.Step, in.Task, in.Ahead}
	if s := w.step(in.Step); s != nil && s.def.Tool == plan.ToolLLM && in.Ahead == "" {
		c.step, s.status, s.result = s, plan.Running, nil
	}
	if in.Task == wire.TaskReplan && !w.replanning {
		if w.replanning = true; !w.feedback {
			w.countReplan(false)
		}
	}
}

func (w *walker) progressed(e history.Event) {
	c := w.inFlight[e.Cause]
	if child, ok := w.awaited[e.Cause]; ok && e.Kind == history.Ended {
		w.childMoved(e, child)
	}
	switch {
	case c == nil:
	case e.Kind == history.Began:
		c.tries, c.worker = e.Tries, e.Identity
	case e.Kind == history.Abandoned && c.write != nil:
		// A write that a worker has begun is awaited all the same.
	case e.Kind == history.Abandoned:
		c.lost = "the run stopped waiting for it"
		w.markEnded(c, e.At)
	default:
		delete(w.inFlight, e.Cause)
		w.markEnded(c, e.At)
		c.lost, c.timedOut = e.Failure, e.TimedOut
		switch {
		case c.lost != "":
		case c.toolIn != nil && w.decode(&c.toolOut) && c.toolOut != nil:
			w.toolEnded(c)
		case c.modelIn != nil && w.decode(&c.modelOut) && c.modelOut != nil:
			w.modelEnded(c)
		default:
			c.toolOut, c.modelOut, c.lost = nil, nil, "its outcome cannot be read"
		}
		w.register(c, e.ID)
	}
}

func (w *walker) markEnded(c *call, at time.Time) {
	if c.endedSeq == 0 {
		c.ended, c.seen, c.endedSeq = at, at, w.seq()
		w.justEnded = append(w.justEnded, c)
	}
}

// closeOpenCalls deals with the calls that an execution's history does not see the end of.
func (w *walker) closeOpenCalls(m *member) {
	for _, id := range slices.Sorted(maps.Keys(w.inFlight)) {
		c := w.inFlight[id]
		if c.pending = c.lost == "" && (w.open(m) || !m.Closed); !c.pending {
			w.markEnded(c, m.Ended)
			if c.lost == "" {
				c.lost, c.cutOff = "the execution ended first", true
			}
		}
		w.register(c, m.Last+1)
	}
	w.justEnded = nil
}

// register enters a call that has ended at an event. If that was before a reset's
// fork, both lines have the one call; if not, each has its own.
func (w *walker) register(c *call, ended int64) {
	c.Execution, c.dispatched = w.owner(w.exec, ended)
	if c.sent.After(c.dispatched) {
		c.dispatched = c.sent
	}
	if c.outcome() != tool.OK && (c.modelOut == nil || c.modelOut.Outcome != wire.ModelOK) {
		w.retries[c.id]++
	}
	if c.write != nil && c.step != nil {
		c.step.ended(c.outcome())
	}
	if !c.withheld() {
		c.checkSettings()
		w.suspicions = append(w.suspicions, c.faults...)
	}
	if twin := w.known[c.Place]; twin == nil {
		w.known[c.Place], w.auditor.calls = c, append(w.auditor.calls, c)
	} else if twin.write != nil && c.write != nil {
		c.write.settlement = twin.write.settlement
	}
}

func (w *walker) toolEnded(c *call) {
	out, s := c.toolOut, c.step
	w.require(w.here(), out.Result)
	if c.result = w.lazily(c.Place, out.Result); c.toolIn.Tool == plan.ToolWebSearch && out.Outcome == tool.OK {
		w.searched(out.Result)
	}
	if earlier := c.heldFor(); earlier != nil && s != nil && !s.doubted && w.setup.ChangeSets {
		w.heldBack[c.id.hash] = earlier
	}
	switch {
	case s == nil:
	case c.toolIn.Purpose == wire.PurposeReconcile:
		w.settleByRead(s, c)
	case out.Outcome == tool.OK:
		w.finish(s, out.Result)
	case out.Changed, out.Earlier != nil && w.setup.ChangeSets:
		s.status = ""
	case out.Throttled:
	case out.Outcome == tool.Refused || out.Outcome == tool.Failed:
		s.status = plan.Failed
	default:
		if s.failures++; s.failures >= maxAttempts && s.def.Poll == nil {
			s.status = plan.Failed
		}
	}
}

func (w *walker) modelEnded(c *call) {
	in, out := c.modelIn, c.modelOut
	w.require(w.here(), out.Reply)
	switch {
	case out.Outcome != wire.ModelOK:
	case in.Task != wire.TaskLLM && in.Task != wire.TaskAgent:
		w.replied = in.Task
	case c.step != nil || in.Ahead != "":
		w.llmReplied(c)
	}
}
