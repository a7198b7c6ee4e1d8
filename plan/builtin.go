package plan

import (
	_ "embed"
	"encoding/json"
	"maps"
	"sync"

	"github.com/planward/planward/internal/text/rawjson"
)

// DefaultAgentTurns is the max_turns of an agent step that states none.
const DefaultAgentTurns = 8

const maxAgentTurns = 50

//go:embed builtin.json
var builtinSpecs []byte

var builtins = sync.OnceValue(func() Catalog {
	// The schemas go into prompts and histories, so they are made compact first.
	compact := rawjson.MustEncode(json.RawMessage(builtinSpecs))
	var tools []Tool
	if err := json.Unmarshal(compact, &tools); err != nil {
		panic(err)
	}
	catalog := Catalog{}
	for _, tool := range tools {
		catalog[tool.Name] = tool
	}
	return catalog
})

// Builtins returns the built-in tools. Without a model: only ask_user and wait. All are reads
// except subplan, which is ordered and marked as a write.
func Builtins(model bool) Catalog {
	catalog := maps.Clone(builtins())
	maps.DeleteFunc(catalog, func(name string, _ Tool) bool { return !model && needsModel(name) })
	return catalog
}

// IsBuiltin reports whether name is one of the tools that Builtins can return.
func IsBuiltin(name string) bool { return needsModel(name) || name == ToolAskUser || name == ToolWait }

func needsModel(name string) bool { return name == ToolLLM || name == ToolAgent || name == ToolSubplan }

// checkBuiltin checks what a built-in tool's input schema cannot say.
func (p partial) checkBuiltin(name string) []fault {
	args, _ := p.value.(map[string]any)
	var faults []fault
	add := func(field, message string) { faults = append(faults, fault{path: []string{field}, message: message}) }
	if name == ToolWait && p.known("duration") {
		if err := new(Duration).UnmarshalJSON(appendJSON(nil, args["duration"])); err != nil {
			add("duration", excerpt(err.Error()))
		}
	}
	if (name == ToolLLM || name == ToolAgent) && args["schema"] != nil && p.known("schema") {
		switch compiled := compileSchema(appendJSON(nil, args["schema"])); {
		case compiled.err != nil:
			add("schema", compiled.err.Error())
		case !compiled.shape.may("object"):
			add("schema", `must describe an object: wrap it as {"type": "object", "properties": {"value": …}}`)
		case name == ToolAgent && compiled.shape.fields["calls"] != nil:
			add("schema", `the result's "calls" lists the agent's own calls: give the property another name`)
		}
	}
	if tools, ok := args["tools"].([]any); ok && name == ToolAgent {
		for _, tool := range tools {
			if tool, _ := tool.(string); IsBuiltin(tool) {
				add("tools", "an agent cannot use the built-in tool "+tool)
			}
		}
	}
	return faults
}

// OutputShape returns the shape of one call's result.
func (c Catalog) OutputShape(step Step) *Shape {
	if step.Tool != ToolLLM && step.Tool != ToolAgent {
		return ShapeOf(c[step.Tool].Output)
	}
	output := Shape{types: []string{"object"}, fields: map[string]*Shape{"text": {types: []string{"string"}}}}
	if args, _ := decodeArgs(step.Template()); args["schema"] != nil {
		schema := appendJSON(nil, args["schema"])
		described := ShapeOf(schema)
		if described == nil || len(described.fields) == 0 || len(expressionsIn(schema)) > 0 {
			return nil
		}
		output.fields, output.open = maps.Clone(described.fields), described.open
	}
	if step.Tool == ToolAgent {
		output.fields["calls"] = &Shape{types: []string{"array"}}
	}
	return &output
}
