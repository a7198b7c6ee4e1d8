package eval

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/eval/score"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
)

// solve gives a right reply for each goal of the example suite.
func solve(r scripted.Request) scripted.Reply {
	goal := r.Goal()
	has := func(words string) bool { return strings.Contains(goal, words) }
	_, rest, _ := strings.Cut(goal, "order ")
	step := func(id, tool, args string) string {
		return fmt.Sprintf(`{"id":%q,"tool":%q,"args":{%s}}`, id, tool, strings.ReplaceAll(args, "ORDER", fmt.Sprintf(`"order_id":"%.4s"`, rest)))
	}
	steps := func(list ...string) scripted.Reply { return propose(strings.Join(list, ",")) }
	order, mail := step("o", "get_order", "ORDER"), step("m", "email_customer", `ORDER,"message":"Sorry."`)
	stock := `{"id":"s","tool":"check_stock","args":{"item":"${o.item}"},"expect":"result.in_stock > 0 && !result.recalled"}`
	refund, hire := step("r", "issue_refund", `ORDER,"amount":"${o.price}"`), step("h", "get_employee", `"employee_id":"E311"`)
	laptop, course := step("l", "order_equipment", `"employee_id":"E311","item":"${h.laptop}"`), step("c", "enroll", `"employee_id":"E204","course":"sql"`)
	switch {
	case r.Task == "grade":
		return say(`{"reason":"it is so","pass":true}`)
	case r.Task == "review":
		return say(`{"decision":"keep"}`)
	case r.Task == "replan":
		return steps(refund, mail)
	case has("Replace"):
		return steps(order, stock, step("n", "send_replacement", "ORDER"), mail)
	case has("in stock"):
		return steps(order, stock)
	case has("discontinued") || has("apologise"):
		return steps(order, refund, mail)
	case has("Onboard"):
		return steps(hire, laptop, course, step("a", "create_account", `"employee_id":"E204","system":"chat"`))
	case has("laptop"):
		return steps(hire, laptop)
	case has("course"):
		return steps(course)
	case has("capital"):
		return say(`{"decision":"plan","answer":"Paris."}`)
	case has("money back"):
		return steps(step("q", "ask_user", `"question":"Which order?"`))
	case has("flight"):
		return say(`{"decision":"unreachable","reason":"no tool books flights"}`)
	}
	return steps(order)
}

func TestEveryCaseOfTheExampleCanPassAndCanFail(t *testing.T) {
	w := newWorld(t, func(r scripted.Request) scripted.Reply {
		if r.Model == "scripted-weak" {
			return say(`{"decision":"plan","answer":"Done."}`)
		}
		return solve(r)
	})
	path := filepath.Join(testbed.Root(t), "examples", "eval", "suite.yaml")
	for _, r := range w.eval(3, path, "--models", "default,weak", "--parallel", "4").Results {
		if r.Passed != (r.Route == "default") {
			t.Errorf("%s on %s: passed is %v, with the misses %v", r.Case, r.Route, r.Passed, r.Misses)
		}
	}
}

func TestNestfulConvertsToASuite(t *testing.T) {
	t.Parallel()
	root := testbed.Root(t)
	folder := filepath.Join(root, "..", "shared", "data", "nestful")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the data set is absent: %v", err)
	}
	text, err := exec.Command(testbed.Need(t, "python3"), filepath.Join(root, "examples", "eval", "convert.py"), folder).Output()
	if err != nil {
		t.Fatal(err)
	}
	f, err := suite.Parse(text)
	if err == nil {
		err = f.Check(nil)
	}
	if err != nil || len(f.Cases) != 140 {
		t.Fatalf("it should give 140 cases: %v", err)
	}
	for _, c := range f.Cases {
		if reference, _ := c.Reference(f.Tools(c, nil)); reference != nil {
			if _, faults := score.Compare(reference, reference, f.Tools(c, nil)); faults != nil {
				t.Errorf("%s does not match itself: %v", c.Name, faults)
			}
		}
	}
}
