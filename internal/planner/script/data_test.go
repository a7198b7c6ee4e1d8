package script_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/plan"
)

func TestDataFunctions(t *testing.T) {
	const orders = `{"orders": [
		{"id": "a", "item": "kettle", "qty": 1}, {"id": "b", "item": "eyJuIjogN30=", "qty": 2}, {"id": "c", "item": "kettle", "qty": 4}]}`
	for _, c := range [][2]string{
		{`answer(month(add_months(today(), -1)))`, "2026-02"},
		{"day = today(zone='Asia/Tokyo')\nanswer(start_of(add_days(day, -1), 'month') + ' ' + day)", "2026-03-01 2026-04-01"},
		{"at = add_days(now(), 1)\nanswer(f\"{at} {at > now()} {days_between('2026-03-01', at)} {timestamp('1970-01-02')}\")", "2026-04-01T22:30:00Z True 31 86400"},
		{`answer(strftime(date(now(), "Europe/Berlin"), "%d.%m.%Y"))`, "01.04.2026"},
		{`answer(str([[item, sum(o.qty for o in own)] for item, own in group_by(orders, key=lambda o: o.item) if len(own) > 1]))`, "[['kettle', 5]]"},
		{`answer(str([key for key, _ in group_by(orders, lambda o: o)][0].id))`, "a"},
		{"import base64, json\nraw = base64.b64decode(orders[1].item)\nanswer(json.dumps([json.loads(raw.decode('utf-8'))['n'] + 1]))", "[8]"},
		{`answer(base64.b64encode(orders[0].id.encode()).decode() + base64.urlsafe_b64encode("???".encode("utf-8")).decode())`, "YQ==Pz8_"},
	} {
		p, findings := compile("orders = list_orders().orders\n" + c[0])
		if findings != nil {
			t.Errorf("%s: %v", c[0], findings)
			continue
		}
		results := map[string]json.RawMessage{"list_orders": []byte(orders)}
		scope := plan.Scope{
			StartedAt: time.Date(2026, 3, 31, 22, 30, 0, 5, time.UTC),
			Lookup:    func(name string) (json.RawMessage, error) { return results[name], nil },
		}
		for _, step := range p.Steps[1:] {
			var err error
			if results[step.ID], err = scope.Eval(step.Value); err != nil {
				t.Errorf("%s: %v", c[0], err)
			}
		}
		if got, err := scope.Text(p.Answer); got != c[1] {
			t.Errorf("%s gave %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestDataFunctionsNameTheFix(t *testing.T) {
	for source, want := range map[string]string{
		`answer(date.today())`:                             "add_days(today(), -1)",
		`answer(date(2026, 1, 31))`:                        "write the date out",
		`answer(json.load("x"))`:                           "json.loads(text)",
		`answer(base64.b64decode("6Q==").decode("cp437"))`: "only be UTF-8",
		`answer(group_by([1]))`:                            "key=lambda",
		"for k, own in group_by(list_orders().orders, key=lambda o: o.item):\n  send(1, own[0].prize)": "did you mean price?",
	} {
		if _, findings := compile(source); !strings.Contains(findings.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, findings, want)
		}
	}
}
