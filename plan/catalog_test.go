package plan

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckCall(t *testing.T) {
	rules := []Rule{{Tool: "refund", Deny: "args.amount > 500", Message: "Ask finance."}}
	for _, c := range [][3]string{
		{"refund", `{"order_id":"1","amount":500.0}`, ""},
		{"refund", `{"order_id":"1","amount":500.01}`, "Ask finance."},
		{"refund", `{"order_id":"1","amount":1e30}`, "Ask finance."},
		{"refund", `{"order_id":"1"}`, "a rule cannot be checked"},
		{"refund", `{"order_id":"${x}","amount":1}`, "does not match"},
		{"refund", `{"order_id":"1","amount":1e99999999}`, "out of range"},
		{"look", ``, ""},
		{"look", `[]`, "must be an object"},
		{"wait", `{"duration":"-1s"}`, "not a duration"},
		{"llm", `{"prompt":"x","schema":{"type":"text"}}`, "args.schema: not a valid JSON Schema: type:"},
	} {
		if err := CheckCall(testTools()[c[0]], raw(c[1]), rules); (err == nil) != (c[2] == "") || !strings.Contains(errorText(err), c[2]) {
			t.Errorf("%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestCheckValueTakesSchemasFromOtherLanguages(t *testing.T) {
	schema := raw(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"string","pattern":"^(?!\\.)a$"}`)
	wantLines(t, errorText(CheckValue(schema, raw(`"a"`))))
	wantLines(t, errorText(CheckValue(schema, raw(`1`))), "must be a string")
}

func TestCheckValueLoadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "any.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{server.URL, "file://" + filepath.ToSlash(file)} {
		wantLines(t, errorText(CheckValue(raw(`{"$ref":"`+url+`"}`), raw("1"))), "never loaded")
	}
}

func TestCatalogCheck(t *testing.T) {
	tools := testTools()
	wantLines(t, errorText(tools.Check(testRules)))
	tools["a b"] = Tool{Name: "a b", Effect: "reed", Input: raw(`{"required":true}`)}
	tools["pay"] = Tool{
		Name:      "pay",
		Reconcile: &Reconcile{Tool: "send", Args: raw(`{"id":"${result.id}"}`), DoneIf: "size(result)"},
		Undo:      &Undo{Tool: "refund", Args: raw(`{"amount":"${result.amount}"}`)},
	}
	tools["wait"] = Tool{Name: "wait"}
	wantLines(t, errorText(tools.Check([]Rule{{Tool: "refnd", Deny: "amount > 1"}})),
		"tool a b: name:", "tool a b: effect:", "tool a b: input: not a valid JSON Schema",
		"reconcile.tool: send must be a read", "reconcile.args.id: `result.id` uses result", "reconcile.done_if: `size(result)` is a number",
		"undo.args: order_id: is required", "tool wait: name: belongs to a built-in",
		`rule 1: tool: unknown tool "refnd": did you mean "refund"`, "rule 1: deny: `amount > 1` uses amount")
}

func TestUndoAndReconcileReadFieldsThatExist(t *testing.T) {
	tools := testTools()
	tools["book"] = Tool{
		Name: "book", Output: raw(`{"type":"object","properties":{"booking_id":{"type":"string"}}}`),
		Reconcile: &Reconcile{Tool: "get_order", Args: raw(`{"order_id":"1"}`), DoneIf: "result.payd"},
		Undo:      &Undo{Tool: "send", Args: raw(`{"a":"${result.booking_id}","b":"${result.?note.orValue('')}","c":"${result.id}"}`)},
	}
	wantLines(t, errorText(tools.Check(nil)), `reconcile.done_if: result has no field "payd"`, `undo.args: result has no field "id"`)
}

func TestBuiltinsWithoutAModel(t *testing.T) {
	tools := Builtins(false)
	wantLines(t, strings.Join(sortedKeys(tools), "\n"), ToolAskUser, ToolWait)
	wantLines(t, Lint(mustParse(t, "steps: [{id: a, tool: llm}]"), Context{Tools: tools}).Error(), "needs a model")
}
