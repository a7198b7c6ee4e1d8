package crash

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// The bank's writes, one for each way in which a doubt is settled.
const (
	keyed      = "keyed"      // idempotent, so it is sent again
	reconciled = "reconciled" // a read shows whether it happened
	blind      = "blind"      // only a person can say
)

var writeTools = []string{keyed, reconciled, blind}

// An order is the arguments of every call to the bank.
type order struct {
	Run    string `json:"run"`
	Ref    string `json:"ref"`
	Amount int    `json:"amount,omitempty"`
}

// A write is a call that changes something. No job has two that are equal.
type write struct {
	tool string
	order
}

// A job is one run's random plans, and what must come of them.
type job struct {
	id, account string
	// revision is nil if the first plan runs to its end.
	first, revision []plan.Step
	// reject is true if the person turns the revision down.
	reject bool
	// due are the writes that must happen, and calls the reads and writes by tool.
	due   []write
	calls map[string]int
}

func newJob(id, account string, random *rand.Rand) *job {
	j := &job{id: id, account: account, calls: map[string]int{"plan": 1}}
	j.first = j.steps("a", random, true)
	if random.IntN(3) > 0 {
		// This read fails its check, so the writes below it must never be made.
		check := j.step("check", "inspect", order{Run: id, Ref: "check"}, true)
		check.Expect = "result.balance < 0"
		for _, step := range j.first {
			check.Needs = append(check.Needs, step.ID)
		}
		j.first = append(j.first, check)
		for _, step := range j.steps("b", random, false) {
			step.Needs = []string{"check"}
			j.first = append(j.first, step)
		}
		j.reject = random.IntN(4) == 0
		j.revision = j.steps("c", random, !j.reject)
		for _, step := range j.revision {
			// A revision's reads run before its gate, so also if it is rejected.
			if j.reject && step.Tool == "inspect" {
				j.calls[step.Tool]++
			}
		}
		j.calls["replan"] = 1
	}
	// A review may come before any write.
	j.calls["review"] = len(j.first) + len(j.revision)
	return j
}

// steps returns a read or two, and then writes, some of which run side by side.
func (j *job) steps(prefix string, random *rand.Rand, due bool) (steps []plan.Step) {
	reads, writes := 1+random.IntN(2), 2+random.IntN(3)
	for i := range reads + writes {
		o := order{Run: j.id, Ref: fmt.Sprintf("%s%d", prefix, i)}
		if i < reads {
			steps = append(steps, j.step(o.Ref, "inspect", o, due))
			continue
		}
		o.Amount = 1 + random.IntN(999)
		step := j.step(o.Ref, writeTools[random.IntN(len(writeTools))], o, due)
		step.Expect, step.Independent = "result.applied", random.IntN(2) == 0
		if steps = append(steps, step); due {
			j.due = append(j.due, write{step.Tool, o})
		}
	}
	return steps
}

func (j *job) step(id, tool string, o order, due bool) plan.Step {
	if due {
		j.calls[tool]++
	}
	args, _ := json.Marshal(o)
	return plan.Step{ID: id, Tool: tool, Args: args}
}

// reply is the scripted planner. It keeps no state, so a lost reply is given again.
func (j *job) reply(task string) scripted.Reply {
	decision := struct {
		Decision string      `json:"decision"`
		Reason   string      `json:"reason"`
		Steps    []plan.Step `json:"steps,omitempty"`
	}{Decision: "plan", Reason: "A scripted reply."}
	switch task {
	case "plan":
		decision.Steps = j.first
	case "replan":
		decision.Steps = j.revision
	default:
		decision.Decision = "keep"
	}
	data, _ := json.Marshal(decision)
	return scripted.Reply{Content: string(data)}
}

func (j *job) ending() workflows.Phase {
	if j.reject {
		return workflows.Rejected
	}
	return workflows.Completed
}
