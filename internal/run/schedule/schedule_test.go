package schedule

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/plan"
)

var everything = Allow{Reads: true, Writes: true}

func read(id string, needs ...string) plan.Step { return plan.Step{ID: id, Tool: "get", Needs: needs} }

func write(id string) plan.Step { return plan.Step{ID: id, Tool: "put"} }

func independent(step plan.Step) plan.Step {
	step.Independent = true
	return step
}

func loop(step plan.Step) plan.Step {
	step.ForEach, step.MaxItems = "[1, 2]", 2
	return step
}

func schedule(tasks map[string]*Task, steps ...plan.Step) *Schedule {
	tools := plan.Catalog{"get": {Name: "get", Effect: plan.Read}, "put": {Name: "put", Effect: plan.Write}}
	if tasks == nil {
		tasks = map[string]*Task{}
	}
	return New(steps, plan.Analyze(&plan.Plan{Steps: steps}, tools), tasks, func(question string) bool { return question == "answered" })
}

// waves ends all the units that can run at once, again and again. It lists their ids, with "|" between the rounds.
func waves(s *Schedule, allow Allow) string {
	var rounds []string
	for s.Ready(allow) {
		var units []*Unit
		var ids []string
		for u := s.Next(allow); u != nil; u = s.Next(allow) {
			units, ids = append(units, u), append(ids, u.ID)
		}
		for _, u := range units {
			if t := u.EnsureTask(); u.IsLoop() && !t.Started() {
				t.Status, t.Count = plan.Running, 2
				s.Expand(u)
			} else {
				t.End(plan.Done, "", time.Time{})
				s.Release(u)
			}
		}
		rounds = append(rounds, strings.Join(ids, " "))
	}
	return strings.Join(rounds, " | ")
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct {
		steps []plan.Step
		want  string
	}{
		"reads run together":          {[]plan.Step{read("a"), read("b"), read("c", "a")}, "a b | c"},
		"a write keeps its place":     {[]plan.Step{read("a"), write("b"), read("c"), write("d")}, "a | b | c | d"},
		"an independent write":        {[]plan.Step{read("a"), independent(write("b")), read("c")}, "a b c"},
		"a loop of reads":             {[]plan.Step{loop(read("a")), read("b", "a")}, "a | a[0] a[1] | a | b"},
		"a loop of writes":            {[]plan.Step{loop(write("a")), read("b")}, "a | a[0] | a[1] | a | b"},
		"a loop of independent calls": {[]plan.Step{loop(independent(write("a")))}, "a | a[0] a[1] | a"},
		"a loop with a body": {
			[]plan.Step{loop(plan.Step{ID: "a", Steps: []plan.Step{read("look"), write("send")}})},
			"a | a[0].look | a[0].send | a[1].look | a[1].send | a",
		},
	} {
		s := schedule(nil, c.steps...)
		if got := waves(s, everything); got != c.want || !s.Finished() {
			t.Errorf("%s: got %q, want %q (finished: %t)", name, got, c.want, s.Finished())
		}
	}
}

func TestAWriteWaitsUntilItIsAllowed(t *testing.T) {
	s := schedule(nil, read("a"), write("b"), read("c"))
	if got := waves(s, Allow{Reads: true}); got != "a" || !s.WriteQueued() {
		t.Errorf("with no writes allowed, %q ran", got)
	}
	if got := waves(s, everything); got != "b | c" {
		t.Errorf("then %q ran", got)
	}
}

func TestAScheduleIsRebuiltFromItsTasks(t *testing.T) {
	for name, c := range map[string]struct {
		task              Task
		want              string
		parked, unsettled bool
	}{
		"done":                {task: Task{Status: plan.Done}, want: "b"},
		"skipped":             {task: Task{Status: plan.Skipped}, want: "b"},
		"failed":              {task: Task{Status: plan.Failed}},
		"failed, and passed":  {task: Task{Status: plan.Failed, ReplannedAt: 1}, want: "b"},
		"held":                {task: Task{Status: plan.Pending, Held: true}},
		"asleep":              {task: Task{Status: plan.Running, WakeAt: time.Unix(1, 0)}, parked: true},
		"waits for an answer": {task: Task{Status: plan.Pending, Question: "open"}, parked: true},
		"has its answer":      {task: Task{Status: plan.Pending, Question: "answered"}, want: "a | b"},
		"a write in doubt":    {task: Task{Status: plan.Unknown, Question: "open", Write: &Write{}}, parked: true, unsettled: true},
	} {
		s := schedule(map[string]*Task{"a": &c.task}, write("a"), read("b"))
		if got := waves(s, everything); got != c.want || s.AnyParked() != c.parked || s.Unsettled() != c.unsettled {
			t.Errorf("%s: %q ran (parked: %t, unsettled: %t)", name, got, s.AnyParked(), s.Unsettled())
		}
		s.Wake("a")
		if s.AnyParked() || s.Unsettled() || s.Ready(Allow{}) != c.parked {
			t.Errorf("%s: waking must make a parked unit ready, and no other", name)
		}
	}
}

func TestCarryOver(t *testing.T) {
	steps := []plan.Step{read("done"), read("failed"), loop(write("mail")), read("held")}
	for name, c := range map[string]struct {
		frozen  []plan.Step
		resumed []string
		kept    []string
		loop    plan.Status
	}{
		"the loop is left behind": {frozen: steps[:3], kept: []string{"done", "failed", "mail", "mail[0]", "mail[1]"}, loop: plan.Failed},
		"the loop is resumed":     {frozen: steps[:2], resumed: []string{"mail"}, kept: []string{"done", "failed", "mail", "mail[0]"}, loop: plan.Running},
	} {
		tasks := map[string]*Task{
			"done": {Status: plan.Done}, "failed": {Status: plan.Failed}, "held": {Status: plan.Pending, Held: true},
			"mail": {Status: plan.Running, Count: 2}, "mail[0]": {Status: plan.Done}, "mail[1]": {Status: plan.Failed},
		}
		dropped := schedule(tasks, steps...).CarryOver(c.frozen, c.resumed, 4)
		if len(tasks) != len(c.kept) || len(dropped) != 6-len(c.kept) || slices.ContainsFunc(c.kept, func(id string) bool { return tasks[id] == nil }) {
			left, _ := json.Marshal(tasks)
			t.Fatalf("%s: kept %s", name, left)
		}
		if tasks["failed"].ReplannedAt != 5 || tasks["mail"].Status != c.loop {
			t.Errorf("%s: the failed step is %+v, and the loop is %s", name, tasks["failed"], tasks["mail"].Status)
		}
	}
}

func TestStandaloneExpect(t *testing.T) {
	for expect, alone := range map[string]bool{
		"result.ok": true, "result.a == 1": true, "result.total == a.total": false, "result.id == vars.id": false, "result.id == item": false,
	} {
		step := read("b", "a")
		step.Expect = expect
		if got := schedule(nil, read("a"), step).Unit("b").Inputs().StandaloneExpect(); (got == expect) != alone {
			t.Errorf("%s gave %q", expect, got)
		}
	}
}
