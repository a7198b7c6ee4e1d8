package assistant

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A reel is a host whose runs go through some statuses, and stay at the last.
type reel struct {
	Host
	statuses []workflows.Status
	started  int
}

func (r *reel) ProposeGoal(context.Context, string) (string, error) {
	r.started++
	return fmt.Sprint("run-", r.started), nil
}

func (r *reel) Status(_ context.Context, id string) (workflows.Status, error) {
	status := r.statuses[0]
	if status.ID = id; len(r.statuses) > 1 {
		r.statuses = r.statuses[1:]
	}
	return status, nil
}

func (r *reel) EnsureWorker(string) error                { return nil }
func (r *reel) WhereToDecide(id string) (string, string) { return "resume " + id, "" }

func gate(version int) workflows.Status {
	return workflows.Status{Status: workflows.AwaitingApproval, Gate: &workflows.Gate{Version: version}}
}

func TestAWaitEndsOnlyWithNews(t *testing.T) {
	asking := workflows.Status{Status: workflows.AwaitingAnswer, Questions: []workflows.Question{{ID: "q1"}}}
	s := &server{host: &reel{statuses: []workflows.Status{gate(1), gate(1), gate(2), asking, {Status: workflows.Partial}}}}
	for _, want := range []string{"review version 1", "review version 2", "must answer", "ended partial"} {
		r, err := s.follow(t.Context(), "k", maxWait)
		if err != nil || !strings.Contains(r.Next, want) || (r.Command == "") != r.Run.Status.Ended() {
			t.Errorf("want %q: %+v, %v", want, r, err)
		}
	}
}

func TestOpenProposalsAreBounded(t *testing.T) {
	host := &reel{statuses: []workflows.Status{gate(1)}}
	s := &server{host: host}
	for i := range maxOpen + 1 {
		if _, err := s.proposeGoal(t.Context(), goalArguments{Goal: "Pay."}); (err != nil) != (i == maxOpen) || host.started > maxOpen {
			t.Fatalf("proposal %d: %v", i+1, err)
		}
	}
	host.statuses = []workflows.Status{{Status: runs.Failed, Reason: "unknown tool"}}
	if _, err := s.proposeGoal(t.Context(), goalArguments{Goal: "Pay."}); host.started != maxOpen+1 || err == nil || !strings.Contains(err.Error(), "unknown tool") {
		t.Errorf("with room again, a worker's refusal should come back: %v", err)
	}
}

func TestALargeRunIsCutAroundWhatWentWrong(t *testing.T) {
	var status workflows.Status
	for i := range 1000 {
		status.Steps = append(status.Steps, workflows.StepStatus{ID: fmt.Sprint("s", i), Tool: "t", Status: plan.Done, Result: json.RawMessage(strings.Repeat("1", 10_000))})
	}
	status.Steps[500].Status = plan.Failed
	cut := bounded(status)
	data, _ := json.Marshal(cut)
	if len(data) > 2*maxValueBytes || cut.Steps[500-cut.StepsOffset].Status != plan.Failed {
		t.Errorf("%d bytes, from step %d", len(data), cut.StepsOffset)
	}
}

func TestALargeChangeSetIsCutAndKeepsItsTotals(t *testing.T) {
	for size, want := range map[int]int{10: maxCalls, 5000: 3} {
		status := gate(1)
		status.Changes = &changeset.Set{Count: 500, More: 450, Repeats: 2, Tools: []changeset.Total{{Tool: "pay", Count: 500}}}
		for i := range 50 {
			id, args := fmt.Sprintf("pay[%d]", i), json.RawMessage(strings.Repeat("1", size))
			status.Changes.Calls = append(status.Changes.Calls, changeset.Call{ID: id, Tool: "pay", Args: args})
			status.Gate.Calls = append(status.Gate.Calls, workflows.WriteStatus{Step: id, Tool: "pay", Args: args})
		}
		r := (&server{host: &reel{}}).report(status, "version 1")
		if got := r.Run.Changes; len(got.Calls) != want || len(r.Run.Gate.Calls) != want || got.More != 500-want || got.Tools[0].Count != 500 {
			t.Errorf("of calls of %d bytes, it lists %d, the gate %d, and %d are left out", size, len(got.Calls), len(r.Run.Gate.Calls), got.More)
		}
		told := fmt.Sprintf("You cannot. Tell them the counts and sums in run.changes.tools. The list in run.changes.calls leaves out %d of the 500 calls, "+
			"but the counts and sums cover them all. Tell them how many calls repeat an earlier write: 2. Ask them to run", 500-want)
		if !strings.Contains(r.Next, told) {
			t.Errorf("the assistant is told: %s", r.Next)
		}
	}
}

func TestTheGuidesExampleLints(t *testing.T) {
	tools := plan.Catalog{"find_room": {Name: "find_room", Effect: plan.Read}, "book_room": {Name: "book_room"}}
	p, _, err := plan.Parse([]byte(strings.TrimPrefix(strings.Split(renderPrompt("format", nil), "```")[1], "yaml")), tools)
	if err != nil {
		t.Fatal(err)
	}
	limits, _ := plan.ResolveLimits(plan.LimitSettings{}, plan.LimitSettings{}, p, tools)
	if findings := plan.Lint(p, plan.Context{Tools: tools, Limits: limits}); len(findings) > 0 {
		t.Error(findings)
	}
}
