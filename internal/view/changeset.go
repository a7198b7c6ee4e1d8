package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
)

// A gate lists about callsAtGate calls of each tool, and othersAtGate calls of each state that is not up for
// approval.
const (
	callsAtGate  = 40
	othersAtGate = 10
)

// A listing says how much of a change set to show.
type listing struct {
	// pick chooses among the calls of one tool, and keeps their order.
	pick func(calls []changeset.Call, total changeset.Total) []changeset.Call
	// others bounds the calls of each state that are not up for approval.
	others int
	// command lists every call.
	command string
}

// ChangeSet lists every call of a run's change set.
func (s Style) ChangeSet(run string, set *changeset.Set, waiting bool) string {
	p := s.page()
	about := "Its last gate had "
	if waiting {
		about = "Its gate has "
	}
	p.hang(p.paint(bold, "Run "+Text(run))+"  ", plain, about+Count(set.Count, "call")+" to approve.")
	if !waiting {
		p.hang("  ", plain, "These are the calls as they were at that gate. The audit command lists the calls that have been sent.")
	}
	every := func(calls []changeset.Call, _ changeset.Total) []changeset.Call { return calls }
	p.changeSet(set, listing{pick: every, others: len(set.Others)})
	return p.String()
}

// gateChanges shows the change set of a waiting version, and what led to that version.
func (p *page) gateChanges(v Proposal) {
	set := v.Changes
	if set.Count+len(set.Others) > 0 {
		p.line("")
		p.hang(p.paint(bold, "Change set")+"  ", plain, Count(set.Count, "call")+" to approve")
	}
	l := listing{pick: notable, others: othersAtGate, command: cmp.Or(v.ListCommand, "show RUN --changes")}
	if v.Version.Diff != "" && v.Version.Again == 0 {
		// The diff shows the values better, but not that a call was made before.
		l.pick = func(calls []changeset.Call, _ changeset.Total) []changeset.Call {
			return slices.DeleteFunc(slices.Clone(calls), func(c changeset.Call) bool { return !repeats(c) })
		}
	}
	p.changeSet(set, l)
	p.list("What went wrong before this version", red, v.Gate.Failures)
}

func (p *page) changeSet(set *changeset.Set, l listing) {
	whole := true
	for _, group := range byTool(set) {
		p.line("")
		p.total("", group.total)
		shown := l.pick(group.calls, group.total)
		if len(shown) > 0 {
			p.callTable(shown)
			p.unlisted(group.calls, shown)
			p.largest(group.total)
		}
		whole = whole && len(shown) == len(group.calls)
	}
	if whole = p.others(set, l.others) && whole; !whole {
		p.line("")
		p.hang("", faint, "The counts and sums cover every call. To list them all:")
		p.line("  " + p.paint(cyan, l.command))
	}
	p.list("Warnings about the change set", yellow, set.Warnings)
}

type toolCalls struct {
	total changeset.Total
	calls []changeset.Call
}

// byTool groups the calls that are up for approval, with the tools in the order of their first calls.
func byTool(set *changeset.Set) (groups []*toolCalls) {
	index := map[string]*toolCalls{}
	for _, c := range set.Calls {
		if index[c.Tool] == nil {
			// A run that began under an earlier release has no totals, so only its tool is known.
			index[c.Tool] = &toolCalls{total: changeset.Total{Tool: c.Tool}}
			groups = append(groups, index[c.Tool])
		}
		index[c.Tool].calls = append(index[c.Tool].calls, c)
	}
	for _, total := range set.Tools {
		if group := index[total.Tool]; group != nil {
			group.total = total
		}
	}
	return groups
}

func (p *page) total(indent string, t changeset.Total) {
	tag, text := "WRITE", ""
	if t.Outbound {
		tag = "OUTBOUND"
	}
	if t.Count > 0 {
		text = t.Describe()
	}
	if t.Undoable && !t.Outbound && t.Tool != plan.ToolSubplan {
		text += "; can be undone"
	}
	lead := indent + p.paint(bold+";"+cyan, Text(t.Tool)) + "  " + p.paint(alert, tag) + "  "
	// The last clause says whether the calls can be undone, so it is not broken across lines.
	if last := strings.LastIndex(text, "; "); last >= 0 && p.Width > 0 && ansi.StringWidth(lead+text) > p.Width {
		p.hang(lead, plain, Text(text[:last+1]))
		lead, text = pad("", ansi.StringWidth(lead)), text[last+2:]
	}
	p.hang(lead, plain, Text(text))
}

// largest names the call with the largest value of each number, unless all calls have the same.
func (p *page) largest(t changeset.Total) {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t.Numbers)) {
		if n := t.Numbers[name]; t.Count > 1 && n.Min != n.Max {
			parts = append(parts, fmt.Sprintf("%s %s in %s", name, n.Max, n.Largest))
		}
	}
	if len(parts) > 0 {
		p.hang("  "+p.paint(faint, "Largest: "), plain, Text(strings.Join(parts, "; ")))
	}
}

