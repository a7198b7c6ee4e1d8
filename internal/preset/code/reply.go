package code

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// compose hides from the planner what only code may write: stamps, and code_restore.
func compose(b planner.Briefing, maxBytes int) (wire.Prompt, error) {
	b.Examples, b.Tools = examples, maps.Clone(b.Tools)
	for _, spec := range writeSpecs() {
		spec.Effect = plan.Write
		b.Tools[spec.Name] = spec
	}
	delete(b.Tools, toolRestore)
	// A planner reads results and builds no expression on them, so their shapes only take room.
	for name, t := range b.Tools {
		t.Output = nil
		b.Tools[name] = t
	}
	if b.Plan != nil {
		shown := *b.Plan
		shown.Steps = slices.Clone(shown.Steps)
		for i, step := range shown.Steps {
			shown.Steps[i] = unstamped(step)
		}
		b.Plan = &shown
	}
	return planner.Compose(b, maxBytes)
}

// unstamped returns a step as a planner writes it.
func unstamped(step plan.Step) plan.Step {
	if isWrite(step.Tool) {
		step.Args, step.Verbatim = setStamps(step.Args, "", nil), nil
	}
	return step
}

// setStamps returns args with was and check set, or left out where they are empty.
func setStamps(args json.RawMessage, was string, check []string) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil || fields == nil {
		return args
	}
	delete(fields, "was")
	delete(fields, "check")
	if was != "" {
		fields["was"], _ = json.Marshal(was)
	}
	if len(check) > 0 {
		fields["check"], _ = json.Marshal(check)
	}
	data, _ := json.Marshal(fields)
	if canonical, err := plan.Canonical(data); err == nil {
		return canonical
	}
	return args
}

func sameCall(a, b plan.Step) bool {
	return a.Tool == b.Tool && bytes.Equal(unstamped(a).Args, unstamped(b).Args)
}

// parse reads a planner's reply. A revision keeps the map and the gaps that it leaves out.
func parse(content string, run preset.Run) (planner.Decision, plan.Findings) {
	if e := run.Script.Earlier; e != nil {
		// A script that repeats a write which is done does not know its stamps.
		asWritten := *e
		asWritten.Args = func(id string) json.RawMessage { return setStamps(e.Args(id), "", nil) }
		run.Script.Earlier = &asWritten
	}
	decision, findings := planner.Parse(content, run.Script)
	p := decision.Plan
	if p == nil {
		return decision, findings
	}
	if p.Gaps == nil {
		p.Gaps = run.Current.Gaps
	}
	if decision.Program != nil {
		return decision, decision.Program.Locate(completeScript(p, decision.Reason))
	}
	if len(p.Files) == 0 {
		p.Files = slices.DeleteFunc(slices.Clone(run.Current.Files), func(file plan.File) bool {
			return !slices.ContainsFunc(p.Steps, func(step plan.Step) bool { c, ok := changeOf(step); return ok && c.Path == file.Path })
		})
	}
	// A write that is done and is listed again must be known for the same one, stamps and all.
	for i, step := range p.Steps {
		for _, ran := range run.Current.Steps {
			if ran.ID == step.ID && isWrite(ran.Tool) && happened(run.Status[ran.ID]) && sameCall(ran, step) {
				p.Steps[i] = ran
			}
		}
	}
	return decision, findings
}

// completeScript gives a script's plan what a plan file would state: why each change
// is made, from the comment above it, and the map of the files.
func completeScript(p *plan.Plan, reason string) (findings plan.Findings) {
	changes := netChanges(&preset.Draft{Plan: p})
	for i := range p.Steps {
		step := &p.Steps[i]
		c, ok := changeOf(*step)
		if !ok {
			continue
		}
		step.Why, step.Title = cmp.Or(step.Title, reason), ""
		if !slices.ContainsFunc(p.Files, func(file plan.File) bool { return file.Path == c.Path }) {
			p.Files = append(p.Files, plan.File{Path: c.Path, Change: changes[c.Path], Why: step.Why})
		}
		var args map[string]json.RawMessage
		_ = json.Unmarshal(step.Args, &args) // The compiler wrote them.
		for _, name := range textArguments(step.Args) {
			if bytes.Contains(args[name], []byte("${")) && !slices.Contains(step.Verbatim, name) {
				findings = append(findings, plan.Finding{Step: step.ID, Field: name, Message: "must be a plain string that is written out, with no variable in it"})
			}
		}
	}
	return findings
}

// happened reports whether a write with this status changed its file.
func happened(status plan.Status) bool { return status == plan.Done || status == plan.Unexpected }
