package script

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/plan"
)

// answerName stands for the answer among a loop's variables. No script can spell it.
const answerName = "the answer"

// directives are the functions that tell the run something. Each stands on a line of its own.
var directives = []string{"answer", "print", "more", "gap", "decline", "unreachable", "keep", "find_tools", "exit", "quit"}

// evaluate compiles an expression that stands alone.
func (c *compiler) evaluate(x *syntax.Expr) (leaves value) {
	if x.Kind == syntax.Choice {
		line := func(x *syntax.Expr) []*syntax.Stmt { return []*syntax.Stmt{{Line: x.Line, X: x}} }
		return c.branch(&syntax.Stmt{Line: x.Line, X: x.Args[0], Body: line(x.Args[1]), Else: line(x.Args[2])}, true)
	}
	if name, method, ok := changedList(x); ok && c.toolOf(x) == "" {
		c.changeList(name, method, x)
		return no
	}
	if x.Kind != syntax.Call || x.Args[0].Kind != syntax.Name || !slices.Contains(directives, x.Args[0].Text) {
		c.expr(x)
		return no
	}
	switch name := x.Args[0].Text; name {
	case "answer", "print":
		c.program.answerLine = c.line
		c.contribute(contribution{value: c.message(x)}, answerName)
	case "more":
		c.program.Plan.Open = true
	case "gap":
		if v := c.message(x); v.isText() && c.guard == nil && c.loop == nil {
			c.program.Plan.Gaps = append(c.program.Plan.Gaps, v.text())
		} else {
			c.add(plan.Step{Gap: c.skipSafe(asText(v), "text").template()}, "gap")
		}
	case "decline":
		c.end(plan.EndDeclined, x)
	case "unreachable":
		c.end(plan.EndUnreachable, x)
	case "keep":
		c.decide(Keep, "")
	case "find_tools":
		query := c.message(x)
		if !query.isText() {
			refuse(`give find_tools a few words, as in find_tools("refund an order")`)
		}
		c.decide(FindTools, query.text())
	default:
		if args := x.Args[1:]; len(args) > 0 && (args[0].Kind != syntax.Constant || args[0].Text != "0") {
			refuse(`%s ends the run as a success, so it takes no code or message: write decline("why") or unreachable("why")`, name)
		}
		return c.exit(name)
	}
	return no
}

func (c *compiler) exit(name string) (leaves value) {
	if c.loop != nil {
		refuse("%s is not allowed in a loop: pick the items before the loop, as in first = next((x for x in xs if x.ok), None)", name)
	}
	return yes
}

// message joins the arguments of answer and its like, as print does.
func (c *compiler) message(call *syntax.Expr) value {
	var parts []value
	for i, x := range call.Args[1:] {
		if i > 0 && call.Keywords[i] != "" {
			refuse("%s takes one text, and no %s", call.Args[0].Text, call.Keywords[i])
		}
		parts = append(parts, str(" "), c.expr(x))
	}
	switch len(parts) {
	case 0:
		return str("")
	case 2:
		return parts[1]
	}
	return c.folder.fold(interpolate(parts[1:]))
}

func (c *compiler) decide(decision, reason string) {
	if c.guard != nil || c.loop != nil {
		refuse("this call must be the whole script, and cannot be in an if or a for")
	}
	c.program.Decision, c.program.Reason = decision, reason
}

// end compiles decline or unreachable: a decision if nothing comes before it, and otherwise a step.
func (c *compiler) end(how string, call *syntax.Expr) {
	reason := c.message(call)
	switch {
	case c.loop != nil:
		refuse(`%s ends the whole run, so it cannot be in a loop: write gap("what") or continue there`, call.Args[0].Text)
	case reason.isText() && strings.TrimSpace(reason.text()) == "":
		refuse(`say why, as in %s("the order is past its returns period")`, call.Args[0].Text)
	case reason.isText() && c.guard == nil && len(c.steps) == 0:
		c.decide(how, reason.text())
	default:
		c.add(plan.Step{End: how, Reason: c.skipSafe(asText(reason), "reason").template()}, call.Args[0].Text)
	}
}

// finish completes the program, once every statement is compiled.
func (c *compiler) finish() {
	p := c.program.Plan
	if v, ok := c.variables["answer"]; ok && v.readable() && len(c.answers) == 0 {
		c.answers = []contribution{{value: v.value}}
	}
	p.Steps, p.Answer = c.steps, c.answer()
	c.markUnconditionalWrites(p.Steps)
	switch {
	case c.program.Decision == Keep && len(p.Steps) > 0:
		refuse("keep() must be the whole script: leave it out to change the plan")
	case c.program.Decision != "":
		c.program.Plan = nil
	case len(c.findings) == 0 && len(p.Steps) == 0 && p.Answer == "" && !p.Open && len(p.Gaps) == 0 && c.Earlier == nil:
		refuse(`the script calls no tool and gives no answer: call the tools that the goal needs, and end with answer("…")`)
	case len(p.Steps) == 0 && p.Answer == "" && len(p.Gaps) > 0:
		p.Answer = str(strings.Join(p.Gaps, "\n")).template()
	}
}

// answer returns the template of the answer: one line for each call of answer that is reached.
func (c *compiler) answer() string {
	switch all := c.answers; {
	case len(all) == 0:
		return ""
	case len(all) == 1 && all[0].guard == nil && !all[0].spread:
		return all[0].value.template()
	case len(all) == 2 && !all[0].spread && !all[1].spread && all[0].guard != nil && all[1].guard != nil &&
		all[0].guard.outer == nil && all[1].guard.outer == nil && all[1].guard.condition.is(not(all[0].guard.condition)):
		return choice(all[0].guard.condition, all[0].value, all[1].value).template()
	}
	for i, line := range c.answers {
		if !line.spread {
			c.answers[i].value = asText(line.value)
		}
	}
	return gather(c.answers, nil).method("join", aText, str("\n")).template()
}

// markUnconditionalWrites sets `when: true` on each write below a conditional one.
// Lint warns of such a write in a plan file, where it may be a slip. In a script it is plain to see.
func (c *compiler) markUnconditionalWrites(steps []plan.Step) {
	conditional := false
	for i := range steps {
		step := &steps[i]
		if c.markUnconditionalWrites(step.Steps); !c.writes(*step) {
			continue
		}
		if step.When != "" {
			conditional = true
		} else if conditional {
			step.When = "true"
		}
	}
}

func (c *compiler) writes(step plan.Step) bool {
	return step.Tool != "" && c.Tools[step.Tool].Writes() || slices.ContainsFunc(step.Steps, c.writes)
}
