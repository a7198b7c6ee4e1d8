package view

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

var update = flag.Bool("update", false, "write the files in testdata again")

func wantFile(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

// cleanUp is a change set with one of everything.
func cleanUp() *changeset.Set {
	refund := func(i int, customer, amount string) changeset.Call {
		return changeset.Call{
			ID: fmt.Sprintf("refunds[%d]", i), Tool: "issue_refund", Summary: fmt.Sprintf("Refund $%s on INV-%d", amount, 1170+i),
			Args: fmt.Appendf(nil, `{"amount":%s,"invoice_id":"INV-%d","to":"card"}`, amount, 1170+i),
			Item: fmt.Appendf(nil, `{"customer":%q,"id":"INV-%d","note":"The card was charged twice on 3 May","total":%s}`, customer, 1170+i, amount),
			From: map[string][]string{"amount": {"invoices"}, "invoice_id": {"invoices"}, "to": {"vars.method"}},
		}
	}
	calls := []changeset.Call{refund(0, "Ann Lee", "4.5"), refund(1, "Bo Nilsen", "20"), refund(2, "Chidi Okafor", "349.9"), {
		ID: "ticket", Tool: "open_ticket", Args: []byte(`{"title":"Double charges"}`), From: map[string][]string{"title": {changeset.FromGoal}},
	}, {
		ID: "comment", Tool: "add_comment", Unsure: true, IDs: []changeset.PendingID{{Path: []string{"ticket_id"}, Call: "ticket"}},
		Args: []byte(`{"text":"We refunded everybody who was charged twice on 3 May, and the largest refund was 349.90.","ticket_id":"${ticket.id}"}`),
		From: map[string][]string{"text": {"draft", changeset.FromModel}, "ticket_id": {"ticket"}},
	}, {
		ID: "search", Tool: "web_search", Args: []byte(`{"query":"card outage 3 May"}`),
	}}
	calls[1].Was, calls[1].From["amount"] = []byte(`{"amount":54.95,"invoice_id":"INV-1171","to":"card"}`), []string{changeset.FromEdit}
	calls[2].Earlier = &changeset.Earlier{
		Run: "monday", Step: "pay", By: "dana", At: time.Date(2026, 5, 4, 9, 30, 0, 0, time.UTC), Once: true, Args: []byte(`{"amount":300,"invoice_id":"INV-1172"}`),
	}
	return &changeset.Set{
		Count: len(calls), Calls: calls, Unseen: 1, Repeats: 1, Warnings: []string{"the answer still says 54.95"},
		Tools: []changeset.Total{
			{Tool: "issue_refund", Count: 3, Numbers: map[string]changeset.Range{"amount": {Sum: "374.4", Min: "4.5", Max: "349.9", Largest: "refunds[2]"}}},
			{Tool: "open_ticket", Count: 1, Undoable: true},
			{Tool: "add_comment", Count: 1},
			{Tool: "web_search", Count: 1, Outbound: true},
		},
		Others: []changeset.Call{
			{ID: "refunds[3]", Tool: "issue_refund", Args: []byte(`{"amount":7,"invoice_id":"INV-1173"}`), State: changeset.Excepted},
			{ID: "refunds[4]", Tool: "issue_refund", Args: []byte(`{"amount":900,"invoice_id":"INV-1174"}`), State: changeset.Refused, Reason: "Large refunds go to finance."},
			{ID: "close", Tool: "close_ticket", Args: []byte(`{"state":"${comment.state}"}`), State: changeset.Later},
			{ID: "log", Tool: "add_note", Args: []byte(`{"text":"Done."}`), State: changeset.Approved},
		},
	}
}

func atGate(set *changeset.Set) Proposal {
	steps := []plan.Step{{ID: "refunds", ForEach: "invoices.rows", MaxItems: 20, Tool: "issue_refund", Args: []byte(`{"amount":"${item.total}"}`)}}
	return Proposal{
		Version: workflows.Version{Number: 2, Estimate: plan.Estimate{Writes: 20}, WriteTools: []string{"issue_refund"}, Plan: &plan.Plan{Goal: "Refund the double charges.", Steps: steps}},
		Gate:    &workflows.Gate{Version: 2, Why: "the run is about to make its first write", CallsOnly: true},
		Changes: set, ListCommand: "planward show may --changes",
	}
}

func TestAGateAtEachWidth(t *testing.T) {
	v := atGate(cleanUp())
	v.Gate.Failures = []string{"step credit failed: the account is closed"}
	for name, width := range map[string]int{"gate-80.txt": 80, "gate-120.txt": 120, "gate-piped.txt": 0} {
		wantFile(t, name, Style{Width: width}.Proposal(v))
	}
	if text := (Style{Color: true}).Proposal(v); !strings.Contains(text, "\x1b["+danger+"mREPEAT: it shares its once key") {
		t.Errorf("the earlier write is not in the colour of danger:\n%q", text)
	}
}

func TestAPlanThatIsBackAtAGateIsNotShownAgain(t *testing.T) {
	v := atGate(&changeset.Set{
		Count: 1, Tools: []changeset.Total{{Tool: "mail", Count: 1}},
		Calls: []changeset.Call{{ID: "tell", Tool: "mail", Args: []byte(`{"text":"Paid 20."}`)}},
	})
	v.Version.Again, v.Version.Author, v.Version.Diff = 1, "person", "+a line\n"
	const want = `
Plan, version 2  Refund the double charges.
  The plan is the same as in version 1, with calls that have not been approved yet.

Change set  1 call to approve

mail  WRITE  1 call; cannot be undone
  CALL  text
  tell  "Paid 20."

Version 2 needs approval: the run is about to make its first write
An approval covers only the 1 call of the change set. Any other write needs another approval.
  mail  WRITE  1 call; cannot be undone
`
	if diff := cmp.Diff(want, Style{}.Proposal(v)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestADiffTakesThePlaceOfTheCalls(t *testing.T) {
	v := atGate(&changeset.Set{
		Count: 1, Tools: []changeset.Total{{Tool: "code_edit", Count: 1, Undoable: true}},
		Calls: []changeset.Call{{ID: "edit", Tool: "code_edit", Args: []byte(`{"new":"a line"}`)}},
	})
	v.Version.Diff = "+a line\n"
	const want = `
Plan, version 2  Refund the double charges.

Change set  1 call to approve

code_edit  WRITE  1 call; can be undone

The counts and sums cover every call. To list them all:
  planward show may --changes

`
	if got, _, _ := strings.Cut(Style{}.Proposal(v), "Steps\n"); got != want {
		t.Errorf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

func TestALargeSetListsTheCallsThatMatter(t *testing.T) {
	const count = 5000
	set := &changeset.Set{Count: count, Repeats: 25, Tools: []changeset.Total{
		{Tool: "credit", Count: count, Numbers: map[string]changeset.Range{"amount": {Sum: "25475", Min: "5", Max: "480", Largest: "c[4321]"}}},
	}}
	for i := range count {
		// Each item has a field of its own, which must not make a column in every row.
		c := changeset.Call{ID: fmt.Sprintf("c[%d]", i), Tool: "credit", Args: []byte(`{"amount":5}`), Item: fmt.Appendf(nil, `{"f%d":true}`, i)}
		switch {
		case i == 4321:
			c.Args = []byte(`{"amount":480}`)
		case i >= 1000 && i < 1025:
			c.Earlier = &changeset.Earlier{Run: "first"}
		case i == 3000:
			c.Was = []byte(`{"amount":2}`)
		}
		set.Calls = append(set.Calls, c)
	}
	listed := func(text string) (ids []string) {
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "  c[") {
				ids = append(ids, strings.Fields(line)[0])
			}
		}
		return ids
	}
	var want []string
	for _, span := range [][2]int{{0, 18}, {1000, 1020}, {3000, 3001}, {4321, 4322}} {
		for _, c := range set.Calls[span[0]:span[1]] {
			want = append(want, c.ID)
		}
	}
	text := Style{}.Proposal(atGate(set))
	if diff := cmp.Diff(want, listed(text)); diff != "" {
		t.Errorf("the calls at the gate (-want +got):\n%s", diff)
	}
	for _, line := range []string{
		"  … and 4,960 more calls, not listed here; 5 of them would repeat an earlier write",
		"  Largest: amount 480 in c[4321]",
		"  planward show may --changes",
	} {
		if !slices.Contains(strings.Split(text, "\n"), line) {
			t.Errorf("the gate lacks the line %q:\n%s", line, text)
		}
	}
	whole := Style{}.ChangeSet("may", set, true)
	if n := len(listed(whole)); n != count || len(whole) > 100*count {
		t.Errorf("the whole list has %d calls in %d bytes", n, len(whole))
	}
}

func TestASummaryHidesNoArgument(t *testing.T) {
	for raw, want := range map[string]bool{
		`4.5`: true, `"INV-7"`: true, `"Ann Lee"`: true,
		`4`: false, `5`: false, `7`: false, `-4.5`: false, `"INV"`: false, `""`: false, `" "`: false, `null`: false, `"Ann Lee Smith"`: false,
	} {
		if got := states("Refund $4.5 on INV-7, to Ann Lee.", json.RawMessage(raw)); got != want {
			t.Errorf("the summary states %s: %v, want %v", raw, got, want)
		}
	}
}

func TestCSVHoldsEveryCallAndNoFormula(t *testing.T) {
	wantFile(t, "changes.csv", ChangesCSV(cleanUp()))
	got := ChangesCSV(&changeset.Set{Calls: []changeset.Call{{
		ID: "a", Tool: "t", Summary: "@SUM(1)", Item: []byte(`"+1"`), Args: []byte(`{"a":-5,"b":"=1+1","c":" -2+3","d":"x;=cmd","e":"x\n=1","f;=g":null}`),
	}}})
	const want = `id,tool,state,summary,args.a,args.b,args.c,args.d,args.e,args.f;'=g,item,from,notes
a,t,,'@SUM(1),-5,'=1+1," '-2+3",x;'=cmd,x\n=1,null,'+1,,
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnlyAGateOnExpressionsWarnsOfLeftovers(t *testing.T) {
	v := atGate(&changeset.Set{})
	step := v.Version.Plan.Steps[0]
	v.Base, step.Args = v.Version.Plan, []byte(`{"amount":5}`)
	v.Version.Author, v.Version.Plan = "person", &plan.Plan{Steps: []plan.Step{step}, Answer: "Paid ${item.total}"}
	if got := v.Leftovers(); got != nil {
		t.Errorf("a gate on values warns: %v", got)
	}
	v.Gate.CallsOnly = false
	const want = "the answer still uses ${item.total}, which amount of step refunds no longer does: edit that too if they should agree"
	if got := v.Leftovers(); len(got) != 1 || got[0].Message != want {
		t.Errorf("a gate on expressions warns: %v", got)
	}
}
