package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

// Bind returns a copy of p in which every var's Default is its value for this run.
// A missing required var or an unknown one is an error (Findings).
func (p *Plan) Bind(vars map[string]json.RawMessage) (*Plan, error) {
	bound := *p
	bound.Steps, bound.Vars = append([]Step{}, p.Steps...), maps.Clone(p.Vars)
	var findings Findings
	fault := func(name, message string) {
		findings = append(findings, Finding{Field: "vars." + name, Message: message})
	}
	for _, name := range sortedKeys(vars) {
		if _, ok := p.Vars[name]; !ok {
			fault(name, "the plan has no such var"+suggest(name, "vars", sortedKeys(p.Vars)))
		}
	}
	for _, name := range sortedKeys(p.Vars) {
		v := p.Vars[name]
		if len(vars[name]) > 0 {
			var err error
			if v.Default, err = convertVar(vars[name], v.Default); err != nil {
				fault(name, err.Error())
			}
			bound.Vars[name] = v
		} else if len(v.Default) == 0 {
			fault(name, strings.TrimSuffix(fmt.Sprintf("is required: give it a value, as with --var %s=VALUE. %s", name, v.Description), ". "))
		}
	}
	if findings == nil && len(vars) > 0 {
		findings = bound.checkSize()
	}
	if findings != nil {
		return nil, findings
	}
	return &bound, nil
}

// convertVar gives a value the type of its var's default, where a command line
// could not have told them apart.
func convertVar(given, fallback json.RawMessage) (json.RawMessage, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, given); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	given = compact.Bytes()
	have, want := rawType(given), rawType(fallback)
	switch {
	case have == want || have == "null" || want == "null":
		return given, nil
	case want == "string" && (have == "number" || have == "boolean"):
		return appendString(nil, string(given)), nil
	case have == "string":
		var text string
		compact = bytes.Buffer{}
		if json.Unmarshal(given, &text) == nil && json.Compact(&compact, []byte(text)) == nil && rawType(compact.Bytes()) == want {
			return compact.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("must be %s, like its default %s, not %s", typeWords(want), excerpt(string(fallback)), excerpt(string(given)))
}

// rawType names the type of valid JSON. Nothing at all counts as null.
func rawType(data json.RawMessage) string {
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return "null"
	}
	switch data[0] {
	case 'n':
		return "null"
	case 't', 'f':
		return "boolean"
	case '"':
		return "string"
	case '[':
		return "array"
	case '{':
		return "object"
	}
	return "number"
}
