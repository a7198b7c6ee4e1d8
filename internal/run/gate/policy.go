// Package gate decides which versions of a plan need a person's approval, and which
// decisions count for the gates that are open. It is pure.
package gate

import (
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// A Case is a new version, and all that the policy needs to know of its run.
type Case struct {
	// When is the config's approval.when.
	When                               string
	AutoApprove, PlanOnly, Saved, Undo bool
	// ByValue is true if a person's approval covers only the calls that the gate shows.
	ByValue bool
	// ReachedGate is true once the run has come to its first gate, and Approved while an earlier version's approval stands.
	ReachedGate, Approved bool

	// HasWrites is also true for outbound reads that need approval. OnlyOutbound is true if there is no real write.
	HasSteps, HasWrites, OnlyOutbound bool
	// Explores is true for an open plan whose steps to come are reads that fit in limits.explore.
	Explores bool

	// The others are reasons, and are empty where they do not apply.

	// NewSettings describes the settings that an approval would give to the run's tools.
	NewSettings string
	// PersonRequired says why a person is already involved, and must see this version too.
	PersonRequired string
	// NoAutoApproval says why auto-approval cannot cover this version.
	NoAutoApproval string
	// NoCarryOver says why the last approval does not cover it.
	NoCarryOver string
	// Needs is true if a rule asks for certain approvers of some of the calls.
	Needs bool
	// Uncovered says why a plan that was approved is back at a gate.
	Uncovered string
}

// An Admission is what happens to a new version.
type Admission int

const (
	// Ask opens the gate now, or passes it by auto-approval.
	Ask Admission = iota
	// AskAtFirstWrite lets the reads run. The first write that is ready opens the gate.
	AskAtFirstWrite
	// Explore lets the reads run, and counts them against limits.explore.
	Explore
	// CarryOver lets the version run under the last approval.
	CarryOver
	// DoNotRun ends a run that was asked only for a plan.
	DoNotRun
)

// Admit decides what the version needs before it may run.
func (c Case) Admit() Admission {
	explores := c.Explores && !c.ReachedGate
	switch {
	case c.PlanOnly && explores && c.HasSteps && !c.Saved:
		return Explore
	case c.PlanOnly:
		return DoNotRun
	case c.PersonRequired != "" && c.NewSettings == "" && c.ByValue && c.HasWrites:
		return AskAtFirstWrite
	case c.PersonRequired != "" || c.NewSettings != "":
		return Ask
	case c.Approved && c.When != wire.GateAlways && c.NoCarryOver == "":
		return CarryOver
	case !c.ReachedGate && !c.HasSteps, c.When == wire.GateWrites && (!c.ReachedGate || c.HasWrites):
		return AskAtFirstWrite
	case explores:
		return Explore
	}
	return Ask
}

// MayAllow reports whether allow rules may approve calls instead of a person. They may not if approval covers the
// whole plan, or if this version needs a person for another reason.
func (c Case) MayAllow() bool {
	return c.ByValue && c.NewSettings+c.PersonRequired+c.NoAutoApproval == ""
}

// Why says why a person must approve the version. It is empty if auto-approval covers it.
func (c Case) Why() string {
	switch {
	case c.NewSettings != "":
		return c.NewSettings
	case c.PersonRequired != "":
		return c.PersonRequired
	case c.NoAutoApproval != "":
		return c.NoAutoApproval
	case c.Needs:
		return "a rule in the config requires specific approvers for some of these calls"
	case c.AutoApprove:
		return ""
	case c.NoCarryOver != "":
		return c.NoCarryOver
	case c.Uncovered != "":
		return c.Uncovered
	case c.Undo:
		return "an undo needs its own approval"
	case c.Approved:
		return "the config requires approval of every version (approval.when is always)"
	case c.When == wire.GateWrites && c.OnlyOutbound:
		return "a read is about to send its arguments to an outside service"
	case c.When == wire.GateWrites:
		return "the run is about to make its first write"
	}
	return "no plan has been approved yet"
}

// CountReads returns the most reads that the steps can make. It reports false
// if they do anything but read a known number of times.
func CountReads(steps []plan.Step, nodes []plan.Node, tools plan.Catalog) (reads int, ok bool) {
	for i, node := range nodes {
		calls, times := steps[i:i+1], 1
		if steps[i].ForEach != "" {
			calls, times = steps[i].Body(), steps[i].MaxItems
		}
		for _, call := range calls {
			if node.Gated() || call.Poll != nil || call.Require != "" || call.Tool == plan.ToolAgent || tools[call.Tool].Routine != nil {
				return 0, false
			}
			if !call.Computed() {
				reads += times
			}
		}
	}
	return reads, true
}
