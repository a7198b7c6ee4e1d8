package toolbox

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/plan"
)

func TestArgumentsOfPlaceholdersAndRules(t *testing.T) {
	open := func(deny string) (*Box, error) {
		c, err := config.Parse([]byte(`
tools:
  get: {http: {url: "http://127.0.0.1/orders/{id}"}}
  pay: {http: {url: "http://127.0.0.1/pay"}, input: {type: object, properties: {amount: {}}}}
rules: [{tool: get, deny: args.other == 1}, {tool: pay, deny: '`+deny+`'}]`), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		return OpenIn(t.Context(), c, t.TempDir(), nil, nil)
	}
	if _, err := open("args.amout > 5"); err == nil || !strings.Contains(err.Error(), `no argument amout: did you mean "amount"?`) {
		t.Errorf("a misspelt argument gave %v", err)
	}
	box, err := open(`has(args.force) || args.size() > 3 || args.amount == "args.text"`)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	for args, valid := range map[string]bool{`{}`: false, `{"id": 7, "other": 2}`: true} {
		if err := plan.CheckCall(box.Catalog()["get"], json.RawMessage(args), nil); (err == nil) != valid {
			t.Errorf("the arguments %s gave %v", args, err)
		}
	}
}
