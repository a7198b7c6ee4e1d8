package audit

import (
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// privateSteps returns the steps whose results may hold what a tool that is not outbound gave. Those of a body are named as in the plan.
func privateSteps(o outline, tools plan.Catalog) map[string]bool {
	private := map[string]bool{}
	// A step may use one below it.
	for known := -1; known < len(private); {
		known = len(private)
		for i, step := range o.Plan.Steps {
			calls, nodes := []plan.Step{step}, o.nodes[i:i+1]
			if step.ForEach != "" {
				calls, nodes = step.Body(), o.nodes[i].Body
			}
			for j, call := range calls {
				passesOn := call.Computed() || call.Tool == plan.ToolLLM
				if passesOn && anyIn(private, nodes[j].Inputs) || !passesOn && readsInside(call, tools) {
					private[call.ID], private[step.ID] = true, true
				}
			}
		}
	}
	return private
}

// readsInside reports whether a step calls a tool that is not outbound.
func readsInside(step plan.Step, tools plan.Catalog) bool {
	called := struct{ Tools []string }{[]string{step.Tool}}
	if step.Tool == plan.ToolAgent {
		called.Tools = nil
		_ = json.Unmarshal(step.Args, &called) // Lint has checked them.
	}
	return step.Tool != plan.ToolWait && slices.ContainsFunc(called.Tools, func(name string) bool { return !tools[name].Outbound })
}

// checkOutbound checks that a read which sends a private result to an outside service was approved like a write.
func (w *walker) checkOutbound(c *call, s *step, args json.RawMessage) {
	in, v := c.toolIn, w.current
	if !w.setup.Tools[in.Tool].Outbound || !anyIn(v.private, w.node(s.top().id, s.def.ID).Inputs) || w.found.allow(in.Tool, args) {
		return
	}
	check, fault := "", ""
	switch {
	case in.Purpose == wire.PurposeAhead:
		check, fault = "unapproved", "it was read ahead of its approval"
	case in.Allowed != "":
		w.checkAllowed(c, s, args)
	case v.approval == nil && s.cleared != c.id.hash:
		check, fault = "unapproved", "its version had no approval"
	default:
		check, fault = w.clear(s, args)
	}
	if fault != "" {
		c.fault(Approved, check, "step %s sent another tool's result outside with %s, but %s", excerpt(in.Step), excerpt(in.Tool), fault)
	}
}

// addresses are those that a run's web searches have returned.
type addresses struct {
	urls map[string]bool
	// unread is true if the result of a search is missing.
	unread bool
}

func (w *walker) searched(result wire.Value) {
	var page struct{ Results []struct{ URL string } }
	data, err := w.load(w.here(), result)
	w.found.unread = w.found.unread || err != nil
	_ = json.Unmarshal(data, &page) // Any other result has none.
	for _, hit := range page.Results {
		w.found.urls[hit.URL] = true
	}
}

// allow reports whether a call fetches one of the addresses.
func (a addresses) allow(tool string, args json.RawMessage) bool {
	var get struct{ URL string }
	return tool == plan.ToolWebGet && json.Unmarshal(args, &get) == nil && get.URL != "" && (a.urls[get.URL] || a.unread)
}
