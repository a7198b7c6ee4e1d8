package examples

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
)

// retailEval runs "retail eval" with scripted replies, in a folder whose config has these further keys.
func retailEval(t *testing.T, script func(scripted.Request) scripted.Reply, keys string, want int, args ...string) string {
	t.Helper()
	model := httptest.NewServer(scripted.Handler(script))
	defer model.Close()
	dir := t.TempDir()
	config := fmt.Sprintf("models: {default: {name: %s, base_url: %q, price: {input: 1, output: 10}}}\nreview: never\n%s", scripted.Model, model.URL, keys)
	must(t, os.WriteFile(filepath.Join(dir, "planward.yaml"), []byte(config), 0o600))
	cmd := exec.Command(testbed.Build(t, "./examples/retail"), append([]string{"eval", "--planward", testbed.Binary(t)}, args...)...)
	// A run that heeded this address would find no Temporal there.
	cmd.Dir, cmd.Env = dir, testbed.Env("TEMPORAL_ADDRESS="+model.Listener.Addr().String())
	p := testbed.Start(t, cmd)
	if exit := p.Wait(); exit != want {
		t.Fatalf("it exits with %d, want %d:\n%s%s", exit, want, p.Stdout(), p.Stderr())
	}
	return p.Stdout() + p.Stderr()
}

// planOf is a reply that plans the actions, for $0.002.
func planOf(actions ...action) scripted.Reply {
	steps := []plan.Step{}
	for i, a := range actions {
		steps = append(steps, plan.Step{ID: fmt.Sprint("a", i), Tool: a.Name, Args: a.Arguments})
	}
	text, _ := json.Marshal(map[string]any{"decision": "plan", "reason": "Scripted.", "steps": steps, "answer": "Done."})
	return scripted.Reply{Content: string(text), InputTokens: 1000, OutputTokens: 100}
}

func wantLines(t *testing.T, out string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)` + pattern).MatchString(out) {
			t.Errorf("nothing matches %s in:\n%s", pattern, out)
		}
	}
}

func TestRetailEvalGradesByTheDatabase(t *testing.T) {
	t.Parallel()
	text := read(t, example(t, "retail/testdata/tasks.json"))
	gold := decode[[]task](t, text)[0].Criteria.Actions
	find, cancel, giveBack := gold[0], gold[1], gold[2]
	toCard := action{Name: giveBack.Name, Arguments: json.RawMessage(strings.Replace(string(giveBack.Arguments), "gift_card_1", "credit_card_1", 1))}
	move := action{Name: "modify_pending_order_address", Arguments: json.RawMessage(
		`{"order_id": "#W1", "address1": "2 Example Road", "address2": "", "city": "Example", "state": "CO", "country": "USA", "zip": "00001"}`)}
	plans := map[string][]action{
		"gold": gold, "swapped": {giveBack, cancel},
		"wrong": {find, cancel, toCard}, "missing": {find, cancel}, "extra": {find, move, cancel, giveBack},
	}
	// Each plan gets a copy of the first task. All cancel the same order, which only a fresh shop allows.
	var copies []string
	for id := range plans {
		copies = append(copies, strings.Replace(string(decode[[]json.RawMessage](t, text)[0]), "tidy", id, 1))
	}
	data := copyExample(t, "retail/testdata", "db.json")
	must(t, os.WriteFile(filepath.Join(data, "tasks.json"), []byte("["+strings.Join(copies, ",")+"]"), 0o600))
	kept := filepath.Join(t.TempDir(), "runs")

	out := retailEval(t, func(r scripted.Request) scripted.Reply {
		if !strings.Contains(r.Text(), "You ordered #W1 by mistake") || strings.Contains(r.Text(), "gift_card_1") {
			t.Errorf("the planner should get the brief, and no gold value:\n%s", r.Text())
		}
		if size := len(r.Text()) + len(r.Schema); size > 10_000 {
			t.Errorf("the prompt for 15 tools has grown to %d bytes", size)
		}
		return planOf(plans[strings.TrimPrefix(r.Run, "task-")]...)
	}, "", 0, data, "--parallel", "2", "--keep", kept)
	wantLines(t, out,
		`^gold +pass +completed +1 +1100 +\$0.0020`, `^swapped +pass`,
		`^wrong +fail +completed.*\n +orders.#W2.return.payment_method_id is "credit_card_1", and should be "gift_card_1"$`,
		`^missing +fail +completed.*\n +orders.#W2.return is absent`,
		`^extra +fail +completed.*\n +orders.#W1.address.address1 is "2 Example Road", and should be ""$`,
		`^Passed 2 of 5: 40% \(95% interval 12% to 77%\)\.$`, `^Changing nothing would pass 0\.$`,
		`^Model calls: 5\. Tokens: 5500\. Cost: \$0\.0100\.$`)
	if shown, _ := planward(t, filepath.Join(kept, "task-extra"), 0, "show", "task-extra"); !strings.Contains(shown, move.Name) {
		t.Errorf("the run that was kept shows:\n%s", shown)
	}
}

