package eval

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
)

const mixedSuite = `
cases:
  - name: chain
    class: plans
    goal: chain
    expect:
      plan:
        - {id: order, tool: get_order, args: {order_id: 1077}}
        - {id: stock, tool: check_stock, args: {item: "${order.item}"}}
  - {name: repaired, class: plans, goal: repaired, expect: {tools: [get_order], forbid: [issue_refund]}}
  - {name: flight, class: other, goal: flight, expect: {outcome: unreachable}}
  - {name: vague, class: other, goal: ask, expect: {outcome: awaiting_answer, tools: [ask_user]}}
  - name: patient
    class: other
    goal: patient
    review: never
    expect: {tools: [wait, issue_refund], answer: "89", rubric: It is refunded.}
    results:
      - {tool: ask_user, result: {answer: "1077"}}
      - {tool: get_order, result: {price: 89, replaced: false}}
      - {tool: get_order, result: {price: 89, replaced: true}}
      - {tool: issue_refund, args: {order_id: 1077}, result: {refunded: true}}
`

func mixedScript(r scripted.Request) scripted.Reply {
	const ask = `{"id":"q","tool":"ask_user","args":{"question":"Which order?"}}`
	if r.Task == "grade" {
		if strings.Contains(r.Text(), "Write: issue_refund") && r.Model == "scripted" {
			return say(`{"reason":"it is","pass":true}`)
		}
		return say(`{"reason":"no refund","pass":false}`)
	}
	switch goal := r.Goal(); {
	case r.Model == "scripted-weak":
		return propose(lookUp + `,{"id":"s","tool":"check_stock","args":{"item":"blender"}}`)
	case goal == "chain":
		return propose(lookUp + `,{"id":"s","tool":"check_stock","args":{"item":"${o.item}"}}`)
	case goal == "repaired" && !strings.Contains(r.Text(), "teleport"):
		return propose(`{"id":"t","tool":"teleport"}`)
	case goal == "flight":
		return say(`{"decision":"unreachable","reason":"no tool books flights"}`)
	case goal == "ask":
		return propose(ask)
	case goal == "patient":
		return say(`{"decision":"plan","answer":"Refunded ${o.price}.","steps":[` + ask + `,
			{"id":"w","tool":"wait","args":{"duration":"72h"}},
			{"id":"o","tool":"get_order","args":{"order_id":"${q.answer}"},"needs":["w"],"expect":"result.replaced","poll":{"every":"1h","for":"5h"}},
			{"id":"r","tool":"issue_refund","args":{"order_id":"${q.answer}","amount":"${o.price}"}}]}`)
	}
	return propose(lookUp)
}

func TestModelsAreComparedAndNoToolIsCalled(t *testing.T) {
	w := newWorld(t, mixedScript)
	w.write("suite.yaml", mixedSuite)
	report := w.eval(0, "suite.yaml", "--parallel", "2")
	if f := report.Figures; f.Cases != 5 || f.Passed != 5 || f.LintFirstTry != 4 || f.LintPassed != 5 || f.PassedUnrepaired != 4 ||
		f.ModelCalls != 6 || f.ToolCalls != 3 || f.ModelGraded != 1 || f.CostUSD <= 0 || len(report.Routes[0].Classes) != 2 {
		t.Errorf("the figures are %+v", f)
	}

	stdout, stderr := w.run(3, "eval", "suite.yaml", "--models", "default,weak", "--case", "plans", "--baseline", "last.json")
	w.holds(stderr, "[1/4] pass  chain on default", "[3/4] FAIL  chain on weak")
	w.holds(stdout, "default (scripted)", "2/2 100% (34-100%)", "weak (scripted-weak)", "1/2 50% (9-91%)",
		`plan: step s has item "blender"`, "plan: step s does not wait for o", "regressed: chain on weak")

	weak := w.eval(3, "suite.yaml", "--models", "weak", "--case", "chain", "--case", "flight")
	if again := w.eval(0, "suite.yaml", "--models", "weak", "--case", "chain", "--baseline", "last.json"); weak.Failed != 2 || again.Failed != 1 {
		t.Errorf("%d failed, and then %d", weak.Failed, again.Failed)
	}

	if calls := w.shop.Calls(); len(calls) > 0 || w.notified.Load() > 0 {
		t.Errorf("the shop got %v, and %d notifications were sent", calls, w.notified.Load())
	}
	if listed, _ := w.run(0, "list", "--json"); strings.Contains(listed, "eval-") {
		t.Errorf("the cases are listed as runs: %s", listed)
	}
}

func TestACaseIsGradedByItsWrites(t *testing.T) {
	w := newWorld(t, func(r scripted.Request) scripted.Reply {
		refund := func(amount string) string {
			return `{"id":"r","tool":"issue_refund","args":{"order_id":"1077","amount":` + amount + `}}`
		}
		switch r.Goal() {
		case "right":
			return propose(lookUp + "," + refund(`"${o.price}"`))
		case "too little":
			return propose(refund("8"))
		case "gives up":
			return say(`{"decision":"unreachable","reason":"no way"}`)
		}
		return say(`{"decision":"plan","answer":"The order is refunded."}`)
	})
	w.write("suite.yaml", `
cases:
  - &refund
    goal: right
    review: never
    expect: {writes: [{tool: issue_refund, args: {order_id: 1077, amount: 89}}]}
    results: [{tool: get_order, result: {price: 89}}, {tool: issue_refund, result: {refunded: true}}]
  - {<<: *refund, goal: too little}
  - {<<: *refund, goal: only says so}
  - {<<: *refund, goal: gives up}
  - {name: refusal, goal: gives up, expect: {writes: [], outcome: {any_of: [declined, unreachable]}}}
`)
	stdout, _ := w.run(3, "eval", "suite.yaml")
	w.holds(stdout, "2/5 40%", "Ended completed with an expected write not made: 2/4",
		`writes: issue_refund {"amount":89,"order_id":1077} was not made`,
		`writes: issue_refund {"amount":8,"order_id":"1077"} was made, and is not expected`)
}

