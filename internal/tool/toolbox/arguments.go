package toolbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// placeholderSchema returns an input schema that requires the placeholders of
// an endpoint's URL and allows any other argument. It is nil if there are none.
func placeholderSchema(h *config.HTTP) json.RawMessage {
	if h == nil {
		return nil
	}
	properties := map[string]struct{}{}
	for _, name := range h.Endpoint().Placeholders() {
		properties[name] = struct{}{}
	}
	if len(properties) == 0 {
		return nil
	}
	return rawjson.MustEncode(struct {
		Type       string              `json:"type"`
		Properties map[string]struct{} `json:"properties"`
		Required   []string            `json:"required"`
		Additional bool                `json:"additionalProperties"`
	}{"object", properties, slices.Sorted(maps.Keys(properties)), true})
}

// argumentRead captures the name in args.name, and the bracket if it is a
// method's. It steps over strings, and over has(args.name), which reads no value.
var argumentRead = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\bhas\(\s*args\.\w+\s*\)|\.args\b|\bargs\.(\w+)(\s*\()?`)

// checkRuleArguments finds misspelt arguments, with which a rule would deny
// every call or none.
func (o *opener) checkRuleArguments(catalog plan.Catalog) {
	for i, rule := range o.config.Rules {
		listed := listedArguments(catalog[rule.Tool].Input)
		for _, match := range argumentRead.FindAllStringSubmatch(rule.Deny, -1) {
			if name := match[1]; len(listed) > 0 && name != "" && match[2] == "" && !slices.Contains(listed, name) {
				o.fault([]string{"rules", fmt.Sprintf("[%d]", i), "deny"}, "the tool's input has no argument %s: %s", name, suggest(rule.Tool, name, listed))
				break
			}
		}
	}
}

// listedArguments returns nil unless a schema's properties are all that it names.
func listedArguments(schema json.RawMessage) []string {
	var keywords, properties map[string]json.RawMessage
	if json.Unmarshal(schema, &keywords) != nil || json.Unmarshal(keywords["properties"], &properties) != nil {
		return nil
	}
	for _, more := range []string{"additionalProperties", "patternProperties", "dependentSchemas", "allOf", "anyOf", "oneOf", "if", "$ref"} {
		if value := keywords[more]; value != nil && string(value) != "false" {
			return nil
		}
	}
	return slices.Collect(maps.Keys(properties))
}
