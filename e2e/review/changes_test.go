package review

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestCallsOnSeveralPagesAreLeftOut(t *testing.T) {
	var owed, want []string
	for i := range 105 {
		owed = append(owed, fmt.Sprintf(`{"id": "c%d", "name": "Customer %[1]d", "amount": 5}`, i))
		if i != 1 && i != 103 {
			want = append(want, fmt.Sprint("c", i))
		}
	}
	owed[103] = `{"id": "c103", "name": "Big Spender", "amount": 480}`
	s := newSite(t, rig.Options{Tools: rig.Tools{
		"owed": rig.Read(`{"items": [` + strings.Join(owed, ",") + `]}`), "credit": rig.Write().With(`summary: "Credit ${args.to}"`),
	}})
	run := s.Start(workflows.Input{Plan: rig.Text(`
		goal: Credit everybody who is owed money.
		steps:
		  - {id: owed, tool: owed}
		  - {id: pay, tool: credit, for_each: owed.items, max_items: 105, args: {to: "${item.id}", amount: "${item.amount}"}}`)})
	run.Gate(1)
	b := s.visit(run)
	b.see("105 calls to approve", "This page lists calls 1 to 100 of 105.", "Credit c99", "Customer 99")
	wantText(t, b.textOf(".total"), "cannot be undone", "amount: 1000 in all, from 5 to 480 in pay[103]")
	wantText(t, b.textOf("#decision"), "105 calls, on every page", "amount 1000")
	b.until(`!document.querySelector(".glyph.running") && !document.querySelector("[aria-disabled]")`)

	b.tick("Leave out pay[1]")
	// The Enter key in a checkbox neither approves nor turns the page. chromedp sends its character apart from
	// its key-down, which the page's script stops. So the form's hidden button loads the same page again, as it does with no script.
	eval[bool](b, `window.beforeEnter = true`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(`!window.beforeEnter`)
	b.see("This page lists calls 1 to 100 of 105.")
	b.press("pay[103]")
	b.see("This page lists calls 101 to 105 of 105.")
	wantText(t, b.textOf(":target"), "Big Spender", "480")
	wantText(t, b.textOf("#elsewhere"), "Leave out pay[1]")
	b.tick("Leave out pay[103]")
	b.look("changes")
	b.press("Previous")
	b.see("This page lists calls 1 to 100 of 105.")
	b.until(checkbox("Leave out pay[1]") + `.checked`)
	wantText(t, b.textOf("#elsewhere"), "Leave out pay[103]")
	s.WantCalls("credit", 0)

	b.press("Approve version 1")
	run.End(workflows.Partial)
	var got []string
	for _, call := range s.Calls("credit") {
		got = append(got, call.Arg("to"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the credits went to %v", got)
	}
	b.see("Partly done")
	wantText(t, b.textOf("#outcome"), "pay[1]", "pay[103]")
}

func TestALeftOutCallIsTakenInAgainAndASecondRunShowsItsRepeats(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{"open": rig.Write(`{"id": "t-1", "code": "X7"}`), "note": rig.Write(), "tell": rig.Write(), "pay": rig.Write()}})
	input := workflows.Input{Plan: rig.Text(`
		steps:
		  - {id: open, tool: open, args: {subject: Kettle}}
		  - {id: note, tool: note, args: {ticket: "${open.id}"}}
		  - {id: tell, tool: tell, args: {code: "${open.code}"}}
		  - {id: pay, tool: pay, args: {amount: 12}}`)}
	run := s.Start(input)
	path := pathOf(run.ID)
	run.Gate(1)
	first := s.want(http.StatusOK, path, nil, "3 calls to approve", "the id that <bdi>open</bdi> returns", "Values known later: 1", "1 value will be known later, and shown then.")
	s.want(http.StatusConflict, path+"/approve", formOf(first, "except", "nothing"), "has no call", "Your selection of calls was not kept")
	s.want(http.StatusOK, path+"/approve", formOf(first, "except", "pay"))

	run.Gate(2)
	second := s.want(http.StatusOK, path, nil, "1 call to approve", "X7", "Left out: 1", `name="include" value="pay">`)
	s.want(http.StatusOK, path+"?"+formOf(second, "include", "pay").Encode(), nil, `name="include" value="pay" checked>`)
	s.want(http.StatusOK, path+"?"+formOf(first, "except", "tell").Encode(), nil, "You ticked calls in another version", `name="except" value="tell">`)
	if page := s.want(http.StatusOK, path+"/versions/2", nil, "X7"); strings.Contains(page, "checkbox") {
		t.Errorf("a page that is only for reading has a checkbox:\n%s", page)
	}
	s.want(http.StatusOK, path+"/approve", formOf(second, "include", "pay"))

	run.Gate(3)
	s.WantCalls("pay", 0)
	s.want(http.StatusOK, path+"/approve", formOf(s.want(http.StatusOK, path, nil, `name="except" value="pay">`)))
	run.End(workflows.Completed)
	s.WantCalls("pay", 1)

	again := s.Start(input)
	again.Gate(1)
	s.want(http.StatusOK, pathOf(again.ID), nil, "2 calls would repeat an earlier write", "open and 1 more below it", "step pay of the run "+run.ID, "approved by support")
}

func TestAGateOnThePlanSaysWhatItCoversUnseen(t *testing.T) {
	s := newSite(t, rig.Options{Config: "approval: {when: first}", Tools: rig.Tools{"owed": rig.Read(), "credit": rig.Write()}})
	run := s.Start(workflows.Input{Plan: rig.Text(`
		steps:
		  - {id: owed, tool: owed}
		  - {id: pay, tool: credit, for_each: owed.items, max_items: 5, args: {amount: "${item.amount}"}}`)})
	run.Gate(1)
	s.want(http.StatusOK, pathOf(run.ID), nil,
		"An approval covers the plan's steps", "1 value will be known later, and may be sent without being shown to you.", "with values that are not shown", "5 at most")
}
