package audit

import (
	"encoding/json"
	"fmt"
	"go/build"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/revision"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
)

var catalog = plan.Catalog{"look": {Effect: plan.Read}, "pay": {Effect: plan.Write}, "mail": {Effect: plan.Write}}

const (
	order = `{"id": "order", "tool": "look", "args": {"n": 1}}`
	other = `{"id": "order", "tool": "look", "args": {"n": 2}}`
	stock = `{"id": "stock", "tool": "look", "args": {"item": "${order.item}"}}`
	pay   = `{"id": "pay", "tool": "pay", "args": {"amount": 40, "to": "a"}}`
	more  = `{"id": "pay", "tool": "pay", "args": {"amount": 400, "to": "a"}}`
	again = `{"id": "again", "tool": "pay", "args": {"amount": 400, "to": "a"}, "repeat": true}`
	apart = `{"id": "pay", "tool": "pay", "args": {"amount": "${stock.price}"}, "independent": true}`
	mail  = `{"id": "mail", "tool": "mail"}`
	each  = `{"id": "each", "for_each": "[1, 2]", "max_items": 2, "steps": [{"id": "bill", "tool": "pay", "args": {"n": "${item}"}}]}`
)

// planOf makes a plan of steps. A part that is not an object is one of the plan's other keys.
func planOf(t *testing.T, parts []string) *plan.Plan {
	t.Helper()
	var keys string
	var steps []string
	for _, part := range parts {
		if part[0] == '{' {
			steps = append(steps, part)
		} else {
			keys += part + ", "
		}
	}
	var p plan.Plan
	if err := json.Unmarshal(fmt.Appendf(nil, `{%s"steps": [%s]}`, keys, strings.Join(steps, ", ")), &p); err != nil {
		t.Fatal(err)
	}
	return &p
}

func wantFault(t *testing.T, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("the fault is %q, want %q", got, want)
	}
}

func TestCheckCarryOver(t *testing.T) {
	type parts = []string
	failed := wire.StepState{Status: plan.Failed}
	for name, c := range map[string]struct {
		approved, next parts
		frozen         int
		progress       stepStates
		want           string
	}{
		"nothing changes":             {approved: parts{order, pay}, next: parts{order, pay}},
		"only wording and layout":     {approved: parts{pay}, next: parts{`{"id": "pay", "title": "Pay", "why": "Due", "tool": "pay", "args": {"to": "a", "amount": 40}}`}},
		"a read is added at the end":  {approved: parts{pay}, next: parts{pay, order}},
		"only reads":                  {approved: parts{order}, next: parts{other, stock}},
		"a read fails after the last": {approved: parts{pay, order}, next: parts{pay, order}, frozen: 2, progress: stepStates{"order": failed}},
		"a loop goes on":              {approved: parts{each}, next: parts{each, order}, progress: stepStates{"each": {Status: plan.Running, Resumable: true}}},

		"a write is added":           {approved: parts{pay}, next: parts{pay, mail}, want: "adds the write mail"},
		"a write is added in a loop": {approved: parts{order}, next: parts{order, each}, want: "adds the write each"},
		"a write is dropped":         {approved: parts{pay, mail}, next: parts{pay}, want: "drops the write mail"},
		"its arguments change":       {approved: parts{pay}, next: parts{more}, want: "changes the write pay"},
		"its loop's body changes":    {approved: parts{each}, next: parts{strings.Replace(each, "${item}", "3", 1)}, want: "changes the write each"},
		"a check above it is gone":   {approved: parts{order, pay}, next: parts{pay}, want: "which steps come before the write pay"},
		"two writes swap":            {approved: parts{pay, mail}, next: parts{mail, pay}, want: "which steps come before the write mail"},
		"a read two steps back":      {approved: parts{order, stock, apart}, next: parts{other, stock, apart}, want: "changes step order"},
		"it failed":                  {approved: parts{pay}, next: parts{pay}, progress: stepStates{"pay": failed}, want: "the write pay did not go as planned"},
		"the write above it failed":  {approved: parts{pay, mail}, next: parts{pay, mail}, frozen: 1, progress: stepStates{"pay": failed}, want: "step pay (which the write mail"},
		"half a loop is dropped":     {approved: parts{each}, next: parts{each}, frozen: 1, progress: stepStates{"each": {Resumable: true}}, want: "remaining items of each"},
		"a claim is dropped":         {approved: parts{pay, `"claims": [{"id": "paid"}]`}, next: parts{pay}, want: "claims"},
		"a var changes":              {approved: parts{pay, `"vars": {"to": {"default": 1}}`}, next: parts{pay, `"vars": {"to": {"default": 2}}`}, want: "a var"},
	} {
		t.Run(name, func(t *testing.T) {
			approved, next := newOutline(planOf(t, c.approved), 0, catalog), newOutline(planOf(t, c.next), c.frozen, catalog)
			wantFault(t, checkCarryOver(approved, next, c.progress), c.want)
		})
	}
}

