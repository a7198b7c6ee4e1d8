package view

import "testing"

func TestMessagesInPlainWords(t *testing.T) {
	words := Wording{"stock": "Check the stock", "mail": "Tell the customer"}
	for message, want := range map[string]string{
		"step stock (check_stock) gave an unexpected result: expect `result.in_stock > 0 && !result.a.b` is false: result is {\"in_stock\":0,\"a\":{\"b\":true}}": "“Check the stock” did not give what the plan counted on (in stock is 0, a.b is true)",
		"expect `size(result) > 0` is false: result is [":                   "did not give what the plan counted on",
		"claim told has no done step behind it: The customer has been told": "not done: “The customer has been told”",
		"max_replans (3) is reached":                                        "the plan has been changed as often as is allowed (3)",
		"step pay[2].mail (email) failed: 422 $1":                           "“Tell the customer” (pay[2].mail) failed: 422 $1",
		"step other (tool) did not run":                                     "step other (tool) did not run",
	} {
		if got := words.Plain(message); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
