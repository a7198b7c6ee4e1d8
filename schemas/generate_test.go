package schemas

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

type schema = jsonschema.Schema

// generate returns the schemas by name. The types give the fields, and the rest
// is what a type cannot say.
func generate(t *testing.T) map[string]*schema {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[plan.Duration]():   {Type: "string", Pattern: `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`},
		reflect.TypeFor[plan.Review]():     enum(t, "../plan/limits.go", "Review"),
		reflect.TypeFor[plan.Effect]():     enum(t, "../plan/tool.go", "Effect"),
		reflect.TypeFor[plan.Status]():     enum(t, "../plan/plan.go", "Status"),
		reflect.TypeFor[workflows.Phase](): enum(t, "../workflows/status.go", "Phase"),
	}}
	all := map[string]*schema{}
	add := func(name string, value any, description string) *schema {
		s, err := jsonschema.ForType(reflect.TypeOf(value), options)
		if err != nil {
			t.Fatal(err)
		}
		walk(s, dropNull)
		s.Schema, s.Title, s.Description = "https://json-schema.org/draft/2020-12/schema", "planward "+name, description
		all[name] = s
		return s
	}

	input(add("input", workflows.Input{}, "Starts the workflow PlanAndExecute. A string is taken as the goal. The worker's config supplies whatever is left out."))

	approve := add("approve", workflows.Approve{}, "The signal or update approve, which lets the waiting version run. With neither version nor digest it counts only at the run's first gate.")
	decision(approve)
	approve.Properties["digest"].MinLength = new(1)

	decision(add("reject", workflows.Reject{}, "The signal or update reject. With feedback the planner revises the plan; without, the run ends."))

	edit := add("edit", workflows.Edit{}, "The signal or update edit, which replaces the steps still to come. It makes a new version, which waits for approval.")
	decision(edit)
	edit.Properties["plan"] = savedPlan()

	answer := add("answer", workflows.Answer{}, "The signal or update answer, which settles an open question.")
	answer.Properties["question"].Description = "The id of one of the status's questions."
	answer.Properties["answer"].Description = "One of the question's options, or any text if it has none."
	answer.Properties["answer"].Pattern = `\S`
	answer.Properties["result"].Description = "With the answer done to an unknown outcome: the write's result, for later steps."

	status := add("status", workflows.Status{}, "The answer to the query status, the workflow's result, and the output of --json. Later releases may add fields.")
	status.Properties["questions"].Items.Properties["kind"] = enum(t, "../workflows/status.go", "Question")
	walk(status, func(s *schema) {
		if s.Properties != nil {
			s.AdditionalProperties = nil
		}
	})
	return all
}

func input(s *schema) {
	s.Type, s.Types, s.Pattern = "", []string{"object", "string"}, `\S`
	for _, key := range []string{"goal", "plan", "resume", "undo"} {
		s.AnyOf = append(s.AnyOf, &schema{Required: []string{key}})
	}
	s.DependentRequired = map[string][]string{"after": {"goal"}, "vars": {"plan"}, "approved": {"plan"}}
	s.Properties["plan"] = savedPlan()
	for key, text := range map[string]string{
		"after":           "The id of an earlier run, whose goal, plan, writes and answer the planner is shown.",
		"vars":            "Values for the saved plan's vars.",
		"limits":          "A limit that the config states is a ceiling for these.",
		"auto_approve":    "Approves plans and confirm questions, unless the config forbids it.",
		"default_limits":  "Keeps the default limits from growing to fit plan. Set it for a plan that a model wrote.",
		"plan_only":       "Ends the run once a plan passes lint. Only the reads of limits.explore are made.",
		"options":         "The options of the preset.",
		"approved":        "An approval in advance, of the saved plan with this digest.",
		"approved_writes": "The tools that were writes when that approval was given.",
		"resume":          "The Temporal run id of the last execution with this workflow id, to go on from.",
		"undo":            "As resume, but the run reverses the writes that were done.",
	} {
		s.Properties[key].Description = text
	}
	for key, limit := range s.Properties["limits"].Properties {
		if key == "max_steps" || key == "max_parallel" {
			limit.Minimum = new(1.0)
		} else if limit.Type != "string" {
			limit.Minimum = new(0.0)
		}
	}
}

func decision(s *schema) {
	s.Properties["version"].Minimum = new(1.0)
	s.Properties["by"].Description = "Who decided, for the record."
}

func savedPlan() *schema {
	return &schema{Types: []string{"object", "string"}, Description: "A plan as plan/plan.schema.json describes it, a string of its YAML, or an object whose one key, script, holds a script."}
}

// dropNull undoes the inference that a nil list or pointer is written as null.
// A run writes an empty list, or leaves the key out.
func dropNull(s *schema) {
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
}

func walk(s *schema, visit func(*schema)) {
	if s == nil {
		return
	}
	visit(s)
	walk(s.Items, visit)
	walk(s.AdditionalProperties, visit)
	for _, property := range s.Properties {
		walk(property, visit)
	}
}

// enum lists a file's string constants that have a type of this name, or no type
// and this prefix. Reflection cannot see constants.
func enum(t *testing.T, file, name string) *schema {
	t.Helper()
	source, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	s := &schema{Type: "string"}
	for node := range ast.Preorder(source) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		typ, _ := spec.Type.(*ast.Ident)
		belongs := typ != nil && typ.Name == name || spec.Type == nil && strings.HasPrefix(spec.Names[0].Name, name)
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok && belongs {
			if value, err := strconv.Unquote(literal.Value); err == nil && !slices.Contains(s.Enum, any(value)) {
				s.Enum = append(s.Enum, value)
			}
		}
	}
	if len(s.Enum) == 0 {
		t.Fatalf("%s has no constants of %s: name their file in generate", file, name)
	}
	return s
}
