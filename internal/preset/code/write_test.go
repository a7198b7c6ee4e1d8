package code

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/plan"
)

func TestEditsLandAndUndoRestoresEveryByte(t *testing.T) {
	w := shop(t, "")
	w.write("run.sh", "echo a\n")
	must(t, os.Chmod(filepath.Join(w.dir, "run.sh"), 0o751))
	w.write("logo.png", "\x89PNG\x00\xff")
	must(t, os.Chmod(filepath.Join(w.dir, "logo.png"), 0o640))
	w.meddle(priceGo, "sum := 0", "sum   :=   0")
	before := w.snapshot()
	undo := w.make(w.approved(
		replace(priceGo, "Show", "func Show(cents int) string { return fmt.Sprintf(`${%d} $${x}`, cents) }"),
		replace(priceGo, "High", "// High is new.\nconst High = 21"),
		remove(priceGo, "Low"),
		create("a/b/c.go", "package b\nimport \"os\"\nfunc  C() int { return rand.Intn(price.High) }"),
		step(toolEdit, args{"path": priceGo, "symbol": "id", "add": true, "after": "Total", "content": "import \"math/rand/v2\"\nvar id = rand.Int()"}),
		remove(priceGo, "Round"),
		swap("run.sh", "echo a", "echo a ${HOME}"),
		remove("logo.png", ""),
	)...)
	wantIn(t, w.read(priceGo),
		"package price\n\nimport (\n\t\"fmt\"\n\t\"math/rand/v2\"\n)\n\n// Rates are in percent.\nconst (\n\t// High is new.\n\tHigh = 21\n)\n",
		"sum   :=   0", "\treturn sum\n}\n\nvar id = rand.Int()\n\n// Show writes a price.\n",
		"fmt.Sprintf(`${%d} $${x}`, cents) }\n\n// Use applies")
	wantIn(t, w.read("a/b/c.go"), "import (\n\t\"math/rand\"\n\n\t\"example.com/shop/price\"\n)\n\nfunc C()")
	wantIn(t, w.snapshot()[filepath.Join(w.dir, "run.sh")], "-rwxr-x--xecho a ${HOME}\n")

	d, findings := w.check(&plan.Plan{Steps: undo})
	wantFindings(t, findings)
	wantIn(t, d.Diff, "+++ /dev/null", "Binary files /dev/null and b/logo.png differ")
	w.make(d.Plan.Steps...)
	w.wantState(before)
}

func TestFilesKeepTheirSpelling(t *testing.T) {
	w := shop(t, "")
	w.write("sale/sale.go", "\ufeff"+strings.ReplaceAll(w.read("sale/sale.go"), "\n", "\r\n"))
	w.write("mixed.txt", "a\r\nb\r\nc\n")
	w.write("wide.txt", "\xff\xfea\x00\r\x00\n\x00")
	w.make(w.approved(
		replace("sale/sale.go", "Half.Apply", "func (*Half) Apply(n int) int {\nreturn n / rate.Half\n}"),
		swap("mixed.txt", "a\nb", "x\ny"), swap("wide.txt", "a\n", "b\nc\n"),
	)...)
	for path, want := range map[string]string{
		"sale/sale.go": "\ufeffpackage sale\r\n\r\nimport \"example.com/shop/sale/internal/rate\"\r\n\r\ntype Half struct{}\r\n\r\nfunc (*Half) Apply(n int) int {\r\n\treturn n / rate.Half\r\n}\r\n",
		"mixed.txt":    "x\r\ny\r\nc\n",
		"wide.txt":     "\xff\xfeb\x00\r\x00\n\x00c\x00\r\x00\n\x00",
	} {
		if got := w.read(path); got != want {
			t.Errorf("%s = %q", path, got)
		}
	}
}

func TestAWriteRefusesWhatThePlanDidNotSee(t *testing.T) {
	w := shop(t, "")
	steps := w.approved(newRound, remove("cart/cart.go", "Tax"), swap("notes.txt", "one", "1"), create("new.txt", "mine"),
		insert("sale/sale.go", "Two", "func Two() Half { return Half{} }"), replace("main.go", "report", "func report() int { return 0 }"), create("d/x", "x"))
	w.meddle(priceGo, "return cents }", "return cents + 1 }")
	w.wantRefusal(steps[0], "stale file: Round in price/price.go has changed")
	w.meddle("cart/cart.go", "/ 5", "/ 6")
	w.wantRefusal(steps[1], "stale file")
	w.meddle("notes.txt", "two", "2")
	w.wantRefusal(steps[2], "stale file")
	w.write("new.txt", "theirs")
	w.wantRefusal(steps[3], "stale file")
	w.write("sale/two.go", "package sale\n\nconst Two = 2\n")
	w.wantRefusal(steps[4], "failed verification: the code would not type-check")
	w.meddle("main.go", "func report", "func reports")
	w.wantRefusal(steps[5], "missing entity: report in main.go is gone since the plan saw it; the nearest are reports")
	must(t, os.Symlink(t.TempDir(), filepath.Join(w.dir, "d")))
	w.wantRefusal(steps[6], "symbolic link")

	_, findings := w.check(planOf(steps[0]))
	wantFindings(t, findings, "args.was: stale file")
}

