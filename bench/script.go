package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
)

// The scripts stand in for a model that makes no mistake and wastes no turn,
// whichever side asks it.

const finalAnswer = "Scripted reply: every step is done."

var runID = regexp.MustCompile(`run-\d+`)

func goal(job work.Job) string { return "Do every step of " + job.Run + "." }

// turns are the tool calls that a ReAct loop is told to make, a turn at a time.
type turns [][]wire.ToolCall

func toolCall(name string, args any) wire.ToolCall {
	return wire.ToolCall{Name: name, Arguments: string(work.JSON(args))}
}

// batches asks in each turn for every call that is ready.
func batches(job work.Job) (all turns) {
	for _, wave := range job.Waves() {
		var turn []wire.ToolCall
		for _, step := range wave {
			turn = append(turn, toolCall(step.Tool, job.RightArgs(step)))
		}
		all = append(all, turn)
	}
	return all
}

// singly makes the same calls, one a turn.
func (t turns) singly() turns { return slices.Collect(slices.Chunk(slices.Concat(t...), 1)) }

// script replies with the turn that follows those in the prompt, and then with an answer.
func (t turns) script(r scripted.Request) scripted.Reply {
	taken := 0
	for _, message := range r.Messages {
		if message.Role == "assistant" {
			taken++
		}
	}
	if taken >= len(t) {
		return scripted.Reply{Content: finalAnswer}
	}
	calls := slices.Clone(t[taken])
	for i := range calls {
		calls[i].ID = fmt.Sprintf("call_%d_%d", taken, i)
	}
	return scripted.Reply{ToolCalls: calls}
}

// planExecuteScript answers Eino's planner, executor and replanner, which it
// tells apart by the tools on offer.
func (l *lab) planExecuteScript(r scripted.Request) scripted.Reply {
	job, ok := l.tools.Job(runID.FindString(r.Text()))
	switch {
	case !ok:
		return scripted.Reply{Status: http.StatusBadRequest, Content: "the prompt names no run"}
	case slices.Contains(r.Tools, "respond"):
		return turns{{toolCall("respond", map[string]string{"response": finalAnswer})}}.script(r)
	case slices.Contains(r.Tools, "plan"):
		return turns{{toolCall("plan", map[string][]string{"steps": {goal(job)}})}}.script(r)
	}
	return batches(job).script(r)
}

// plannerScript gives planward the job as its plan, and keeps it at each review.
func plannerScript(job work.Job) func(scripted.Request) scripted.Reply {
	p := job.Plan()
	p.Answer = finalAnswer
	return func(r scripted.Request) scripted.Reply {
		switch r.Task {
		case wire.TaskPlan:
			return playbook.Book{"job": p}.Propose("job", "", "each step follows those that it needs.")
		case wire.TaskReview:
			return playbook.Keep()
		}
		return playbook.Unreachable("nothing in this job should call for a new plan.")
	}
}