func repeats(c changeset.Call) bool { return c.Earlier != nil }

func changed(c changeset.Call) bool { return c.Was != nil }

// notable picks the calls that an approver most needs to see: those with the largest
// values, some that repeat a write or have changed, and then the first of the rest.
func notable(calls []changeset.Call, total changeset.Total) []changeset.Call {
	picked := map[string]bool{}
	for _, n := range total.Numbers {
		picked[n.Largest] = true
	}
	take := func(room int, wanted func(changeset.Call) bool) {
		for _, c := range calls {
			if room > 0 && !picked[c.ID] && wanted(c) {
				picked[c.ID] = true
				room--
			}
		}
	}
	take(callsAtGate/2, repeats)
	take(callsAtGate/2, changed)
	take(callsAtGate-len(picked), func(changeset.Call) bool { return true })
	return slices.DeleteFunc(slices.Clone(calls), func(c changeset.Call) bool { return !picked[c.ID] })
}

// unlisted says how many calls a table leaves out, and how many of those need a closer look.
func (p *page) unlisted(calls, shown []changeset.Call) {
	more := func(wanted func(changeset.Call) bool) int {
		return countCalls(calls, wanted) - countCalls(shown, wanted)
	}
	if len(shown) == len(calls) {
		return
	}
	text, color := notListed(len(calls)-len(shown)), plain
	if n := more(changed); n > 0 {
		text, color = text+"; "+Number(n)+" of them changed since the last gate", yellow
	}
	if n := more(repeats); n > 0 {
		text, color = text+"; "+Number(n)+" of them would repeat an earlier write", danger
	}
	p.hang("  ", color, text)
}

func notListed(n int) string { return "… and " + Count(n, "more call") + ", not listed here" }

func countCalls(calls []changeset.Call, wanted func(changeset.Call) bool) (n int) {
	for _, c := range calls {
		if wanted(c) {
			n++
		}
	}
	return n
}

// others lists the calls to come that are not up for approval, and reports whether it had room for all.
func (p *page) others(set *changeset.Set, room int) (whole bool) {
	whole = true
	for _, kind := range []struct {
		state                 changeset.State
		heading, color, about string
	}{
		{changeset.Later, "Not known yet", yellow, ", with " + Count(set.Unseen, "value") + " still to be computed"},
		{changeset.Excepted, "Left out by a person", plain, ", not to be sent"},
		{changeset.Refused, "Refused", red, ", which will fail without being sent"},
		{changeset.Allowed, "Allowed by a rule", plain, ", to be sent after this gate, because they come after calls that need this approval"},
		{changeset.Approved, "Approved earlier", plain, ", to be sent after this gate"},
	} {
		calls := slices.DeleteFunc(slices.Clone(set.Others), func(c changeset.Call) bool { return c.State != kind.state })
		if len(calls) == 0 {
			continue
		}
		p.line("")
		p.hang(p.paint(bold, kind.heading)+"  ", plain, Count(len(calls), "call")+kind.about)
		for _, c := range calls[:min(len(calls), room)] {
			p.hang("  "+p.paint(bold, Text(c.ID))+"  "+p.paint(cyan, Text(c.Tool))+"  ", plain, fields(c.Args))
			p.remark(kind.color, Text(c.Reason))
		}
		if len(calls) > room {
			whole = false
			p.hang("  ", plain, notListed(len(calls)-room))
		}
	}
	return whole
}

// coverage says what an approval lets the run do. It gives the totals again, as
// the top of the change set may have scrolled away by the time of the prompt.
func (p *page) coverage(v Proposal) {
	set := v.Changes
	switch {
	case v.Gate.CallsOnly && set.Count == 0:
		p.hang("", plain, "An approval lets the run continue, but covers no new write. Any new write needs another approval.")
	case v.Gate.CallsOnly:
		p.hang("", plain, "An approval covers only the "+Count(set.Count, "call")+" of the change set. Any other write needs another approval.")
	case set.Unseen > 0:
		p.hang("", yellow, "An approval covers the plan's steps, with "+Count(set.Unseen, "value")+" that you have not seen.")
	default:
		p.hang("", plain, "An approval covers the plan's steps, whatever their values turn out to be.")
	}
	for _, total := range set.Tools {
		p.total("  ", total)
	}
	if set.Repeats > 0 {
		p.hang("  ", danger, Count(set.Repeats, "call")+" would repeat an earlier write.")
	}
	if len(set.Warnings) > 0 {
		p.hang("  ", yellow, "The change set has "+Count(len(set.Warnings), "warning")+", above.")
	}
}