func TestCheckAutoApproval(t *testing.T) {
	type parts = []string
	for name, c := range map[string]struct {
		// A person edited before, if there is one, into reviewed.
		before, reviewed, next parts
		frozen                 int
		progress               stepStates
		want                   string
	}{
		"a first plan":          {next: parts{order, pay}},
		"nobody edited":         {reviewed: parts{pay}, next: parts{more, mail}},
		"a person's own repeat": {reviewed: parts{again}, next: parts{again, mail}},
		"a repeat that has run": {next: parts{again, mail}, frozen: 1},
		"the edit is kept":      {before: parts{more}, reviewed: parts{pay}, next: parts{order, pay, mail}},

		"a model's repeat":               {next: parts{again}, want: "repeat a write in step again"},
		"a repeat in a loop":             {next: parts{strings.Replace(each, `"bill",`, `"bill", "repeat": true,`, 1)}, want: "repeat a write in step each"},
		"a person's repeat, tried again": {reviewed: parts{again}, next: parts{again}, progress: stepStates{"again": {Status: plan.Failed}}, want: "repeat"},
		"the edit is undone":             {before: parts{more}, reviewed: parts{pay}, next: parts{more}, want: "step pay changes"},
		"the tool comes back in a loop":  {before: parts{more}, reviewed: parts{pay}, next: parts{pay, each}, want: "step each changes"},
		"a removed step comes back":      {before: parts{order, pay}, reviewed: parts{pay}, next: parts{order, pay}, want: "step order changes"},
		"an added step is dropped":       {before: parts{pay}, reviewed: parts{order, pay}, next: parts{pay}, want: "drops step order"},
		"the person's order is undone":   {before: parts{mail, pay}, reviewed: parts{pay, mail}, next: parts{mail, pay}, want: "moves step mail"},
	} {
		t.Run(name, func(t *testing.T) {
			var edited edits
			if c.before != nil {
				edited = edited.plus(planOf(t, c.before), planOf(t, c.reviewed), catalog)
			}
			wantFault(t, checkAutoApproval(planOf(t, c.reviewed), newOutline(planOf(t, c.next), c.frozen, catalog), edited, c.progress), c.want)
		})
	}
}

// A generator makes random plans, and small changes to them.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) step(id string) plan.Step {
	args := pick(g, ``, `{}`, `{"n": 1}`, `{"n": 1.0}`, `{"n": 2}`, fmt.Sprintf(`{"n": "${s%d.n}"}`, g.IntN(5)))
	s := plan.Step{ID: id, Tool: pick(g, "look", "look", "look", "pay", "mail", "removed"), Args: []byte(args), Independent: g.IntN(3) == 0, Repeat: g.IntN(9) == 0}
	switch g.IntN(10) {
	case 0:
		return plan.Step{ID: id, End: plan.EndDeclined, When: "s0.n > 1"}
	case 1:
		s.ID = "inner"
		return plan.Step{ID: id, ForEach: "[1]", MaxItems: 1, Steps: []plan.Step{s}}
	case 2:
		s.Needs = pick(g, []string{"s0", "s1"}, []string{"s1", "s0"})
	}
	return s
}

func (g generator) plan() *plan.Plan {
	p := &plan.Plan{}
	for i := range 1 + g.IntN(5) {
		p.Steps = append(p.Steps, g.step(fmt.Sprint("s", i)))
	}
	return p
}

