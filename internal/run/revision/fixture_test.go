package revision

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

var tools = plan.Catalog{
	"look":   {Name: "look", Effect: plan.Read},
	"charge": {Name: "charge", Effect: plan.Write},
	"mail":   {Name: "mail"},
}

// The steps that the tables share. Each is the inside of a YAML flow mapping.
const (
	order  = `id: order, tool: look, args: {what: order}`
	stock  = `id: stock, tool: look, args: {what: "${order.item}"}`
	policy = `id: policy, tool: look, args: {what: policy}`
	charge = `id: charge, tool: charge, args: {amount: 100, currency: EUR}`
	less   = `id: charge, tool: charge, args: {amount: 40, currency: EUR}`
	notify = `id: notify, tool: mail, args: {text: paid}`
	each   = `id: each, for_each: order.people, max_items: 5, tool: mail, args: {to: "${item}"}`
	body   = `id: loop, for_each: order.people, max_items: 5, steps: [{id: who, tool: look, args: {what: "${item}"}}, {id: bill, tool: charge, args: {to: "${who.id}"}}]`

	alone = `, independent: true`
	told  = `claims: [{id: told, text: The customer knows}]`
)

// lines are a plan: its steps, and any other keys of its own.
type lines []string

func (l lines) plan(t *testing.T) *plan.Plan {
	t.Helper()
	var keys, steps []string
	for _, line := range l {
		if strings.HasPrefix(line, "id: ") {
			steps = append(steps, "{"+line+"}")
		} else {
			keys = append(keys, line)
		}
	}
	text := strings.Join(append(keys, "goal: Settle up.", "steps: ["+strings.Join(steps, ", ")+"]"), "\n")
	p, _, err := plan.Parse([]byte(text), tools)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return p
}

func (l lines) version(t *testing.T) Version {
	t.Helper()
	p := l.plan(t)
	return Version{Plan: p, WriteTools: WriteTools(p.Steps, tools)}
}

// progressOf reads "order:done each:failed:resumable".
func progressOf(text string) Progress {
	var states []wire.StepState
	for _, field := range strings.Fields(text) {
		parts := strings.Split(field, ":")
		states = append(states, wire.StepState{
			ID: parts[0], Status: plan.Status(parts[1]), Member: strings.Contains(parts[0], "["),
			Resumable: strings.Contains(field, ":resumable"), Passed: strings.Contains(field, ":passed"),
		})
	}
	return NewProgress(states)
}

func ids(steps []plan.Step) string {
	var names []string
	for _, step := range steps {
		names = append(names, step.ID)
	}
	return strings.Join(names, " ")
}

// checkReason wants no reason if want is empty, and otherwise one that holds it.
func checkReason(t *testing.T, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("the reason is %q, want %q", got, want)
	}
}
