package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Context is what a plan is linted and priced against.
type Context struct {
	Tools Catalog
	Rules []Rule
	// Limits, if it is the zero value, limits nothing.
	Limits Limits
	Review Review
	// Price is nil when the model has none.
	Price *Price
	// Used is what the run has spent so far.
	Used Usage
	// Ran holds the status of each top-level step that is frozen because it started. Frozen steps
	// are not linted or priced again, but count as steps and may be referred to, unless they failed
	// (a failed for_each step does have a result).
	Ran map[string]Status
	// Scope gives the results of frozen steps. Its Lookup may be nil.
	Scope Scope
	// Written maps the CallHash of each write in the run's ledger to the step that made it.
	Written map[string]string
	// Undo lets steps have StoredArgs.
	Undo bool
}

const (
	// maxFindings bounds the errors, and apart from them the warnings, of one report.
	maxFindings = 200
	maxIDBytes  = 64
)

// Lint returns every finding at once. It stops after 200 errors.
func Lint(p *Plan, c Context) Findings {
	if findings := p.checkSize(); findings != nil {
		return findings
	}
	l := &linter{
		survey: newSurvey(p, c), parents: map[string]string{}, shapes: map[string]*Shape{},
		writes: map[string][]*site{}, reported: map[Finding]bool{}, itemChecks: maxItemChecks,
	}
	l.names()
	for i, step := range p.Steps {
		if _, frozen := c.Ran[step.ID]; !frozen && !l.full() {
			l.step(step, i)
		}
	}
	l.answer()
	l.intent()
	l.claims()
	l.files()
	l.order()
	l.outboundAgents()
	l.limits()
	return l.findings
}

type linter struct {
	*survey
	// parents maps the id of each body step to that of its for_each step.
	parents map[string]string
	shapes  map[string]*Shape
	// writes holds the writes seen so far, by the hash of their call.
	writes     map[string][]*site
	itemChecks int

	findings         Findings
	reported         map[Finding]bool
	errors, warnings int
}

// A site is a step, with what its expressions can see.
type site struct {
	Step
	label string
	// loop is set inside a for_each step: on its body steps, and on itself.
	loop *loop
}

type loop struct {
	Step
	siblings map[string]int
	item     *Shape
	// items is the list, if it is known already.
	items []any
}

func (l *linter) full() bool { return l.errors >= maxFindings }

func (l *linter) report(f Finding) {
	count := &l.errors
	if f.Warning {
		count = &l.warnings
	}
	if *count < maxFindings && !l.reported[f] {
		*count++
		l.reported[f], l.findings = true, append(l.findings, f)
	}
}

func (l *linter) fail(step, field, format string, args ...any) {
	l.report(Finding{Step: step, Field: field, Message: fmt.Sprintf(format, args...)})
}

func (l *linter) warn(step, field, format string, args ...any) {
	l.report(Finding{Step: step, Field: field, Message: fmt.Sprintf(format, args...), Warning: true})
}