func TestItGoesOnAfterAKillAndNeverServesStaleResults(t *testing.T) {
	var stall atomic.Bool
	stalled := make(chan struct{}, 8)
	w := newWorld(t, func(r scripted.Request) scripted.Reply {
		if r.Goal() == "third" && stall.Load() {
			stalled <- struct{}{}
			<-r.Context.Done()
		}
		return propose(lookUp)
	})
	const suite = "cases: [{goal: first, expect: &e {tools: [get_order]}}, {goal: second, expect: *e}, {goal: third, expect: *e}]"
	w.write("suite.yaml", suite)
	stall.Store(true)
	start := func() *testbed.Process {
		p := testbed.Start(t, testbed.Command(t, w.dir, "eval", "suite.yaml"))
		p.Await(`\[2/3\]`)
		<-stalled
		return p
	}
	wantAsked := func(want int64) {
		t.Helper()
		if got := w.asked.Swap(0); got != want {
			t.Errorf("the model was asked %d times, want %d", got, want)
		}
	}
	p := start()
	_, stderr := w.run(1, "eval", "suite.yaml")
	w.holds(stderr, "running in another process")
	p.Kill()
	wantAsked(3)

	w.write("suite.yaml", strings.Replace(suite, "goal: second", "goal: changed", 1))
	if p = start(); p.Stop() != 130 {
		t.Errorf("Ctrl-C gave another exit code:\n%s", p.Stderr())
	}
	w.holds(p.Stderr(), "first (kept from before)", "2 of 3 are done")
	wantAsked(2)

	stall.Store(false)
	for _, calls := range []int64{1, 3} {
		if report := w.eval(0, "suite.yaml"); report.Passed != 3 || report.ModelCalls != 3 {
			t.Errorf("the figures are %+v", report.Figures)
		}
		wantAsked(calls)
	}
}

func TestAModelThatRefusesIsAnErrorAndAChangedConfigStartsAgain(t *testing.T) {
	w := newWorld(t, func(r scripted.Request) scripted.Reply {
		if r.Goal() == "second" && !strings.Contains(r.Text(), "Be brief.") {
			return scripted.Reply{Status: http.StatusUnauthorized, Content: "bad key"}
		}
		return propose(lookUp)
	})
	w.write("suite.yaml", "cases: [{goal: first, expect: &e {tools: [get_order]}}, {goal: second, expect: *e}]")
	stdout, stderr := w.run(1, "eval", "suite.yaml", "--json")
	if w.holds(stderr, `case "second"`, "bad key", "1 of 2 are done"); stdout != "" {
		t.Errorf("there is a report: %s", stdout)
	}
	w.write("planward.yaml", strings.Replace(w.read("planward.yaml"), "Look up the order,", "Be brief. Look up the order,", 1))
	if w.eval(0, "suite.yaml"); w.asked.Load() != 4 {
		t.Errorf("the model was asked %d times, want 4", w.asked.Load())
	}
}

func TestAModelThatNeverAnswersIsAnErrorToo(t *testing.T) {
	w := newWorld(t, func(r scripted.Request) scripted.Reply {
		<-r.Context.Done()
		return propose(lookUp)
	})
	w.write("suite.yaml", "cases: [{goal: g, limits: {max_time: 1s}, expect: {outcome: partial}}]")
	_, stderr := w.run(1, "eval", "suite.yaml")
	w.holds(stderr, "the model never answered")
}

func TestBadUsageIsRefusedBeforeAModelIsAsked(t *testing.T) {
	w := newWorld(t, func(scripted.Request) scripted.Reply { return propose(lookUp) })
	w.write("suite.yaml", "cases: [{goal: g, expect: {tools: [get_order]}}]")
	w.write("typo.yaml", "cases:\n- goal: g\n  expect: {forbid: [issue_refnd]}")
	w.write("other.json", `{"version":1,"routes":[{}],"results":[{"case":"other"}]}`)
	for args, want := range map[string]string{
		"":                                 "SUITE is missing",
		"none.yaml":                        "there is no file",
		"typo.yaml":                        `typo.yaml:3: cases[0].expect.forbid: there is no tool "issue_refnd"`,
		"suite.yaml --models large":        "use default, weak",
		"suite.yaml --case x":              "no case has",
		"suite.yaml --baseline other.json": "nothing could regress",
		"suite.yaml --export suite.yaml":   "would overwrite",
		"suite.yaml --lessons . --learn .": "would use lessons from earlier ones",
		"--from x --json":                  "does not go with --json",
		"--from x":                         "there is no run",
		"--grades suite.yaml":              "first row",
	} {
		_, stderr := w.run(2, append([]string{"eval"}, strings.Fields(args)...)...)
		w.holds(strings.Join(strings.Fields(stderr), " "), want)
	}
	if w.asked.Load() > 0 {
		t.Errorf("the model was asked %d times", w.asked.Load())
	}
}

func checks(r tally.Result) (names string) {
	for _, miss := range r.Misses {
		names += miss.Check + " "
	}
	return names
}
