package fingerprint

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/run/wire"
)

const sample = `
tools:
  pay:
    description: Pays.
    timeout: 5s
    fixed: {account: test, api_key: 'sk"one<1>-aaaaaaaa'}
    http: {url: "https://bank.example/pay", headers: {Region: eu, Authorization: Bearer sk-two-bbbbbbbb}}
  send: {command: [./send], env: {MODE: dry}}
mcp:
  crm: {url: "https://crm.example/mcp", tools: {note: {fixed: {team: a}}}}
openapi:
  shop: {spec: shop.yaml, base_url: "https://shop.example"}
`

func TestWhatCountsAsAChange(t *testing.T) {
	of := func(text string) Set {
		c, err := config.Parse([]byte(text), "/")
		if err != nil {
			t.Fatal(err)
		}
		return Of(c)
	}
	before := of(sample)
	for _, c := range []struct{ old, new, key, want string }{
		{"bank.example", "other.example", "tools.pay", "address"},
		{"account: test", "account: live", "tools.pay", "fixed arguments"},
		{"Region: eu", "Region: us", "tools.pay", "headers or environment"},
		{"two-bbbbbbbb", "two-cccccccc", "tools.pay", "secrets"},
		{"<1>-aaaaaaaa", "<2>-aaaaaaaa", "tools.pay", "secrets"},
		{"./send", "./post", "tools.send", "address"},
		{"MODE: dry", "MODE: wet", "tools.send", "headers or environment"},
		{"crm.example", "erp.example", "mcp.crm", "address"},
		{"team: a", "team: b", "mcp.crm", "fixed arguments"},
		{"shop.example", "mall.example", "openapi.shop", "address"},
		{"Pays.", "Pays a bill.", "", ""},
		{"timeout: 5s", "timeout: 9s", "", ""},
		{"timeout: 5s", "once: {key: args.id}\n    summary: Pay ${args.id}\n    outbound: true", "", ""},
		{"{team: a}", "{team: a}, once: {key: args.id}, summary: A note, outbound: true", "", ""},
	} {
		after := of(strings.Replace(sample, c.old, c.new, 1))
		for key := range before {
			got := strings.Join(wire.Difference(before[key], after[key]), ", ")
			if key == c.key && got != c.want || key != c.key && (got != "") != (key == Config) {
				t.Errorf("with %s, the difference in %s is %q", c.new, key, got)
			}
		}
	}
}
