package plan_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/planward/planward/plan"
)

func ExampleLint() {
	tools := plan.Catalog{
		"get_order": {Name: "get_order", Effect: plan.Read, Output: json.RawMessage(`{"properties": {"item": {}, "total": {}}}`)},
		"refund":    {Name: "refund", Effect: plan.Write},
	}
	p, source, err := plan.Parse([]byte(`steps:
  - id: order
    tool: get_order
  - id: pay
    tool: refund
    args: {amount: "${order.totl}"}
`), tools)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(source.Locate(plan.Lint(p, plan.Context{Tools: tools})))
	// Output: line 6: step pay: args.amount: order has no field "totl": did you mean "total"? The fields are item, total
}

func ExampleScope_Expand() {
	scope := plan.Scope{Lookup: func(string) (json.RawMessage, error) {
		return json.RawMessage(`{"item": "kettle", "price": 19.99}`), nil
	}}
	args, err := scope.Expand(json.RawMessage(`{"note": "3 x ${order.item}", "amount": "${order.price * 3}"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(args))
	// Output: {"amount":59.97,"note":"3 x kettle"}
}

func ExampleDiff() {
	refund := func(args string) *plan.Plan {
		return &plan.Plan{Steps: []plan.Step{{ID: "pay", Tool: "refund", Args: json.RawMessage(args)}}}
	}
	fmt.Println(plan.Diff(refund(`{"amount": 100}`), refund(`{"amount": 40}`)))
	// Output: [change step pay (refund): args.amount: 100 → 40]
}

func ExamplePlan_YAML() {
	p := plan.Plan{
		Goal:  "Tell the customer.",
		Vars:  map[string]plan.Var{"name": {}},
		Steps: []plan.Step{{ID: "mail", Tool: "email", Args: json.RawMessage(`{"order_id": "1042", "text": "Dear ${vars.name},\nIt has shipped."}`)}},
	}
	text, err := p.YAML()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output:
	// goal: Tell the customer.
	// vars:
	//   name:
	//     required: true
	// steps:
	//   - id: mail
	//     tool: email
	//     args:
	//       order_id: "1042"
	//       text: |-
	//         Dear ${vars.name},
	//         It has shipped.
}
