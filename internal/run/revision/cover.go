package revision

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/plan"
)

// A Version is a plan and the tools that were writes when it was made.
type Version struct {
	Plan       *plan.Plan
	WriteTools []string
}

// A lineage sums up a step together with all that it waits for, so that two
// versions can be compared in time linear in their size.
type lineage struct {
	write bool
	own   [sha256.Size]byte
	whole [sha256.Size]byte
	// broken is a step, this or one that it waits for, that failed or was unexpected.
	broken string
}

func (v Version) lineages(progress Progress) map[string]lineage {
	tools := plan.Catalog{}
	for _, name := range plan.ToolsOf(v.Plan.Steps...) {
		tools[name] = plan.Tool{Name: name, Effect: plan.Read}
	}
	for _, name := range v.WriteTools {
		tools[name] = plan.Tool{Name: name, Effect: plan.Write}
	}
	steps := v.Plan.Steps
	nodes := plan.Analyze(v.Plan, tools)
	waits := plan.Waits(steps, nodes)
	all := make(map[string]lineage, len(steps))
	var visit func(i int) lineage
	visit = func(i int) lineage {
		step := steps[i]
		if known, ok := all[step.ID]; ok {
			return known
		}
		id := identity(step)
		l := lineage{write: nodes[i].Write, own: sha256.Sum256(fmt.Append(id[:], WriteTools(steps[i:i+1], tools)))}
		all[step.ID] = l // Ends the walk if the plan has a cycle.
		if progress[step.ID].Status.Broken() {
			l.broken = step.ID
		}
		var parts [][]byte
		for _, j := range waits[i] {
			before := visit(j)
			parts = append(parts, before.whole[:])
			if l.broken == "" {
				l.broken = before.broken
			}
		}
		slices.SortFunc(parts, bytes.Compare)
		l.whole = sha256.Sum256(bytes.Join(append(parts, l.own[:]), nil))
		all[step.ID] = l
		return l
	}
	for i := range steps {
		visit(i)
	}
	return all
}

// Uncovered says why the approval of one version does not carry over to the
// next, or returns "" if it does. The first frozen steps of next have run.
func Uncovered(approved, next Version, frozen int, progress Progress) string {
	if why := claimChange(approved.Plan.Claims, next.Plan.Claims); why != "" {
		return why
	}
	if !maps.EqualFunc(approved.Plan.Vars, next.Plan.Vars, func(a, b plan.Var) bool {
		return bytes.Equal(canonical(a.Default), canonical(b.Default))
	}) {
		return "this version changes the value of one of the plan's vars"
	}
	before, after := approved.lineages(nil), next.lineages(progress)
	for i, step := range next.Plan.Steps {
		was, now := before[step.ID], after[step.ID]
		switch {
		case !now.write:
		case !was.write:
			return "this version adds the write step " + step.ID + ", which has not been approved yet"
		case i < frozen && progress[step.ID].Resumable && !progress[step.ID].Passed:
			return "this version drops the remaining calls of step " + step.ID
		case i < frozen:
		case was.own != now.own:
			return "this version changes the write step " + step.ID + " since it was approved"
		case now.broken == step.ID:
			return "this version tries the write step " + step.ID + " again"
		case now.broken != "":
			return fmt.Sprintf("the write step %s depends on step %s, which did not go as planned", step.ID, now.broken)
		case was.whole != now.whole:
			return "this version changes the steps that the write step " + step.ID + " depends on"
		}
	}
	for _, step := range approved.Plan.Steps {
		if before[step.ID].write && !after[step.ID].write {
			return "this version drops the approved write step " + step.ID
		}
	}
	return ""
}

func claimChange(before, after []plan.Claim) string {
	for _, claim := range before {
		if !slices.Contains(after, claim) {
			return "this version drops or rewords the claim " + claim.ID + ", an outcome that the approved plan promised"
		}
	}
	for _, claim := range after {
		if !slices.Contains(before, claim) {
			return "this version adds the claim " + claim.ID + ", an outcome that the approved plan did not promise"
		}
	}
	return ""
}

// Doubted lists the unfinished steps of current that next would not run as they
// are, after the same steps. The first frozen steps of next have run.
func Doubted(current, next Version, frozen int, progress Progress) []string {
	before, after := current.lineages(nil), next.lineages(nil)
	toCome := index(next.Plan.Steps[frozen:])
	var ids []string
	for _, step := range Remaining(current.Plan.Steps, progress, nil, false) {
		if _, kept := toCome[step.ID]; !kept || before[step.ID].whole != after[step.ID].whole {
			ids = append(ids, step.ID)
		}
	}
	return ids
}
