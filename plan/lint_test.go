package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const orderStep = "{id: order, tool: get_order, args: {order_id: '1'}}"

type lintCase struct {
	// steps is a YAML list without its brackets, and rest the plan's other keys.
	name, steps, rest string
	want              []string
}

func lints(name, steps string, want ...string) lintCase { return lintCase{name, steps, "", want} }

func (c lintCase) with(rest string) lintCase { c.rest = rest; return c }

func runLint(t *testing.T, context Context, cases ...lintCase) {
	t.Helper()
	context.Tools, context.Rules = testTools(), testRules
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			p := mustParse(t, "{steps: ["+strings.ReplaceAll(c.steps, "ORDER", orderStep)+"], "+c.rest+"}")
			wantLines(t, Lint(p, context).Error(), c.want...)
		})
	}
}

func TestLintNames(t *testing.T) {
	runLint(t, Context{},
		lints("no steps", ``, "the plan has no steps"),
		lints("only an answer", ``).with("answer: Hello"),
		lints("only open", ``).with("open: true"),
		lints("ids", `{id: step-1, tool: look}, {id: 2, tool: look}, {id: item, tool: look}, ORDER, ORDER`, "write step_1", "write step_2", "reserved", "more than one step"),
		lints("ids that CEL also knows", `{id: list, tool: look}, {id: math, tool: look, when: "type(list.a) == string && math.abs(list.n) > 1"}`),
		lints("tools", `{id: a, tool: get_ordr}, {id: b}`, `did you mean "get_order"`, "step b: tool: is required"),
		lints("references", `ORDER, {id: a, tool: look, needs: [a, nope], args: {x: "${ordr.item}", y: "${get_order.item}"}}`,
			"cannot wait for itself", `needs: unknown step "nope"`, `args.x: unknown step "ordr": did you mean "order"`, "name the step that calls it, order"),
		lints("own result", `{id: a, tool: get_order, args: {order_id: "${a.x}"}, require: result.paid, expect: "a.paid && total > 1 && item"}`,
			"before it runs", "result exists only in expect", "write result.paid", "write result.total", "item exists only"),
		lints("vars", `{id: a, tool: get_order, args: {order_id: "${vars.id}"}, when: "vars.idd == id"}`, `unknown var "idd"`, "write vars.id").with("vars: {id: }"),
		lints("run", `{id: a, tool: look, when: run.start > run.started_at}`, `did you mean "started_at"`),
		lints("answer", `ORDER`, `answer: order has no field "itm"`).with(`answer: "${order.itm}"`),
	)
}

func TestLintExpressions(t *testing.T) {
	when := func(source string) string { return fmt.Sprintf("ORDER, {id: a, tool: look, when: %q}", source) }
	runLint(t, Context{},
		lints("sound", when(`order.paid && order.lines[0].parts[0].x == order.extra.b && order.lines.all(order, order.sku != "")`)),
		lints("tested for", when(`has(order.gift) && order.gift.ok || order.?a.b.orValue(true) || "c" in order && order.c`)),
		lints("syntax", when(`order.total >`), "ends too soon"),
		lints("wrapped", when(`${order.total} > 5`), "write order.total > 5"),
		lints("field", when(`order.adress.city == order.address.town`), `did you mean "address"`, `order.address has no field "town"`),
		lints("field one level down", when(`order.city == "Oslo"`), "did you mean order.address.city?"),
		lints("field in a macro", when(`order.lines.exists(l, l.skew == "a")`), `order.lines[…] has no field "skew"`),
		lints("field of a list", when(`order.lines.sku == order.item[0]`), "order.lines is a list", "order.item is a string, not a list"),
		lints("result of a step", when(`order.result.paid`), "leave out .result"),
		lints("not boolean by schema", when(`order.total`), "is a number, not true or false"),
		lints("not boolean by form", when(`order.lines.filter(l, true)`), "is a list, not true or false"),
		lints("unclosed", `{id: a, tool: look, args: {x: "${a"}}`, "never closed"),
		lints("references without their braces", `ORDER, {id: a, tool: look, args: {w: order.pdf, x: order.total, y: "order.lines[0].sku"}}`,
			"write ${order.total}", "write ${order.lines[0].sku}"),
		lints("literals that cannot be converted", `ORDER, {id: a, tool: send, require: 'order.paid && duration("4w") > duration("30d")', expect: 'timestamp(result.at) > timestamp("31/01/2026")'}`,
			`"4w" is not a duration`, `"31/01/2026" is not a timestamp`),
		lints("other template habits", `ORDER, {id: a, tool: look, args: {x: "$${order.total}", y: "{{ order.item }}", z: "$${HOME}"}}`,
			"warning: step a: args.x: $${order.total} is the literal text", "write ${order.item}"),
	)
}