var (
	identifier    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]+`)
	reservedNames = strings.Fields(`result item vars run args true false null in as break const continue else
		for function if import let loop package namespace return var void while __result__`)
)

// Reserved reports whether a name cannot be a step's id.
func Reserved(name string) bool { return slices.Contains(reservedNames, name) }

// asIdentifier suggests a valid name in place of one that is not.
func asIdentifier(name, prefix string) string {
	name = strings.Trim(notIdentifier.ReplaceAllString(excerpt(name), "_"), "_")
	if !identifier.MatchString(name) {
		return prefix + "_" + name
	}
	return name
}

// names checks the ids of steps and the names of vars.
func (l *linter) names() {
	seen := map[string]bool{}
	check := func(id string, index int) {
		switch label := stepLabel(id, index); {
		case id == "":
			l.fail(label, "id", "is required")
		case len(id) > maxIDBytes:
			l.fail(label, "id", "is longer than the limit of %d characters", maxIDBytes)
		case !identifier.MatchString(id):
			l.fail(label, "id", "may hold only letters, digits and _, and cannot start with a digit: write %s", asIdentifier(id, "step"))
		case Reserved(id):
			l.fail(label, "id", "%q is a reserved word: write %s_step", id, id)
		case seen[id] && l.Ran[id] != "":
			l.fail(label, "id", "belongs to a step that already ran: leave that step out, or give the new one another id")
		case seen[id]:
			l.fail(label, "id", "is used by more than one step: give each its own")
		}
		seen[id] = true
	}
	for i, step := range l.plan.Steps {
		check(step.ID, i)
		for j, inner := range step.Steps {
			check(inner.ID, j)
			l.parents[inner.ID] = step.ID
		}
	}
	for _, name := range sortedKeys(l.plan.Vars) {
		if !identifier.MatchString(name) {
			l.fail("", "vars."+name, "a name may hold only letters, digits and _, and cannot start with a digit: write %s", asIdentifier(name, "var"))
		}
		if _, err := decodeJSON(l.plan.Vars[name].Default); err != nil {
			l.fail("", "vars."+name, "%v", err)
		}
	}
}

func (l *linter) answer() {
	if len(l.plan.Steps) == 0 && strings.TrimSpace(l.plan.Answer) == "" && !l.plan.Open {
		l.fail("", "steps", "the plan has no steps: add some, or an answer if the goal needs no tools")
	}
	if t, sound := l.template(&site{}, "answer", l.plan.Answer); sound {
		for _, x := range t.expressions() {
			if l.knows(x) {
				if _, err := l.values.value(x); err != nil && !l.exhausted() {
					l.fail("", "answer", "%v", err)
				}
			}
		}
	}
}

// intent holds the plan to what it says of its goal.
func (l *linter) intent() {
	writes := slices.IndexFunc(l.nodes, func(n Node) bool { return n.Write })
	switch l.plan.Intent {
	case "":
	case IntentQuestion:
		if writes >= 0 {
			l.fail(l.plan.Steps[writes].ID, "", "this is a write, but the goal is marked as a question: leave it out, or mark the goal as a change")
		}
	case IntentChange:
		explained := len(l.plan.Gaps) > 0 || slices.ContainsFunc(l.plan.Steps, func(s Step) bool { return s.End != "" || s.Gap != "" })
		if writes < 0 && !l.plan.Open && !explained && len(l.Written) == 0 {
			l.fail("", "intent", "the goal asks for a change, but no write tool is called, and an answer changes nothing: call the tool that makes the change, or remove intent")
		}
	default:
		l.fail("", "intent", "is %q: use change or question", excerpt(string(l.plan.Intent)))
	}
}

func (l *linter) claims() {
	// A claim is in this map if any step names it, and true if one of those can still be done.
	supported := map[string]bool{}
	for _, step := range l.plan.Steps {
		status := l.Ran[step.ID]
		for _, id := range step.Supports {
			supported[id] = supported[id] || !status.Broken() && status != Skipped
		}
	}
	seen := map[string]bool{}
	for i, claim := range l.plan.Claims {
		field := fmt.Sprintf("claims[%d]", i)
		if strings.TrimSpace(claim.Text) == "" {
			l.fail("", field+".text", "is required: say what must be true when the run ends")
		}
		switch alive, named := supported[claim.ID]; {
		case claim.ID == "":
			l.fail("", field+".id", "is required")
		case seen[claim.ID]:
			l.fail("", field+".id", "%q is used by more than one claim: give each its own id", excerpt(claim.ID))
		case alive || l.plan.Open:
		case named:
			l.warn("", field, "every step that supports the claim %q failed or was skipped, so it will be a gap unless a new step supports it", excerpt(claim.ID))
		default:
			l.fail("", field, "no step supports the claim %q: add supports: [%s] to the step whose result shows it", excerpt(claim.ID), excerpt(claim.ID))
		}
		seen[claim.ID] = true
	}
}

// files checks the map's form. Whether it is true of the steps is for a preset to say.
func (l *linter) files() {
	seen := map[string]bool{}
	for i, file := range l.plan.Files {
		field := fmt.Sprintf("files[%d]", i)
		if file.Path == "" {
			l.fail("", field+".path", "is required")
		} else if seen[file.Path] {
			l.fail("", field+".path", "%s is in the map twice: give each file one entry", excerpt(file.Path))
		}
		if seen[file.Path] = true; file.Change != Create && file.Change != Modify && file.Change != Delete {
			l.fail("", field+".change", "is %q: use create, modify or delete", excerpt(string(file.Change)))
		}
	}
}

func (l *linter) limits() {
	if l.Limits == (Limits{}) {
		return
	}
	if n := l.plan.CountedSteps(); n > l.Limits.MaxSteps {
		l.fail("", "steps", "the plan has %d steps, above max_steps (%d): use fewer, or for_each for calls that repeat", n, l.Limits.MaxSteps)
	}
	need, left := l.need(), l.left()
	least, expected := need.least.usage(l.Price), need.expected.usage(l.Price)
	for _, limit := range []struct {
		name                  string
		least, expected, left int
	}{
		{"tool calls", least.ToolCalls, expected.ToolCalls, left.ToolCalls},
		{"model calls", least.ModelCalls, expected.ModelCalls, left.ModelCalls},
		{"tokens", least.Tokens, expected.Tokens, left.Tokens},
	} {
		key := "max_" + strings.ReplaceAll(limit.name, " ", "_")
		if limit.least > limit.left {
			l.fail("", "steps", "the plan needs at least %d %s, but %s leaves %d: do less, or raise the limit", limit.least, limit.name, key, limit.left)
		} else if limit.expected > limit.left {
			l.warn("", "steps", "the plan may need %d %s, but %s leaves %d, so the run may stop early", limit.expected, limit.name, key, limit.left)
		}
	}
	if least.CostUSD > left.CostUSD {
		l.fail("", "steps", "the plan costs at least $%.6f, but max_cost_usd leaves $%.6f: do less, or raise the limit", least.CostUSD, left.CostUSD)
	}
}
