package review

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestQuestionsStayAsTypedWhileTheRunMoves(t *testing.T) {
	slow := rig.NewLatch(t)
	s := newSite(t, rig.Options{Tools: rig.Tools{
		"slow": rig.Read().Does(func(*rig.Call) rig.Reply { slow.Wait(); return rig.OK(`{}`) }),
		"pay":  rig.Write().Replies(rig.Fail(http.StatusBadGateway)).With("confirm: always"),
	}})
	defer slow.Open()
	b := newTab(t)
	run := s.Start(workflows.Input{Plan: rig.Text(`
		goal: Pay the new office's deposit.
		steps:
		  - {id: slow, tool: slow}
		  - {id: office, tool: ask_user, args: {question: "Which office?"}}
		  - {id: size, tool: ask_user, needs: [slow], args: {question: "How large?", options: [small, large]}}
		  - {id: pay, tool: pay, args: {office: "${office.answer}", size: "${size.answer}"}}
		answer: "Paid: ${pay.receipt}"`)})
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.fill("Your answer", "The Lon")
	b.until(`document.querySelector(".graph .box.running")`)
	slow.Open()
	b.see("How large?")
	b.until(`document.querySelector(".graph .box.done")`)
	b.do(chromedp.KeyEvent("don office"))
	b.look("questions")
	b.press("Send the answer")
	b.until(`!document.querySelector("textarea")`)
	b.press("large")
	b.see("1 call to approve", "The London office", "from office")
	b.press("Approve version 1")

	b.see("Confirm this write", "The London office")
	s.WantCalls("pay", 0)
	b.press("yes")
	b.see("Did this write happen?")
	b.press("If you answer done")
	b.fill("The result, as JSON", `{"receipt": "r-17"}`)
	b.look("unknown")
	b.press("done")
	b.see("Completed", "Paid: r-17")
	if calls := s.Calls("pay"); len(calls) != 1 || calls[0].Arg("office") != "The London office" || calls[0].Arg("size") != "large" {
		t.Errorf("the tool got %s", rig.Show(calls))
	}
}

func TestAChildsPlanIsRevisedAndDecidedOnItsRootsPage(t *testing.T) {
	s := newSite(t, rig.Options{
		Tools: rig.Tools{"pay": rig.Write()},
		Model: rig.Script{
			"plan":   {rig.Plan("steps: [{id: pay, tool: pay, args: {amount: 100}}]")},
			"replan": {rig.Plan("steps: [{id: pay, tool: pay, args: {amount: 50}}]")},
		}.Model(),
	})
	b := newTab(t)
	run := s.StartAs("a/b c?#%2F "+s.Queue, workflows.Input{Plan: rig.Text("{goal: Settle up., steps: [{id: part, tool: subplan, args: {goal: Pay the bill.}}]}")})
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.press("Approve version 1")
	b.see("Version 2 needs your approval")
	b.unfold()
	b.see("Plan of a child run, version 2", "Pay the bill.", "Plan, version 1")
	b.press("Ask for changes")
	b.fill("What should the planner change?", "Pay only half.")
	b.look("child")
	b.press("Send to the planner")
	b.see("Version 3 needs your approval", "Pay only half.", "was 100")
	wantText(t, s.WantRequests("replan", 1)[0].Text(), "Pay only half.")

	b.unfold()
	b.press("Open the child run")
	b.see("This is part of")
	b.until(`!document.querySelector("main form")`)
	b.press(run.ID)
	b.press("Edit the arguments of pay")
	b.fill("amount", "45")
	b.press("Save as a new version")
	b.press("Approve version 4")
	b.see("Completed")
	if calls := s.Calls("pay"); len(calls) != 1 || calls[0].Arg("amount") != "45" {
		t.Errorf("the tool got %s", rig.Show(calls))
	}
}