func TestLintArguments(t *testing.T) {
	refund := func(args string) string { return "ORDER, {id: a, tool: refund, args: {" + args + "}}" }
	runLint(t, Context{},
		lints("whole expressions are any type", refund(`order_id: "x${order.item}", amount: "${order.item}", mode: "${order.item}", skus: ["${order.item}", "${order.item}"], note: "${order.total}"`)),
		lints("schema", refund(`amount: "${order.total} EUR", mode: gold, note: []`),
			"args.amount: must be a number, not a string", `args.mode: must be one of "card", "cash"`, "args.note: must be a string or null, not a list", "args.order_id: is required"),
		lints("forbidden name", `{id: a, tool: get_order, args: {order_id: "1", orderid: "1"}}`, `args.orderid: is not allowed: did you mean "order_id"`),
		lints("unlisted name", refund(`order_id: "1", amont: 5`), `warning: step a: args.amont: refund does not list this argument: did you mean "amount"`),
		lints("rule on what is known", refund(`order_id: "${order.item}", amount: "${vars.n * 2}"`), "Large refunds go to finance").with("vars: {n: 300}"),
		lints("rule on what is not", refund(`order_id: "1", amount: "${vars.n}"`)).with("vars: {n: }"),
		lints("llm schema", `{id: a, tool: llm, args: {prompt: x, schema: {properties: {n: {}}}}, expect: result.text == result.n}`, `result has no field "text"`),
		lints("llm bad schema", `{id: a, tool: llm, args: {prompt: x, schema: {type: array}}}`, "must describe an object"),
		lints("agent", `{id: a, tool: agent, args: {task: x, tools: [look, send, llm]}, expect: size(result.calls) > size(result.text)}`, "built-in tool llm", "send is a write"),
		lints("agent tools hidden", `ORDER, {id: a, tool: agent, args: {task: x, tools: "${order.lines}", max_turns: 51}}`, "args.max_turns", "written out"),
		lints("wait", `{id: a, tool: wait, args: {duration: soon}}`, "is not a duration"),
	)
}

