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

var (
	stepLabel     = regexp.MustCompile(`\bstep (\w+(?:\[\d+\](?:\.(\w+))?)?) \(([^()\s]+)\)`)
	failedExpect  = regexp.MustCompile("(?s)(?:gave an unexpected result: )?expect `([^`]*)` is false(?:: result is (.*))?$")
	resultField   = regexp.MustCompile(`\bresult\.([\w.]+\w|\w)`)
	openClaim     = regexp.MustCompile(`^claim \S+ has no done step behind it: (.*)`)
	droppedClaim  = regexp.MustCompile(`^claim \S+ was dropped or reworded without a person's approval: (.*)`)
	limitReached  = regexp.MustCompile(`\bmax_(replans|tool_calls|model_calls|time) \(([^)]+)\) is (?:reached|used up)`)
	limitsInWords = map[string]string{
		"replans": "the plan has been changed as often as is allowed (%s)", "tool_calls": "the run has made as many tool calls as are allowed (%s)",
		"model_calls": "the run has asked the model as often as is allowed (%s)", "time": "the run has used all the time that is allowed (%s)",
	}
	prefixes = strings.NewReplacer("the planner found the goal unreachable: ", "the goal cannot be reached: ")
)

// Plain rewrites a reason, a gap or an error. Whatever it does not know stays as it is.
func (w Wording) Plain(message string) string {
	message = openClaim.ReplaceAllString(message, `not done: “$1”`)
	message = droppedClaim.ReplaceAllString(message, `not done, and dropped from the plan with nobody's approval: “$1”`)
	message = replace(failedExpect, prefixes.Replace(message), func(m []string) string { return "did not give what the plan counted on" + facts(m[1], m[2]) })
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

// facts gives the values of a result that a check looked at.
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
