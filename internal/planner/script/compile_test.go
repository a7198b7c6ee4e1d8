package script_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/plan"
)

// compile returns a script's plan, and the findings of the compiler or else of lint.
func compile(source string) (*plan.Plan, plan.Findings) {
	tools := catalog()
	tools["files.move-file"] = plan.Tool{Name: "files.move-file", Input: []byte(`{"type":"object","properties":{"to":{},"from":{},"X-Id":{}},"required":["from","to"]}`)}
	tools["job"] = plan.Tool{Name: "job", Effect: plan.Read, Output: []byte(`{"type":"object","properties":{"state":{"type":"string","enum":["done","busy"]}}}`)}
	program, findings := script.Compile(source, script.Context{Tools: tools, MaxItems: 100})
	if program.Plan != nil {
		findings = program.Locate(plan.Lint(program.Plan, plan.Context{Tools: tools}))
	}
	return program.Plan, findings
}

func TestWhatAScriptBecomes(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"a condition and a loop", `# change: replace or refund
# Look the order up
order = get_order(order_id="1042")
stock = check_stock(item=order.item)
if stock.in_stock > 0 and not stock.recalled:
    restock(1, "kettle")
else:
    refund(2, order_id="1042", amount=order.price)
late = [o for o in list_orders().orders if o.qty > 3]
for o in late:
    send(3, text=f"Order {o.id} is ${o.price}.")
answer(f"Told {len(late)} customers.")`, `intent: change
steps:
  - {id: order, title: Look the order up, tool: get_order, args: {order_id: "1042"}}
  - {id: stock, tool: check_stock, args: {item: "${order.item}"}}
  - {id: restock, tool: restock, args: {site: 1, item: kettle}, when: stock.in_stock > 0 && !stock.recalled}
  - {id: refund, tool: refund, args: {site: 2, order_id: "1042", amount: "${order.price}"}, when: "!(stock.in_stock > 0 && !stock.recalled)"}
  - {id: list_orders, tool: list_orders}
  - {id: late, value: "list_orders.orders.filter(o, o.qty > 3)"}
  - {id: send, tool: send, args: {site: 3, text: "Order ${item.id} is ${'$'}${item.price}."}, for_each: late, max_items: 100, when: true}
answer: Told ${size(late)} customers.`},

		{"assertions", `a = check_stock("x")
assert a.in_stock > 0
b = check_stock("y")
assert a.in_stock > b.in_stock, "x has more"
restock(1, "x")
restock(2, "y")`, `steps:
  - {id: a, tool: check_stock, args: {item: x}, expect: result.in_stock > 0}
  - {id: b, tool: check_stock, args: {item: "y"}, expect: a.in_stock > result.in_stock}
  - {id: restock, tool: restock, args: {site: 1, item: x}, require: a.in_stock > 0 && a.in_stock > b.in_stock}
  - {id: restock_2, tool: restock, args: {site: 2, item: "y"}}`},

		{"an ending in a branch, and a value from either branch", `result = get_order(vars.order)
if result.late:
    decline(f"{result.id} is late")
if result.qty:
    result = get_order("7")
send(1, result.item)
gap("no call")
more()`, `vars: {order: }
gaps: [no call]
open: true
steps:
  - {id: result_2, tool: get_order, args: {order_id: "${vars.order}"}}
  - {id: decline, end: declined, reason: "${result_2.id} is late", when: result_2.late}
  - {id: result_3, tool: get_order, args: {order_id: "7"}, when: truthy(result_2.qty)}
  - {id: text, value: "(truthy(result_2.qty) ? result_3 : result_2).item"}
  - {id: send, tool: send, args: {site: 1, text: "${text}"}}`},

		{"awkward names, constants, poll and repeat", `import os
to = "a" + "${b}"
files_move_file("x", to, X_Id=2 * 21)
repeat(files_move_file(**{"from": "x", "to": to, "X-Id": 42}))
poll(job(), until=lambda j: j.state == "done", every="1s", timeout="1m")`, `steps:
  - {id: files_move_file, tool: files.move-file, args: {from: x, to: "a${b}", X-Id: 42}, verbatim: to}
  - {id: files_move_file_2, tool: files.move-file, args: {from: x, to: "a${b}", X-Id: 42}, verbatim: to, repeat: true}
  - {id: job, tool: job, expect: result.state == "done", poll: {every: 1s, for: 1m}}`},
	} {
		got, findings := compile(c.source)
		want, _, err := plan.Parse([]byte(c.want), nil)
		if err != nil || findings != nil {
			t.Errorf("%s: %v %v", c.name, err, findings)
		} else if changes := plan.Diff(want, got); changes != nil {
			t.Errorf("%s: %v", c.name, changes)
		}
	}
}

