package code

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestThreeEditsOfOneFileAllLand(t *testing.T) {
	const odd = "len(`${x} $${y} ${`)"
	w := scriptedWorld(t, rig.Script{"plan": {change(returns("One", "10"), returns("Two", odd), returns("Three", "30"))}})
	run := w.start(false)
	run.Gate(1)
	wantIn(t, run.Version(1).Diff, "--- a/calc.go", "-func One() int { return 1 }", "+func Two() int { return "+odd+" }")
	w.wantFiles(calculator)
	run.Approve(1)
	run.End(workflows.Completed)
	w.wantFiles(edited("return 1 ", "return 10 ", "return 2 ", "return "+odd+" ", "return 3 ", "return 30 "))
	if asked := w.WantRequests("", 1)[0]; strings.Contains(asked.Text(), "code_restore") || !strings.Contains(asked.Text(), "code_edit(") {
		t.Errorf("the planner is offered code_restore, or not code_edit: %s", asked.Text())
	}
	w.undo(run)
}

func TestAChangeAfterApprovalIsKept(t *testing.T) {
	one, two, three := returns("One", "10"), returns("Two", "20"), returns("Three", "30")
	w := scriptedWorld(t, rig.Script{
		"plan": {change(one, two, three)},
		// The first revision takes no notice of the change. The second lists the step that is done again.
		"replan": {change(two, three), change(one, returns("Two", "20 + One()"), three)},
	})
	run := w.start(false)
	run.Gate(1)
	w.write("calc.go", edited("return 2 ", "return 2 + One() ")["calc.go"])
	run.Approve(1)

	run.Gate(2)
	w.wantFiles(edited("return 1 ", "return 10 ", "return 2 ", "return 2 + One() "))
	replans := w.WantRequests("replan", 2)
	wantIn(t, replans[0].Text(), "step edit_Two (code_edit) failed: stale file", "return 2 + One()")
	wantIn(t, lastWord(replans[1]), "stale file")
	if v := run.Version(2); v.Frozen != 1 || strings.Contains(v.Diff, "+func One") {
		t.Errorf("only the steps from the stale one on should be planned again: %s", rig.Show(v))
	}
	run.Approve(2)
	if s := run.End(workflows.Completed); s.Replans != 1 || s.Usage.ToolCalls != 5 {
		t.Errorf("want one replan, and the first edit made once: %s", rig.Show(s))
	}
	w.wantFiles(edited("return 1 ", "return 10 ", "return 2 ", "return 20 + One() ", "return 3 ", "return 30 "))
}

func TestAFunctionThatDoesNotExistIsRefused(t *testing.T) {
	w := scriptedWorld(t, rig.Script{"plan": {change(returns("Tree", "30"))}})
	s := w.start(true).End(workflows.Partial)
	const finding = "missing entity: calc.go has no Tree; the nearest are Three, "
	wantIn(t, lastWord(w.WantRequests("plan", 3)[1]), finding)
	wantIn(t, strings.Join(s.Gaps, "\n"), finding)
	w.wantFiles(calculator)
}

func TestLintNamesTheCallerThatHasNoStep(t *testing.T) {
	steps := []plan.Step{
		edit("calc.go", "Scale", "func Scale(n, by int) int { return n * by }"),
		edit("calc_test.go", "TestScale", "func TestScale(t *testing.T) { _ = Scale(1, 1) }"),
	}
	for _, name := range []string{"A", "B", "D", "C"} {
		steps = append(steps, edit("use/use.go", name, "func "+name+"() int { return calc.Scale(1, 2) }"))
	}
	w := scriptedWorld(t, rig.Script{"plan": {change(slices.Clone(steps[:5])...), change(steps...)}})
	run := w.start(false)
	run.Gate(1)
	findings := lastWord(w.WantRequests("plan", 2)[1])
	if wantIn(t, findings, "changes the signature of Scale, and C has no step: use/use.go:9:"); strings.Count(findings, "has no step") != 1 {
		t.Errorf("only one caller is missing:\n%s", findings)
	}
	w.wantFiles(calculator)
	run.Approve(1)
	run.End(workflows.Completed)
}

func TestAFailedVerificationIsReplanned(t *testing.T) {
	t.Parallel()
	mend := edit("calc.go", "Scale", "func Scale(n int) int { return n * n }")
	mend.ID = "mend"
	w := newWorld(t, rig.Options{Model: rig.Script{
		"plan":   {change(edit("calc.go", "Scale", "func Scale(n int) int { return 2 * n }"), edit("use/use.go", "A", "func A() int { return 0 }"))},
		"replan": {rig.Plan("answer: All is well."), change(mend)},
	}.Model()})
	run := w.start(true)
	run.End(workflows.Completed)
	replans := w.WantRequests("replan", 2)
	wantIn(t, replans[0].Text(), "failed verification: go test ./... exited 1", "the scale is off")
	wantIn(t, lastWord(replans[1]), "must end in a code_verify")
	if files := run.Version(2).Plan.Files; len(files) != 2 {
		t.Errorf("the revision's map leaves out what was done: %v", files)
	}
	w.undo(run)
}

