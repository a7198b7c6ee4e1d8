package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A setView is a gate's change set, with one page of its calls.
type setView struct {
	*changeset.Set
	Run    string
	Gate   *workflows.Gate
	Totals []totalView
	// Failures are those that led to this version.
	Failures []string
	// UnseenTools are the tools that an approval lets the run call with values that are not shown.
	UnseenTools []string
	// Repeating links to the calls that repeat a write, and Standing to the calls that are not up for approval.
	Repeating []jump
	Standing  []jump
	// Listable counts the calls before Filter has picked among them.
	Listable     int
	Filter, Sort string
	Tables       []*callTable
	Pager        pager
	// Elsewhere are the ticks that are not on this page. StaleTicks is true if those that came with the request were for another gate.
	Elsewhere  []tick
	StaleTicks bool

	// rows gives the place of each call that the filter shows.
	rows map[string]int
}

type totalView struct {
	changeset.Total
	// Undo says whether the calls can be taken back.
	Undo   string
	First  jump
	Sums   []sumView
	Repeat bool
	// Summary is that of its call, if there is only one.
	Summary string
}

type sumView struct {
	changeset.Range
	Name      string
	ToLargest jump
}

// newSetView lays out the page of calls that a query asks for. The reader who is deciding may tick, sort and filter calls.
func (s *server) newSetView(v subject, root *runState, query url.Values, deciding bool) *setView {
	all := slices.Concat(v.Changes.Calls, v.Changes.Others)
	shown := &setView{Set: v.Changes, Run: root.ID, Gate: v.Gate, Failures: plainly(root.words, v.Gate.Failures), Listable: len(all), rows: map[string]int{}}
	// A run that began under an earlier release takes no exceptions.
	mayTick := deciding && v.owner.setup.ChangeSets
	if mayTick {
		shown.Filter, shown.Sort = query.Get("q"), cmp.Or(query.Get("sort"), query.Get("sorted"))
	}
	calls := arrange(all, shown.Filter, shown.Sort)
	for row, call := range calls {
		shown.rows[call.ID] = row
	}
	from, _ := strconv.Atoi(query.Get("calls"))
	start, end, pages := listing{Param: "calls", Anchor: "calls", InForm: mayTick}.page(len(calls), from)
	shown.Pager = pages

	ticked := ticksIn(query)
	if len(ticked) > 0 && (query.Get("execution") != root.First || query.Get("version") != strconv.Itoa(v.Gate.Version)) {
		ticked, shown.StaleTicks = nil, true
	}
	for _, call := range all {
		if row, listed := shown.rows[call.ID]; mayTick && (!listed || row < start || row >= end) {
			if box := tickFor(call, ticked); box != nil && box.Checked {
				shown.Elsewhere = append(shown.Elsewhere, *box)
			}
		}
	}
	for _, call := range calls[start:end] {
		row := newCallView(call, shown.anchor(call.ID), v.owner)
		if mayTick {
			row.Tick = tickFor(call, ticked)
		}
		table := shown.tableFor(call.Tool)
		table.Rows = append(table.Rows, row)
		edit := editLink{stepOf(call.ID), s.runPath(root.ID, "versions", v.Gate.Version, "edit") + "?step=" + url.QueryEscape(stepOf(call.ID))}
		if deciding && !slices.Contains(table.Edits, edit) && len(table.Edits) < maxEditLinks {
			table.Edits = append(table.Edits, edit)
		}
	}
	for _, table := range shown.Tables {
		table.layOut(shown.Sort, mayTick)
	}
	shown.addTotals()
	shown.addRepeating(calls)
	shown.addStanding()
	if !v.owner.setup.ChangeSets {
		shown.UnseenTools = v.Version.WriteTools
	} else if !v.Gate.CallsOnly {
		shown.UnseenTools = laterTools(v.Changes)
	}
	return shown
}

// maxEditLinks is how many edit links a table's caption has. Every step also has a link in the plan.
const maxEditLinks = 3

func (s *setView) tableFor(tool string) *callTable {
	if n := len(s.Tables); n == 0 || s.Tables[n-1].Tool != tool {
		table := &callTable{Tool: tool}
		if i := slices.IndexFunc(s.Tools, func(t changeset.Total) bool { return t.Tool == tool }); i >= 0 {
			table.Undo, table.Undoable = undoOf(s.Tools[i]), s.Tools[i].Undoable
		}
		s.Tables = append(s.Tables, table)
	}
	return s.Tables[len(s.Tables)-1]
}

// anchor holds the version, so that a page which is brought up to date never moves a tick to another gate's call.
func (s *setView) anchor(id string) string {
	return fmt.Sprintf("call-%d-%d", s.Gate.Version, s.rows[id])
}

// jumpTo leads to the top of the list if the filter hides the call.
func (s *setView) jumpTo(id, text string) jump {
	if row, listed := s.rows[id]; listed {
		return s.Pager.to(row, s.anchor(id), text)
	}
	return jump{listing: s.Pager.listing, Text: text, Here: true}
}

func (s *setView) addTotals() {
	for _, total := range s.Tools {
		first := s.Calls[slices.IndexFunc(s.Calls, func(c changeset.Call) bool { return c.Tool == total.Tool })]
		shown := totalView{Total: total, Undo: undoOf(total), First: s.jumpTo(first.ID, view.Count(total.Count, "call"))}
		shown.Repeat = slices.ContainsFunc(s.Calls, func(c changeset.Call) bool { return c.Tool == total.Tool && (c.Repeat || c.Earlier != nil) })
		for _, name := range sortedKeys(total.Numbers) {
			numbers := total.Numbers[name]
			shown.Sums = append(shown.Sums, sumView{numbers, name, s.jumpTo(numbers.Largest, numbers.Largest)})
		}
		if total.Count == 1 {
			shown.Summary = first.Summary
		}
		s.Totals = append(s.Totals, shown)
	}
}

func undoOf(total changeset.Total) string {
	switch {
	case total.Outbound:
		return "sends its arguments to an outside service"
	case total.Tool == plan.ToolSubplan:
		return "its writes need their own approval"
	case total.Undoable:
		return "can be undone"
	}
	return "cannot be undone"
}

// addRepeating leads to the first repeat on each page that has any.
func (s *setView) addRepeating(calls []changeset.Call) {
	for page := range slices.Chunk(calls, pageRows) {
		repeats := slices.DeleteFunc(slices.Clone(page), func(c changeset.Call) bool { return c.Earlier == nil })
		if len(repeats) == 0 {
			continue
		}
		text := repeats[0].ID
		if len(repeats) > 1 {
			text += fmt.Sprintf(" and %d more below it", len(repeats)-1)
		}
		s.Repeating = append(s.Repeating, s.jumpTo(repeats[0].ID, text))
	}
}

// addStanding leads to the first call in each state.
func (s *setView) addStanding() {
	seen := map[changeset.State]bool{}
	for _, call := range s.Others {
		if !seen[call.State] {
			seen[call.State] = true
			s.Standing = append(s.Standing, s.jumpTo(call.ID, stateLabels[call.State]+": "+view.Number(s.States[call.State])))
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
