package code

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestReads(t *testing.T) {
	w := shop(t, "")
	w.write("sale/decoy.go", "package sale\n\n// Total(nil) is only text here.\nfunc decoy() { Total := 1; _ = Total }\n")
	w.write(".env", "three")
	for _, c := range []struct {
		tool        string
		args        args
		field, want string
	}{
		{"code_packages", args{"in": "sale"}, "package", "example.com/shop/sale example.com/shop/sale/internal/rate"},
		{"code_symbols", args{"package": "sale"}, "signature", "func decoy() type Half struct func (*Half).Apply(n int) int"},
		{"code_references", args{"symbol": "price.Total"}, "in", "Sum Tax report main TestTotal"},
		{"code_references", args{"symbol": "Rule.Apply"}, "in", "TestCart Use"},
		{"code_callers", args{"symbol": "Total"}, "symbol", "report main Sum Tax TestTotal TestCart"},
		{"code_callers", args{"symbol": "(*Half).Apply"}, "symbol", "Use TestCart"},
		{"code_tests", args{"symbol": "Total"}, "symbol", "TestTotal TestCart"},
		{"code_tests", args{"symbol": "Show"}, "symbol", ""},
		{"code_implementations", args{"symbol": "Rule"}, "symbol", "free Half"},
		{"code_implementations", args{"symbol": "sale.Half"}, "symbol", "Rule"},
		{"code_search", args{"text": "^thr", "regexp": true}, "path", "notes.txt"},
	} {
		result, err := w.call(step(c.tool, c.args), "")
		must(t, err)
		var found listing[map[string]any]
		must(t, json.Unmarshal(result, &found))
		var values []string
		for _, item := range found.Items {
			values = append(values, item[c.field].(string))
		}
		if got := strings.Join(values, " "); got != c.want {
			t.Errorf("%s %v: got %q, want %q", c.tool, c.args, got, c.want)
		}
	}
	result, err := w.call(step(toolSymbol, args{"symbol": "Show"}), "")
	must(t, err)
	wantIn(t, string(result), `"source":"// Show writes a price.\nfunc Show(cents int) string { return strconv.Itoa(cents) }"`)
	result, err = w.call(step(toolRead, args{"path": "notes.txt", "from": 2, "to": 3}), "")
	must(t, err)
	wantIn(t, string(result), `"text":"two\nthree\n","from":2,"to":3,"lines":5`)

	w.wantRefusal(step(toolSymbol, args{"symbol": "Totals"}), "missing entity: the module has no Totals; the nearest are price.Total")
	w.wantRefusal(step(toolSymbol, args{"symbol": "Half"}), "can mean several things")
	w.wantRefusal(step(toolRead, args{"path": ".env"}), "is hidden")
	w.wantRefusal(step(toolRead, args{"path": "../x"}), "leaves the repository")
}
