package audit

import (
	"encoding/json"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// A clearance is what let a step's call go. It holds for the further attempts at that call.
type clearance struct {
	// cleared is the hash of the call, and grant is nil if no approver was shown it.
	cleared string
	grant   *grant
	// doubted is true once an attempt has ended in doubt.
	doubted bool
}

// clear matches a step's call to what people have decided of it. If that does not let it go, it names the check and the fault.
func (w *walker) clear(s *step, args json.RawMessage) (check, fault string) {
	v, name := w.current, s.def.Tool
	hash := plan.CallHash(name, args)
	if s.cleared == hash {
		return "", ""
	}
	if s.grant = nil; w.exceptions.hold(changeset.Call{ID: s.id, Tool: name, Args: args, Item: s.element()}) {
		return "excepted", "a person had left that call out"
	}
	switch s.grant = v.cover.find(name, args, w.returnedIDs(s)); {
	case s.grant == nil && v.callsOnly && !v.cover.unread:
		return "unseen", "no approved change set has an unsent call with the arguments " + excerpt(string(args))
	// Only a write uses up its grant. Repeating a read reveals nothing new, and a subplan's writes have their own
	// gate.
	case s.grant != nil && w.setup.Tools[name].Writes() && name != plan.ToolSubplan:
		s.grant.use()
	}
	s.cleared = hash
	return "", ""
}

// approvalOf returns the approval of a step's call: the version's or, if an earlier gate showed the call, the one given there.
func (v *version) approvalOf(s *step) *Approval {
	if !v.callsOnly || s.grant == nil || s.grant.version == v.number {
		return v.approval
	}
	approval := *s.grant.approval
	approval.How, approval.From = v.approval.How, s.grant.version
	return &approval
}

// ended takes note of an attempt at the step's write. One that surely had no effect uses no approval up.
func (c *clearance) ended(outcome tool.Outcome) {
	c.doubted = c.doubted || outcome == tool.Doubt
	if c.doubted || outcome != tool.Busy && outcome != tool.Refused {
		return
	}
	if c.grant != nil {
		c.grant.giveBack()
	}
	c.cleared, c.grant = "", nil
}

// returnedIDs lists the arguments that the plan gives as nothing but the id that an earlier write returned.
func (w *walker) returnedIDs(s *step) (places shape) {
	for _, field := range plan.Fields(s.def.Template()) {
		ref := field.Reference
		if len(field.Path) == 0 || len(ref) < 2 || !namesID(ref[len(ref)-1]) {
			continue
		}
		if source := w.named(s, ref[0]); source != nil && source.last != nil && source.last.write != nil {
			places = append(places, field.Path)
		}
	}
	return places
}

func namesID(field string) bool {
	return field == "id" || strings.HasSuffix(field, "_id") || strings.HasSuffix(field, "Id")
}
