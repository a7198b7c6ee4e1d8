package plan

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPreviewListsTheWritesToComeAsFarAsTheyAreKnown(t *testing.T) {
	p := mustParse(t, `steps:
  - {id: orders, tool: look}
  - {id: rate, value: orders.rate * 2}
  - {id: first, tool: send, args: {n: 0}}
  - {id: never, tool: send, when: rate > 100}
  - {id: each, for_each: orders.list, max_items: 5, when: item != 2, tool: send, args: {n: "${item * rate}"}}
  - {id: later, tool: look}
  - {id: last, tool: send, when: later.ok, args: {n: "${rate}", to: "${later.to}"}}`)
	started := map[string]Status{"orders": Done, "first": Done}
	var got []string
	for _, call := range Preview(p, testTools(), started, results(map[string]string{"orders": `{"rate": 0.1, "list": [1, 2, 3]}`})) {
		got = append(got, fmt.Sprintf("%s %s unsure=%t", call.ID, call.Args, call.Unsure))
	}
	want := []string{`each[0] {"n":0.2} unsure=false`, `each[2] {"n":0.6} unsure=false`, `last {"n":0.2,"to":"${later.to}"} unsure=true`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
