package cluster

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/testing/testbed/cluster"
	"github.com/planward/planward/workflows"
)

// The clients have no config: only the worker knows the rules and the keys.
func TestTheWeeklyRefundJobWithEncryptionAndTheTemporalCLI(t *testing.T) {
	t.Parallel()
	temporal, c := testbed.Need(t, "temporal"), cluster.Need(t, cluster.Options{})
	operator, person := desk{t, t.TempDir(), shop.New()}, desk{t: t, dir: t.TempDir()}
	tools := httptest.NewServer(operator.shop)
	t.Cleanup(tools.Close)
	env := []string{"TEMPORAL_ADDRESS=" + c.Address, "PLANWARD_ENCRYPTION_KEYS=MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="}
	var tokens map[string]struct{ Token, Key string }
	as := func(name string, exit int, args ...string) string {
		t.Helper()
		p := person.start("./starter", append([]string{"PLANWARD_TOKEN=" + tokens[name].Token}, env...), args...)
		if got := p.Wait(); got != exit {
			t.Fatalf("%v exited %d:\n%s%s", args, got, p.Stdout(), p.Stderr())
		}
		return p.Stdout()
	}
	stock := func(args ...string) {
		t.Helper()
		if out, err := exec.CommandContext(t.Context(), temporal, append(args, "--address", c.Address)...).CombinedOutput(); err != nil {
			t.Fatalf("temporal %v: %v\n%s", args, err, out)
		}
	}
	decode := func(text string, into any) {
		t.Helper()
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	example := filepath.Join(testbed.Root(t), "examples", "weekly-refunds")
	config, err := os.ReadFile(filepath.Join(example, "planward.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	decode(as("", 0, "token", "support", "treasury", "--json"), &tokens)
	operator.write("planward.yaml", fmt.Sprintf("%sweb: {keys: {support: %q, treasury: %q}}", config, tokens["support"].Key, tokens["treasury"].Key))
	operator.start("./worker", append([]string{"SHOP_URL=" + tools.URL}, env...)).Await("Ready")

	as("support", 0, "schedule", filepath.Join(example, "refunds.yaml"), "--cron", "0 9 29 2 *", "--yes")
	stock("schedule", "trigger", "--schedule-id", "refunds")
	var schedules []struct {
		HeldBy struct{ ID string } `json:"held_by"`
	}
	eventually(t, "the schedule is held up", func() error {
		if decode(as("", 0, "schedule", "list", "--json"), &schedules); schedules[0].HeldBy.ID == "" {
			return fmt.Errorf("got %v", schedules)
		}
		return nil
	})
	id := schedules[0].HeldBy.ID
	var s workflows.Status
	decode(as("", 0, "show", id, "--json"), &s)
	got := fmt.Sprintln(len(operator.shop.Effects()), s.Requester.Describe(), s.Changes.Tools[0].Describe(), s.Gate.Needs[0].Waiting)
	if want := "16 support (proven) 5 calls; amount 478.35 in all, from 23.4 to 349.9; cannot be undone [treasury]\n"; got != want {
		t.Fatalf("got  %swant %s", got, want)
	}

	as("support", 2, "approve", id, "--version", "2", "--by", "treasury")
	stock("workflow", "signal", "-w", id, "--name", "approve", "--input", as("treasury", 0, "approve", id, "--version", "2", "--except", "repay[2]", "--print"))
	as("", 3, "resume", id, "--json")
	if effects := fmt.Sprint(operator.shop.Effects()); len(operator.shop.Effects()) != 24 || strings.Contains(effects, "349.9") {
		t.Errorf("the shop's effects: %s", effects)
	}
	report := as("", 0, "audit", id)
	for _, want := range []string{"Requested by support (proven)", "allowed by the rule `args.amount < 20`", "version 2, by treasury (proven)", "in advance by support (proven)"} {
		if !strings.Contains(report, want) {
			t.Errorf("the audit lacks %q:\n%s", want, report)
		}
	}
}
