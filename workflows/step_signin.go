package workflows

import (
	"go.temporal.io/sdk/workflow"
)

const stoppedForSignIn = "a tool needed a sign-in, and a person stopped the run"

func signInQuestion(cause string) Question {
	return Question{
		Kind: QuestionBlocked, Options: []string{"retry", "stop"},
		Text: "The call was not made: " + cause + "\nAnswer retry once you have signed in, or stop to end the run.",
	}
}

// A signInWait holds a step whose call was turned away until a person has signed in.
type signInWait struct{ step }

// begin parks the step on a question. The answer approves nothing, so it needs none of the step's approvers.
func (s signInWait) begin(ctx workflow.Context, cause string) {
	q := signInQuestion(cause)
	q.Step, q.Tool = s.ID, s.Step.Tool
	s.task.SignIn = cause
	s.task.Question = link{s.execution}.ask(ctx, q)
	s.steps.Park(s.Unit)
}

// finish acts on the answer, and reports whether the step goes on. One retry serves all the steps that wait for the same sign-in.
func (s signInWait) finish(ctx workflow.Context) bool {
	cause := s.task.SignIn
	s.task.SignIn = ""
	answer, answered := s.takeAnswer(&s.task.Question)
	if !answered {
		return true
	}
	if answer.Answer == "stop" {
		s.task.Hold(stoppedForSignIn)
		s.stop(Partial, stoppedForSignIn)
		return false
	}
	for _, u := range s.steps.All() {
		if u.Parked() && u.Task().SignIn == cause {
			link{s.execution}.withdraw(ctx, &u.Task().Question)
			executor{s.execution}.wakeStep(u.ID)
		}
	}
	return true
}