func TestRefusalsNameTheLineAndTheFix(t *testing.T) {
	const head = "orders = list_orders().orders\n"
	for _, c := range [][2]string{
		{"for o in orders:\n  for t in o.tags:\n    send(o.id, t)", "line 3: a call cannot be in a loop within a loop: make one list first"},
		{"for o in orders:\n  if o.qty > 1:\n    send(1, o.id)\n    break", "line 5: break is not allowed"},
		{"for o in orders:\n  if o.qty > 1:\n    x = o.id\n    break\nsend(1, o.id)", "line 6: o belongs to one round of the loop above"},
		{"for o in orders:\n  break", "line 3: break is not allowed: pick the items before the loop"},
		{"n = 0\nfor o in orders:\n  n += 1\n  send(n, o.id)", "line 5: n is carried from one item to the next"},
		{"for o in orders:\n  x = o.id\nsend(1, x)", "line 4: x belongs to one round of the loop above"},
		{"for o in orders:\n  decline('no')\n  send(1, o.id)", "line 3: decline ends the whole run"},
		{"exit(1)", "line 2: exit ends the run as a success"},
		{"while True:\n  pass", "line 2: while is not allowed: use for over a list, or repeat a read with poll("},
		{"def f():\n  pass", "line 2: def is not allowed"},
		{"try:\n  send(1, 'x')", "line 2: try is not allowed"},
		{"a = []\nb = a\na.append(1)", "line 4: a may be shared with another variable"},
		{"orders[0].qty = 1", "line 2: only a variable can be set"},
		{"for k, v in orders[0].items():\n  record(k, v)", "line 2: this depends on the order of an object's keys"},
		{"any(send(1, o.id).ok for o in orders)", "line 2: a write cannot be inside any(…)"},
		{"x = orders[0].prize\nsend(1, x)", "line 2: orders[0] has no field prize: did you mean price? Its fields are id, item"},
		{"answer(list_orders().price)", "line 2: list_orders_2 has no field price: each element of its list orders has one"},
		{"for o in list_orders():\n  pass", "line 2: list_orders_2 is an object, not a list: add .orders"},
		{"answer(len(list_orders()))", "is an object, not a list: add .orders"},
		{"answer(job().state == 'Done')", `is never "Done": it is one of "done", "busy"`},
		{"answer(orders[0].id == 1042)", "is a string, so it cannot be compared with a number"},
		{"send(1, text=orders[0])", "text must be a string, and orders[0] is an object"},
		{"send(1, txt='x')", "line 2: there is no argument txt: the arguments of send are site, text"},
		{"sent(1, 'x')", "line 2: there is no tool or function sent: did you mean send?"},
		{"answer(order)", "line 2: order has no value yet: did you mean orders?"},
		{"answer(datetime.now())", "datetime is not available: dates are strings"},
		{"answer(f'{1:x}')", `the format "x" is not supported`},
		{"if orders = 1: pass", "line 2: compare with ==, not ="},
		{"send(1, “x”)", "line 2: “ is a typographic quote"},
		{"\n\nsend(1, 'x", "line 4: a string is never closed"},
		{"if orders:\n    a = 1\n  b = 2", "line 4: this line's indentation matches no block"},
		{"x = " + strings.Repeat("(", 5000), "nests deeper than the limit"},
		{"for o in orders:\n  s = o.id\n" + strings.Repeat("  s = s + s\n", 80) + "  answer(s)", "grows too large"},
		{strings.Repeat("#", 2<<20), "larger than the limit of 1 MB"},
		// These are lint's, in the script's terms.
		{"\nsend(site=1)", "line 3: args.text: is required"},
		{"send(1, 'x')\nsend(1, 'x')", "line 3: args: this is the same write as step send: remove one, or wrap the call in repeat(…)"},
	} {
		if _, findings := compile(head + c[0]); len(findings) != 1 || !strings.Contains(findings[0].String(), c[1]) {
			t.Errorf("%.200s\ngot:  %.900v\nwant: %s", c[0], findings, c[1])
		}
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	_, findings := compile("a = nothing()\nsend(1, a)\nif b:\n  pass\nsend(2, c)")
	var lines []int
	for _, f := range findings {
		lines = append(lines, f.Line)
	}
	if !cmp.Equal(lines, []int{1, 3, 5}) {
		t.Errorf("got %v", findings)
	}
}

func TestAScriptIsHeldToItsFirstLine(t *testing.T) {
	for source, want := range map[string]string{
		"# change: waive it\nanswer('The fine is waived.')":  `no write tool is called, and an answer changes nothing: call the tool that makes the change, or write decline("why")`,
		"# Question\nsend(1, 'x')":                           `line 2: this is a write, but the goal is marked as a question`,
		"# change: look first\nlist_orders()\nmore()":        "",
		"# Change the address\nanswer('A title is no mark')": "",
	} {
		if _, findings := compile(source); (want == "") != (findings == nil) || !strings.Contains(findings.Error(), want) {
			t.Errorf("%s\ngot %v", source, findings)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(generate(seed))
	}
	tools := catalog()
	f.Fuzz(func(t *testing.T, source string) {
		program, findings := script.Compile(source, script.Context{Tools: tools, MaxItems: 10})
		if (findings == nil) != (program.Plan != nil || program.Decision != "") {
			t.Fatalf("%+v with the findings %v", program, findings)
		}
		if program.Plan == nil {
			return
		}
		for _, finding := range plan.Lint(program.Plan, plan.Context{Tools: tools}) {
			for _, own := range []string{"cannot read `", "unknown step", "unknown function", "more than one step", "reserved word", "in a cycle"} {
				if strings.Contains(finding.Message, own) && !strings.Contains(finding.Message, "recursion") {
					t.Fatalf("the compiler wrote a faulty plan: %v", finding)
				}
			}
		}
	})
}

func TestIntentOf(t *testing.T) {
	for source, want := range map[string]plan.Intent{
		"# change\npay()": plan.IntentChange,
		"#!/usr/bin/env python3\r\n\"\"\"Tells \"all\" of it.\"\"\"\r\nimport json\r\n\r\n# question: what\r\n": plan.IntentQuestion,
		"pay()\n# question": "",
	} {
		if got := script.IntentOf(source); got != want {
			t.Errorf("%q: got %q", source, got)
		}
	}
}
