package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestWhatAPolicySaysOfACall(t *testing.T) {
	const small = "args.amount < 20 && calls.filter(c, c.amount < 20).map(c, c.amount).sum() < 50"
	policy := PolicyOf([]Rule{
		{Tool: "pay", Allow: small},
		{Tool: "pay", Allow: "args.amount == 30"},
		{Tool: "pay", When: "args.amount >= 25", Needs: &Need{Group: "finance"}},
		{Tool: "pay", When: "args.amount >= 900", Needs: &Need{Group: "finance", Count: 2}, Message: "It is large."},
		{Tool: "pay", When: "args.amount >= 900", Needs: &Need{}},
		{Tool: "pay", Deny: "calls.size() > 4"},
	})
	for _, c := range []struct{ name, args, calls, want string }{
		{"small", `{"amount": 19.99}`, `[{"amount": 19.99}, {"amount": 30}, {"amount": 19.99}]`, "allowed"},
		{"over the total", `{"amount": 19}`, `[{"amount": 19}, {"amount": 19}, {"amount": 12}]`, ""},
		{"no rule", `{"amount": 22}`, `[]`, ""},
		{"needs wins over allow", `{"amount": 30}`, `[]`, "1 approver from finance"},
		{"the highest count of each group", `{"amount": 900}`, `[]`, "2 approvers from finance, 1 approver with a proven name"},
		{"deny wins over needs", `{"amount": 900}`, `[{}, {}, {}, {}, {}]`, "denied"},
		{"rules that fail apply, and allow nothing", `{"amount": "5"}`, `[]`, "2 approvers from finance, 1 approver with a proven name"},
		{"a denial that fails denies", `{"amount": 5}`, ``, "denied"},
	} {
		ruling := policy.Judge("pay", json.RawMessage(c.calls))(json.RawMessage(c.args))
		var got []string
		if ruling.Denied != "" {
			got = append(got, "denied")
		}
		if ruling.Allowed != "" {
			got = append(got, "allowed")
		}
		for _, need := range ruling.Needs {
			got = append(got, need.Describe())
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWhatIsSharedBetweenCallsNeverRestsOnTheirArguments(t *testing.T) {
	test := RuleTester(json.RawMessage(`[{"to": "a", "n": 1}, {"to": "a", "n": 2}, {"to": "b", "n": 4}]`))
	for _, expr := range []string{
		"calls.filter(c, c.to == args.to).map(c, c.n).sum() == 3",
		"cel.bind(to, args.to, calls.filter(c, c.to == to).size()) == 2",
		"calls.size() == 3 && args.to == 'a'",
	} {
		for _, to := range []string{"a", "b", "a"} {
			if got, err := test(expr, json.RawMessage(fmt.Sprintf(`{"to": %q}`, to))); err != nil || got != (to == "a") {
				t.Errorf("%s is %t for %s (%v)", expr, got, to, err)
			}
		}
	}
}

func TestRulesThatCannotWorkAreRefused(t *testing.T) {
	tools := Catalog{"pay": {Name: "pay"}, "look": {Name: "look", Effect: Read}}
	for want, rule := range map[string]Rule{
		"one of deny, allow and needs":     {Tool: "pay", When: "true"},
		"write a rule for each":            {Tool: "pay", Allow: "true", Deny: "false"},
		"when can be used only with needs": {Tool: "pay", Allow: "true", When: "true"},
		"1 or more":                        {Tool: "pay", Needs: &Need{Count: -1}},
		"allow: `amount < 3` uses":         {Tool: "pay", Allow: "amount < 3"},
		"when: `args.n + 1`":               {Tool: "pay", When: "args.n + 1", Needs: &Need{}},
		"only a write waits":               {Tool: "look", Needs: &Need{}},
		"needs no approval":                {Tool: "look", Allow: "true"},
		"calls holds only writes":          {Tool: "look", Deny: "calls.size() > 1"},
	} {
		if err := tools.Check([]Rule{rule}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