func TestLintWritesAndOrder(t *testing.T) {
	runLint(t, Context{},
		lints("repeat", `{id: a, tool: send, args: {n: 40, m: x}}, {id: b, tool: send, args: {m: "${'x'}", n: 4e1}}`, "step b: args: this is the same write as step a"),
		lints("equal templates", `ORDER, {id: a, tool: send, args: {n: "${order.total}"}}, {id: b, tool: send, args: {n: "${order.total}"}}`, "same write"),
		lints("meant twice", `{id: a, tool: send}, {id: b, tool: send, repeat: true}`),
		lints("told apart", `ORDER, {id: a, tool: send, when: order.paid}, {id: b, tool: send, when: "!order.paid"}`),
		lints("not told apart", `ORDER, {id: a, tool: send, when: order.paid}, {id: b, tool: send, needs: a}`, "same write"),
		lints("below a conditional write", `ORDER, {id: a, tool: send, when: order.paid}, {id: b, tool: send, args: {n: 1}}, {id: c, tool: send, args: {n: 2}, needs: a}`,
			"warning: step b: when: this write runs even if a is skipped"),
		lints("forward reference", `{id: a, tool: look, needs: b}, {id: b, tool: look}`),
		lints("cycle", `{id: a, tool: look, needs: b}, {id: b, tool: look, when: a.ok}`, "(a uses b, b uses a)"),
		lints("cycle by order", `{id: a, tool: send, needs: b}, {id: b, tool: look}`, "b waits for the write a above it"),
		lints("no cycle if independent", `{id: a, tool: send, needs: b, independent: true}, {id: b, tool: look}`),
		lints("poll", `{id: a, tool: look, expect: result.ok, poll: {every: 1s, for: 1s}}`),
		lints("bad polls", `{id: a, tool: send, expect: true, poll: {every: 1ms, for: 1s}}, {id: b, tool: look, poll: {every: 2s, for: 1s}},
			{id: c, tool: ask_user, args: {question: x}, expect: true, poll: {every: 1s, for: 1s}}`,
			"only a read", "100ms or more", "needs an expect", "poll.for", "cannot be polled"),
		lints("claims", `{id: a, tool: look, supports: [c, nope]}, {id: b, tool: send, supports: c}, {id: q, tool: ask_user, args: {question: x}, supports: c}`,
			`unknown claim "nope"`, "step a: supports: a read is evidence only", `no step supports the claim "d"`, "more than one claim").
			with("claims: [{id: c, text: C}, {id: d, text: D}, {id: c, text: C}]"),
		lints("an open plan may support claims later", `ORDER`).with("open: true, claims: [{id: c, text: C}]"),
	)
}

func TestLintLoops(t *testing.T) {
	loop := func(rest string) string {
		return "ORDER, {id: each, for_each: order.lines, max_items: 3, " + rest + "}"
	}
	runLint(t, Context{},
		lints("sound", loop(`when: item.sku != "", steps: [{id: a, tool: get_order, args: {order_id: "${item.sku}"}}, {id: b, tool: send, args: {n: "${a.total}"}}]`)).
			with(`answer: "${each.map(x, x.a.item)}"`),
		lints("result shape", loop(`steps: [{id: a, tool: look}]`), "each is a list", `each[…] has no field "b"`, "only inside the body of each").with(`answer: "${each.a} ${each[0].b} ${a.x}"`),
		lints("item shape", loop(`tool: look, args: {x: "${item.nope}"}`), `item has no field "nope"`),
		lints("not a list", `ORDER, {id: a, tool: look, for_each: order}`, "is an object, not a list", "needs max_items"),
		lints("both", loop(`tool: look, steps: [{id: a, tool: look}]`), "not both"),
		lints("neither", loop(``), "tool: is required"),
		lints("no loop", `{id: a, tool: look, max_items: 1, steps: [{id: b, tool: look}]}`, "only a for_each step has a body", "has no effect without"),
		lints("misplaced", loop(`args: {a: 1}, expect: true, steps: [{id: order, tool: look, supports: c}, {id: b, for_each: [1]}]`),
			"more than one step", "move args", "move expect", "supports: belongs on", "do not nest"),
		lints("own result", loop(`when: a.ok, steps: [{id: a, tool: look, when: size(each) > 0}]`), "only inside the body", "has no result yet"),
		lints("cycle in a body", loop(`steps: [{id: a, tool: look, needs: b}, {id: b, tool: look, needs: a}]`), "cycle"),
		lints("same for every item", loop(`tool: send, args: {n: "${order.total}"}`), "same write for every item"),
		lints("meant for every item", loop(`repeat: true, steps: [{id: a, tool: send}]`)),
		lints("known items", `{id: a, tool: refund, for_each: [1, 900], max_items: 1, args: {order_id: "1", amount: "${item}"}}`, "the list has 2 items", "for item 2, denied by the rule"),
		lints("known item left out", `{id: a, tool: refund, for_each: [1, 900], max_items: 2, when: item < 9, args: {order_id: "1", amount: "${item}"}}`),
		lints("item twice", `{id: a, tool: send, for_each: [1, 1], max_items: 2, args: {n: "${item}"}}`, "same write as for an earlier item"),
	)
}

