package plan

import "encoding/json"

const nameHeaders = "headers"

// CheckReplyExpr reports what is wrong with an expression over a tool's reply, which sees `result`, `headers`
// and `args`. If there is a schema, the fields that it reads of `result` must be in it.
func CheckReplyExpr(expr string, schema json.RawMessage) error {
	x := compile(expr)
	if err := x.checkNames([]string{nameResult, nameHeaders, nameArgs}); err != nil {
		return err
	}
	return x.checkResult(Tool{Output: schema})
}

// CheckReplyTest is CheckReplyExpr for an expression that must give a boolean.
func CheckReplyTest(expr string) error {
	return checkCondition(expr, nameResult, nameHeaders, nameArgs)
}
