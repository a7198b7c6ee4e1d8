package review

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

const refundAndMail = `
	goal: Refund order 1042, and tell the customer.
	claims: [{id: told, text: The customer is told.}]
	steps:
	  - {id: refund, tool: refund, title: Pay it back, args: {order: "1042", amount: 39.99}}
	  - {id: mail, tool: mail, title: Tell the customer, args: {to: old@example.com}, supports: [told]}`

// refusingShop pays a refund, and refuses the first email. Its model takes seconds to think of another address.
func refusingShop(*testing.T) rig.Options {
	model := rig.Script{"replan": {rig.Plan(`steps: [{id: mail2, tool: mail, title: Tell the customer, args: {to: new@example.com}, supports: [told]}]`)}}.Model()
	return rig.Options{
		Tools: rig.Tools{
			"refund":    rig.Write(`{"id": "r-1"}`).With(`summary: "Refund ${args.amount} USD"`).With(`undo: {tool: claw_back, args: {id: "${result.id}"}}`),
			"claw_back": rig.Write(),
			"mail": rig.Write().With(`summary: "Email ${args.to}"`).
				Replies(rig.Reply{Status: http.StatusUnprocessableEntity, Body: `{"error": "the mailbox is closed"}`}, rig.OK(`{}`)),
		},
		Model: func(r scripted.Request) scripted.Reply {
			if r.Task == "replan" {
				time.Sleep(3 * time.Second)
			}
			return model(r)
		},
	}
}

// wantOrder checks that a text has some parts, one after the other.
func wantOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of its order, in:\n%s", part, text)
		}
	}
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%.6000s", part, text)
		}
	}
}

func TestTwoPeopleARefusedWriteAndAnUndo(t *testing.T) {
	bothWays(t, refusingShop, func(t *testing.T, s *site) {
		run := s.Start(workflows.Input{Plan: rig.Text(refundAndMail)})
		run.Gate(1)
		path, b, reader := pathOf(run.ID), newTab(t), newTab(t)
		b.open(s.signIn("support", path))
		reader.open(s.url + path)
		reader.see("Version 1 needs your approval")
		b.do(chromedp.EmulateViewport(375, 667))
		b.press("Approve version 1")
		b.see("You approved version 1.", "Version 2 needs your approval")
		wantText(t, b.textOf("#failures"), "Tell the customer", "422", "the mailbox is closed")
		wantText(t, b.textOf("#summary #done"), "Refund 39.99 USD")
		b.look("refused")

		// The model was slow, so the reader's page saw the first gate close before the second opened.
		reader.see("A newer version has replaced the one that you were reading")
		reader.until(`!` + control("Approve version 2"))

		b.open(s.signIn("finance", path))
		b.until(control("Approve version 2") + ` && !` + control("Approve version 2") + `.ariaDisabled`)
		if tabs := b.tabTo("Approve version 2"); tabs > 8 {
			t.Errorf("Approve takes %d Tabs", tabs)
		}
		b.do(chromedp.KeyEvent(kb.Enter))
		b.see("Completed")
		wantOrder(t, b.textOf("#story"),
			"started the run", "support (proven) approved version 1", "1 write made, approved by support", "Refund 39.99 USD", "“Tell the customer” failed", "the mailbox is closed",
			"The model wrote version 2", "finance (proven) approved version 2", "1 write made, approved by finance", "Email new@example.com", "It ended: completed")
		b.look("story")

		b.open(s.url + path + "/versions/1")
		b.see("read-only view", "Pay it back")
		wantNoText(t, b.text(), "known later", "Not started")

		b.open(s.url + path)
		b.press("Plan the undo")
		b.see("Version 3 needs your approval")
		wantText(t, b.textOf("#changes"), "It reverses refund Refund 39.99 USD")
		b.press("Reject…")
		b.press("Reject version 3")
		b.see("You rejected version 3.")
		b.until(`document.getElementById("outcome")`)
		wantText(t, b.textOf("#heading"), "Completed", "Refund order 1042")
		wantText(t, b.textOf("#outcome"), "Refund 39.99 USD", "Email new@example.com")
		wantOrder(t, b.textOf("#story"), "It ended: completed", "finance (proven) asked for an undo", "finance (proven) rejected version 3", "The undo ended: rejected")
		wantNoText(t, b.textOf("#heading"), "Undo:")
		rig.Until(t, "the list shows the run as completed", func() bool {
			out, _, _ := s.Command("list", "--limit", "200")
			return slices.ContainsFunc(strings.Split(out, "\n"), func(line string) bool {
				return strings.HasPrefix(line, run.ID+" ") && strings.Contains(line, "completed")
			})
		})
		s.WantCalls("claw_back", 0)

		b.press("Plan the undo")
		b.press("Approve version")
		b.see("Undone")
		b.until(`document.getElementById("outcome") && !` + control("Plan the undo"))
		s.WantEffects("refund", 1)
		s.WantEffects("mail", 1)
		s.WantEffects("claw_back", 1)
	})
}

func TestARejectionSaysWhatWasPaidAndWhatWasRefused(t *testing.T) {
	s := newSite(t, refusingShop(t))
	run := s.Start(workflows.Input{Plan: rig.Text(refundAndMail)})
	run.Approve(1)
	run.Gate(2)
	b := s.visit(run)
	b.press("Reject…")
	b.press("Reject version 2")
	b.until(`document.getElementById("outcome")`)
	wantText(t, b.textOf("#outcome #done"), "Refund 39.99 USD")
	wantText(t, b.textOf("#outcome"), "Not done: “The customer is told.”")
	wantText(t, b.textOf("#story"), "the mailbox is closed")
	wantNoText(t, b.text(), "no completed step supports", "old@example.com did not run")
	b.look("rejected")
}

func TestAnEndIsToldInPlainWords(t *testing.T) {
	s := newSite(t, rig.Options{
		Tools: rig.Tools{"stock": rig.Read(`{"in_stock": 0, "sku": "K-1"}`), "rows": rig.Read(`{"items": [` + strings.Repeat(`{"a": 1, "b": 2},`, 29) + `{}]}`), "note": rig.Write()},
		Model: rig.Script{"replan": {rig.Unreachable()}}.Model(),
	})
	run := s.Apply(`steps: [{id: look, tool: stock, title: Check the stock, expect: result.in_stock > 0}]`)
	run.End(workflows.Unreachable)
	b := s.visit(run)
	b.see("Cannot be done", "“Check the stock” did not return what the plan expected (in stock is 0)")
	wantNoText(t, b.text(), "expect `", "Unreachable", "result is")

	run = s.Apply(`steps: [{id: rows, tool: rows}, {id: each, tool: note, for_each: rows.items, max_items: 30, args: {row: "${item}"}, repeat: true}]`)
	run.End(workflows.Completed)
	b.open(s.url + pathOf(run.ID))
	b.see("Completed", "and 20 more")
	if height := eval[int](b, `document.getElementById("outcome").offsetHeight`); height > 900 {
		t.Errorf("the outcome of a loop is %d pixels high", height)
	}
}
