package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// So much of the calls is repeated beside the button that approves them.
const maxBriefCalls, maxBriefArguments = 3, 4

// A setView is a gate's change set, with one page of its calls.
type setView struct {
	*changeset.Set
	Gate   *workflows.Gate
	Totals []totalView
	// UnseenTools are those that an approval of the plan lets it call with values that are not shown.
	UnseenTools []string
	// Repeating and Standing lead to the calls that repeat a write, and to those that are not up for approval.
	Repeating []jump
	Standing  []jump
	Page      []callView
	Pager     pager
	// Elsewhere are the ticks on the other pages. StaleTicks is true if those that came with the request were for another gate.
	Elsewhere  []tick
	StaleTicks bool
}

type totalView struct {
	changeset.Total
	// Undo says whether the calls can be taken back.
	Undo   string
	First  jump
	Sums   []sumView
	Repeat bool
	// Brief is set if there is one call, and all of it fits beside the button.
	Brief []argument
}

type sumView struct {
	changeset.Range
	Name      string
	ToLargest jump
}

// newSetView lays out the page of calls that a query asks for. The reader who is deciding may tick calls.
func newSetView(v subject, root *runState, query url.Values, deciding bool) *setView {
	shown := &setView{Set: v.Changes, Gate: v.Gate}
	calls := slices.Concat(v.Changes.Calls, v.Changes.Others)
	// A run that began under an earlier release takes no exceptions.
	mayTick := deciding && v.owner.setup.ChangeSets
	from, _ := strconv.Atoi(query.Get("calls"))
	start, end, pages := listing{Param: "calls", Anchor: "calls", InForm: mayTick}.page(len(calls), from)
	shown.Pager = pages

	ticked := ticksIn(query)
	if len(ticked) > 0 && (query.Get("execution") != root.First || query.Get("version") != strconv.Itoa(v.Gate.Version)) {
		ticked, shown.StaleTicks = nil, true
	}
	for row, call := range calls {
		var box *tick
		if mayTick {
			box = tickFor(call, ticked)
		}
		if row >= start && row < end {
			shown.Page = append(shown.Page, newCallView(call, shown.anchor(row), box))
		} else if box != nil && box.Checked {
			shown.Elsewhere = append(shown.Elsewhere, *box)
		}
	}
	shown.addTotals()
	shown.addRepeating()
	shown.addStanding()
	if !v.owner.setup.ChangeSets {
		shown.UnseenTools = v.Version.WriteTools
	} else if !v.Gate.CallsOnly {
		shown.UnseenTools = laterTools(v.Changes)
	}
	return shown
}

// anchor holds the version, so that a page which is brought up to date never moves a tick to another gate's call.
func (s *setView) anchor(row int) string { return fmt.Sprintf("call-%d-%d", s.Gate.Version, row) }

func (s *setView) jumpTo(row int, text string) jump { return s.Pager.to(row, s.anchor(row), text) }

func (s *setView) addTotals() {
	for i, total := range s.Tools {
		first := slices.IndexFunc(s.Calls, func(c changeset.Call) bool { return c.Tool == total.Tool })
		shown := totalView{Total: total, Undo: undoOf(total), First: s.jumpTo(first, view.Count(total.Count, "call"))}
		shown.Repeat = slices.ContainsFunc(s.Calls, func(c changeset.Call) bool { return c.Tool == total.Tool && (c.Repeat || c.Earlier != nil) })
		for _, name := range sortedKeys(total.Numbers) {
			numbers := total.Numbers[name]
			largest := slices.IndexFunc(s.Calls, func(c changeset.Call) bool { return c.ID == numbers.Largest })
			shown.Sums = append(shown.Sums, sumView{numbers, name, s.jumpTo(largest, numbers.Largest)})
		}
		if total.Count == 1 && i < maxBriefCalls {
			if all := callArguments(s.Calls[first]); len(all) <= maxBriefArguments && !slices.ContainsFunc(all, argument.Long) {
				shown.Brief = all
			}
		}
		s.Totals = append(s.Totals, shown)
	}
}

func undoOf(total changeset.Total) string {
	switch {
	case total.Outbound:
		return "sends its arguments outside"
	case total.Tool == plan.ToolSubplan:
		return "its writes need their own approval"
	case total.Undoable:
		return "can be undone"
	}
	return "cannot be undone"
}

// addRepeating leads to the first repeat on each page that has any.
func (s *setView) addRepeating() {
	for start := 0; start < len(s.Calls); start += pageRows {
		var rows []int
		for row := start; row < min(len(s.Calls), start+pageRows); row++ {
			if s.Calls[row].Earlier != nil {
				rows = append(rows, row)
			}
		}
		if len(rows) == 0 {
			continue
		}
		text := s.Calls[rows[0]].ID
		if len(rows) > 1 {
			text += fmt.Sprintf(" and %d more below it", len(rows)-1)
		}
		s.Repeating = append(s.Repeating, s.jumpTo(rows[0], text))
	}
}

// addStanding leads to the first call in each state.
func (s *setView) addStanding() {
	seen := map[changeset.State]bool{}
	for i, call := range s.Others {
		if !seen[call.State] {
			seen[call.State] = true
			s.Standing = append(s.Standing, s.jumpTo(len(s.Calls)+i, stateLabels[call.State]+": "+view.Number(s.States[call.State])))
		}
	}
}

func laterTools(set *changeset.Set) (tools []string) {
	for _, call := range set.Others {
		if call.State == changeset.Later && !slices.Contains(tools, call.Tool) {
			tools = append(tools, call.Tool)
		}
	}
	return tools
}
