package scenarios

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(mcpBackend); url != "" {
		serveMCP(url)
		return
	}
	rig.Main(m)
}

// setUp starts a rig for a test that runs beside the others.
func setUp(t *testing.T, o rig.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t, o)
}

// setUpPlanApproval is setUp with the gate on the plan, before anything runs.
func setUpPlanApproval(t *testing.T, o rig.Options) *rig.Rig {
	t.Helper()
	o.Config = rig.Dedent(o.Config) + "\napproval: {when: first}"
	return setUp(t, o)
}

// held returns the tool, answering only once the latch is open.
func held(tool rig.Tool, latch *rig.Latch) rig.Tool {
	return tool.With("timeout: 5m").Does(func(*rig.Call) rig.Reply {
		latch.Wait()
		return rig.OK(ok)
	})
}

func refusing(tool rig.Tool) rig.Tool { return tool.Replies(rig.Fail(http.StatusBadRequest)) }

func saved(text string) workflows.Input { return workflows.Input{Plan: rig.Text(text)} }

func awaitStep(run *rig.Run, id string, want plan.Status) workflows.Status {
	return run.Await("step "+id+" to be "+string(want), func(s workflows.Status) bool { return rig.Step(s, id).Status == want })
}

func awaitIgnored(run *rig.Run, n int) workflows.Status {
	return run.Await("signals to be ignored", func(s workflows.Status) bool { return len(s.Ignored) >= n })
}

func awaitQuestions(run *rig.Run, n int) []workflows.Question {
	return run.Await("open questions", func(s workflows.Status) bool { return len(s.Questions) == n }).Questions
}

// args returns one argument of each call, as "a b c".
func args(calls []*rig.Call, name string) string {
	values := make([]string, len(calls))
	for i, c := range calls {
		values[i] = c.Arg(name)
	}
	return strings.Join(values, " ")
}

// byGoal gives a run and its subplans a script each, chosen by the goal in the
// prompt. Calls with no goal, such as an agent's, go to the script under "".
func byGoal(scripts map[string]rig.Script) rig.Model {
	models := map[string]rig.Model{"": rig.Script{}.Model()}
	for goal, script := range scripts {
		models[goal] = script.Model()
	}
	return func(q scripted.Request) scripted.Reply {
		if model, ok := models[q.Goal()]; ok {
			return model(q)
		}
		return models[""](q)
	}
}

const ok = `{"ok": true}`

func wantStep(t *testing.T, s workflows.Status, id string, want plan.Status) workflows.StepStatus {
	t.Helper()
	step := rig.Step(s, id)
	if step.Status != want {
		t.Errorf("step %s is %q, want %s: %s", id, step.Status, want, rig.Show(s))
	}
	return step
}

func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %s", what, part, rig.Show(text))
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it was accepted, but should be refused with %q", parts)
	}
	wantText(t, "the refusal", err.Error(), parts...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gaps(s workflows.Status) string { return strings.Join(s.Gaps, "\n") }

// order returns the tools that were called, as "a b c".
func order(calls []*rig.Call) string {
	names := make([]string, len(calls))
	for i, c := range calls {
		names[i] = c.Tool
	}
	return strings.Join(names, " ")
}

// numbers returns a result whose items are 0 to n-1.
func numbers(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strconv.Itoa(i)
	}
	return `{"items": [` + strings.Join(items, ",") + `]}`
}
