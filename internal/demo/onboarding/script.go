package onboarding

import (
	_ "embed"
	"regexp"

	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/plan"
)

const (
	// Goal is what Script plans for.
	Goal = "Onboard the new data analyst, employee E204."
	// ManagerAnswer is one answer to the question that the plan asks.
	ManagerAnswer = "sql"
)

//go:embed plans.yaml
var plans []byte

var knownGoal = regexp.MustCompile(`(?i)\bonboard\b[^\n]*\bE204\b`)

// Script stands in for a model, for Goal. It decides from the task and the
// prompt alone.
func Script(r scripted.Request) scripted.Reply {
	if !knownGoal.MatchString(r.Text()) {
		return playbook.Unknown(Goal)
	}
	book, p := playbook.Must[playbook.Book](plans), playbook.Prompt(r.Text())
	switch {
	case r.Task == "plan":
		return book.Propose("usual", p, "IT, facilities and training work side by side.")
	case r.Task == "review":
		return playbook.Keep()
	case p.Status("other_stock") == plan.Unexpected:
		return playbook.Unreachable("neither laptop is in stock.")
	case p.Status("stock") == plan.Unexpected:
		return book.Propose("other_laptop", p, "the usual laptop is out of stock, so order the alternative. The other steps stay as they are.")
	}
	return book.Propose("usual", p, "a script cannot read feedback or errors, so it offers the remaining steps again.")
}
