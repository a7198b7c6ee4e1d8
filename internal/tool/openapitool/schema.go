package openapitool

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/planward/planward/internal/text/rawjson"
)

// In a large spec nearly every type leads to every other, so a schema is cut
// at the greatest depth at which it has no more than maxNodes parts.
const (
	maxDepth = 16
	maxNodes = 400
)

// A converter writes OpenAPI schemas as JSON Schema. Whatever it leaves out
// makes the schema looser, so it never refuses what the API would take.
type converter struct {
	*resolver
	input bool
	depth int
	nodes int
	// open holds the targets of the $refs that led here, and recursive names those that contain themselves.
	open      map[string]bool
	recursive map[string]string
	defs      object
}

// standalone returns a JSON Schema with no reference outside itself.
func (r *resolver) standalone(schema node, input bool) json.RawMessage {
	var root object
	for _, depth := range []int{maxDepth, 8, 6, 4, 3, 2, 1} {
		c := converter{resolver: r, input: input, depth: depth, open: map[string]bool{}, recursive: map[string]string{}, defs: object{}}
		if root = maps.Clone(c.convert(schema, 0)); len(c.defs) > 0 {
			root["$defs"] = c.defs
		}
		if c.nodes <= maxNodes {
			break
		}
	}
	return rawjson.MustEncode(root)
}

// child returns a part of a schema. In a schema that was put together here, a part is a node already, of whichever file.
func child(n node) node {
	if made, ok := n.value.(node); ok {
		return made
	}
	return n
}

func (c *converter) convert(written node, depth int) object {
	c.nodes++
	if depth > c.depth || c.nodes > maxNodes && c.depth > 1 {
		return object{}
	}
	written = child(written)
	s := c.resolve(written)
	if c.open[s.target] {
		if c.recursive[s.target] == "" {
			c.recursive[s.target] = fmt.Sprintf("type%d", len(c.recursive)+1)
		}
		return object{"$ref": "#/$defs/" + c.recursive[s.target]}
	}
	if s.target != "" {
		c.open[s.target] = true
		defer delete(c.open, s.target)
	}
	out := keywords(s)
	c.addParts(out, s, depth+1)
	if s.flag("nullable") || s.flag("x-nullable") || written.flag("nullable") {
		out = nullable(out)
	}
	if name := c.recursive[s.target]; name != "" {
		c.defs[name] = out
	}
	return out
}

func (c *converter) addParts(out object, s node, depth int) {
	fields := s.get("properties")
	hidden := func(name string) bool {
		p := c.resolve(child(fields.get(name)))
		return c.input && p.flag("readOnly") || !c.input && p.flag("writeOnly")
	}
	properties := object{}
	for _, name := range fields.keys() {
		if !hidden(name) {
			properties[name] = c.convert(fields.get(name), depth)
		}
	}
	if len(properties) > 0 {
		out["properties"] = properties
	}
	if required := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(s.texts("required")))), hidden); len(required) > 0 {
		out["required"] = required
	}
	extra := s.get("additionalProperties")
	switch allowed, isFlag := extra.value.(bool); {
	case s.has("patternProperties"):
		out["additionalProperties"] = true
	case isFlag:
		out["additionalProperties"] = allowed
	case extra.value != nil:
		out["additionalProperties"] = c.convert(extra, depth)
	}
	// A list under items is a tuple in some specs and a choice in others, so it says nothing sure.
	if _, single := s.get("items").value.(object); single && !s.has("prefixItems") {
		out["items"] = c.convert(s.get("items"), depth)
	}
	// oneOf becomes anyOf, since branches that were cut short may overlap.
	for _, list := range []struct {
		keyword string
		nodes   []node
	}{{"allOf", s.list("allOf")}, {"anyOf", slices.Concat(s.list("anyOf"), s.list("oneOf"))}} {
		var parts []object
		for _, part := range list.nodes {
			parts = append(parts, c.convert(part, depth))
		}
		if parts != nil {
			out[list.keyword] = parts
		}
	}
}

var (
	jsonTypes = []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	count     = regexp.MustCompile(`^[1-9][0-9]*$`)
)

// keywords returns the keywords of s that hold no schema, without any whose value is of the wrong kind.
func keywords(s node) object {
	out := object{}
	fields, _ := s.value.(object)
	for keyword, value := range fields {
		text, _ := value.(string)
		number, _ := value.(json.Number)
		var keep bool
		switch keyword {
		case "description", "format":
			keep = text != ""
		case "pattern":
			_, err := regexp.Compile(text)
			keep = text != "" && err == nil
		case "const", "default":
			keep = value != nil
		case "enum":
			options, _ := value.([]any)
			keep = len(options) > 0
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
			keep = number != ""
		case "minLength", "minItems":
			keep = count.MatchString(string(number))
		case "maxLength", "maxItems":
			keep = number == "0" || count.MatchString(string(number))
		case "uniqueItems":
			keep = value == true
		}
		if keep {
			out[keyword] = value
		}
	}
	// Before 3.1, an exclusive bound is a flag beside the bound.
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if exclusive, bound := pair[0], pair[1]; s.flag(exclusive) && out[bound] != nil {
			out[exclusive] = out[bound]
			delete(out, bound)
		}
	}
	types := slices.Compact(slices.Sorted(slices.Values(s.texts("type"))))
	switch {
	case len(types) == 0 || slices.ContainsFunc(types, func(t string) bool { return !slices.Contains(jsonTypes, t) }):
	case len(types) == 1:
		out["type"] = types[0]
	default:
		out["type"] = types
	}
	return out
}

func nullable(out object) object {
	types, _ := out["type"].([]string)
	if one, ok := out["type"].(string); ok {
		types = []string{one}
	}
	if len(types) == 0 || out["allOf"] != nil || out["anyOf"] != nil {
		return object{"anyOf": []object{out, {"type": "null"}}}
	}
	if !slices.Contains(types, "null") {
		out["type"] = append(types, "null")
	}
	if options, ok := out["enum"].([]any); ok && !slices.Contains(options, nil) {
		out["enum"] = append(slices.Clone(options), nil)
	}
	return out
}
