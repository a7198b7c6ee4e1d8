package changeset

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/plan"
)

var tools = plan.Catalog{
	"look":   {Name: "look", Effect: plan.Read},
	"create": {Name: "create", Undo: &plan.Undo{Tool: "send"}},
	"send":   {Name: "send", Summary: "Send ${args.amount}"},
	"mail":   {Name: "mail"},
}

// runOf returns a run of a plan in which some steps are done, given as id and result in turn.
func runOf(t *testing.T, steps string, done ...string) Run {
	t.Helper()
	p, _, err := plan.Parse([]byte(steps), tools)
	if err != nil {
		t.Fatal(err)
	}
	r := Run{Goal: "Pay Ada 12.", Plan: p, Nodes: plan.Analyze(p, tools), Tools: tools, Author: FromModel, Steps: map[string]Step{}}
	for i := 0; i < len(done); i += 2 {
		r.Steps[done[i]] = Step{Status: plan.Done, Result: known(json.RawMessage(done[i+1]))}
	}
	return r
}

func lines(calls []Call) (all []string) {
	for _, c := range calls {
		line := fmt.Sprintf("%s %s %s", c.ID, c.Args, c.State)
		if c.Unsure {
			line += "unsure"
		}
		all = append(all, strings.TrimSpace(line))
	}
	return all
}

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhichCallsAreKnown(t *testing.T) {
	const rows = `{"rate": 0.1, "list": [1, 2, 3]}`
	for name, c := range map[string]struct {
		steps string
		rules []plan.Rule
		want  []string
	}{
		"values, conditions and items": {steps: `
  - {id: rate, value: l.rate * 2}
  - {id: never, tool: send, when: rate > 100}
  - {id: each, for_each: l.list, max_items: 5, when: item != 2, tool: send, args: {n: "${item * rate}"}}`,
			want: []string{`each[0] {"n":0.2}`, `each[2] {"n":0.6}`}},
		"a loop below a write": {steps: `
  - {id: a, tool: create}
  - {id: each, for_each: "l.list.filter(x, x > 2)", max_items: 5, steps: [{id: s, tool: send, args: {n: "${item}"}}]}`,
			want: []string{`a {}`, `each[0].s {"n":3}`}},
		"a condition on a write's result": {steps: `
  - {id: a, tool: create}
  - {id: b, tool: send, when: a.ok}
  - {id: c, tool: mail, needs: [b]}`,
			want: []string{`a {}`, `b {} unsure`, `c {} unsure`}},
		"an id is covered, and any other result is not": {steps: `
  - {id: a, tool: create}
  - {id: b, tool: send, args: {to: "${a.user_id}"}}
  - {id: c, tool: send, args: {to: "user ${a.id} at ${l.rate}"}}
  - {id: d, tool: send, args: {n: "${a.total}"}}`,
			want: []string{`a {}`, `b {"to":"${a.user_id}"}`, `c {"to":"user ${a.id} at 0.1"} later`, `d {"n":"${a.total}"} later`}},
		"an id that a rule reads": {rules: []plan.Rule{{Tool: "send", Deny: `args.to == "root"`}}, steps: `
  - {id: a, tool: create}
  - {id: b, tool: send, args: {to: "${a.id}"}}`,
			want: []string{`a {}`, `b {"to":"${a.id}"} later`}},
		"a call that breaks a rule": {rules: []plan.Rule{{Tool: "send", Deny: `args.n > 2`}}, steps: `
  - {id: each, for_each: l.list, max_items: 5, when: item > 1, tool: send, args: {n: "${item}"}}`,
			want: []string{`each[1] {"n":2}`, `each[2] {"n":3} refused`}},
		"a write that the ledger will refuse": {steps: `
  - {id: each, for_each: l.list, max_items: 5, tool: send, args: {big: "${item > 1}"}}`,
			want: []string{`each[0] {"big":false}`, `each[1] {"big":true}`, `each[2] {"big":true} refused`}},
		"a list that is not known": {steps: `
  - {id: a, tool: create}
  - {id: each, for_each: a.list, max_items: 5, tool: send, args: {n: "${item}"}}`,
			want: []string{`a {}`, `each[?] {"n":"${item}"} laterunsure`}},
		"below the end of the run": {steps: `
  - {id: a, tool: create}
  - {id: stop, end: declined, reason: "No.", when: l.rate < 1}
  - {id: b, tool: send}`,
			want: []string{`a {}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := runOf(t, "steps:\n  - {id: l, tool: look}"+c.steps, "l", rows)
			r.Rules = c.rules
			want(t, lines(Build(r).Set.InOrder()), c.want)
		})
	}
}

const refunds = `steps:
  - {id: l, tool: look}
  - {id: pay, for_each: l.rows, max_items: 9, tool: send, args: {invoice_id: "${item.id}", amount: "${item.amount}", to: Ada, note: sorry}}
  - {id: tell, for_each: l.rows, max_items: 9, tool: mail, args: {text: "We sent ${item.amount} for ${item.id}."}}
answer: Sent ${l.rows.map(r, r.amount).sum()} in all.`

func rows(amounts ...string) string {
	var list []string
	for _, amount := range amounts {
		id, amount, _ := strings.Cut(amount, "=")
		list = append(list, fmt.Sprintf(`{"id": %q, "amount": %s}`, id, amount))
	}
	return `{"rows": [` + strings.Join(list, ",") + `]}`
}

func TestTotalsAreExactAndValuesHaveTheirSources(t *testing.T) {
	set := Build(runOf(t, refunds, "l", rows("a=0.1", "b=349.9", "c=0.2"))).Set
	want(t, set.Tools, []Total{
		{Tool: "send", Count: 3, Numbers: map[string]Range{"amount": {"350.2", "0.1", "349.9", "pay[1]"}}},
		{Tool: "mail", Count: 3},
	})
	want(t, set.Tools[0].Describe(), "3 calls; amount 350.2 in all, from 0.1 to 349.9; cannot be undone")
	want(t, set.Calls[1].From, map[string][]string{"invoice_id": {"l"}, "amount": {"l"}, "to": {FromGoal}, "note": {FromModel}})
	want(t, set.Calls[1].Summary+" "+string(set.Calls[1].Item), `Send 349.9 {"amount":349.9,"id":"b"}`)

	head := set.Head(2, 1<<20)
	want(t, []int{head.Count, len(head.Calls), head.More, head.Tools[0].Count}, []int{6, 2, 4, 3})
}

func TestAReadIsMadeAheadOnlyIfACallNeedsIt(t *testing.T) {
	r := runOf(t, `steps:
  - {id: a, tool: create}
  - {id: check, tool: look, args: {what: unused}}
  - {id: after, tool: look, needs: [a]}
  - {id: who, tool: look, args: {what: user}}
  - {id: b, tool: mail, args: {to: "${who.mail}"}}
  - {id: c, tool: mail, args: {to: "${after.mail}"}}`)
	r.Ahead = func(string) (json.RawMessage, bool) { return nil, false }
	want(t, Build(r).Reads, []Read{{"who", "look", json.RawMessage(`{"what":"user"}`)}})

	r.Ahead = func(string) (json.RawMessage, bool) { return json.RawMessage(`{"mail": "ada@example.com"}`), true }
	built := Build(r)
	want(t, lines(built.Set.InOrder()), []string{`a {}`, `b {"to":"ada@example.com"}`, `c {"to":"${after.mail}"} later`})
	want(t, []int{len(built.Reads), built.Set.Unseen}, []int{0, 1})
}

func TestAKeyIsTheSameOnceTheIDIsKnown(t *testing.T) {
	const steps = `steps: [{id: a, tool: create, args: {n: 1}}, {id: b, tool: send, args: {to: "${a.id}"}}]`
	before := Build(runOf(t, steps)).Set.Calls
	want(t, before[1].IDs, []PendingID{{[]string{"to"}, "a"}})
	for key, same := range map[string]bool{before[0].Key: true, "that of another write": false} {
		r := runOf(t, steps)
		r.Steps["a"] = Step{Status: plan.Done, Key: key, Result: known(json.RawMessage(`{"id": 7}`))}
		want(t, Build(r).Set.Calls[0].Key == before[1].Key, same)
	}
}

func TestCallsAreMatchedByContentAfterTheFactsMove(t *testing.T) {
	first := Build(runOf(t, refunds, "l", rows("a=20", "b=5", "c=7"))).Set
	r := runOf(t, refunds, "l", rows("d=1", "b=5", "a=2000"))
	r.Previous, r.Covered = first, func(key string) bool {
		return strings.Contains(fmt.Sprint(first.Calls), key)
	}
	built := Build(r)
	var got []string
	for _, c := range built.Set.Calls[:2] {
		got = append(got, c.ID+" was "+string(c.Was))
	}
	want(t, got, []string{"pay[0] was ", `pay[2] was {"amount":20,"invoice_id":"a","note":"sorry","to":"Ada"}`})
	want(t, built.Set.States, map[State]int{Approved: 2})
	want(t, len(built.Vanished), 2)
	want(t, built.Vanished[0], `the approved call pay[2] (send) was not made, because with the latest data the plan no longer produces this call: {"amount":7,"invoice_id":"c","note":"sorry","to":"Ada"}`)
}

func TestAnExceptionFollowsItsItemUntilItIsLifted(t *testing.T) {
	first := Build(runOf(t, refunds, "l", rows("a=5", "b=5", "c=7"))).Set
	r := runOf(t, refunds, "l", rows("b=9", "c=7", "a=5"))
	r.Exceptions = first.Except(nil, []string{"pay[1]"}, nil)
	moved := Build(r).Set
	want(t, lines(moved.Others), []string{`pay[0] {"amount":9,"invoice_id":"b","note":"sorry","to":"Ada"} excepted`})

	r.Exceptions = moved.Except(r.Exceptions, nil, []string{"pay[0]"})
	want(t, Build(r).Set.Count, 6)
}

func TestIncludingOneCallLeavesTheOthersOut(t *testing.T) {
	r := runOf(t, `steps:
  - {id: l, tool: look}
  - {id: pay, for_each: l.list, max_items: 5, tool: send, args: {customer_id: 7, n: "${item}"}}`, "l", `{"list": [1, 2]}`)
	r.Exceptions = Build(r).Set.Except(nil, []string{"pay"}, nil)
	r.Exceptions = Build(r).Set.Except(r.Exceptions, nil, []string{"pay[0]"})
	want(t, lines(Build(r).Set.Others), []string{`pay[1] {"customer_id":7,"n":2} excepted`})
}

func TestIncludingOneCallLeavesOutAnotherThatHasMoved(t *testing.T) {
	var exceptions []Exception
	build := func(a, b, c int) Set {
		const steps = `steps: [{id: l, tool: look}, {id: pay, for_each: l, max_items: 5, tool: send, args: {n: "${item.n}"}}]`
		r := runOf(t, steps, "l", fmt.Sprintf(`[{"user_id":7,"n":%d},{"user_id":7,"n":%d},{"user_id":7,"n":%d}]`, a, b, c))
		r.Exceptions = exceptions
		return Build(r).Set
	}
	exceptions = build(1, 2, 3).Except(exceptions, []string{"pay[1]"}, nil)
	exceptions = build(1, 2, 3).Except(exceptions, []string{"pay[0]", "pay[2]"}, nil)
	exceptions = build(2, 1, 3).Except(exceptions, nil, []string{"pay[2]"})
	want(t, lines(build(1, 2, 3).Calls), []string{`pay[2] {"n":3}`})
}

func TestAnExceptionOutlastsNewValuesWhenAnotherLoopHasItsItem(t *testing.T) {
	const loops = `steps:
  - {id: l, tool: look}
  - {id: a, for_each: l.list, max_items: 5, tool: send, args: {to: "a ${item}", n: "${l.n}"}}
  - {id: b, for_each: l.list, max_items: 5, tool: send, args: {to: "b ${item}"}}`
	r := runOf(t, loops, "l", `{"list": [2, 1], "n": 9}`)
	r.Exceptions = Build(runOf(t, loops, "l", `{"list": [1, 2], "n": 5}`)).Set.Except(nil, []string{"a[0]"}, nil)
	want(t, lines(Build(r).Set.Others), []string{`a[1] {"n":9,"to":"a 1"} excepted`})
}

func TestAnExceptionOfALoopWithNoItemsYetHoldsForThemAll(t *testing.T) {
	r := runOf(t, refunds, "l", rows("a=5", "b=5"))
	r.Exceptions = Build(runOf(t, refunds)).Set.Except(nil, []string{"pay"}, nil)
	want(t, Build(r).Set.Tools, []Total{{Tool: "mail", Count: 2}})
}

func TestTextsThatStateALeftOutValueAreNamed(t *testing.T) {
	r := runOf(t, refunds, "l", rows("a=5", "b=5", "c=7.5"))
	r.Previous = Build(r).Set
	r.Exceptions = r.Previous.Except(nil, []string{"pay[1]"}, nil)
	built := Build(r)
	want(t, built.Set.Warnings, []string{
		"the answer still says 17.5, but a person changed or left out the sum of amount of the calls of send",
		"the text of tell[1] still says 5, but a person changed or left out the amount of pay[1]",
	})
	want(t, built.Misstating, []string{r.Previous.Calls[4].Key})

	// The refunds have been made, and the amount that was left out is another by now.
	later := runOf(t, refunds, "l", rows("a=5", "b=1300", "c=7.5"), "pay[0]", "{}", "pay[2]", "{}")
	later.Steps["pay"], later.Steps["pay[1]"] = Step{Status: plan.Done, Excepted: true}, Step{Status: plan.Skipped, Excepted: true}
	later.Previous, later.Exceptions = built.Set, r.Exceptions
	set := Build(later).Set
	want(t, lines(set.Others), []string{`pay[1] {"amount":1300,"invoice_id":"b","note":"sorry","to":"Ada"} excepted`})
	want(t, set.Warnings, []string{"the text of tell[1] still says 1300, but a person changed or left out the amount of pay[1]"})
}

func TestCallsThatShareAOnceKeyAreNamed(t *testing.T) {
	r := runOf(t, refunds, "l", rows("a=5", "b=5", "a=6"))
	r.Tools = plan.Catalog{"send": {Name: "send", Once: &plan.Once{Key: "args.invoice_id"}}}
	want(t, Build(r).Set.Warnings, []string{`pay[2] shares the once key "a" with pay[0], so it will need a separate approval after that call is sent`})
}

func TestAnEditedValueIsRememberedThroughLaterEdits(t *testing.T) {
	steps := func(amount, subject string) string {
		return `steps:
  - {id: l, tool: look}
  - {id: pay, tool: send, args: {amount: ` + amount + `}}
  - {id: tell, tool: mail, args: {subject: ` + subject + `, text: "We sent $${x} ${l.total}."}}`
	}
	set := Build(runOf(t, steps(`"${l.total}"`, "a"), "l", `{"total": 54.95}`)).Set
	const warning = "the text of tell still says 54.95, but a person changed or left out the amount of pay"
	for _, c := range []struct {
		amount, subject string
		warnings        []string
	}{{"20", "a", []string{warning}}, {"20", "b", []string{warning}}, {"54.95", "b", nil}} {
		r := runOf(t, steps(c.amount, c.subject), "l", `{"total": 54.95}`)
		r.Previous, r.Edited = set, true
		set = Build(r).Set
		want(t, set.Warnings, c.warnings)
		want(t, set.Calls[0].From["amount"], []string{FromEdit})
	}
}

func TestMisstates(t *testing.T) {
	set := Set{Replaced: []Replaced{{Value: "1250.5", Now: "20"}, {Value: "5"}, {Value: "London"}}}
	for text, misstates := range map[string]bool{
		"Refunded $1,250.50.": true, "1250,5 EUR": true, "Refunded 20 of 1250.50.": false, "11250.5": false,
		"Sent 5.": true, "to c5@example.com for INV-5 at 5.25": false, "in London.": true, "Londonderry": false,
	} {
		if set.Misstates(text) != misstates {
			t.Errorf("Misstates(%q) is not %t", text, misstates)
		}
	}
}

func TestNames(t *testing.T) {
	for typed, names := range map[string]bool{"roll": true, "roll[1]": true, "roll[1].stop": true, "rol": false, "roll[1].s": false, "roll[": false, "": false} {
		want(t, Names(typed, "roll[1].stop"), names)
	}
}
