package eval

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/demo"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/model/scripted"
)

func TestAPastRunBecomesACaseThatTeachesOnlyAScratchStore(t *testing.T) {
	var taught atomic.Int64
	w := newWorld(t, func(r scripted.Request) scripted.Reply {
		if r.Task == "plan" && strings.Contains(r.Last(), "What earlier plans with these tools assumed") {
			taught.Add(1)
		}
		return shop.Script(r)
	})
	w.run(0, "run", shop.KettleGoal, "--id", "kettle", "--yes")
	calls := len(w.shop.Calls())
	own, _ := w.run(0, "lessons", "--json")
	suite, _ := w.run(0, "eval", "--from", "kettle")
	w.holds(suite, `outcome: "completed"`, `"issue_refund"`, "restock_days: 21")
	// Another figure makes for a lesson that the user does not have.
	w.write("suite.yaml", strings.ReplaceAll(suite, "restock_days: 21", "restock_days: 9"))

	if r := w.eval(0, "suite.yaml", "--learn", "scratch"); r.Replans != 1 || taught.Load() != 0 {
		t.Errorf("%d replans, and %d prompts with a lesson", r.Replans, taught.Load())
	}
	for n, from := range []string{"scratch", "on"} {
		if r := w.eval(0, "suite.yaml", "--lessons", from); r.Lessons != 1 || taught.Load() != int64(n+1) {
			t.Errorf("%s: %d lessons, and %d prompts with one", from, r.Lessons, taught.Load())
		}
	}
	if after, _ := w.run(0, "lessons", "--json"); after != own || len(w.shop.Calls()) != calls {
		t.Errorf("the shop got %v, and the user's lessons are now %s", w.shop.Calls()[calls:], after)
	}

	w.write("suite.yaml", strings.Replace(suite, "in_stock: 0", "in_stock: 3", 1)+`      - {tool: "send_replacement", result: {replaced: true}}`)
	if r := w.eval(3, "suite.yaml").Results[0]; checks(r) != "tools " {
		t.Errorf("with stock there is no refund, yet the misses are %v", r.Misses)
	}
}

// inDemo returns a folder whose config is that of a demo, and the demo's world.
func inDemo(t *testing.T, name string) (*world, demo.Demo, *demo.Running) {
	t.Parallel()
	for _, d := range demo.All() {
		if d.Name != name {
			continue
		}
		running, err := d.Start(true)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = running.Close() })
		w := &world{T: t, dir: t.TempDir()}
		w.write("planward.yaml", string(running.ConfigText))
		return w, d, running
	}
	t.Fatalf("there is no demo %s", name)
	return nil, demo.Demo{}, nil
}

func TestAResearchCaseGivesASheetToGrade(t *testing.T) {
	w, d, running := inDemo(t, "films")
	var options struct{ Docs string }
	if err := json.Unmarshal(running.Options, &options); err != nil {
		t.Fatal(err)
	}
	w.run(3, "research", d.Goal, "--docs", options.Docs, "--id", "films", "--yes")
	suite, _ := w.run(0, "eval", "--from", "films")
	w.write("suite.yaml", suite)
	w.eval(0, "suite.yaml", "--export", "sheet.csv", "--sample", "4")
	sheet := w.read("sheet.csv")
	w.holds(sheet, "report,films,", "# Two films about identity")

	const blank = "unsupported,,default,supported"
	sheet = strings.Replace(sheet, blank, "unsupported,Partly,default,supported", 1)
	w.write("sheet.csv", strings.ReplaceAll(strings.ReplaceAll(sheet, blank, "unsupported,supported,default,supported"), "\n", "\r\n"))
	stdout, _ := w.run(0, "eval", "--grades", "sheet.csv")
	w.holds(stdout, "citations: people graded 4 of 4", "Agreement with the model: 3/4 75%", "kappa: 0.00")
	_, stderr := w.run(2, "eval", "suite.yaml", "--export", "sheet.csv")
	w.holds(stderr, "would overwrite")
}

func TestAPresetsOwnToolsAreNotCalledEither(t *testing.T) {
	w, d, running := inDemo(t, "ratelimit")
	w.write("suite.yaml", fmt.Sprintf(`cases: [{goal: %q, preset: code, options: %s, expect: {tools: [code_edit]}, results: [
		{tool: ask_user, result: per client}, {tool: code_packages, result: {}}, {tool: code_symbol, result: {}},
		{tool: code_references, result: {}}, {tool: code_read, result: {}}]}]`, d.Goal, running.Options))
	// The case has no result for the edit, so the run gets as far as calling it.
	if r := w.eval(3, "suite.yaml").Results[0]; checks(r) != "outcome " || len(running.Effects()) > 0 {
		t.Errorf("the misses are %v, and the effects %v", r.Misses, running.Effects())
	}
}