func TestEditCancelAndUndoWithoutScripts(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{
		"book":   rig.Write(`{"id": "b-1"}`).With(`undo: {tool: unbook, args: {id: "${result.id}"}}`),
		"unbook": rig.Write(),
	}})
	b := newTab(t)
	const steps = "{steps: [{id: book, tool: book, args: {room: 7}}, {id: rest, tool: wait, args: {duration: 1h}}]}"
	run := s.Start(workflows.Input{Goal: "Book a room.", Plan: rig.Text(steps)})
	run.Gate(1)
	b.turnScriptsOff()
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.until(`!` + control("Ask for changes") + ` && document.querySelector("time").textContent.endsWith("UTC")`)
	// The Enter key in a checkbox approves nothing here either.
	b.tick("Leave out book")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until(`location.search.includes("except=book")`)
	run.Gate(1)
	b.unfold()
	b.press("Edit as YAML")
	b.fill("The plan, as YAML", "steps:\r- {id: book, tool: bok}")
	b.press("Check")
	b.see(`line 2: step book: tool:`, `did you mean "book"`)
	b.look("yaml")
	b.fill("The plan, as YAML", "{steps: [{id: book, tool: book, args: {room: 8}}, {id: rest, tool: wait, args: {duration: 1h}}]}")
	b.press("Save as a new version")
	b.press("Approve version 2")
	rig.Until(t, "the booking", func() bool { return len(s.Effects("book")) == 1 })
	b.see("support (proven) approved version 2")
	// The page would reload itself between the two clicks.
	form := formOf(s.want(http.StatusOK, pathOf(run.ID), nil))
	s.want(http.StatusOK, pathOf(run.ID)+"/cancel", form)
	b.see("Canceled")
	b.press("Plan the undo")
	b.see("Version 3 needs your approval", "b-1", "It reverses book")
	b.look("undo")
	s.WantCalls("unbook", 0)
	s.want(http.StatusConflict, pathOf(run.ID)+"/cancel", form, "since that page was loaded")
	b.press("Approve version 3")
	b.see("Completed", "Writes undone: 1.")
	s.WantEffects("book", 1)
	s.WantEffects("unbook", 1)
}

var hiddenInput = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// formOf returns what the forms of a page send back, with some names and values over it.
func formOf(page string, pairs ...string) url.Values {
	form := url.Values{}
	for _, found := range hiddenInput.FindAllStringSubmatch(page, -1) {
		form.Set(found[1], html.UnescapeString(found[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func TestAFormCountsOnlyForWhatItShowed(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{"pay": rig.Write()}})
	input := workflows.Input{Plan: rig.Text("steps: [{id: pay, tool: pay, args: {amount: 1}}]")}
	run := s.Start(input)
	run.Gate(1)
	path := pathOf(run.ID)
	page := s.want(http.StatusOK, path, nil)
	s.want(http.StatusBadRequest, path+"/approve", formOf(page, "version", ""))
	s.want(http.StatusBadRequest, path+"/approve", formOf(page, "digest", ""))
	s.want(http.StatusConflict, path+"/approve", formOf(page, "digest", "sha256:0"), "Nothing was approved")
	s.want(http.StatusConflict, path+"/revise", formOf(page, "feedback", " \r\n"), "Say what should change.")
	s.want(http.StatusConflict, path+"/revise", formOf(page, "feedback", "Pay <less>."), "there is no planner", "Pay &lt;less&gt;.")
	s.want(http.StatusConflict, path+"/versions/1/edit?step=pay", formOf(page, "save", "1"), "Nothing was changed.")
	s.want(http.StatusConflict, path+"/undo", formOf(page), "still going")
	s.want(http.StatusNotFound, path+"/versions/2", nil, "no version 2")
	s.want(http.StatusOK, path+"/reject", formOf(page), "support (proven) rejected version 1")
	run.End(workflows.Rejected)

	// The same id and the same plan make the same version and digest.
	again := s.StartAs(run.ID, input)
	again.Gate(1)
	s.want(http.StatusConflict, path+"/approve", formOf(page), "started again since")
	s.want(http.StatusConflict, path+"/versions/1/edit?step=pay", formOf(page, "save", "1", "arg0", "12345"), "started again since", "\n12345</textarea>")
	b := s.visit(again)
	b.press("Cancel the run…")
	b.until(`document.querySelector("#cancel[open]")`)
	eval[bool](b, `document.querySelector("#cancel button").click(), true`)
	again.End(workflows.Canceled)
	s.WantCalls("pay", 0)
}
