package tool

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/planward/planward/internal/text/rawjson"
)

// Without removes arguments from an input schema.
func Without(schema json.RawMessage, names []string) json.RawMessage {
	var keywords map[string]json.RawMessage
	if len(names) == 0 || json.Unmarshal(schema, &keywords) != nil {
		return schema
	}
	removed := func(name string) bool { return slices.Contains(names, name) }
	var properties map[string]json.RawMessage
	if json.Unmarshal(keywords["properties"], &properties) == nil {
		maps.DeleteFunc(properties, func(name string, _ json.RawMessage) bool { return removed(name) })
		keywords["properties"], _ = rawjson.Encode(properties)
	}
	var required []string
	if json.Unmarshal(keywords["required"], &required) == nil {
		if required = slices.DeleteFunc(required, removed); len(required) == 0 {
			delete(keywords, "required")
		} else {
			keywords["required"], _ = rawjson.Encode(required)
		}
	}
	for _, combination := range []string{"allOf", "anyOf", "oneOf"} {
		var branches []json.RawMessage
		if json.Unmarshal(keywords[combination], &branches) == nil {
			for i, branch := range branches {
				branches[i] = Without(branch, names)
			}
			keywords[combination], _ = rawjson.Encode(branches)
		}
	}
	return rawjson.MustEncode(keywords)
}
