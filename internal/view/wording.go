package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/tidwall/gjson"
)

var labels = map[string]string{
	"awaiting_approval": "Needs approval", "awaiting_answer": "Needs an answer", "partial": "Partly done", "unreachable": "Cannot be done",
	"pending": "Not started", "unknown": "Outcome unknown",
}

// Label puts the status of a run, a step or a write in words.
func Label(status any) string {
	name := Text(fmt.Sprint(status))
	if words, ok := labels[name]; ok || name == "" {
		return words
	}
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
}

// A Wording puts a run's messages into the words of somebody who has not read its plan. It maps the ids of steps to
// their titles. The messages themselves name steps, limits and expressions, as the planner and programs need those,
// and are stored so in histories.
type Wording map[string]string

// Add takes the titles of some steps.
func (w Wording) Add(steps []plan.Step) {
	for _, step := range steps {
		if step.Title != "" {
			w[step.ID] = step.Title
		}
		w.Add(step.Steps)
	}
}

// The patterns for claims also match the wording that earlier releases stored in histories.
var (
	stepLabel     = regexp.MustCompile(`\bstep (\w+(?:\[\d+\](?:\.(\w+))?)?) \(([^()\s]+)\)`)
	failedExpect  = regexp.MustCompile("(?s)(?:gave an unexpected result: )?expect `([^`]*)` is false(?:: result is (.*))?$")
	resultField   = regexp.MustCompile(`\bresult\.([\w.]+\w|\w)`)
	openClaim     = regexp.MustCompile(`^claim (?:not met: "(.*)" \(no completed step supports the claim \S+\)$|\S+ has no done step behind it: (.*))`)
	droppedClaim  = regexp.MustCompile(`^claim (?:not met: "(.*)" \(the claim \S+ was dropped or reworded without a person's approval\)$|\S+ was dropped or reworded without a person's approval: (.*))`)
	limitReached  = regexp.MustCompile(`\bmax_(replans|tool_calls|model_calls|time) \(([^)]+)\) is (?:reached|used up)`)
	limitsInWords = map[string]string{
		"replans": "the run has reached its limit on plan revisions (%s)", "tool_calls": "the run has reached its limit on tool calls (%s)",
		"model_calls": "the run has reached its limit on model calls (%s)", "time": "the run has reached its time limit (%s)",
	}
	prefixes = strings.NewReplacer("the planner found the goal unreachable: ", "the goal cannot be reached: ")
)

// Plain rewrites a reason, a gap or an error. Whatever it does not know stays as it is.
func (w Wording) Plain(message string) string {
	message = openClaim.ReplaceAllString(message, `not done: “${1}${2}”. No completed step shows that this happened.`)
	message = droppedClaim.ReplaceAllString(message, `not done: “${1}${2}”. It was dropped from the plan, or reworded, without a person's approval.`)
	message = replace(failedExpect, prefixes.Replace(message), func(m []string) string { return "did not return what the plan expected" + facts(m[1], m[2]) })
	message = replace(limitReached, message, func(m []string) string { return fmt.Sprintf(limitsInWords[m[1]], m[2]) })
	return replace(stepLabel, message, func(m []string) string {
		group, _, inLoop := strings.Cut(m[1], "[")
		title := w[cmp.Or(m[2], group)]
		if title == "" {
			return m[0]
		} else if inLoop {
			return fmt.Sprintf("“%s” (%s)", title, m[1])
		}
		return "“" + title + "”"
	})
}

func replace(pattern *regexp.Regexp, text string, with func(match []string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(whole string) string { return with(pattern.FindStringSubmatch(whole)) })
}

// facts returns the fields of a result that a check reads, as in " (status is 404)".
func facts(check, result string) string {
	var seen []string
	for _, field := range resultField.FindAllStringSubmatch(check, -1) {
		value := gjson.Get(result, field[1])
		if fact := strings.ReplaceAll(field[1], "_", " ") + " is " + value.Raw; value.Exists() && value.Type != gjson.JSON && !slices.Contains(seen, fact) {
			seen = append(seen, fact)
		}
	}
	if seen == nil {
		return ""
	}
	return " (" + strings.Join(seen, ", ") + ")"
}
