package workflows

import (
	"fmt"
	"time"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// park leaves a step without a coroutine until what it waits for comes. It must
// be the last thing that the step's coroutine does.
func (r *run) park(u *unit) {
	t, s := r.Tasks[u.id], r.sched
	_, answered := r.Answers[t.Question]
	waits := t.Question != "" && !answered || !t.WakeAt.IsZero() || t.Child != nil && t.Child.Result == nil
	if !waits {
		s.woken = append(s.woken, u)
		return
	}
	// A revision can freeze a long wait as it is. It cannot freeze a write in
	// doubt or half of a for_each, and an agent or a routine counts as a call in flight.
	u.parked = true
	u.holding = t.active() && (t.Write != nil || u.group != nil || t.Child != nil && u.step.Tool != plan.ToolSubplan)
	s.parked++
	if u.holding {
		s.holding++
	}
}

func (r *run) wake(id string) {
	s := r.sched
	if u := s.units[id]; u != nil && u.parked {
		s.parked--
		if u.holding {
			s.holding--
		}
		u.parked, u.holding = false, false
		s.woken = append(s.woken, u)
	}
	r.dirty = true
}

// sleepUntil parks a step on a durable timer.
func (r *run) sleepUntil(u *unit, t *task, at time.Time) {
	t.WakeAt = at
	r.setTimer(u.id, t)
	r.park(u)
}

func (r *run) setTimer(id string, t *task) {
	r.timers++
	wait := t.WakeAt.Sub(workflow.Now(r.base))
	timer := workflow.NewTimerWithOptions(r.interruptible, max(wait, 0), workflow.TimerOptions{Summary: caption(id + " waits")})
	workflow.Go(r.base, func(ctx workflow.Context) {
		err := timer.Get(ctx, nil)
		r.timers--
		if err == nil {
			t.WakeAt = time.Time{}
			r.wake(id)
		}
	})
}

// askFor parks a step on a question.
func (r *run) askFor(ctx workflow.Context, u *unit, t *task, q Question) {
	q.Step = u.id
	t.Question = r.ask(ctx, q)
	r.park(u)
}

// ask opens a question, and returns its id.
func (r *run) ask(ctx workflow.Context, q Question) string {
	// The run id keeps an answer from before a reset, or to an earlier run with this
	// workflow id, from fitting this question.
	r.Serial++
	q.ID = fmt.Sprintf("q%d-%s", r.Serial, shortHash(currentRun(ctx)+r.id, 6))
	q.Run, q.Text = r.self(), clip.To(q.Text, 4000)
	if q.Options == nil {
		q.Options = []string{}
	}
	r.tell(ctx, note{Ask: &q})
	return q.ID
}

// takeAnswer returns the answer to the question that *id names, if there is one,
// and clears the id.
func (r *run) takeAnswer(id *string) (Answer, bool) {
	answer, ok := r.Answers[*id]
	if ok {
		delete(r.Answers, *id)
		*id = ""
	}
	return answer, ok
}

// withdraw closes a question that no longer matters.
func (r *run) withdraw(ctx workflow.Context, id *string) {
	if _, answered := r.takeAnswer(id); !answered && *id != "" {
		question := *id
		*id = ""
		r.tell(ctx, note{Withdraw: question})
	}
}