func TestRetailEvalFailsAModelThatCannotPlan(t *testing.T) {
	t.Parallel()
	out := retailEval(t, func(scripted.Request) scripted.Reply { return scripted.Reply{Content: "{I cannot ("} },
		"", 0, example(t, "retail/testdata"), "--task", "tidy")
	wantLines(t, out, `^tidy +fail `, `^Passed 0 of 1:`)
}

// The task "ask" needs no change, so a run that never got a plan must not pass it.
func TestRetailEvalGradesNothingWhileTheModelIsDown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys, says string
		fail       func(scripted.Request) scripted.Reply
	}{
		"a bad key": {"", "The model cannot be used", func(scripted.Request) scripted.Reply { return scripted.Reply{Status: http.StatusUnauthorized} }},
		"an outage": {"", "The model cannot be used", func(scripted.Request) scripted.Reply { return scripted.Reply{Status: http.StatusServiceUnavailable} }},
		"silence until a limit": {"limits: {max_time: 1s}", "the model did not answer", func(r scripted.Request) scripted.Reply {
			<-r.Context.Done()
			return scripted.Reply{}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := retailEval(t, c.fail, c.keys, 1, example(t, "retail/testdata"), "--task", "ask")
			wantLines(t, out, `^Stopped with 0 of 1 graded.* --task ask$`, `^retail: task ask: `+c.says)
			if strings.Contains(out, "Passed") {
				t.Errorf("it gives a pass rate:\n%s", out)
			}
		})
	}
}

func TestRetailEvalStopsAtTheFirstError(t *testing.T) {
	t.Parallel()
	out := retailEval(t, func(r scripted.Request) scripted.Reply {
		if r.Run != "task-tidy" {
			t.Errorf("%s began after the error", r.Run)
		}
		return scripted.Reply{Status: http.StatusUnauthorized}
	}, "", 1, example(t, "retail/testdata"))
	wantLines(t, out, `^Stopped with 0 of 2 graded.* --task tidy,ask$`)
}

func TestRetailEvalPassesTheGoldActionsOfEveryTask(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(testbed.Root(t), "..", "shared", "data", "tau2-retail")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the data set is absent: %v", err)
	}
	var ids []string
	replies := map[string]scripted.Reply{}
	for line := range strings.Lines(read(t, filepath.Join(folder, "tasks.jsonl"))) {
		task := decode[task](t, line)
		ids = append(ids, task.ID)
		replies["task-"+task.ID] = planOf(slices.DeleteFunc(task.Criteria.Actions, func(a action) bool { return refusals[a.ID] != "" })...)
	}
	// A few at a time, so that no process outlasts a test's patience.
	for some := range slices.Chunk(ids, 6) {
		out := retailEval(t, func(r scripted.Request) scripted.Reply { return replies[r.Run] }, "", 0, folder, "--task", strings.Join(some, ","))
		wantLines(t, out, fmt.Sprintf(`^Passed %d of %[1]d:`, len(some)))
	}
}
