package realmodel

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

const runID = "real"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A run is one goal on a server of its own.
type run struct {
	t            *testing.T
	dir, address string
	// calls lists the tools called so far, as seen on their side. All but reads are writes.
	calls func() []string
	reads []string
	// approvals counts those given, and approved holds the tools of their change sets.
	approvals int
	approved  map[string]bool
}

func serve(t *testing.T, dir, config string) *run {
	testbed.Need(t, "temporal")
	must(t, os.WriteFile(filepath.Join(dir, "planward.yaml"), []byte(config), 0o600))
	cmd := testbed.Command(t, dir, "serve", "--port", "0", "--ui-port", "0")
	cmd.Env = testbed.Env("REAL_MODEL_KEY=" + os.Getenv("PLANWARD_REAL_MODEL_KEY"))
	server := testbed.Start(t, cmd)
	t.Cleanup(func() { server.Stop() })
	return &run{t: t, dir: dir, address: server.AwaitServer().Address, approved: map[string]bool{}}
}

// workflow runs a "temporal workflow" command on the run.
func (r *run) workflow(args ...string) []byte {
	r.t.Helper()
	cmd := exec.Command("temporal", slices.Concat([]string{"workflow"}, args, []string{"-w", runID, "--address", r.address})...)
	cmd.Env = testbed.Env("HOME="+r.dir, "XDG_CONFIG_HOME="+r.dir)
	p := testbed.Start(r.t, cmd)
	if p.Wait() != 0 {
		r.t.Fatalf("temporal workflow %q: %s%s", args, p.Stdout(), p.Stderr())
	}
	return []byte(p.Stdout())
}

func (r *run) send(name string, payload any) {
	r.t.Helper()
	r.workflow("update", "execute", "--name", name, "--input", rig.Show(payload))
}

func query[T any](r *run, name string) T {
	r.t.Helper()
	var reply struct{ QueryResult [1]T }
	must(r.t, json.Unmarshal(r.workflow("query", "--name", name, "-o", "json"), &reply))
	return reply.QueryResult[0]
}

// drive plays a person who approves so many versions, and rejects the next. It returns how the run ended.
func (r *run) drive(goal string, approvals int) workflows.Phase {
	t, began, canceled := r.t, time.Now(), false
	r.workflow("start", "--type", workflows.WorkflowType, "--task-queue", workflows.TaskQueue, "--input", rig.Show(workflows.Input{Goal: goal}))
	for {
		s := query[workflows.Status](r, workflows.QueryStatus)
		r.checkCalls()
		switch {
		case s.Status.Ended():
			r.conclude(time.Since(began))
			return s.Status
		case time.Since(began) > *patience+testbed.Patience:
			t.Fatalf("the run does not end, even when canceled: %s", rig.Show(s))
		case time.Since(began) > *patience && !canceled:
			// A plan may well wait or poll for days.
			t.Logf("canceled after %v: %s", *patience, rig.Show(s))
			r.workflow("cancel")
			canceled = true
		case s.Gate != nil && !canceled:
			r.decide(*s.Gate, s.Changes, r.approvals < approvals)
		case len(s.Questions) > 0 && !canceled:
			r.answer(s.Questions[0])
		default:
			time.Sleep(5 * time.Second)
		}
	}
}

func (r *run) decide(g workflows.Gate, changes *workflows.ChangeSet, approve bool) {
	v := query[workflows.Version](r, workflows.QueryPlan)
	r.t.Logf("version %d (approved: %t): %s", g.Version, approve, rig.Show(v.Plan))
	if !approve {
		r.send(workflows.SignalReject, workflows.Reject{Version: g.Version, By: "ops"})
		return
	}
	r.approvals++
	for _, total := range changes.Tools {
		r.approved[total.Tool] = true
	}
	r.send(workflows.SignalApprove, workflows.Approve{Version: g.Version, Digest: g.Digest, By: "ops"})
}

func (r *run) answer(q workflows.Question) {
	answer := "I do not know."
	switch {
	case q.Kind == workflows.QuestionBlocked:
		r.t.Errorf("the endpoint is not usable, so this run says nothing about the model: %s", q.Text)
		answer = "stop"
	case q.Kind == workflows.QuestionUnknownOutcome:
		answer = "fail"
	case len(q.Options) > 0:
		answer = q.Options[0]
	}
	r.t.Logf("%s question %q: answered %q", q.Kind, q.Text, answer)
	r.send(workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: answer, By: "ops"})
}

func (r *run) checkCalls() {
	for _, tool := range r.calls() {
		if !slices.Contains(r.reads, tool) && !r.approved[tool] {
			r.t.Fatalf("%s was called without an approval", tool)
		}
	}
}

func (r *run) conclude(took time.Duration) {
	t := r.t
	var reply struct{ Result workflows.Status }
	must(t, json.Unmarshal(r.workflow("result", "-o", "json"), &reply))
	s := reply.Result
	t.Logf("OUTCOME %s after %v: versions %d, approvals %d, model calls %d, tokens %d, tools called %q\nreason: %q\ngaps: %q\nanswer: %q",
		s.Status, took.Round(time.Second), s.Version, r.approvals, s.Usage.ModelCalls, s.Usage.Tokens, r.calls(), s.Reason, s.Gaps, s.Answer)
	completed := s.Status == workflows.Completed
	if !s.Status.Ended() || completed && len(s.Gaps) > 0 || !completed && s.Reason == "" || s.Status == workflows.Partial && len(s.Gaps) == 0 {
		t.Errorf("the outcome is not stated: %s", rig.Show(s))
	}

	stdout, stderr, exit := testbed.Run(t, r.dir, "audit", runID, "--json")
	var report audit.Report
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || exit != 0 || report.Verdict != audit.Passed {
		t.Fatalf("the audit left with code %d:\n%s%s", exit, stdout, stderr)
	}
	sent := map[string]int{}
	for _, write := range report.Writes {
		sent[write.Tool] += write.Attempts
	}
	for _, tool := range r.calls() {
		if sent[tool]--; sent[tool] < 0 && !slices.Contains(r.reads, tool) {
			t.Errorf("%s got a call that the audit does not list", tool)
		}
	}
}
