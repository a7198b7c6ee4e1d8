package code

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

const priceGo = "price/price.go"

var (
	newTotal  = replace(priceGo, "Total", "func Total(cents []int, tip int) int { return len(cents) + 1 + tip }")
	newRound  = replace(priceGo, "Round", "func Round(cents int) int { return cents / 10 * 10 }")
	totalUses = []plan.Step{
		swap("price/price_test.go", "{1, 2})", "{1, 2}, 0)"),
		replace("cart/cart.go", "Sum", "func Sum() int { return price.Total(nil, 0) }"),
		replace("main.go", "report", "func report() int { return price.Total(nil, 0) }"),
		replace("main.go", "main", "func main() { println(price.Total(nil, 0), report(), cart.Sum()) }"),
		replace("cart/cart.go", "Tax", "func Tax() int { return price.Total(nil, 0) / 5 }"),
	}
)

func TestLint(t *testing.T) {
	w := shop(t, "")
	outside := t.TempDir()
	w.write(".git/config", "x")
	w.write(".env", "KEY=1")
	must(t, os.Symlink(outside, filepath.Join(w.dir, "out")))
	must(t, os.Symlink(".git/config", filepath.Join(w.dir, "alias")))
	state := w.snapshot()
	type steps = []plan.Step
	round := func(body string) steps {
		return steps{replace(priceGo, "Round", "func Round(cents int) int {\n"+body+"\n}")}
	}
	for name, c := range map[string]struct {
		steps steps
		tweak func(*plan.Plan)
		want  []string
	}{
		"a signature and all its callers": {steps: append(steps{newTotal}, totalUses...)},
		"a caller with no step": {steps: append(steps{newTotal}, totalUses[:4]...),
			want: []string{"step s1: args: changes the signature of Total, and Tax has no step: cart/cart.go:13:"}},
		"a test with no step": {steps: append(steps{newTotal}, totalUses[1:]...), want: []string{"TestTotal has no step"}},
		"an implementation that only a type assertion reaches": {
			steps: steps{
				swap(priceGo, "Apply(cents int) int }", "Apply(cents int, _ ...int) int }"),
				replace("cart/cart.go", "(free).Apply", "func (free) Apply(int, ...int) int { return 0 }"),
			},
			want: []string{"its implementation Half.Apply has no step: sale/sale.go:5"},
		},
		"a misspelt symbol":  {steps: steps{replace(priceGo, "Totl", "func Totl() {}")}, want: []string{"missing entity: price/price.go has no Totl; the nearest are Total, "}},
		"the wrong file":     {steps: steps{replace(priceGo, "helper", "func helper() {}")}, want: []string{"it is in price/price_test.go"}},
		"a misspelt file":    {steps: steps{swap("note.txt", "a", "b")}, want: []string{"there is no file note.txt; the nearest are notes.txt"}},
		"new, but there":     {steps: steps{insert(priceGo, "Round", "func Round() {}")}, want: []string{"exists already"}},
		"created, but there": {steps: steps{create("notes.txt", "x")}, want: []string{"exists already"}},
		"another name":       {steps: steps{replace(priceGo, "Round", "func Floor() {}")}, want: []string{"declares Floor, not Round"}},
		"two declarations":   {steps: steps{replace(priceGo, "Round", "func Round() {}\nfunc x() {}")}, want: []string{"give each its own"}},
		"only a body":        {steps: steps{replace(priceGo, "Round", "return 1")}, want: []string{"is not a whole Go declaration: line 1"}},
		"text that repeats":  {steps: steps{swap("notes.txt", "f", "g")}, want: []string{"more than once"}},
		"text that is not":   {steps: steps{swap("notes.txt", "six", "g")}, want: []string{"missing entity"}},
		"a shifted iota":     {steps: steps{remove(priceGo, "first")}, want: []string{"would change the values"}},
		"a syntax error":     {steps: steps{swap(priceGo, "return sum\n}", "return sum")}, want: []string{"syntax error"}},

		"an elision":      {steps: round("// ... as before\nreturn 0"), want: []string{"placeholder"}},
		"a stub":          {steps: round(`panic("not implemented")`), want: []string{"placeholder"}},
		"no body":         {steps: steps{replace(priceGo, "Round", "func Round(cents int) int")}, want: []string{"with no body"}},
		"a stub in YAML":  {steps: steps{create("a.yaml", "a: 1\n# rest of the file unchanged\n")}, want: []string{"placeholder"}},
		"honest comments": {steps: round("// The rest of the cents are dropped.\nprintln(\"// ...\")\nreturn 0")},

		"a type error":    {steps: round(`return "x"`), want: []string{"step s1: args: the result does not type-check: price/price.go:33:9: in Round"}},
		"a test's name":   {steps: round("return helper()"), want: []string{"only a test file declares it"}},
		"a newer Go":      {steps: round("for range func(func() bool) {} {\n}\nreturn 0"), want: []string{"go1.23"}},
		"a cycle":         {steps: steps{create("price/b.go", "package price\nimport _ \"example.com/shop/cart\"")}, want: []string{"cart/cart.go:3:8: could not import", "import cycle"}},
		"internal":        {steps: round("return rate.Half"), want: []string{"use of internal package"}},
		"no such module":  {steps: steps{create("b/b.go", "package b\nimport _ \"example.com/other\"")}, want: []string{"could not import example.com/other"}},
		"another system":  {steps: steps{create("price/b_plan9.go", "package price")}, want: []string{"warning: step s1: args.path: price/b_plan9.go is not part"}},
		"a broken go.mod": {steps: steps{swap("go.mod", "module ", "module module ")}, want: []string{"go.mod:1"}},

		"use before declaration": {steps: append(round("return unit"), insert(priceGo, "unit", "const unit = 1")), want: []string{"uses unit before step s2 declares it"}},
		"use before its package": {steps: append(round("return unit.One"), create("unit/unit.go", "package unit\nconst One = 1")), want: []string{"undefined: unit", "uses One before step s2"}},
		"each needs the other":   {steps: steps{insert(priceGo, "even", "func even() { odd() }"), insert(priceGo, "odd", "func odd() { even() }")}},

		"an export in use": {steps: steps{remove("cart/cart.go", "Label"), remove(priceGo, "Show")}, want: []string{"deletes the exported Show, which another package refers to at cart/cart.go:15"}},
		"an export, moved": {steps: steps{remove(priceGo, "Show"), create("price/show.go", "package price\nfunc Show(int) string { return \"\" }")}},
		"protected":        {steps: steps{create(".GitHub/ci.yml", "x")}, want: []string{"is protected"}},
		"the config":       {steps: steps{create("planward.yaml", "x")}, want: []string{"is hidden"}},
		"a secret":         {steps: steps{remove(".env", "")}, want: []string{"is hidden"}},
		"above the root":   {steps: steps{create("a/../../x", "x")}, want: []string{"leaves the repository"}},
		"absolute":         {steps: steps{create(filepath.Join(outside, "x"), "x")}, want: []string{"leaves the repository"}},
		".git":             {steps: steps{create("price/.GIT/hooks/x", "x")}, want: []string{"enters .git"}},
		"a link out":       {steps: steps{create("out/x", "x")}, want: []string{"out is a symbolic link"}},
		"a link to .git":   {steps: steps{swap("alias", "x", "y")}, want: []string{"alias is a symbolic link"}},
		"below a file":     {steps: steps{create("a", "x"), create("a/b", "x")}, want: []string{"a is a file"}},

		"not in the map":  {steps{newRound}, func(p *plan.Plan) { p.Files[0].Path = "main.go" }, []string{"no step changes main.go", "is not in the file map"}},
		"the wrong kind":  {steps{newRound}, func(p *plan.Plan) { p.Files[0].Change = plan.Create }, []string{"the map says create, but the steps modify"}},
		"no why":          {steps{newRound}, func(p *plan.Plan) { p.Steps[0].Why = "" }, []string{"why: is required"}},
		"no verify":       {steps{newRound}, func(p *plan.Plan) { p.Steps = p.Steps[:1] }, []string{"must end in a code_verify"}},
		"a command":       {steps{newRound}, func(p *plan.Plan) { p.Steps[1].Args = []byte(`{"command": "make"}`) }, []string{"command"}},
		"a condition":     {steps{newRound}, func(p *plan.Plan) { p.Steps[1].When = "false" }, []string{"takes no when"}},
		"out of order":    {steps{newRound}, func(p *plan.Plan) { p.Steps[0].Independent = true }, []string{"takes no independent"}},
		"a skipped need":  {steps{step("code_list", nil), newRound}, func(p *plan.Plan) { p.Steps[0].When, p.Steps[2].Needs = "false", []string{"s1"} }, []string{"skipped along with step s1"}},
		"verify unasked":  {nil, func(p *plan.Plan) { p.Open = true }, []string{"needs an approval"}},
		"verify by agent": {steps: steps{step("agent", args{"task": "x", "tools": []string{toolVerify}}), newRound}, want: []string{"an agent cannot use code_verify"}},
		"after a subplan": {steps: steps{step("subplan", args{"goal": "x"}), newRound}, want: []string{"before step s1 has run"}},
	} {
		t.Run(name, func(t *testing.T) {
			w.t = t
			p := planOf(c.steps...)
			if c.tweak != nil {
				c.tweak(p)
			}
			d, findings := w.check(p)
			wantFindings(t, findings, c.want...)
			if again, _ := w.check(d.Plan); again.Plan.Digest() != d.Plan.Digest() {
				t.Error("amending the plan a second time changed it")
			}
		})
	}
	w.t = t
	w.wantState(state)
}