func TestLintRevision(t *testing.T) {
	scope := results(map[string]string{"order": `{"total":40,"gift":true}`, "batch": `[1,null]`})
	const ran = `ORDER, {id: charge, tool: gone, supports: paid}, {id: mail, tool: send, supports: told}, {id: batch, tool: look, for_each: [1], max_items: 1}, {id: idle, tool: look}, `
	runLint(t, Context{
		Scope: scope, Written: map[string]string{CallHash("send", raw(`{"n":40}`)): "charge"},
		Ran: map[string]Status{"order": Unexpected, "charge": Done, "mail": Failed, "batch": Failed, "idle": Skipped},
	},
		lints("frozen steps", ran+`{id: a, tool: look, args: {x: "${order.gift} ${batch[0]} ${charge.id}"}}`, `warning: claims[1]: every step that supports the claim "told"`).
			with("claims: [{id: paid, text: P}, {id: told, text: T}]"),
		lints("made already", ran+`{id: again, tool: send, args: {n: "${order.total}"}}`, "already made or tried by step charge"),
		lints("made already for an item", ran+`{id: again, tool: send, for_each: [39, 40], max_items: 2, args: {n: "${item}"}}`, "for item 2, this write was already made"),
		lints("meant again", ran+`{id: again, tool: send, args: {n: 40}, repeat: true}`),
		lints("ruled out", ran+`{id: again, tool: send, args: {n: 40}, when: "!order.gift"}`),
		lints("failed", ran+`{id: a, tool: look, needs: mail, when: mail.ok}`, "needs: step mail failed", "when: step mail failed"),
		lints("skipped", ran+`{id: a, tool: look, needs: idle}`, "warning: step a: needs: step idle was skipped"),
		lints("missing from the result", ran+`{id: a, tool: look, args: {x: "${order.item}"}}`, "the fields are gift, total"),
		lints("id reused", ran+`{id: mail, tool: look}`, "already ran"),
	)
}

func TestLintLimits(t *testing.T) {
	limits := defaultLimits
	limits.MaxSteps, limits.MaxToolCalls, limits.MaxCostUSD = 3, 4, new(1e-9)
	runLint(t, Context{Limits: limits, Used: Usage{ToolCalls: 3}, Review: ReviewNever, Price: &Price{Input: 1, Output: 1}},
		lints("body steps count", `{id: a, for_each: [], max_items: 1, steps: [{id: b, tool: wait, args: {duration: 1s}}, {id: c, tool: look}, {id: d, tool: wait, args: {duration: 1s}}]}`, "4 steps, above max_steps (3)"),
		lints("calls", `ORDER, {id: a, tool: send}`, "at least 2 tool calls, but max_tool_calls leaves 1"),
		lints("calls that may not be made", `ORDER, {id: a, tool: look, for_each: order.lines, max_items: 9}`, "warning: steps: the plan may need 10 tool calls"),
		lints("cost", `{id: a, tool: llm, args: {prompt: x}}`, "max_cost_usd"),
	)
}

func TestLintAtSize(t *testing.T) {
	skipIfShort(t)
	source := chainSource(10_000, "n")
	p := mustParse(t, source)
	limits, _ := ResolveLimits(LimitSettings{}, LimitSettings{}, p, testTools())
	wantLines(t, Lint(p, Context{Tools: testTools(), Limits: limits, Review: ReviewNever}).Error())
	if n := len(Lint(p, Context{})); n != maxFindings {
		t.Errorf("a hopeless plan gave %d findings", n)
	}
}

