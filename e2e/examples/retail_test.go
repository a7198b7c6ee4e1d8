package examples

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

// A shop is the retail program, and a worker with the example's config.
type shop struct {
	*rig.Rig
	t   *testing.T
	url string
}

func openShop(t *testing.T, folder string) shop {
	t.Helper()
	url := testbed.Start(t, exec.Command(testbed.Build(t, "./examples/retail"), "--addr", "127.0.0.1:0", folder)).Await(`(http://\S+);`)[1]
	text := regexp.MustCompile(`\$\{RETAIL_URL[^}]*\}`).ReplaceAllLiteralString(read(t, example(t, "retail/planward.yaml")), url)
	return shop{rig.New(t, rig.Options{Config: string(toJSON(t, text))}), t, url}
}

func (s shop) get(path string) string {
	s.t.Helper()
	reply, err := http.Get(s.url + path)
	must(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(s.t, err)
	return string(body)
}

// written returns the tools that had an effect, in order, by the shop's own count.
func (s shop) written() (tools []string) {
	s.t.Helper()
	for _, call := range decode[[]struct{ Tool, Outcome string }](s.t, s.get("/calls")) {
		if call.Outcome == "wrote" {
			tools = append(tools, call.Tool)
		}
	}
	return tools
}

func TestRetailPlan(t *testing.T) {
	t.Parallel()
	s := openShop(t, example(t, "retail/testdata"))
	apply := func(email string) *rig.Run {
		return s.Start(workflows.Input{Plan: rig.Text(read(t, example(t, "retail/plan.yaml"))), Vars: map[string]json.RawMessage{
			"email": rig.Text(email), "order": rig.Text("#W1"),
		}})
	}
	apply("other@example.com").End(workflows.Partial)
	run := apply("buyer@example.com")
	run.Gate(1)
	if got := s.written(); got != nil {
		t.Fatalf("before approval the shop did %v", got)
	}
	run.Approve(1)
	if answer, got := run.End(workflows.Completed).Answer, s.written(); answer != "Order #W1 is cancelled." || len(got) != 1 {
		t.Errorf("the answer is %q, and the shop did %v", answer, got)
	}
}

func TestRetailRulesRefusePlans(t *testing.T) {
	t.Parallel()
	const swap = `{order_id: "#W1", item_ids: [small], new_item_ids: [%s], payment_method_id: %s}`
	type breach struct{ tool, args, message string }
	breaches := []breach{
		{"cancel_pending_order", `{order_id: "#W1", reason: found it cheaper}`, "one of two reasons"},
		{"modify_pending_order_payment", `{order_id: "#W1", payment_method_id: "paypal_1,gift_card_1"}`, "exactly one saved"},
		{"return_delivered_order_items", `{order_id: "#W2", item_ids: [small], payment_method_id: cash}`, "exactly one saved"},
	}
	for _, tool := range []string{"modify_pending_order_items", "exchange_delivered_order_items"} {
		breaches = append(breaches,
			breach{tool, fmt.Sprintf(swap, "large, large", "paypal_1"), "one for one"},
			breach{tool, fmt.Sprintf(swap, "small", "paypal_1"), "the same variant"},
			breach{tool, fmt.Sprintf(swap, "large", "cheque_1"), "exactly one saved"})
	}
	s := openShop(t, example(t, "retail/testdata"))
	c, err := config.Load(s.ConfigFile())
	must(t, err)
	for _, rule := range c.Rules {
		i := slices.IndexFunc(breaches, func(b breach) bool { return b.tool == rule.Tool && strings.Contains(rule.Message, b.message) })
		if i < 0 {
			t.Errorf("no plan breaks the rule %+v", rule)
			continue
		}
		text := fmt.Sprintf("steps: [{id: bad, tool: %s, args: %s}]", rule.Tool, breaches[i].args)
		must(t, os.WriteFile(filepath.Join(s.Dir, "bad.yaml"), []byte(text), 0o600))
		if stdout, stderr := planward(t, s.Dir, 2, "lint", "bad.yaml"); !strings.Contains(stdout+stderr, rule.Message) {
			t.Errorf("lint should say %q of %s:\n%s%s", rule.Message, text, stdout, stderr)
		}
		if _, err := s.Apply(text).Result(); err == nil || !strings.Contains(err.Error(), rule.Message) {
			t.Errorf("a run of %s should fail with %q: %v", text, rule.Message, err)
		}
	}
	if calls := s.get("/calls"); len(c.Rules) != len(breaches) || calls != "[]" {
		t.Errorf("there are %d rules for %d breaches, and the shop saw %s", len(c.Rules), len(breaches), calls)
	}

	// Lint cannot know this reason, so the rule stops the call itself.
	status := s.Apply(`steps:
		- {id: order, tool: get_order_details, args: {order_id: "#W1"}}
		- {id: bad, tool: cancel_pending_order, args: {order_id: "#W1", reason: "${order.status}"}}`).End(workflows.Partial)
	if !strings.Contains(rig.Show(status.Gaps), "one of two reasons") || s.written() != nil {
		t.Errorf("the shop did %v: %s", s.written(), rig.Show(status))
	}
}