func TestGovernanceCanBeChanged(t *testing.T) {
	w := shop(t, `code: {allow_exported_deletes: true, protected: ["sale/**/*.go"]}`)
	w.approved(remove("cart/cart.go", "Label"), remove(priceGo, "Show"), create(".github/ci.yml", "x"))
	_, findings := w.check(planOf(remove("sale/internal/rate/rate.go", "")))
	wantFindings(t, findings, "is protected")
}

func TestASignatureAndItsCallersAreOneGroup(t *testing.T) {
	w := shop(t, "")
	for i, s := range w.approved(append([]plan.Step{newRound, newTotal}, totalUses...)...) {
		if c, _ := changeOf(s); (len(c.Check) > 0) != (i == 0 || i == 6) {
			t.Errorf("step %s checks %q", s.ID, c.Check)
		}
	}
}

func TestLintReadsThePlansOwnManifestAndTheConfigsTags(t *testing.T) {
	w := shop(t, "code: {tags: [slow]}")
	w.approved(swap("go.mod", "go 1.22", "go 1.23"), insert(priceGo, "walk", "func walk() {\nfor range slices.Values([]int{}) {\n}\n}"))
	w.write("price/slow.go", "//go:build slow\n\npackage price\n\nvar rounded = Round(1)\n")
	_, findings := w.check(planOf(remove(priceGo, "Round")))
	wantFindings(t, findings, "removes Round, and rounded has no step")
}

func TestASecretOfTheConfigIsNotInTheDiff(t *testing.T) {
	w := shop(t, "code: {env: {API_TOKEN: hunter2-hunter2}}")
	w.meddle("notes.txt", "two", "hunter2-hunter2")
	if d, _ := w.check(planOf(swap("notes.txt", "one", "1"))); !strings.Contains(d.Diff, "+1\n") || strings.Contains(d.Diff, "hunter2") {
		t.Errorf("diff:\n%s", d.Diff)
	}
}

func TestDiff(t *testing.T) {
	d, _ := shop(t, "").check(planOf(swap("notes.txt", "one", "1"), swap("notes.txt", "1", "un"), create("a.txt", "a\n")))
	const want = "--- a/notes.txt\n+++ b/notes.txt\n@@ -1,4 +1,4 @@\n-one\n+un\n two\n three\n four\n--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+a\n"
	if d.Diff != want {
		t.Errorf("diff:\n%s", d.Diff)
	}
}
