package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/plan"
)

// A spawn is a child run that a parent asked for.
type spawn struct {
	history.Ref
	inheritance
	// parent is the execution that asked.
	parent *member
	step   *step
	// ended is true once the parent has heard of its end, or that it never began.
	ended  bool
	walker *walker
}

// childSuffix is what follows the step's id in a child's workflow id.
var childSuffix = regexp.MustCompile(`-\d+-[0-9a-f]+$`)

func (w *walker) spawned(e history.Event) {
	id, ours := strings.CutPrefix(e.Child.WorkflowID, w.id+"/")
	if !ours {
		w.miss(w.here(), "history", "%s is not a child that this run can have", excerpt(e.Child.WorkflowID))
		return
	}
	child := &spawn{Ref: e.Child, inheritance: w.inheritance, parent: w.exec, step: w.step(childSuffix.ReplaceAllString(id, ""))}
	child.self, child.editedTools, w.spawns = e.Child.WorkflowID, w.edited.tools, append(w.spawns, child)
	kind, s := plan.ToolSubplan, child.step
	if e.Name == wire.AgentWorkflow {
		kind = plan.ToolAgent
	} else if e.Name == wire.RoutineWorkflow && s != nil && w.setup.Tools[s.def.Tool].Routine != nil {
		kind = s.def.Tool
	}
	switch {
	case s == nil || s.def.Tool != kind:
		w.unsupported(Approved, "step", "the child run %s is no %s step of the current version", excerpt(child.self), kind)
		child.step = nil
	case kind == plan.ToolSubplan:
		w.checkSubplan(s)
		fallthrough
	default:
		s.status, s.result = plan.Running, nil
	}
}

func (w *walker) checkSubplan(s *step) {
	if w.current.approval == nil {
		w.unsupported(Approved, "unapproved", "the subplan of step %s began while version %d had no approval", s.id, w.current.number)
	} else if args, unread := w.load(w.here(), s.args); unread == nil {
		if check, fault := w.clear(s, args); fault != "" {
			w.unsupported(Approved, check, "the subplan of step %s began, but %s", s.id, fault)
		}
	}
}

// childMoved notes a child's start or its end. Of the result it takes only what
// later steps see as the step's.
func (w *walker) childMoved(e history.Event, id string) {
	var child *spawn
	for _, child = range slices.Backward(w.spawns) {
		if child.WorkflowID == id {
			break
		}
	}
	if child == nil || child.WorkflowID != id {
		return
	}
	if e.Kind == history.ChildStarted {
		child.RunID = e.Child.RunID
		return
	}
	var got struct {
		Status string     `json:"status"`
		Answer string     `json:"answer"`
		Gaps   []string   `json:"gaps"`
		Result wire.Value `json:"result"`
	}
	child.ended = true
	switch s := child.step; {
	case s == nil:
	case e.Failure != "" || !w.decode(&got):
		s.status = plan.Failed
	case s.def.Tool == plan.ToolSubplan:
		w.finishWith(s, map[string]any{"status": got.Status, "answer": got.Answer, "gaps": got.Gaps})
		if got.Status != "completed" {
			s.status = plan.Unexpected
		}
	case got.Status == "completed":
		w.require(w.here(), got.Result)
		w.finish(s, got.Result)
	case got.Status != "canceled":
		s.status = plan.Failed
	}
}

// follow walks a child once, however many lines of its parent know it.
func (w *walker) follow(child *spawn) *walker {
	if child.RunID == "" && child.ended {
		return nil
	}
	e := w.fetch(child.Ref)
	if child.RunID == "" && e != nil && w.byID[e.Parent.RunID] == nil {
		e = nil
	}
	if e == nil {
		// A server that knows nothing of a child that was only asked for never began it.
		if child.RunID != "" || !child.parent.Live {
			w.miss(Place{Run: child.WorkflowID, Execution: child.RunID}, "history", "the history of this child run is missing")
		}
		return nil
	}
	if _, walked := w.children[e.Ref]; !walked {
		w.children[e.Ref] = nil
		w.children[e.Ref] = w.walkAll(e, child.inheritance)[0]
	}
	return w.children[e.Ref]
}
