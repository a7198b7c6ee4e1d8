package planner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// A Decision is the planner's reply.
type Decision struct {
	// Decision is one of wire's, such as wire.DecisionPlan.
	Decision string
	Reason   string
	// Query is set for wire.DecisionTools.
	Query string
	// Plan is set for wire.DecisionPlan. The caller sets its goal and vars. Its Claims are nil only if the reply left
	// them out.
	Plan *plan.Plan
	// Script is set if the reply was a script, and Program if that compiled.
	Script  string
	Program *script.Program
}

// Check reports a decision that the task does not allow.
func (d Decision) Check(task string) plan.Findings {
	if task == wire.TaskPlan && d.Decision == wire.DecisionKeep {
		return fault("", "there is no plan to keep yet: write the script")
	}
	return nil
}

// Parse reads the planner's reply: a script, or a plan or decision in JSON. With findings, which
// are fit to send back to the model, the decision has only its Script. It does not lint the plan.
func Parse(content string, run script.Context) (Decision, plan.Findings) {
	source := scriptIn(content)
	program, findings := script.Compile(source, run)
	if isJSON(content, source, findings) {
		return parseJSON(content, run.Tools)
	}
	if findings != nil {
		return Decision{Script: source}, findings
	}
	d := Decision{Decision: cmp.Or(program.Decision, wire.DecisionPlan), Reason: program.Reason, Plan: program.Plan, Script: source, Program: &program}
	if d.Decision == wire.DecisionTools {
		d.Query = d.Reason
	}
	return d, nil
}

var (
	// A fence's closing line is not indented, unlike one in a string of the script.
	fence   = regexp.MustCompile("(?ms)^[ \t]*```[ \t]*(\\w*)[ \t]*\r?\n(.*?)(?:^```[ \t]*\r?$|```\\s*\\z|\\z)")
	jsonKey = regexp.MustCompile(`"(decision|steps)"\s*:`)
)

// scriptIn takes reasoning, prose and a fence off a reply. A reply that is a script
// as it stands is left alone, since its strings may hold fences.
func scriptIn(content string) string {
	content = strings.TrimPrefix(withoutThinking(content), "\uFEFF")
	blocks := fence.FindAllStringSubmatch(content, -1)
	if _, faults := syntax.Parse(content); faults == nil || blocks == nil {
		return content
	}
	if first, last := strings.Index(content, "\n"), strings.LastIndex(content, "```"); strings.HasPrefix(content, "```") && last > first {
		if _, faults := syntax.Parse(content[first+1 : last]); faults == nil {
			return content[first+1 : last]
		}
	}
	code := slices.IndexFunc(blocks, func(m []string) bool { return strings.HasPrefix(strings.ToLower(m[1]), "py") })
	return blocks[max(code, 0)][2]
}

// isJSON tells a reply in JSON, which may have prose around it, from a script.
func isJSON(content, source string, faults plan.Findings) bool {
	_, syntaxFaults := syntax.Parse(source)
	return strings.HasPrefix(strings.TrimSpace(source), "{") || faults != nil && syntaxFaults != nil && jsonKey.MatchString(content)
}
