package shop

import (
	"bytes"
	_ "embed"
	"regexp"

	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/plan"
)

// The goals that Script plans for.
const (
	KettleGoal  = "Replace the broken kettle from order 1042."
	ToasterGoal = "Replace the broken toaster from order 1090."
	BlenderGoal = "Replace the broken blender from order 1077."
	LampGoal    = "Replace the broken lamp from order 1003."
	RefundsGoal = "Refund everybody who was charged twice, and tell them."
)

//go:embed plans.yaml
var plans []byte

var (
	replaceGoal = regexp.MustCompile(`(?i)\breplace\b[^\n]*?\border\s*#?(1042|1090|1077|1003)\b`)
	refundsGoal = regexp.MustCompile(`(?i)\brefund every(body|one) who was charged twice\b`)
)

// Script stands in for a model, for the goals of replacing one of the shop's
// orders and of refunding the double charges. It decides from the task and the prompt alone.
func Script(r scripted.Request) scripted.Reply {
	goal := replaceGoal.FindStringSubmatch(r.Text())
	if goal == nil && refundsGoal.MatchString(r.Text()) {
		return planRefunds(r.Task)
	}
	if goal == nil {
		return playbook.Unknown(KettleGoal)
	}
	book := playbook.Must[playbook.Book](bytes.ReplaceAll(plans, []byte("ORDER"), []byte(goal[1])))
	p := playbook.Prompt(r.Text())
	switch r.Task {
	case "plan":
		return book.Propose("replace", p, "check the order, the policy and the stock, then ship a new one and say so.")
	case "review":
		if p.Shows("recalled", "true") && p.Mentions("ship") && p.Status("ship") == plan.Pending {
			return book.Propose("recalled", p, recallReason)
		}
		return playbook.Keep()
	}
	return replan(book, p)
}

func planRefunds(task string) scripted.Reply {
	switch task {
	case "plan":
		return playbook.Whole(playbook.Must[playbook.Book](plans)["charged_twice"], "find the double charges, then refund each and say so.")
	case "review":
		return playbook.Keep()
	}
	return playbook.Unreachable("a script cannot read feedback or errors, and has no other plan for the refunds.")
}

const recallReason = "it is in stock but recalled, so refund it and warn the customer."

func replan(book playbook.Book, p playbook.Prompt) scripted.Reply {
	const retry = "try the step that failed again."
	failed := func(step string) bool { return p.Status(step) == plan.Failed }
	switch {
	case p.Status("order") == plan.Unexpected:
		return playbook.Unreachable("the order is past the 30 days for returns, so it can be neither replaced nor refunded.")
	case p.Status("refund") == plan.Unexpected || p.Status("ship") == plan.Unexpected || p.Status("mail") == plan.Unexpected:
		return playbook.Unreachable("a write did not do what was expected, and the script has no plan for that.")
	case p.Status("ship") == plan.Done:
		return book.Propose("replace", p, "the replacement has shipped, so only the email is left.")
	case p.Shows("recalled", "true"):
		return book.Propose("recalled", p, recallReason)
	case p.Shows("in_stock", "0"):
		return book.Propose("sold_out", p, "it is out of stock, so refund it and say why.")
	case failed("ship"):
		return book.Propose("refund", p, "it could not be shipped, so refund it.")
	case p.Status("refund") != plan.Pending:
		return book.Propose("refund", p, "go on with the refund.")
	case failed("order") || failed("policy") || failed("stock"):
		if p.Mentions("refund") {
			return book.Propose("refund", p, retry)
		}
		return book.Propose("replace", p, retry)
	case p.Mentions("refund"):
		return book.Propose("replace", p, "a script cannot read feedback, so it offers the other remedy, a replacement.")
	}
	return book.Propose("refund", p, "a script cannot read feedback, so it offers the other remedy, a refund.")
}
