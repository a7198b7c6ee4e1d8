package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func readCorpus[T any](t *testing.T, name string) []T {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "shared", "data", name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("the data set %s is not in ../shared/data", name)
	} else if err != nil {
		t.Fatal(err)
	}
	var rows []T
	for line := range bytes.Lines(data) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

type question struct {
	ID            string
	Question      string
	DependsOn     []string `json:"depends_on"`
	Decomposition []question
}

// steps gives each sub-question a step that reads those it depends on and those it is made of.
func (q question) steps() (steps []Step) {
	for _, sub := range q.Decomposition {
		given := []string{}
		for _, id := range sub.DependsOn {
			given = append(given, "${q"+id+".answer}")
		}
		for _, inner := range sub.Decomposition {
			given = append(given, "${q"+inner.ID+".answer}")
		}
		args := must(json.Marshal(map[string]any{"question": sub.Question, "given": given}))
		steps = append(append(steps, Step{ID: "q" + sub.ID, Tool: "look", Args: args}), sub.steps()...)
	}
	return steps
}

func TestLintTakesFanOutQA(t *testing.T) {
	questions, total := readCorpus[question](t, "fanoutqa/questions.jsonl"), 0
	tools := testTools()
	for _, q := range questions {
		p := mustParse(t, string(must((&Plan{Goal: q.Question, Steps: q.steps()}).YAML())))
		limits, _ := ResolveLimits(LimitSettings{}, LimitSettings{}, p, tools)
		if findings := Lint(p, Context{Tools: tools, Limits: limits}); findings != nil {
			t.Errorf("%s: %v", q.ID, findings)
		}
		for i, waits := range Waits(p.Steps, Analyze(p, tools)) {
			if want := strings.Count(string(p.Steps[i].Args), "${"); len(waits) != want {
				t.Errorf("%s: %s waits for %d steps, want %d", q.ID, p.Steps[i].ID, len(waits), want)
			}
		}
		total += len(p.Steps)
	}
	t.Logf("%d plans, %d steps", len(questions), total)
}

type nestParam struct {
	Type       string
	Required   any
	Enum       []any
	Allowed    any `json:"allowed_values"`
	Properties map[string]nestParam
	Items      *nestParam
}

// UnmarshalJSON takes a parameter that is only a type's name, too.
func (p *nestParam) UnmarshalJSON(data []byte) error {
	type plain nestParam
	if data[0] == '"' {
		return json.Unmarshal(data, &p.Type)
	}
	return json.Unmarshal(data, (*plain)(p))
}

func (p nestParam) kind() string {
	if kind := strings.ToLower(p.Type); slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object"}, kind) {
		return kind
	}
	return ""
}

func (p nestParam) options() []any {
	allowed, _ := p.Allowed.([]any)
	return slices.Concat(p.Enum, allowed)
}

func (p nestParam) schema() map[string]any {
	schema, properties, required := map[string]any{}, map[string]any{}, []string{}
	if p.kind() != "" {
		schema["type"] = p.kind()
	}
	if len(p.options()) > 0 {
		schema["enum"] = p.options()
	}
	if p.Items != nil {
		schema["items"] = p.Items.schema()
	}
	for name, property := range p.Properties {
		if properties[name] = property.schema(); property.Required == true {
			required = append(required, name)
		}
	}
	schema["properties"], schema["required"] = properties, required
	return schema
}

type nestTool struct {
	Subset, Name          string
	Parameters, Arguments map[string]nestParam
	Query                 map[string]nestParam `json:"query_parameters"`
	Path                  map[string]nestParam `json:"path_parameters"`
	Output                map[string]nestParam `json:"output_parameters"`
}

func (t nestTool) input() nestParam {
	all := map[string]nestParam{}
	for _, some := range []map[string]nestParam{t.Parameters, t.Arguments, t.Query, t.Path} {
		maps.Copy(all, some)
	}
	return nestParam{Type: "object", Properties: all}
}

type nestPlan struct {
	ID, Subset string
	Defects    []string
	Output     []struct {
		Name, Label string
		Arguments   map[string]any
	}
}

var (
	nestReference = regexp.MustCompile(`\$(var\d+)([^$"]*)\$`)
	nestSegment   = regexp.MustCompile(`\.([^.\[]+)|\[\d+\]`)
)

func (n nestPlan) convert() *Plan {
	var p Plan
	for _, call := range n.Output {
		args := nestReference.ReplaceAllStringFunc(string(must(json.Marshal(call.Arguments))), func(reference string) string {
			m := nestReference.FindStringSubmatch(reference)
			return "${" + m[1] + regexp.MustCompile(`\.([^.\[]+)`).ReplaceAllString(m[2], "['$1']") + "}"
		})
		if call.Name == "var_result" {
			p.Answer = args
		} else {
			p.Steps = append(p.Steps, Step{ID: call.Label, Tool: call.Name, Args: raw(args)})
		}
	}
	return &p
}

