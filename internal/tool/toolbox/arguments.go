package toolbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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

// templateHole matches an expression in a template, or the start of one that has braces of its own.
var templateHole = regexp.MustCompile(`\$\{[^}]*`)

// checkArguments finds misspelt arguments. With one, a rule would deny every call or none,
// a once key would refuse every call, and a summary would never be shown.
func (o *opener) checkArguments(box *Box, catalog plan.Catalog) {
	check := func(spec plan.Tool, source string, key ...string) {
		if source == "" {
			return
		}
		listed := listedArguments(spec.Input)
		for _, match := range argumentRead.FindAllStringSubmatch(source, -1) {
			if name := match[1]; len(listed) > 0 && name != "" && match[2] == "" && !slices.Contains(listed, name) {
				o.fault(key, "the tool's input has no argument %s: %s", name, suggest(spec.Name, name, listed))
				return
			}
		}
	}
	for i, rule := range o.config.Rules {
		for field, source := range map[string]string{"deny": rule.Deny, "allow": rule.Allow, "when": rule.When} {
			check(catalog[rule.Tool], source, "rules", fmt.Sprintf("[%d]", i), field)
		}
	}
	for _, e := range box.tools {
		spec := e.Spec()
		check(spec, strings.Join(templateHole.FindAllString(spec.Summary, -1), " "), append(slices.Clip(e.key), "summary")...)
		if spec.Once != nil {
			check(spec, spec.Once.Key, append(slices.Clip(e.key), "once", "key")...)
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
