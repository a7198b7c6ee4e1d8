package review

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

// savedPlans returns a folder for web.plans.
func savedPlans(t *testing.T) string {
	return folderWith(t, map[string]string{"credit.yaml": "\ufeffgoal: Credit a customer.\r\nvars: {amount: {default: 5, description: In USD.}}\r\n" +
		"steps: [{id: pay, tool: pay, args: {amount: \"${vars.amount}\"}}, {id: rest, tool: rest}]\r\n"})
}

// row is a script for the list's row of a run.
func row(id string) string {
	return `[...document.querySelectorAll("#runs li")].find(e => e.querySelector("code").textContent === ` + quote(id) + `)`
}

// adopt returns the run whose page is open.
func (s *site) adopt(b *tab) *rig.Run {
	b.see("You started this run.")
	return s.Adopt(b.textOf("#heading code"))
}

func TestARunIsStartedStoppedResumedAndFollowedUp(t *testing.T) {
	bothWays(t, func(*testing.T) rig.Options {
		return rig.Options{
			Tools:  rig.Tools{"pay": rig.Write(), "rest": rig.Write()},
			Model:  rig.Script{"plan": {rig.Plan(`steps: [{id: more, tool: pay, args: {amount: 7}}]`)}}.Model(),
			Config: "groups: {money: [finance]}\nrules: [{tool: pay, when: args.amount > 100, needs: {group: money}}]",
		}
	}, func(t *testing.T, s *site) {
		paying := rig.NewLatch(t)
		defer paying.Open()
		s.Change(func(o *rig.Options) {
			o.Tools["pay"] = rig.Write().Does(func(*rig.Call) rig.Reply { paying.Wait(); return rig.OK(`{}`) })
		})
		b := newTab(t)
		b.open(s.signIn("support", "/new"))
		b.fill("amount", "lots"+kb.Enter)
		b.see("No run was started")
		b.look("new")
		b.fill("amount", "250"+kb.Enter)
		run := s.adopt(b)
		b.see("Asked by support (proven)", "1 approver from money", "needs somebody else's approval")

		// The inbox says whom a run waits for. Its search finds the run, whatever the other tests have put there.
		find := "/runs?" + url.Values{"q": {"customer CREDIT " + run.ID}, "requester": {"support"}, "status": {"awaiting_approval"}}.Encode()
		rowOf := func(name, path string) string {
			rig.Until(t, "the run is listed", func() bool { b.open(s.signIn(name, path)); return eval[bool](b, `Boolean(`+row(run.ID)+`)`) })
			return eval[string](b, row(run.ID)+`.innerText`)
		}
		wantText(t, rowOf("support", find), "Waits for", "money", "pay", "250", "asked by support", "has waited")
		wantNoText(t, rowOf("support", "/"), "Waits for you")
		wantText(t, rowOf("finance", "/"), "Waits for you")
		b.look("inbox")

		b.open(s.url + pathOf(run.ID))
		b.press("Approve version 1")
		paying.Reached(1)
		b.press("Cancel the run…")
		eval[bool](b, `document.querySelector("#cancel button").click(), true`)
		b.see("The run is stopping", "It waits for 1 write already under way.")
		paying.Open()
		b.see("Canceled", "canceled by finance")
		s.WantCalls("rest", 0)

		if unmade := b.textOf("#unmade ul"); strings.TrimSpace(unmade) != "rest" {
			t.Errorf("the calls that were not made are %q", unmade)
		}
		b.look("canceled")
		b.press("Resume…")
		b.see("may be sent immediately")
		b.press("Resume the run")
		b.see("You resumed the run.")
		b.see("Completed")
		s.WantEffects("pay", 1)
		s.WantEffects("rest", 1)
		wantText(t, rowOf("finance", "/runs?approver=finance&q="+run.ID), "Completed", "approved by finance")
		b.look("search")
		for _, miss := range []string{"approver=support", "to=2020-01-01", "status=rejected"} {
			b.open(s.url + "/runs?" + miss + "&q=" + run.ID)
			b.see("No run matches")
		}

		b.open(s.url + pathOf(run.ID))
		b.press("Follow up…")
		b.fill("What should be done?", "Add 7 for the trouble.")
		b.press("Start the run")
		s.adopt(b).Gate(1)
		wantText(t, s.WantRequests("plan", 1)[0].Text(), "Add 7 for the trouble.", "Credit a customer.")
		b.press("Approve version 1")
		b.see("Completed")
	})
}

func TestTheInboxKeepsItsRowsInPlace(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{"pay": rig.Write()}})
	start := func() *rig.Run {
		run := s.Start(workflows.Input{Plan: rig.Text("steps: [{id: pay, tool: pay}]")})
		run.Gate(1)
		return run
	}
	older, newer, b := start(), start(), newTab(t)
	b.open(s.signIn("support", "/"))
	b.until(row(older.ID) + ` && ` + row(newer.ID))
	places := `[` + row(older.ID) + `.offsetTop, ` + row(newer.ID) + `.offsetTop]`
	before := eval[[2]int](b, places)
	newer.Approve(1)
	newest := start()
	b.until(row(newest.ID) + ` && ` + row(newer.ID) + `.className === "gone"`)
	if after := eval[[2]int](b, places); after != before {
		t.Errorf("the rows moved from %v to %v", before, after)
	}
}

