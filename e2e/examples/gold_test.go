package examples

import (
	"encoding/json"
	"go/constant"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

type task struct {
	ID       string
	Criteria struct{ Actions []action } `json:"evaluation_criteria"`
}

type action struct {
	ID        string `json:"action_id"`
	Name      string
	Arguments json.RawMessage
}

func (a action) step() string { return "a" + a.ID }

func (a action) writes() bool {
	return !strings.HasPrefix(a.Name, "get_") && !strings.HasPrefix(a.Name, "find_") && a.Name != "calculate"
}

// refusals are the gold actions that cannot succeed on the data, with what the
// shop must say. They look up what does not exist, or exchange a pending order.
var refusals = map[string]string{
	"2_1": "no product", "4_1": "no product", "46_1": "no order", "46_2": "no order",
	"38_0": "0 customers match", "54_0": "0 customers match", "68_0": "0 customers match",
	"64_6": "is pending",
}

type tally struct{ tasks, partial, second, reads, writes, refused atomic.Int64 }

func TestRetailGoldActions(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(testbed.Root(t), "..", "shared", "data", "tau2-retail")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the data set is absent: %v", err)
	}
	initial := read(t, filepath.Join(folder, "db.json"))
	var n tally
	t.Cleanup(func() {
		t.Logf("%d tasks, of which %d ended partial and %d needed a second plan; %d reads, %d writes, %d actions refused",
			n.tasks.Load(), n.partial.Load(), n.second.Load(), n.reads.Load(), n.writes.Load(), n.refused.Load())
	})
	for line := range strings.Lines(read(t, filepath.Join(folder, "tasks.jsonl"))) {
		task := decode[task](t, line)
		t.Run(task.ID, func(t *testing.T) {
			t.Parallel()
			s, want := openShop(t, folder), newBooks(t, initial)
			// With no model to replan, a refusal ends the run. What is left is then a second plan.
			if left := runActions(t, s, want, task.Criteria.Actions, &n); len(left) > 0 {
				n.second.Add(1)
				if left = runActions(t, s, want, left, &n); len(left) > 0 {
					t.Errorf("two plans leave %s", rig.Show(left))
				}
			}
			n.tasks.Add(1)
		})
	}
}

// runActions runs actions as one saved plan, and returns those that a refusal held back.
func runActions(t *testing.T, s shop, want *books, actions []action, n *tally) (left []action) {
	p, ending, gated := plan.Plan{Steps: []plan.Step{}, Answer: "Done."}, workflows.Completed, false
	var expected []plan.Status
	for _, a := range actions {
		p.Steps = append(p.Steps, plan.Step{ID: a.step(), Tool: a.Name, Args: a.Arguments})
		// A write waits for all above it, and all below wait for a write.
		held := ending == workflows.Partial && (a.writes() || left != nil || gated && refusedWrite(actions))
		switch {
		case held:
			left, expected = append(left, a), append(expected, plan.Pending)
		case refusals[a.ID] != "":
			ending, expected = workflows.Partial, append(expected, plan.Failed)
		default:
			expected = append(expected, plan.Done)
		}
		gated = gated || a.writes() && !held
	}
	text, err := json.Marshal(p)
	must(t, err)
	wantValid(t, "plan", text)

	run := s.Start(workflows.Input{Plan: text})
	if gated {
		run.Gate(1)
		want.check(s)
		run.Approve(1)
	}
	status := run.End(ending)
	wantValidStatus(t, run, ending)
	if ending == workflows.Partial {
		n.partial.Add(1)
	}
	for i, a := range actions {
		step := rig.Step(status, a.step())
		switch {
		case step.Status != expected[i]:
			t.Fatalf("%s should be %s: %s", a.ID, expected[i], rig.Show(step))
		case step.Status == plan.Pending:
		case step.Status == plan.Failed:
			n.refused.Add(1)
			if !strings.Contains(step.Error, refusals[a.ID]) || !strings.Contains(strings.Join(status.Gaps, "\n"), a.step()) {
				t.Errorf("%s should be a gap, refused with %q: %s", a.ID, refusals[a.ID], rig.Show(status))
			}
		case a.writes():
			n.writes.Add(1)
			want.enter(a)
		default:
			n.reads.Add(1)
			want.checkRead(a, step.Result)
		}
	}
	want.check(s)
	return left
}

func refusedWrite(actions []action) bool {
	return slices.ContainsFunc(actions, func(a action) bool { return a.writes() && refusals[a.ID] != "" })
}

// checkRead holds a read's result to the data, and a sum to Go's own arithmetic.
func (b *books) checkRead(a action, result json.RawMessage) {
	args, got := decode[record](b.t, string(a.Arguments)), decode[record](b.t, string(result))
	user := b.db.at("users").at(got.text("user_id"))
	var ok bool
	switch a.Name {
	case "calculate":
		exact, err := types.Eval(token.NewFileSet(), nil, token.NoPos, args.text("expression"))
		must(b.t, err)
		value, _ := constant.Float64Val(exact.Value)
		ok = got["value"] == value
	case "find_user_id_by_email":
		ok = user["email"] == args["email"]
	case "find_user_id_by_name_zip":
		ok = user.at("name")["first_name"] == args["first_name"] && user.at("name")["last_name"] == args["last_name"] && user.at("address")["zip"] == args["zip"]
	default:
		kind := strings.Split(a.Name, "_")[1]
		ok = same(got, b.db.at(kind+"s").at(args.text(kind+"_id")))
	}
	if !ok {
		b.t.Errorf("%s %s %s gives %s", a.ID, a.Name, a.Arguments, result)
	}
}
