package planner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func TestReplySchema(t *testing.T) {
	step := func(s string) string { return `{"decision":"plan","reason":"r","steps":[` + s + `]}` }
	refund := func(args string) string { return step(`{"id":"a","tool":"issue_refund","args":` + args + `}`) }
	for _, c := range []struct {
		name, task, reply string
		valid             bool
	}{
		{"a call", TaskPlan, refund(`{"order_id":"1","amount":4.5}`), true},
		{"an expression for a number", TaskPlan, refund(`{"order_id":"1","amount":"${order.price}"}`), true},
		{"text for a number", TaskPlan, refund(`{"order_id":"1","amount":"ten"}`), false},
		{"an invented argument", TaskPlan, refund(`{"order_id":"1","fast":true}`), false},
		{"a missing argument", TaskPlan, refund(`{}`), false},
		{"an invented tool", TaskPlan, step(`{"id":"a","tool":"teleport","args":{}}`), false},
		{"a bad id", TaskPlan, step(`{"id":"a b","tool":"get_order","args":{"order_id":"1"}}`), false},
		{"a body", TaskPlan, step(`{"id":"all","for_each":"a.ids","max_items":3,"steps":[{"id":"b","tool":"get_order","args":{"order_id":"${item}"},"poll":{"every":"10s","for":"5m"}}]}`), true},
		{"keep in a review", TaskReview, `{"decision":"keep"}`, true},
		{"keep in a first plan", TaskPlan, `{"decision":"keep","reason":"r","steps":[]}`, false},
		{"tools with none hidden", TaskPlan, `{"decision":"tools","reason":"r","steps":[]}`, false},
		{"rambling", TaskReview, `{"decision":"keep","reason":"` + strings.Repeat("and ", 500) + `"}`, false},
	} {
		b := failedRefund()
		b.Task = c.task
		if err := plan.CheckValue(compose(t, b, 50_000).Schema, raw(c.reply)); (err == nil) != c.valid {
			t.Errorf("%s: valid should be %v, got %v", c.name, c.valid, err)
		}
	}
}

func TestAnyInputSchemaGivesASignatureAndAdmitsItsArguments(t *testing.T) {
	var bomb []string
	for i := range 40 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		bomb = append(bomb, fmt.Sprintf(`"d%d":{"allOf":[%s]}`, i, strings.Repeat(next+",", 30)+next))
	}
	for _, c := range []struct{ name, input, signature, args string }{
		{"absent", ``, `any`, `{"a":1}`},
		{"true", `true`, `any`, `{"a":1}`},
		{"not JSON", `{`, `any`, `{}`},
		{"no arguments", `{"type":"object","properties":{}}`, `{}`, `{}`},
		{"a map", `{"type":"object","additionalProperties":{"type":"string"}}`, `object`, `{"a":"b"}`},
		{"a reference", `{"properties":{"a":{"$ref":"#/definitions/x~1y"}},"definitions":{"x/y":{"enum":["on",2]}}}`, `{a?: "on"|2}`, `{"a":"${b.c}"}`},
		{"recursion", `{"$ref":"#/$defs/n","$defs":{"n":{"properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/n"}}}}}}`, `{kids?: array}`, `{"kids":[{"kids":[]}]}`},
		{"a remote reference", `{"properties":{"a":{"$ref":"https://example.com/a.json"}}}`, `{a?: any}`, `{"a":[1]}`},
		{"nullable", `{"properties":{"a":{"type":["integer","null"]},"b":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`, `{a?: integer|null, b?: string|null}`, `{"a":null,"b":"x"}`},
		{"allOf", `{"allOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":true},"required":["a"]}]}`, `{a: string, b?: any}`, `{"a":"x","b":1}`},
		{"keys in branches", `{"type":"object","properties":{"a":{}},"oneOf":[{"properties":{"b":{}}}]}`, `{a?: any, ...}`, `{"b":1}`},
		{"a union at the root", `{"oneOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`, `{a?: any}|{b?: any}`, `{"b":1}`},
		{"odd keywords", `{"properties":{"a":{"type":"file"},"b":{"type":"string","pattern":"(?=x)","x-y":1},"c":{"type":"array","items":[{}]}}}`, `{a?: any, b?: string (pattern "(?=x)"), c?: array}`, `{"a":1,"b":"${a.b}","c":[1]}`},
		{"references that multiply", `{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(bomb, ",") + `}}`, `{a?: any}`, `{"a":1}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := compose(t, Briefing{Task: TaskPlan, Tools: plan.Catalog{"odd": {Input: raw(c.input)}}}, 50_000)
			contains(t, p.Messages[0].Content+"\n", "- odd (write) "+c.signature+"\n")
			reply := `{"decision":"plan","reason":"r","steps":[{"id":"a","tool":"odd","args":` + c.args + `}]}`
			if err := plan.CheckValue(p.Schema, raw(reply)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAToolLargerThanTheBudgetIsStillOffered(t *testing.T) {
	var fields []member
	for i := range 5000 {
		fields = append(fields, member{fmt.Sprint("field", i), raw(`{"type":"string"}`)})
	}
	tools := plan.Catalog{"vast": {Input: object(member{"properties", object(fields...)})}}
	p := compose(t, Briefing{Task: TaskPlan, Tools: tools}, 10_000)
	contains(t, p.Messages[0].Content, "- vast (write) {field0?: string")
	contains(t, string(p.Schema), `"vast"`)
}