func TestNoCodeRunsBeforeApproval(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"first", "writes"} {
		w := newWorld(t, rig.Options{
			Config: "{approval: {when: " + when + "}, code: {verify: [[go, mod, edit, -go=1.21]]}}",
			Model: rig.Script{
				"plan":   {rig.Plan("{open: true, steps: [{id: try, tool: code_verify}]}"), rig.Plan("{open: true, steps: [{id: look, tool: code_symbol, args: {symbol: One}}]}")},
				"extend": {change(returns("One", "10"))},
			}.Model(),
		})
		run := w.start(false)
		run.Gate(2)
		wantIn(t, w.WantRequests("extend", 1)[0].Text(), "func One() int { return 1 }")
		w.wantFiles(calculator)
		run.Approve(2)
		run.End(workflows.Completed)
		wantIn(t, w.files()["go.mod"], "go 1.21")
	}
}

func TestALargeTaskBecomesSubplansAndAnOutsideEffectIsAGap(t *testing.T) {
	w := scriptedWorld(t, rig.Script{"plan": {
		rig.Plan(`{gaps: [The service must be deployed.], steps: [
			{id: first, tool: subplan, args: {goal: Change One.}}, {id: second, tool: subplan, args: {goal: Change Two.}}, {id: verify, tool: code_verify}]}`),
		change(returns("One", "10")), change(returns("Two", "20")),
	}})
	run := w.start(true)
	if s := run.End(workflows.Partial); !slices.Equal(s.Gaps, []string{"The service must be deployed."}) {
		t.Errorf("gaps = %q", s.Gaps)
	}
	w.wantFiles(edited("return 1 ", "return 10 ", "return 2 ", "return 20 "))
	w.undo(run)
}

func TestAKilledWorkerLeavesNoHalfWrittenFile(t *testing.T) {
	t.Parallel()
	const edits = 12
	var steps []plan.Step
	for i := range edits {
		steps = append(steps, plan.Step{ID: fmt.Sprint("line", i), Tool: "code_edit", Why: "Count.",
			Args: fmt.Appendf(nil, `{"path": "log.txt", "old": "END", "new": "%d END"}`, i)})
	}
	w := newWorld(t, rig.Options{Process: true, Config: buildOnly, Model: rig.Script{"plan": {change(steps...)}}.Model()})
	// A large file takes long enough to write that the kill can fall inside a write.
	bulk := strings.Repeat(strings.Repeat("x", 1023)+"\n", 4<<10)
	w.write("log.txt", bulk+"END\n")
	run := w.start(true)
	for writing, deadline := false, time.Now().Add(testbed.Patience); !writing; time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatal("no write began")
		}
		copies, _ := filepath.Glob(filepath.Join(w.repo, ".planward-*"))
		info, err := os.Stat(filepath.Join(w.repo, "log.txt"))
		must(t, err)
		writing = len(copies) > 0 || info.Size() > int64(len(bulk)+edits)
	}
	w.Kill()
	whole := "0 1 2 3 4 5 6 7 8 9 10 11 "
	rest, intact := strings.CutPrefix(w.files()["log.txt"], bulk)
	if done, ended := strings.CutSuffix(rest, "END\n"); !intact || !ended || !strings.HasPrefix(whole, done) {
		t.Fatal("the file is torn")
	}
	w.StartWorker()
	run.End(workflows.Completed)
	if after := w.files(); after["log.txt"] != bulk+whole+"END\n" || len(after) != len(calculator)+1 {
		t.Errorf("an edit was lost or made twice, or a file was left behind: %q, of %d files", strings.TrimPrefix(after["log.txt"], bulk), len(after))
	}
}

func TestAScriptBecomesAChangeWithItsMapAndItsReasons(t *testing.T) {
	w := scriptedWorld(t, rig.Script{
		"plan": {rig.Say("# change: read One first\nsource = code_symbol(symbol='One')\nmore()")},
		"extend": {rig.Say("# change: make One ten\n# Ten is asked for.\n" +
			"code_edit(path='calc.go', symbol='One', content='func One() int { return len(`${x}`) }')\ncode_verify()\nanswer('Done.')")},
	})
	run := w.start(false)
	run.Gate(2)
	p := run.Version(2).Plan
	if want := []plan.File{{Path: "calc.go", Change: plan.Modify, Why: "Ten is asked for."}}; !slices.Equal(p.Files, want) {
		t.Errorf("the file map is %v, want %v", p.Files, want)
	}
	run.Approve(2)
	run.End(workflows.Completed)
	w.wantFiles(edited("return 1 ", "return len(`${x}`) "))
}

func TestExpectSeesAPresetsResultWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	const key = "sk-live-Rk7Yb4Nc"
	w := newWorld(t, rig.Options{Config: buildOnly + "\ntools: {pay: {http: {url: TOOLS_URL/pay, headers: {X-Api-Key: " + key + "}}}}"})
	w.write("notes.txt", "The key is "+key+".")
	options, _ := json.Marshal(files{"dir": w.repo})
	run := w.Start(workflows.Input{Preset: "code", Options: options, AutoApprove: true, Plan: rig.Text(
		`steps: [{id: look, tool: code_read, args: {path: notes.txt}, expect: "result.text.contains('sk-live')"}]`)})
	wantIn(t, strings.Join(run.End(workflows.Partial).Gaps, "\n"), "The key is [redacted].")
	if history, err := run.Histories()[0].Marshal(); err != nil || strings.Contains(string(history), key) {
		t.Errorf("the history holds the key (%v)", err)
	}
}
