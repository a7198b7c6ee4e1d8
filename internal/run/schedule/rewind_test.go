package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/plan"
)

func needing(step plan.Step, ids ...string) plan.Step {
	step.Needs = ids
	return step
}

func TestStale(t *testing.T) {
	steps := []plan.Step{read("a"), read("b", "a"), read("c"), read("unused"), needing(write("first"), "c"), needing(write("second"), "b", "c")}
	for name, c := range map[string]struct{ done, old, fixed, want string }{
		"all that the writes rest on":          {done: "a b c unused", old: "a b c unused", want: "a b c"},
		"what follows from an old read":        {done: "a b c unused", old: "a", want: "a b"},
		"not what a sent write rests on":       {done: "a b c unused first", old: "a b c", want: "a b"},
		"not behind what cannot be made again": {done: "a b c unused", old: "a b", fixed: "b", want: ""},
	} {
		tasks := map[string]*Task{}
		for id := range strings.FieldsSeq(c.done) {
			tasks[id] = &Task{Status: plan.Done}
		}
		among := func(ids string, u *Unit) bool { return strings.Contains(" "+ids+" ", " "+u.ID+" ") }
		var got []string
		for _, u := range schedule(tasks, steps...).Stale(0, func(u *Unit) bool { return among(c.old, u) }, func(u *Unit) bool { return !u.Node.Write && !among(c.fixed, u) }) {
			got = append(got, u.ID)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestStaleLeavesWhatAnOpenQuestionRestsOn(t *testing.T) {
	tasks := map[string]*Task{"a": {Status: plan.Done}, "asked": {Status: plan.Pending, Hash: "h", Question: "q1"}}
	s, all := schedule(tasks, read("a"), needing(write("asked"), "a"), needing(write("next"), "a")), func(*Unit) bool { return true }
	if got := s.Stale(0, all, all); len(got) > 0 {
		t.Errorf("%s is made again", got[0].ID)
	}
}

func TestStaleStartsAPollAgainWhoseArgumentsAreOld(t *testing.T) {
	poll := read("wait", "a")
	poll.Poll = &plan.Poll{}
	tasks := map[string]*Task{"a": {Status: plan.Done}, "wait": {Status: plan.Running, WakeAt: time.Unix(1, 0)}}
	s, all := schedule(tasks, read("a"), poll, needing(write("next"), "a")), func(*Unit) bool { return true }
	if got := s.Stale(0, func(u *Unit) bool { return u.ID == "a" }, all); len(got) != 2 || got[1].ID != "wait" {
		t.Errorf("%d steps are made again, and not the read and the poll", len(got))
	}
}

func TestDeferMovesOnlyWholeItems(t *testing.T) {
	roll := plan.Step{ID: "roll", ForEach: "[1, 2]", MaxItems: 2, Steps: []plan.Step{write("stop"), write("start")}}
	tasks := map[string]*Task{"roll": {Status: plan.Running, Count: 2}, "roll[0].stop": {Status: plan.Done}}
	if schedule(tasks, roll).Defer([]string{"roll[0].start"}) {
		t.Error("an item was moved between its writes")
	}
	delete(tasks, "roll[0].stop")
	if !schedule(tasks, roll).Defer([]string{"roll[0].start"}) || schedule(tasks, roll).Defer([]string{"roll[0].start"}) {
		t.Error("an item should be moved once")
	}
	if got, want := waves(schedule(tasks, roll), everything), "roll[1].stop | roll[1].start | roll[0].stop | roll[0].start | roll"; got != want {
		t.Errorf("the order is %s, want %s", got, want)
	}
}
