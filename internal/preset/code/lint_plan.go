package code

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// steps sees to it that the run will do just what the dry run did, and that
// none of the repository's code can run before an approval.
func (l *linter) steps() {
	// gated is true below a step that cannot have run without an approval.
	gated, unseen := false, ""
	for i, step := range l.Plan.Steps {
		if i < l.Frozen {
			gated = gated || (isWrite(step.Tool) || step.Tool == plan.ToolSubplan) && happened(l.Status[step.ID])
			continue
		}
		for _, inner := range append([]plan.Step{step}, step.Steps...) {
			l.runsOnce(step, inner)
		}
		switch {
		case step.Tool == toolRestore:
			l.fail(step.ID, "tool", "code_restore is for undo only")
		case isWrite(step.Tool):
			if gated = true; strings.TrimSpace(step.Why) == "" {
				l.fail(step.ID, "why", "is required: tell the approver why this change is made")
			}
			if unseen != "" {
				l.fail(step.ID, "", "is written before step %s has run, so it cannot allow for that: end the plan there with open: true, and give the edits next", unseen)
			}
			if c, ok := changeOf(step); !ok || strings.Contains(c.Symbol+c.After, "${") {
				l.fail(step.ID, "args", "must be written out, with no expression")
			}
		case step.Tool == plan.ToolSubplan:
			gated, unseen = true, step.ID
		case step.Tool == plan.ToolAskUser && l.Task != "":
			unseen = step.ID
		case step.Tool == toolVerify && !gated:
			l.fail(step.ID, "tool", "code_verify runs the repository's code, which needs an approval: put it below a step that changes a file")
		}
	}
}

// runsOnce refuses the keys that would make a step run out of order, or not at all.
func (l *linter) runsOnce(outer, step plan.Step) {
	if step.Tool == plan.ToolAgent {
		var args struct{ Tools []string }
		if json.Unmarshal(step.Args, &args) != nil || slices.Contains(args.Tools, toolVerify) {
			l.fail(step.ID, "args.tools", "an agent cannot use code_verify: make that a step of its own")
		}
	}
	if !isWrite(step.Tool) && step.Tool != toolVerify && step.Tool != plan.ToolSubplan {
		return
	}
	for _, key := range []struct {
		name string
		set  bool
	}{{"for_each", outer.ForEach != ""}, {"when", step.When != ""}, {"independent", step.Independent}, {"poll", step.Poll != nil}} {
		if key.set {
			l.fail(outer.ID, key.name, "%s runs once, and in its place in the list, so it takes no %s: write each step out", step.Tool, key.name)
		}
	}
	if i := slices.IndexFunc(l.Plan.Steps, func(other plan.Step) bool { return other.ID == outer.ID }); i >= 0 {
		if name := l.maySkip(i, map[int]bool{}); name != "" && name != outer.ID {
			l.fail(outer.ID, "needs", "would be skipped along with step %s: do not refer to that step", name)
		}
	}
}

// maySkip returns a step, the one at i or one that it uses, that has a condition or was skipped.
func (l *linter) maySkip(i int, seen map[int]bool) string {
	step := l.Plan.Steps[i]
	if l.Status[step.ID] == plan.Skipped && i < l.Frozen || step.When != "" && i >= l.Frozen {
		return step.ID
	}
	if l.nodes == nil {
		l.nodes = plan.Analyze(l.Plan, l.Tools)
	}
	seen[i] = true
	for j, other := range l.Plan.Steps {
		if !seen[j] && slices.Contains(l.nodes[i].Uses, other.ID) {
			if name := l.maySkip(j, seen); name != "" {
				return name
			}
		}
	}
	return ""
}

// ending requires that the last change is verified.
func (l *linter) ending() {
	unverified := -1
	for i, step := range l.Plan.Steps {
		toCome, status := i >= l.Frozen, l.Status[step.ID]
		switch {
		case isWrite(step.Tool) && (toCome || happened(status)), step.Tool == plan.ToolSubplan:
			unverified = i
		case step.Tool == toolVerify && (toCome || status == plan.Done):
			unverified = -1
		}
	}
	switch {
	case unverified < 0:
	case l.Plan.Open && (unverified < l.Frozen || l.Plan.Steps[unverified].Tool == plan.ToolSubplan):
		// The planner may look before it goes on. If it stops there, the run is not complete.
		l.Gaps = append(l.Gaps, failedVerification+": the changes so far have not passed code_verify")
	default:
		l.fail("", "steps", "the plan must end in a code_verify step, below its last change")
	}
}

// fileMap checks that the plan's file map and its steps agree.
func (l *linter) fileMap() {
	changes := netChanges(l.Draft)
	mapped := map[string]bool{}
	for i, file := range l.Plan.Files {
		mapped[file.Path] = true
		switch field := fmt.Sprintf("files[%d]", i); changes[file.Path] {
		case "":
			l.fail("", field, "no step changes %s: add one, or take it out of the map", file.Path)
		case file.Change:
		default:
			l.fail("", field+".change", "the map says %s, but the steps %s %s", file.Change, changes[file.Path], file.Path)
		}
	}
	for _, e := range l.edits {
		if !mapped[e.Path] {
			l.fail(e.step.ID, "args.path", "%s is not in the file map: add it to files with change: %s and a why, or leave the step out", e.Path, changes[e.Path])
		}
	}
}

// placeholders reports those that an edit brings in. One that was there before may stay.
func (l *linter) placeholders(e *edit) {
	var found [2][]string
	for i, f := range []*tree.File{e.before, e.after} {
		if file, err := parseGo(e.Path, f); err == nil && e.isGo() {
			found[i] = file.Placeholders()
		} else if text, err := f.Text(); err == nil && !strings.HasSuffix(e.Path, ".md") {
			found[i] = gosrc.TextPlaceholders(text)
		}
	}
	field := "args.content"
	if e.Old != "" {
		field = "args.new"
	}
	for _, text := range found[1] {
		if i := slices.Index(found[0], text); i >= 0 {
			found[0] = slices.Delete(found[0], i, i+1)
		} else {
			l.fail(e.step.ID, field, "holds the placeholder %q: write the whole content", clip.To(text, 80))
		}
	}
}
