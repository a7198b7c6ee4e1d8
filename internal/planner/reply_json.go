package planner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// maxBodyDepth bounds the bodies that are tidied. plan.Parse judges the rest.
const maxBodyDepth = 4

// planKeys are those that a reply shares with a plan file, beside steps and answer.
var planKeys = []string{"claims", "open", "intent", "files", "gaps"}

// parseJSON reads a plan or a decision in JSON. Like the claims, the gaps are nil only if the reply left them out.
func parseJSON(content string, tools plan.Catalog) (Decision, plan.Findings) {
	data, err := model.ExtractJSON(content)
	if data = compact(data); err != nil || !isObject(data) {
		return Decision{}, notJSON(err)
	}
	keys := present(members(data))
	if findings := checkKeys(keys); findings != nil {
		return Decision{}, findings
	}
	d := Decision{
		Decision: strings.ToLower(strings.TrimSpace(text(lookup(keys, "decision")))),
		Reason:   prose(lookup(keys, "reason")),
	}
	var findings plan.Findings
	switch d.Decision {
	case DecidePlan:
		d.Plan, findings = parsePlan(keys, tools)
	case DecideKeep:
		if len(elements(lookup(keys, "steps"))) > 0 {
			findings = fault("steps", `"keep" takes no steps: leave them out, or decide "plan" to change the plan`)
		}
	case DecideUnreachable, DecideDeclined:
	case DecideTools:
		if d.Query = strings.TrimSpace(prose(lookup(keys, "query"))); d.Query == "" {
			findings = fault("query", "is missing: say in a few words which tools you need")
		}
	case "":
		findings = fault("decision", `is missing: give "plan", "keep", "declined" or "unreachable"`)
	default:
		findings = fault("decision", fmt.Sprintf(`%q is not a decision: give "plan", "keep", "declined" or "unreachable"`, clip.To(d.Decision, 60)))
	}
	if findings != nil {
		return Decision{}, findings
	}
	return d, nil
}

func fault(field, message string) plan.Findings {
	return plan.Findings{{Field: field, Message: message}}
}

func notJSON(cause error) plan.Findings {
	message := `the reply must be a script, or one JSON object such as {"decision":"plan","steps":[…]}`
	if cause != nil {
		message += ": " + cause.Error()
	}
	return fault("", message)
}

// present drops the keys that are null or empty text, as models write for a key
// that they have no use for.
func present(keys []member) []member {
	return slices.DeleteFunc(keys, func(m member) bool { return string(m.value) == "null" || string(m.value) == `""` })
}

// prose returns a string's value, and any other value as JSON.
func prose(v json.RawMessage) string {
	if isString(v) {
		return text(v)
	}
	return string(v)
}

// checkKeys reports a key whose second value would be lost.
func checkKeys(keys []member) plan.Findings {
	seen := map[string]bool{}
	for _, m := range keys {
		if seen[m.key] && slices.Contains(append([]string{"decision", "steps", "answer"}, planKeys...), m.key) {
			return fault(m.key, "is given twice: give it once")
		}
		seen[m.key] = true
	}
	return nil
}

func parsePlan(keys []member, tools plan.Catalog) (*plan.Plan, plan.Findings) {
	steps, claims := lookup(keys, "steps"), lookup(keys, "claims")
	var findings plan.Findings
	if len(members(lookup(keys, "vars"))) > 0 {
		findings = fault("vars", "a planner may not set vars: write the values into args")
	}
	if len(elements(steps)) == 0 {
		// Steps under another key must not pass for a plan that only answers.
		for _, m := range keys {
			if m.key != "answer" && m.key != "steps" && bytes.Contains(m.value, []byte(`"tool":`)) {
				return nil, append(findings, fault(clip.To(m.key, 60), `put the steps in a list named "steps", beside "decision"`)...)
			}
		}
	}
	var answer json.RawMessage
	if given := lookup(keys, "answer"); given != nil {
		answer = quote(prose(given))
	}
	if steps == nil {
		if answer == nil {
			return nil, append(findings, fault("steps", "is missing: give the steps, or an answer if none are needed")...)
		}
		steps = array()
	}
	steps = tidySteps(steps, 0, &findings)
	parts := []member{{"steps", steps}, {"answer", answer}}
	for _, key := range planKeys {
		parts = append(parts, member{key, lookup(keys, key)})
	}
	p, _, err := plan.Parse(object(parts...), tools)
	if err != nil {
		var more plan.Findings
		if !errors.As(err, &more) {
			more = fault("", err.Error())
		}
		for _, finding := range more {
			finding.Line = 0 // The model never saw the text that was parsed.
			findings = append(findings, finding)
		}
	}
	if findings != nil {
		return nil, findings
	}
	if claims != nil && p.Claims == nil {
		p.Claims = []plan.Claim{}
	}
	if lookup(keys, "gaps") != nil && p.Gaps == nil {
		p.Gaps = []string{}
	}
	return p, nil
}

// tidySteps rewrites a reply's steps as a plan file has them. What it does not
// understand it leaves for plan.Parse to report.
func tidySteps(steps json.RawMessage, depth int, findings *plan.Findings) json.RawMessage {
	if !isArray(steps) || depth > maxBodyDepth {
		return steps
	}
	list := elements(steps)
	for i, step := range list {
		if !isObject(step) {
			continue
		}
		keys := present(members(step))
		for j, m := range keys {
			switch {
			case m.key == "args" && isString(m.value):
				args := compact([]byte(text(m.value)))
				if !isObject(args) && string(args) != "null" {
					*findings = append(*findings, plan.Finding{
						Step: text(lookup(keys, "id")), Field: "args", Message: `must be a JSON object, such as {"name":"value"}`,
					})
				}
				if keys[j].value = nil; isObject(args) {
					keys[j].value = args
				}
			case m.key == "poll" && isObject(m.value) && len(present(members(m.value))) == 0:
				keys[j].value = nil
			case m.key == "steps" && string(m.value) == "[]":
				keys[j].value = nil
			case m.key == "steps":
				keys[j].value = tidySteps(m.value, depth+1, findings)
			}
		}
		list[i] = object(keys...)
	}
	return array(list...)
}