func TestTheCallsAreSortedFilteredAndDownloaded(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{
		"owed":   rig.Read(`{"items": [{"to": "Ann", "amount": 9}, {"to": "=Bob", "amount": 100}, {"to": "Cy", "amount": 20}]}`),
		"credit": rig.Write(),
	}})
	run := s.Start(workflows.Input{Plan: rig.Text(`
		steps:
		  - {id: owed, tool: owed}
		  - {id: pay, tool: credit, for_each: owed.items, max_items: 3, args: {to: "${item.to}", amount: "${item.amount}"}}`)})
	run.Gate(1)
	b := s.visit(run)
	b.tick("Leave out pay[0]")
	b.see("1 left out")
	b.press("amount")
	b.until(`document.querySelector("[aria-sort=descending]")`)
	wantOrder(t, b.textOf("#calls"), "pay[1]", "pay[2]", "pay[0]")
	b.fill("Filter the calls", "cy"+kb.Enter)
	b.see("The filter shows 1 of 3 calls", "1 left out", "including those that the filter hides")
	s.WantCalls("credit", 0)
	wantText(t, s.want(http.StatusOK, pathOf(run.ID)+"/changes.csv", nil), "pay[0]", "'=Bob", "pay[2]")
	// The tick outlasts an edit too.
	b.press("Edit the arguments of pay")
	b.fill("amount", "${item.amount + 1}")
	b.press("Save as a new version")
	b.press("Approve version 2")
	b.see("You approved version 2, and left out 1 call.")
	run.End(workflows.Partial)
	if calls := s.Calls("credit"); len(calls) != 2 || calls[0].Arg("to") != "=Bob" {
		t.Errorf("the tool got %s", rig.Show(calls))
	}
}

func TestADecisionIsNeverDroppedInSilence(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{"pay": rig.Write()}})
	run := s.Start(workflows.Input{Plan: rig.Text("steps: [{id: pay, tool: pay}]")})
	run.Gate(1)
	b := s.visit(run)

	// A request that the reader stops never arrives, and the button comes back.
	eval[bool](b, `addEventListener("submit", e => e.preventDefault(), {once: true}), true`)
	b.press("Approve version 1")
	b.until(control("Approve version 1") + `.ariaDisabled`)
	b.until(`!` + control("Approve version 1") + `.ariaDisabled`)

	address, err := url.Parse(s.url)
	must(t, err)
	_, err = chromedp.Call(b.ctx, network.DeleteCookies, network.DeleteCookiesParams{Name: "planward_" + address.Port(), URL: s.url})
	must(t, err)
	eval[bool](b, `document.getElementById("approve").submit(), true`)
	b.see("You were signed out, so what you sent was not accepted")
	b.fill("Your token", token+kb.Enter)
	b.see("Version 1 needs your approval")
	s.WantCalls("pay", 0)

	b.open(s.url + pathOf(run.ID) + "?token=not-the-token-0123456789")
	b.see("The token in that link is not valid for this page, so you are still signed in as support.")
	b.open(s.url + pathOf(run.ID) + "/")
	b.see("Version 1 needs your approval")
	b.open(s.url + "/sign-in")
	b.see("The runs that wait for a person.")
	s.want(http.StatusBadRequest, "/?after=abc", nil, "start again from the first page")
}

func TestTheEditorTakesWhatWasMeant(t *testing.T) {
	s := newSite(t, rig.Options{
		Tools:  rig.Tools{"pay": rig.Write()},
		Config: `rules: [{tool: pay, deny: args.amount > 500, message: That is too much.}]`,
	})
	run := s.Start(workflows.Input{Plan: rig.Text(fmt.Sprintf(`steps: [{id: pay, tool: pay, args: {order: "1041", amount: 5, note: %q}}]`, strings.Repeat("A long note. ", 40)))})
	run.Gate(1)
	b := s.visit(run)
	b.do(chromedp.EmulateViewport(375, 667))
	b.press("Edit the arguments of pay")
	b.see("Save as a new version")
	if cut := eval[[]string](b, `[...document.querySelectorAll("textarea")].filter(e => e.scrollHeight > e.clientHeight + 1).map(e => e.id)`); len(cut) > 0 {
		t.Errorf("a phone cuts off %q", cut)
	}
	b.fill("amount", "900")
	b.press("Save as a new version")
	b.see("Your edit was not saved")
	if n := strings.Count(b.text(), "That is too much."); n != 1 {
		t.Errorf("the refusal is shown %d times:\n%s", n, b.text())
	}
	b.until(`document.querySelector("[aria-invalid=true]").value === "900"`)
	b.fill("amount", "6")
	b.fill("order", "1042"+kb.Enter)
	b.press("Save as a new version")
	b.press("Approve version 2")
	run.End(workflows.Completed)
	if got := s.Calls("pay")[0].Arg("order"); got != "1042" {
		t.Errorf("the order was sent as %q", got)
	}
}
