package planner

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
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
		message := `the reply must be a script, or one JSON object such as {"decision":"plan","steps":[…]}`
		if err != nil {
			message += ": " + err.Error()
		}
		return Decision{}, fault("", message)
	}
	keys := withoutEmpty(rawjson.Members(data))
	if findings := checkKeys(keys); findings != nil {
		return Decision{}, findings
	}
	d := Decision{
		Decision: strings.ToLower(strings.TrimSpace(text(rawjson.Lookup(keys, "decision")))),
		Reason:   textOrJSON(rawjson.Lookup(keys, "reason")),
	}
	var findings plan.Findings
	switch d.Decision {
	case wire.DecisionPlan:
		d.Plan, findings = parsePlan(keys, tools)
	case wire.DecisionKeep:
		if len(rawjson.Elements(rawjson.Lookup(keys, "steps"))) > 0 {
			findings = fault("steps", `"keep" takes no steps: leave them out, or decide "plan" to change the plan`)
		}
	case wire.DecisionUnreachable, wire.DecisionDeclined:
	case wire.DecisionTools:
		if d.Query = strings.TrimSpace(textOrJSON(rawjson.Lookup(keys, "query"))); d.Query == "" {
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

// withoutEmpty drops the keys that are null or empty text, as models write for a key
// that they have no use for.
func withoutEmpty(keys []rawjson.Member) []rawjson.Member {
	return slices.DeleteFunc(keys, func(m rawjson.Member) bool { return string(m.Value) == "null" || string(m.Value) == `""` })
}

// textOrJSON returns a string's value, and any other value as JSON.
func textOrJSON(v json.RawMessage) string {
	if isString(v) {
		return text(v)
	}
	return string(v)
}

// checkKeys reports a key whose second value would be lost.
func checkKeys(keys []rawjson.Member) plan.Findings {
	seen := map[string]bool{}
	for _, m := range keys {
		if seen[m.Key] && slices.Contains(append([]string{"decision", "steps", "answer"}, planKeys...), m.Key) {
			return fault(m.Key, "is given twice: give it once")
		}
		seen[m.Key] = true
	}
	return nil
}

func parsePlan(keys []rawjson.Member, tools plan.Catalog) (*plan.Plan, plan.Findings) {
	steps, claims := rawjson.Lookup(keys, "steps"), rawjson.Lookup(keys, "claims")
	var findings plan.Findings
	if len(rawjson.Members(rawjson.Lookup(keys, "vars"))) > 0 {
		findings = fault("vars", "a planner may not set vars: write the values into args")
	}
	if len(rawjson.Elements(steps)) == 0 {
		// Steps under another key must not pass for a plan that only answers.
		for _, m := range keys {
			if m.Key != "answer" && m.Key != "steps" && bytes.Contains(m.Value, []byte(`"tool":`)) {
				return nil, append(findings, fault(clip.To(m.Key, 60), `put the steps in a list named "steps", beside "decision"`)...)
			}
		}
	}
	var answer json.RawMessage
	if given := rawjson.Lookup(keys, "answer"); given != nil {
		answer = rawjson.Quote(textOrJSON(given))
	}
	if steps == nil {
		if answer == nil {
			return nil, append(findings, fault("steps", "is missing: give the steps, or an answer if none are needed")...)
		}
		steps = rawjson.Array()
	}
	steps = tidySteps(steps, 0, &findings)
	parts := []rawjson.Member{rawjson.Pair("steps", steps), rawjson.Pair("answer", answer)}
	for _, key := range planKeys {
		parts = append(parts, rawjson.Pair(key, rawjson.Lookup(keys, key)))
	}
	p, _, err := plan.Parse(rawjson.Object(parts...), tools)
	more, _ := errors.AsType[plan.Findings](err)
	for _, finding := range more {
		finding.Line = 0 // The model never saw the text that was parsed.
		findings = append(findings, finding)
	}
	if findings != nil {
		return nil, findings
	}
	if claims != nil && p.Claims == nil {
		p.Claims = []plan.Claim{}
	}
	if rawjson.Lookup(keys, "gaps") != nil && p.Gaps == nil {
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
	list := rawjson.Elements(steps)
	for i, step := range list {
		if !isObject(step) {
			continue
		}
		keys := withoutEmpty(rawjson.Members(step))
		for j, m := range keys {
			switch {
			case m.Key == "args" && isString(m.Value):
				args := compact([]byte(text(m.Value)))
				if !isObject(args) && string(args) != "null" {
					*findings = append(*findings, plan.Finding{
						Step: text(rawjson.Lookup(keys, "id")), Field: "args", Message: `must be a JSON object, such as {"name":"value"}`,
					})
				}
				if keys[j].Value = nil; isObject(args) {
					keys[j].Value = args
				}
			case m.Key == "poll" && isObject(m.Value) && len(withoutEmpty(rawjson.Members(m.Value))) == 0:
				keys[j].Value = nil
			case m.Key == "steps" && string(m.Value) == "[]":
				keys[j].Value = nil
			case m.Key == "steps":
				keys[j].Value = tidySteps(m.Value, depth+1, findings)
			}
		}
		list[i] = rawjson.Object(keys...)
	}
	return rawjson.Array(list...)
}
