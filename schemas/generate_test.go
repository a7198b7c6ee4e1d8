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

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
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
		reflect.TypeFor[changeset.State](): enum(t, "../internal/run/changeset/set.go", "State"),
		reflect.TypeFor[json.Number]():     {Type: "number"},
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
	approve.Properties["proof"].Description = "Proves the sender's name, where a rule needs certain approvers. `planward approve RUN --version N --print` makes it."
	describe(approve, map[string]string{
		"except":  "The ids of calls in the change set to leave out, such as refunds[2], or of whole loops. They and what depends on them are skipped, and are gaps.",
		"include": "The ids of calls that were left out earlier, to take back in. They then wait at another gate.",
	})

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
	changes(status.Properties["changes"])
	describe(status, map[string]string{
		"changes":     "The change set of the gate: the calls that wait for approval, with their values.",
		"changes_ref": "Names the whole change set in the blob store, if changes leaves calls out. `planward show RUN --changes --json` prints it.",
	})
	describe(status.Properties["gate"], map[string]string{
		"calls_only": "True if an approval covers the calls of the change set and no others. Otherwise it covers the plan, whatever its values turn out to be.",
		"failures":   "The steps that went wrong, and so led to this version.",
	})
	walk(status, allowNewFields)

	notice := add("notice", wire.Notice{}, "The body of a notification in the standard format. Later releases may add fields.")
	notice.Properties["type"] = enum(t, "../internal/run/wire/notice.go", "Notice")
	changes(notice.Properties["data"].Properties["changes"])
	describe(notice.Properties["data"], map[string]string{
		"changes":         "The counts and sums of the change set, which cover all of its calls. The calls themselves are in writes.",
		"writes":          "The calls that wait for the approval or the answer, each with its whole arguments.",
		"writes_left_out": "How many calls did not fit in writes.",
	})
	walk(notice, allowNewFields)
	return all
}

func describe(s *schema, descriptions map[string]string) {
	for key, text := range descriptions {
		s.Properties[key].Description = text
	}
}

func allowNewFields(s *schema) {
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
}

func changes(s *schema) {
	describe(s, map[string]string{
		"count":       "How many calls wait for this approval, also those that calls has no room for.",
		"tools":       "The count and the sums for each tool, over all of those calls.",
		"calls":       "The calls that wait for this approval.",
		"more":        "How many of them calls leaves out.",
		"others":      "The calls to come that are not up for approval. The state of each says why.",
		"more_others": "How many of them others leaves out.",
		"states":      "How many of the others are in each state.",
		"unseen":      "How many values of the calls in the state later are not known yet.",
		"repeats":     "How many calls would repeat an earlier write.",
	})
	describe(s.Properties["tools"].Items, map[string]string{
		"numbers":  "For each argument that is a number and no id: its exact sum, its least and greatest value, and the id of the call with the greatest.",
		"undoable": "True if the tool has an undo.",
		"outbound": "True if the calls are reads whose arguments go to a stranger.",
	})
	describe(s.Properties["calls"].Items, map[string]string{
		"id":      "The step's id or, for an item of a loop, one such as refunds[2]. The except of an approval takes it.",
		"args":    "The call's arguments. A value that is not known yet stays as the plan writes it.",
		"summary": "The tool's summary of this call, if the config gives it one.",
		"from":    "Where each argument came from: steps, vars, the goal, the model, the saved plan, an edit or the run's start time.",
		"item":    "The element of the loop's list that the call is for, or its short fields if it is large.",
		"ids":     "The arguments that will be an id which an earlier write returns.",
		"unsure":  "True if results that are still to come decide whether the call is made.",
		"was":     "The call's arguments at the last gate, if they were different.",
		"earlier": "A write that was made before, and that this call would repeat.",
	})
}

func input(s *schema) {
	s.Type, s.Types, s.Pattern = "", []string{"object", "string"}, `\S`
	for _, key := range []string{"goal", "plan", "resume", "undo"} {
		s.AnyOf = append(s.AnyOf, &schema{Required: []string{key}})
	}
	s.DependentRequired = map[string][]string{"after": {"goal"}, "vars": {"plan"}, "approved": {"plan"}}
	s.Properties["plan"] = savedPlan()
	describe(s, map[string]string{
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
	})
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
