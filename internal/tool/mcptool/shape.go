package mcptool

import (
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// clashPrefix goes before the name of an added field if the server has a field of that name.
const clashPrefix = "mcp_"

const (
	// addedFields lets a plan read what a reply may have beside its structured content.
	addedFields = `{"^(text|json|blocks|content|resources|mcp_text|mcp_json|mcp_blocks|mcp_content|mcp_resources)$":{}}`
	undeclared  = `{"description":"its JSON, else {text}; several blocks give {text, blocks}"}`
)

// resultSchema describes the results of a tool to lint and to the planner. declared
// is the server's own schema, which covers only the structured content.
func resultSchema(declared json.RawMessage) json.RawMessage {
	shape := plan.ShapeOf(declared)
	var keywords map[string]json.RawMessage
	if shape == nil || json.Unmarshal(declared, &keywords) != nil {
		return json.RawMessage(undeclared)
	}
	if types := shape.Types(); len(types) > 0 && !slices.Contains(types, "object") {
		keywords["type"] = rawjson.MustEncode(append(slices.Clone(types), "object"))
		keywords["description"] = rawjson.Quote("the value, or {result, text} if text comes with it")
		return rawjson.MustEncode(keywords)
	}
	if keywords["patternProperties"] == nil {
		keywords["patternProperties"] = json.RawMessage(addedFields)
	}
	properties := rawjson.Members(keywords["properties"])
	if len(properties) != 1 {
		return rawjson.MustEncode(keywords)
	}
	name := properties[0].Key
	if field, _ := shape.Field(name); slices.Contains(field.Types(), "string") && name != "json" {
		parsed := rawjson.Object(rawjson.Pair("description", rawjson.Quote("only if "+name+" holds a JSON object or list: that value")))
		keywords["properties"] = rawjson.Object(properties[0], rawjson.Pair("json", parsed))
		if name == wrapperField {
			keywords["additionalProperties"] = json.RawMessage("true")
		}
	}
	return rawjson.MustEncode(keywords)
}
