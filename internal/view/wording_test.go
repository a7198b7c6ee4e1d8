package view

import "testing"

func TestMessagesInPlainWords(t *testing.T) {
	words := Wording{"stock": "Check the stock", "mail": "Tell the customer"}
	for message, want := range map[string]string{
		"step stock (check_stock) gave an unexpected result: expect `result.in_stock > 0 && !result.a.b` is false: result is {\"in_stock\":0,\"a\":{\"b\":true}}": "“Check the stock” did not return what the plan expected (in stock is 0, a.b is true)",
		"expect `size(result) > 0` is false: result is [":                                                 "did not return what the plan expected",
		"claim told has no done step behind it: The customer has been told":                               "not done: “The customer has been told”. No completed step shows that this happened.",
		`claim not met: "They know" (no completed step supports the claim told)`:                          "not done: “They know”. No completed step shows that this happened.",
		`claim not met: "They know" (the claim told was dropped or reworded without a person's approval)`: "not done: “They know”. It was dropped from the plan, or reworded, without a person's approval.",
		"max_replans (3) is reached":                                                                      "the run has reached its limit on plan revisions (3)",
		"step pay[2].mail (email) failed: 422 $1":                                                         "“Tell the customer” (pay[2].mail) failed: 422 $1",
		"step other (tool) did not run":                                                                   "step other (tool) did not run",
	} {
		if got := words.Plain(message); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
