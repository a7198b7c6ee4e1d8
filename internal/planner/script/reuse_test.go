package script_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/plan"
)

const firstScript = `who = "1042"
result = get_order(who)
stock = check_stock(result.item)
if result.late:
    send(0, "late")
total = result.price * 2
paid = refund(1, who, total)
after = get_order(who)
for t in result.tags:
    s = check_stock(t)
    restock(t, t)
send(2, paid.id)
`

// begun is the run of firstScript in which the steps down to the loop have started.
func begun(t *testing.T, change func(map[string]script.Started)) script.Context {
	t.Helper()
	run := script.Context{Tools: catalog(), MaxItems: 10}
	first, findings := script.Compile(firstScript, run)
	if findings != nil {
		t.Fatal(findings)
	}
	results := map[string]string{
		"result_2": `{"item":"kettle","price":4,"late":false,"tags":["a"],"extra":1}`, "stock": `{"in_stock":0}`, "total": "8", "paid": `{"id":"W1"}`, "after": "{}", "each_t": "[]",
	}
	args := map[string]string{"result_2": `{"order_id":"1042"}`, "after": `{"order_id":"1042"}`, "stock": `{"item":"kettle"}`, "paid": `{"site":1,"order_id":"1042","amount":8}`}
	run.Earlier = &script.Earlier{
		Plan: first.Plan, Names: first.Names, Steps: map[string]script.Started{"send": {Status: plan.Skipped}},
		Scope: plan.Scope{Lookup: func(id string) (json.RawMessage, error) { return []byte(results[id]), nil }},
		Args:  func(id string) json.RawMessage { return []byte(args[id]) },
	}
	for id := range results {
		run.Earlier.Steps[id] = script.Started{Status: plan.Done}
	}
	if change != nil {
		change(run.Earlier.Steps)
	}
	return run
}

func TestARevisionHoldsOnlyWhatIsStillToDo(t *testing.T) {
	set := func(id string, to script.Started) func(map[string]script.Started) {
		return func(steps map[string]script.Started) { steps[id] = to }
	}
	for _, c := range []struct {
		name, source string
		change       func(map[string]script.Started)
		want         string
	}{
		{"the whole script again", firstScript, nil, `send_2{"site":2,"text":"${paid.id}"}`},
		{"only the rest, by the old names", `record(who, [result.extra, total])`, nil, `record{"site":"1042","value":["${result_2.extra}","${total}"]}`},
		{"equal calls in other words", "x = refund(amount=4 + 4, order_id='1042', site=1)\ny = get_order('1042')\nrecord(x, y)", nil, `record{"site":"${paid}","value":"${after}"}`},
		{"another write", `paid = refund(1, who, 9)`, nil, `paid_2{"amount":9,"order_id":"1042","site":1}`},
		{"a repeat", "refund(1, who, 8)\nrepeat(refund(1, who, 8))", nil, `refund{"amount":8,"order_id":"1042","site":1}`},
		{"a read after a new write is made anew", "restock(1, 'kettle')\nstock = check_stock('kettle')", nil, `restock_2{"item":"kettle","site":1} stock_2{"item":"kettle"}`},
		{"so is one that a require found stale", "stock = check_stock('kettle')", set("stock", script.Started{Status: plan.Done, Stale: true}), `stock_2{"item":"kettle"}`},
		{"a failed call is tried again under its id", "paid = refund(1, who, total)", set("paid", script.Started{Status: plan.Failed}), `paid{"amount":"${total}","order_id":"1042","site":1}`},
		{"a loop with items left goes on", firstScript, set("each_t", script.Started{Status: plan.Failed, Resumable: true}), `each_t send_2{"site":2,"text":"${paid.id}"}`},
		{"an assertion that is known to be false", "assert check_stock('kettle').in_stock > 0", nil, "line 1: this assertion is false for the results that have come in"},
	} {
		program, findings := script.Compile(c.source, begun(t, c.change))
		got := findings.Error()
		if findings == nil {
			for _, step := range program.Plan.Steps {
				got += " " + step.ID + string(step.Args)
			}
		}
		if got = strings.TrimSpace(got); got != c.want && (findings == nil || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, c.want)
		}
	}
}