// defects reads the plan in its own notation, with none of the code under test,
// and returns the class of each defect together with its step.
func (n nestPlan) defects(tools map[string]nestTool) map[string]bool {
	found, toolOf := map[string]bool{}, map[string]string{}
	for _, call := range n.Output {
		if _, taken := toolOf[call.Label]; taken {
			found["duplicate id/"+call.Label] = true
		} else {
			toolOf[call.Label] = call.Name
		}
	}
	for _, call := range n.Output {
		note := func(class string) { found[class+"/"+call.Label] = true }
		for _, m := range nestReference.FindAllStringSubmatch(string(must(json.Marshal(call.Arguments))), -1) {
			if toolOf[m[1]] == "" || m[1] == call.Label {
				note("unknown step")
				continue
			}
			at := nestParam{Properties: tools[toolOf[m[1]]].Output}
			for _, segment := range nestSegment.FindAllStringSubmatch(m[2], -1) {
				next, ok := at.Properties[segment[1]]
				if segment[1] == "" && at.Items != nil {
					next = *at.Items
				}
				if segment[1] != "" && !ok && (len(at.Properties) > 0 || at.kind() != "" && at.kind() != "object") {
					note("unknown field")
				}
				at = next
			}
		}
		if tool, ok := tools[call.Name]; ok {
			tool.input().check(call.Arguments, note)
		} else if call.Name != "var_result" {
			note("unknown tool")
		}
	}
	return found
}

func (p nestParam) check(value any, note func(class string)) {
	text, _ := value.(string)
	if text != "" && nestReference.FindString(text) == text {
		return
	}
	var kind string
	switch value := value.(type) {
	case string:
		kind = "string"
	case bool:
		kind = "boolean"
	case float64:
		if kind = "number"; p.kind() == "integer" && value == float64(int64(value)) {
			kind = "integer"
		}
	case []any:
		kind = "array"
		for _, item := range value {
			if p.Items != nil {
				p.Items.check(item, note)
			}
		}
	case map[string]any:
		kind = "object"
		for name, property := range p.Properties {
			if given, ok := value[name]; ok {
				property.check(given, note)
			} else if property.Required == true {
				note("missing argument")
			}
		}
	}
	if p.kind() != "" && p.kind() != kind {
		note("wrong type")
	} else if len(p.options()) > 0 && !nestReference.MatchString(text) && !slices.Contains(p.options(), value) {
		note("value not allowed")
	}
}

func classOf(f Finding) string {
	for _, known := range [][2]string{
		{"more than one step", "duplicate id"}, {"unknown step", "unknown step"}, {"its own result", "unknown step"},
		{"unknown tool", "unknown tool"}, {"has no field", "unknown field"}, {"is required", "missing argument"},
		{"must be one of", "value not allowed"}, {"must be a", "wrong type"},
	} {
		if strings.Contains(f.Message, known[0]) {
			return known[1]
		}
	}
	return f.Message
}

func TestLintRefusesExactlyTheDefectsOfNESTFUL(t *testing.T) {
	specs, catalogs := map[string]map[string]nestTool{}, map[string]Catalog{}
	for _, spec := range readCorpus[nestTool](t, "nestful/tools.jsonl") {
		if specs[spec.Subset] == nil {
			specs[spec.Subset], catalogs[spec.Subset] = map[string]nestTool{}, Catalog{}
		}
		specs[spec.Subset][spec.Name] = spec
		catalogs[spec.Subset][spec.Name] = Tool{
			Name: spec.Name, Effect: Read,
			Input: must(json.Marshal(spec.input().schema())), Output: must(json.Marshal(nestParam{Properties: spec.Output}.schema())),
		}
	}
	for _, tools := range catalogs {
		wantLines(t, errorText(tools.Check(nil)))
	}
	counts := map[string]int{}
	for _, n := range readCorpus[nestPlan](t, "nestful/plans.jsonl") {
		got, classes := map[string]bool{}, map[string]bool{"plans": true}
		for _, f := range Lint(n.convert(), Context{Tools: catalogs[n.Subset]}).Errors() {
			got[classOf(f)+"/"+f.Step], classes[classOf(f)], classes["refused"] = true, true, true
			t.Logf("%s: %v", n.ID, f)
		}
		if diff := cmp.Diff(n.defects(specs[n.Subset]), got); diff != "" {
			t.Errorf("%s (-defects +findings):\n%s", n.ID, diff)
		}
		if len(n.Defects) > 0 && len(got) == 0 {
			t.Errorf("%s passed, but is labelled %v", n.ID, n.Defects)
		}
		for class := range classes {
			counts[class]++
		}
	}
	t.Log(counts)
}