func TestOtherChangesToAFileSurviveAnEditAndItsUndo(t *testing.T) {
	w := shop(t, "")
	steps := w.approved(newRound)
	w.meddle(priceGo, "= 5", "= 6")
	undo := w.make(steps...)
	w.meddle(priceGo, "= 20", "= 25")
	w.make(undo...)
	wantIn(t, w.read(priceGo), "= 6", "= 25", "{ return cents }")

	undo = w.make(steps...)
	w.meddle(priceGo, "/ 10 * 10", "/ 5 * 5")
	_, findings := w.check(&plan.Plan{Steps: undo})
	wantFindings(t, findings, "warning: step undo_s1: stale file")
	w.wantRefusal(undo[0], "would lose that change")
	_, err := w.call(undo[0], "again")
	_, saved, _ := strings.Cut(err.Error(), "is saved at ")
	original, err := os.ReadFile(saved)
	must(t, err)
	wantIn(t, string(original), "= 25", "{ return cents }")
}

func TestUndoKeepsAnImportThatALaterChangeUses(t *testing.T) {
	w := shop(t, "")
	undo := w.make(w.approved(replace(priceGo, "Round", "func Round(cents int) int { return int(math.Abs(float64(cents))) }"))...)
	w.meddle(priceGo, "return sum", "return min(sum, math.MaxInt32)")
	w.make(undo...)
	wantIn(t, w.read(priceGo), `"math"`, `"strconv"`, "math.MaxInt32", "{ return cents }")
}

func TestLintRefusesToDeleteTheRootManifest(t *testing.T) {
	w := shop(t, "")
	for _, name := range []string{"go.mod", "./go.mod"} {
		_, findings := w.check(planOf(remove(name, "")))
		if len(findings.Errors()) == 0 {
			t.Fatalf("%s may be deleted", name)
		}
		if name == "go.mod" {
			wantIn(t, findings.Error(), "the root go.mod cannot be deleted")
		}
	}
}

func TestAPlannerCannotOverwriteWhatItHasNotSeen(t *testing.T) {
	for _, read := range []plan.Step{step(toolSymbol, args{"symbol": "Round"}), step(toolRead, args{"path": priceGo})} {
		w := shop(t, "")
		result, err := w.call(read, "")
		must(t, err)
		p := planOf(read, newRound)
		run := preset.Run{
			Task: "extend", Current: &plan.Plan{Steps: p.Steps[:1]}, Status: map[string]plan.Status{"s1": plan.Done},
			Result: func(string) (json.RawMessage, error) { return result, nil },
		}
		w.meddle(priceGo, "= 5", "= 6")
		first, findings := w.checkIn(run, p, 1)
		wantFindings(t, findings)
		w.meddle(priceGo, "return cents }", "return cents + 1 }")
		_, findings = w.checkIn(run, p, 1)
		wantFindings(t, findings, "stale file")

		run.Task, run.Current, run.Status["s2"] = "replan", first.Plan, plan.Failed
		_, findings = w.checkIn(run, p, 1)
		wantFindings(t, findings, "return cents + 1")
		_, findings = w.checkIn(run, planOf(read, replace(priceGo, "Round", "func Round(cents int) int { return cents/10*10 + 1 }")), 1)
		wantFindings(t, findings)
	}
}

func TestAPersonsEditRestampsWhatFollowsFromIt(t *testing.T) {
	w := shop(t, "")
	first, _ := w.check(planOf(swap("notes.txt", "one", "1"), swap("notes.txt", "two", "2")))
	edited := planOf(first.Plan.Steps[:2]...)
	edited.Steps[0].Args = []byte(strings.Replace(string(edited.Steps[0].Args), `"1"`, `"un"`, 1))
	d, findings := w.checkIn(preset.Run{Current: first.Plan}, edited, 0)
	wantFindings(t, findings)
	w.make(d.Plan.Steps[:2]...)
	wantIn(t, w.read("notes.txt"), "un\n2\n")
}

func TestVerify(t *testing.T) {
	t.Setenv("SERVICE_TOKEN", "inherited-secret")
	for settings, want := range map[string][]string{
		`verify: [[sh, -c, 'echo "[$SERVICE_TOKEN|$MODE]"; cat notes.txt']], env: {MODE: ci}`: {`"ok":true,"gap":""`, `[|ci]\none`},
		`verify: [[sh, -c, 'echo no >&2; exit 3'], [sh, -c, 'rm notes.txt']]`:                 {`"ok":false,"gap":"failed verification: sh -c`, `"exit":3,"output":"no\n"}]`},
		`verify: [[sleep, "600"]], timeout: 50ms`:                                             {"did not end within code.timeout"},
	} {
		w := shop(t, "code: {"+settings+"}")
		state := w.snapshot()
		result, err := w.call(plan.Step{Tool: toolVerify}, "")
		must(t, err)
		wantIn(t, string(result), want...)
		w.wantState(state)
	}
}

func TestBadOptions(t *testing.T) {
	root := t.TempDir()
	for dir, want := range map[string]string{
		"relative": "absolute path", root + "/none": "is not a folder", root: "has no go.mod",
	} {
		cfg, err := config.Parse([]byte("{}"), root)
		must(t, err)
		options, _ := json.Marshal(Options{Dir: dir})
		if _, err := Open(t.Context(), preset.Env{Config: cfg}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", dir, err)
		}
	}
}
