package audit

import (
	"encoding/json"
	"strings"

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

// clear matches a step's call to what people have decided of it.
func (w *walker) clear(s *step, args json.RawMessage) {
	v, hash := w.current, plan.CallHash(s.def.Tool, args)
	if s.cleared == hash {
		return
	}
	// To send an approved read twice tells a stranger nothing new.
	if s.grant = v.cover.find(s.def.Tool, args, w.returnedIDs(s)); s.grant != nil && w.setup.Tools[s.def.Tool].Writes() {
		s.grant.use()
	}
	s.cleared = hash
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