func BenchmarkParseAndLintChain(b *testing.B) {
	tools := testTools()
	for i := 0; b.Loop(); i++ {
		// A new field each time keeps the expressions out of the cache.
		if findings := Lint(mustParse(b, chainSource(10_000, fmt.Sprint("n", i))), Context{Tools: tools}); findings != nil {
			b.Fatal(findings)
		}
	}
}

func TestAnalyze(t *testing.T) {
	p := mustParse(t, `
steps:
  - {id: a, tool: look}
  - {id: b, tool: look}
  - {id: c, tool: send, needs: [ghost], args: {x: "${a.map(b, b + vars.n)}"}, require: b.ok, expect: result.ok}
  - id: roll
    for_each: a.items
    when: item.on
    steps:
      - {id: put, tool: send, args: {x: "${item}"}, require: b.ok}
      - {id: see, tool: look, args: {x: "${put.id}"}, when: c.ok}
  - {id: all, tool: send, for_each: b.items, independent: true, args: {x: "${item}"}}
answer: ${roll} ${c.id} ${vars.n}`)
	ids := strings.Fields
	want := []Node{{}, {},
		{Write: true, Barrier: true, Uses: ids("a b"), Checks: ids("b"), Inputs: ids("a")},
		{Write: true, Barrier: true, Uses: ids("a b c"), Checks: ids("b"), Inputs: ids("a"), PerItem: true, Body: []Node{
			{Write: true, Barrier: true, Uses: ids("b"), Checks: ids("b"), Inputs: ids("a")},
			{Uses: ids("c put"), Inputs: ids("put")},
		}},
		{Write: true, Uses: ids("b"), Inputs: ids("b"), Body: []Node{{Write: true, Inputs: ids("b")}}},
	}
	if diff := cmp.Diff(want, Analyze(p, testTools())) + cmp.Diff(ids("c roll"), p.AnswerUses()); diff != "" {
		t.Error(diff)
	}
}

func TestFindingIsOneInertLine(t *testing.T) {
	got := Finding{Step: "a\x1b[2J", Message: "x\nline 9: \u202e"}.String()
	if want := `step a\x1b[2J: x\nline 9: \u202e`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLintStepsThatMakeNoCall(t *testing.T) {
	runLint(t, Context{},
		lints("sound", `ORDER, {id: twice, value: order.total * 2, expect: result > 0}, {id: g, gap: "No ${order.item}", when: order.paid},
			{id: stop, end: declined, reason: "It cost ${twice}", when: twice > 9}`),
		lints("two kinds", `{id: a, tool: look, value: "1"}`, "only one of tool, steps, value, gap and end"),
		lints("keys of a call", `{id: a, value: "1", repeat: true}`, "makes no call"),
		lints("an end", `{id: a, end: done}`, "use declined or unreachable", "say why the run ends"),
		lints("an end in a loop", `ORDER, {id: a, for_each: order.lines, max_items: 3, steps: [{id: b, end: declined, reason: No}]}`, "cannot be in a loop"),
		lints("a value keeps its shape", `ORDER, {id: at, value: order.address}, {id: a, tool: look, when: at.town == "Oslo"}`, `has no field "town"`),
		lints("a require on a value", `ORDER, {id: paid, value: order.paid}, {id: a, tool: send, require: paid}`, "use the reads that it is computed from"),
	)
}

func TestLintHoldsAPlanToItsIntent(t *testing.T) {
	runLint(t, Context{},
		lints("a change with a write", `{id: a, tool: send}`).with("intent: change"),
		lints("a change with none", `ORDER`, "no write tool is called").with("intent: change"),
		lints("a change that reads first", `ORDER`).with("intent: change, open: true"),
		lints("a change that names its gap", `{id: a, gap: No tool does it}`).with("intent: change"),
		lints("a question with a write", `{id: a, tool: send}`, "marked as a question").with("intent: question"),
		lints("neither", `ORDER`, "use change or question").with("intent: both"),
	)
}
