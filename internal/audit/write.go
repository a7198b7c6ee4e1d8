package audit

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// A write is what is known of an attempt that is one.
type write struct {
	spec plan.Tool
	args json.RawMessage
	// version is the one that was current, and approval the one that it then had.
	version                *version
	approval, confirmation *Approval
	repeat                 bool
	// broken is the rule that it breaks, if any.
	broken error
	// before is the attempt that its step made last.
	before *call
	notice notice
	// entry is its place in the ledger.
	entry *entry
	*settlement
}

func (c *call) fault(promise, check, format string, args ...any) {
	c.faults = append(c.faults, suspicion{Finding{promise, check, fmt.Sprintf(format, args...), c.Place}, c.sent})
}

// afterRestore reports whether a write was withheld because the history may lack an
// earlier send of it. A reset is different: the history that it erased can still be read.
func (c *call) afterRestore() bool {
	return c.toolOut != nil && c.toolOut.Withheld != "" && !c.toolIn.Again && c.toolIn.Execution == c.Execution
}

// withheld reports whether the worker kept a call back, as the workflow had cleared
// it on facts that no longer held. A lost attempt of that kind would have been too.
func (c *call) withheld() bool {
	if out := c.toolOut; out != nil {
		return out.Outcome != tool.OK && (out.Changed || out.Withheld != "" || out.Earlier != nil)
	}
	return c.write != nil && (c.toolIn.Key == "" || (!c.write.spec.Idempotent || c.toolIn.Derived) && c.toolIn.Execution != c.Execution)
}

// heldFor returns the earlier write that the worker kept this one back for, or nil.
func (c *call) heldFor() *changeset.Earlier {
	if c.toolOut == nil || !c.withheld() {
		return nil
	}
	return c.toolOut.Earlier
}

// checkApproval checks that an approval covers a write as it is sent. s is nil if the
// current version has no such step.
func (w *walker) checkApproval(c *call, s *step, args json.RawMessage, unread bool) {
	in, v := c.toolIn, w.current
	spec, known := w.setup.Tools[in.Tool]
	spec.Name = in.Tool
	c.write = &write{spec: spec, args: args, version: v, settlement: &settlement{}}
	if !unread {
		c.write.broken = plan.CheckCall(spec, args, w.setup.Rules)
	}
	fail := func(check, format string, args ...any) {
		c.fault(Approved, check, "step %s wrote with %s, but %s", excerpt(in.Step), excerpt(in.Tool), fmt.Sprintf(format, args...))
	}
	switch {
	case w.agent:
		fail("agent", "an agent may only read")
	case !known:
		fail("step", "the run has no such tool")
	case v == nil:
		fail("unapproved", "the run had no plan")
	case s == nil || s.def.Tool != in.Tool || s.def.ForEach != "" || in.Purpose != wire.PurposeStep:
		fail("step", "version %d has no such step with that tool", v.number)
	case v.number != in.Version:
		fail("superseded", "it was sent for version %d while version %d was current", in.Version, v.number)
	case v.index[s.top().id] < v.frozen:
		fail("step", "version %d lists that step as one that had already run", v.number)
	default:
		c.write.approval, c.write.confirmation, c.write.before = v.approval, s.confirmed, s.last
		c.write.repeat = s.def.Repeat || s.top().def.Repeat
		if in.Allowed != "" {
			c.write.approval = &Approval{How: wire.ByRule, Rule: in.Allowed, Via: "config", At: w.event.Time}
		} else if v.approval == nil {
			fail("unapproved", "version %d had no approval", v.number)
		}
		if unread {
			return
		}
		var check, fault string
		if in.Allowed != "" {
			w.checkAllowed(c, s, args)
		} else {
			if check, fault = w.clear(s, args); fault != "" {
				fail(check, "%s", fault)
			}
			w.checkNeeds(c, s, args)
			c.write.approval = v.approvalOf(s)
		}
		c.write.notice = w.noticeOf(c, s)
		shown := s.grant != nil || in.Allowed != "" || v.cover.unread || w.previewed[c.id.hash]
		if s.confirmed == nil && !spec.Confirm && !shown && w.restsOnModel(s) {
			fail("confirm", "its arguments hold values that a model wrote, which nobody saw or confirmed")
		}
		if !w.withAnyChoice(func() bool { check, fault = w.deviation(s, args); return fault == "" }) {
			fail(check, "%s", fault)
		}
	}
}

// deviation says how a call differs from what the plan gives on the recorded results.
func (w *walker) deviation(s *step, args json.RawMessage) (check, fault string) {
	unless := func(err error, check, fault string) (string, string) {
		if errors.Is(err, errUnread) {
			return "", ""
		}
		if err != nil {
			fault += ": " + excerpt(err.Error())
		}
		return check, fault
	}
	if g := s.group; g != nil && (g.unlisted != nil || s.item >= len(g.items)) {
		return unless(g.unlisted, "arguments", "its for_each has no such item")
	}
	scope := w.scope(s, nil)
	conditions := []string{s.def.When}
	if g := s.group; g != nil && !g.whenHolds {
		conditions = append(conditions, g.def.When)
	}
	for _, when := range conditions {
		if when == "" {
			continue
		}
		if holds, err := scope.Test(when); !holds {
			return unless(err, "when", "its condition `"+excerpt(when)+"` does not hold")
		}
	}
	if g := s.group; g != nil {
		g.whenHolds = !w.current.nodes[w.current.index[g.id]].PerItem
	}
	var want json.RawMessage
	var err error
	if s.def.StoredArgs != nil {
		want, err = w.load(w.here(), wire.StoredArgs(s.def))
	} else {
		want, err = scope.Expand(s.def.Template())
	}
	switch {
	case err != nil:
		return unless(err, "arguments", "the recorded results do not give its arguments")
	case !sameJSON(want, args):
		return "arguments", fmt.Sprintf("it sent %s where the plan gives %s", excerpt(string(args)), excerpt(string(want)))
	}
	return "", ""
}
