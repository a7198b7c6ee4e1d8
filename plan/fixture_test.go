package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// testTools is a small shop, with the built-in tools.
func testTools() Catalog {
	const orderID = `{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"],"additionalProperties":false}`
	tools := Builtins(true)
	for _, tool := range []Tool{
		{Name: "get_order", Effect: Read, Input: raw(orderID), Output: raw(`{"type":"object","properties":{
			"item":{"type":"string"},"total":{"type":"number"},"paid":{"type":"boolean"},
			"lines":{"type":"array","items":{"$ref":"#/$defs/line"}},
			"address":{"anyOf":[{"type":"object","properties":{"city":{"type":"string"}}},{"type":"null"}]},
			"extra":{"type":"object","properties":{"a":{}},"additionalProperties":true}},
			"$defs":{"line":{"type":"object","properties":{"sku":{"type":"string"},"parts":{"type":"array","items":{"$ref":"#/$defs/line"}}}}}}`)},
		{Name: "look", Effect: Read},
		{Name: "send"},
		{Name: "refund", Effect: Write, Input: raw(`{"type":"object","required":["order_id"],"properties":{
			"order_id":{"type":"string","pattern":"^[0-9]+$"},"amount":{"type":"number"},"mode":{"enum":["card","cash"]},
			"skus":{"type":"array","items":{"type":"string"},"uniqueItems":true},"note":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`),
			Reconcile: &Reconcile{Tool: "get_order", Args: raw(`{"order_id":"${args.order_id}"}`), DoneIf: "!result.paid"}},
	} {
		tools[tool.Name] = tool
	}
	return tools
}

var testRules = []Rule{{Tool: "refund", Deny: "has(args.amount) && args.amount > 500", Message: "Large refunds go to finance."}}

func raw(text string) json.RawMessage { return json.RawMessage(text) }

func mustParse(t testing.TB, source string) *Plan {
	t.Helper()
	p, _, err := Parse([]byte(source), testTools())
	if err != nil {
		t.Fatalf("%v\nin %s", err, source)
	}
	return p
}

func results(values map[string]string) Scope {
	return Scope{Lookup: func(name string) (json.RawMessage, error) { return raw(values[name]), nil }}
}

// wantLines checks that got has one line for each of want, which holds it.
func wantLines(t *testing.T, got string, want ...string) {
	t.Helper()
	lines := strings.FieldsFunc(got, func(r rune) bool { return r == '\n' })
	ok := len(lines) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.Contains(lines[i], want[i])
	}
	if !ok {
		t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// chainSource is a plan in which each step reads the one before.
func chainSource(steps int, field string) string {
	var out strings.Builder
	out.WriteString("steps:\n  - {id: s0, tool: look}\n")
	for i := 1; i < steps; i++ {
		fmt.Fprintf(&out, "  - id: s%d\n    tool: look\n    args: {n: \"${s%d.%s + 1}\"}\n    expect: result.n > 0\n", i, i-1, field)
	}
	return out.String()
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests of very large values")
	}
}