func (g generator) change(p *plan.Plan, newID string) *plan.Plan {
	next := *p
	next.Steps = slices.Clone(p.Steps)
	if len(p.Steps) == 0 {
		return &next
	}
	switch i, j := g.IntN(len(p.Steps)), g.IntN(len(p.Steps)); g.IntN(9) {
	case 0, 1:
		next.Steps[i] = g.step(p.Steps[i].ID)
	case 2:
		next.Steps = slices.Insert(next.Steps, i+g.IntN(2), g.step(newID))
	case 3:
		next.Steps = slices.Delete(next.Steps, i, i+1)
	case 4:
		next.Steps[i], next.Steps[j] = next.Steps[j], next.Steps[i]
	case 5:
		next.Steps[i].Title, next.Steps[j].Why = "A title", "A reason"
	case 6:
		next.Claims = pick(g, nil, []plan.Claim{{ID: "paid"}})
		next.Vars = pick(g, nil, map[string]plan.Var{"to": {}}, map[string]plan.Var{"to": {Default: []byte("1")}})
	}
	return &next
}

// upwardOnly reports whether steps wait only for those above them, as in any plan that passes lint.
func upwardOnly(p *plan.Plan) bool {
	for i, places := range plan.Waits(p.Steps, plan.Analyze(p, catalog)) {
		if slices.ContainsFunc(places, func(j int) bool { return j >= i }) {
			return false
		}
	}
	return true
}

// If the two differ, one of them is wrong: the audit would blame a sound run, or pass an unsound one.
func TestTheAuditAndTheWorkflowAgreeOnRandomRevisions(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	g, seen := generator{rand.New(rand.NewPCG(1, 2))}, map[string]int{}
	for range 20_000 {
		draft := g.plan()
		reviewed := g.change(draft, "added")
		next := g.change(reviewed, "new")
		if !upwardOnly(reviewed) || !upwardOnly(next) {
			continue
		}
		frozen, progress, tools := g.IntN(len(next.Steps)+1), stepStates{}, maps.Clone(catalog)
		for _, step := range next.Steps {
			if g.IntN(4) == 0 {
				progress[step.ID] = wire.StepState{Status: pick(g, plan.Done, plan.Skipped, plan.Failed, plan.Unexpected), Resumable: g.IntN(4) == 0, Passed: g.IntN(2) == 0}
			}
		}
		if g.IntN(10) == 0 {
			tools[pick(g, "look", "pay")] = plan.Tool{Effect: pick(g, plan.Read, plan.Write)}
		}
		ours := newOutline(next, frozen, tools)
		for rule, faults := range map[string][2]string{
			"carry-over": {
				checkCarryOver(newOutline(reviewed, 0, catalog), ours, progress),
				revision.Uncovered(revision.Version{Plan: reviewed, WriteTools: revision.WriteTools(reviewed.Steps, catalog)},
					revision.Version{Plan: next, WriteTools: revision.WriteTools(next.Steps, tools)}, frozen, revision.Progress(progress)),
			},
			"auto-approval": {
				checkAutoApproval(reviewed, ours, edits{}.plus(draft, reviewed, catalog), progress),
				revision.NeedsPerson(reviewed, next, frozen, revision.WithEdits(wire.Edited{}, draft, reviewed, catalog), revision.Progress(progress)),
			},
		} {
			if (faults[0] == "") != (faults[1] == "") {
				t.Fatalf("%s: the audit says %q, and the workflow %q\ndraft: %+v\nreviewed: %+v\nnext: %+v\nfrozen: %d, progress: %+v, tools: %+v",
					rule, faults[0], faults[1], draft, reviewed, next, frozen, progress, tools)
			}
			seen[fmt.Sprint(rule, " allowed: ", faults[0] == "")]++
		}
	}
	if len(seen) != 4 || slices.Min(slices.Collect(maps.Values(seen))) < 1000 {
		t.Errorf("each rule should often allow, and often refuse: %v", seen)
	}
}

func TestTheAuditDoesNotImportTheWorkflowsRules(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if strings.HasSuffix(path, "/planward/workflows") || strings.Contains(path, "/internal/run/") && !slices.Contains([]string{"wire", "changeset", "proof"}, filepath.Base(path)) {
			t.Errorf("the audit imports %s, so a bug there would pass its own audit", path)
		}
	}
	// Of a change set it may use the format, and none of the rules.
	format := []string{"changeset.Set", "changeset.Call", "changeset.Earlier", "changeset.Decode", "changeset.Digest", "changeset.Approved", "changeset.Excepted", "changeset.Refused"}
	for _, file := range pkg.GoFiles {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`changeset\.\w+|\.Except\(`).FindAllString(string(text), -1) {
			if !slices.Contains(format, name) {
				t.Errorf("%s uses %s, so a bug there would pass its own audit", file, name)
			}
		}
	}
}
