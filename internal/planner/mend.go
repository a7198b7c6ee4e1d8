package planner

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
)

// The parts of the patterns. A grammar applies one to the JSON between the
// quotes, so none of them admits a quote, a backslash or a control character.
const (
	plainText  = `[^"\\$\x00-\x1f]|[$][0-9 ]`
	anyPath    = `([.][A-Za-z][A-Za-z0-9_]{0,40}|\[[0-9]\]){0,4}`
	comparison = ` (==|!=|<|<=|>|>=) `
	aNumber    = `(0|[1-9][0-9]{0,9})([.][0-9]{1,4})?`
	aString    = `'[^"'\\\x00-\x1f]{0,60}'`
)

// maxPaths bounds the fields of one result that a pattern lists.
const maxPaths = 40

var word = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// A mender writes the schema of a last repair: the draft as it is, but for the
// fields that lint refused, and those in forms that name only real steps and
// fields. An earlier repair may change anything, as the right fix is often another
// step. A model that has failed at that seldom does more than repeat itself.
type mender struct {
	b      Briefing
	claims []string
	// unsupported is true if lint found a claim with no step.
	unsupported bool
	// sources are the steps that the one in hand may refer to.
	sources []source
	taken   map[string]bool
}

type source struct {
	id     string
	result shape
}

// mendSchema returns nil if the faults call for more than mending.
func mendSchema(b Briefing) json.RawMessage {
	d, faults := Parse(b.Draft, b.Tools)
	if len(faults) > 0 || d.Plan == nil || len(d.Plan.Steps) == 0 || b.FileMap {
		return nil
	}
	draft, m := d.Plan, &mender{b: b, taken: map[string]bool{}}
	refused := map[string][]string{}
	for _, f := range b.Findings.Errors() {
		field, _, _ := strings.Cut(f.Field, "[")
		if f.Step == "" && field != "answer" && field != "claims" {
			return nil
		}
		refused[f.Step] = append(refused[f.Step], field)
		m.unsupported = m.unsupported || field == "claims"
	}
	claims := draft.Claims
	if claims == nil && b.Plan != nil {
		claims = b.Plan.Claims
	}
	for _, claim := range claims {
		m.claims = append(m.claims, claim.ID)
	}
	for _, o := range b.Outcomes {
		if m.taken[o.ID] = o.Status != plan.Failed; m.taken[o.ID] && word.MatchString(o.ID) {
			m.sources = append(m.sources, source{o.ID, m.result(plan.Step{Tool: o.Tool})})
		}
	}
	var steps []json.RawMessage
	for i, step := range draft.Steps {
		fields := refused[step.ID]
		if fields != nil && slices.ContainsFunc(draft.Steps[:i], func(s plan.Step) bool { return sameCall(s, step) }) {
			continue
		}
		_, known := b.Tools[step.Tool]
		if !known || len(step.Steps) > 0 {
			return nil
		}
		steps = append(steps, m.step(step, fields))
	}
	keys := []member{
		{"decision", constant(DecidePlan)}, {"reason", constant(d.Reason)},
		{"steps", object(member{"type", quote("array")}, member{"prefixItems", array(steps...)}, member{"minItems", count(steps)}, member{"maxItems", count(steps)})},
	}
	if draft.Claims != nil {
		keys = append(keys, member{"claims", constant(draft.Claims)})
	}
	// A schema cannot make each claim find a step. An open plan keeps those that do
	// not, for later steps to support or else to end as gaps.
	if draft.Open || m.unsupported && b.Task == TaskPlan {
		keys = append(keys, member{"open", constant(true)})
	}
	if slices.Contains(refused[""], "answer") {
		keys = append(keys, member{"answer", m.text()})
	} else if draft.Answer != "" {
		keys = append(keys, member{"answer", constant(draft.Answer)})
	}
	return exactly(keys)
}

func sameCall(a, b plan.Step) bool {
	return a.ForEach == b.ForEach && plan.CallHash(a.Tool, a.Args) == plan.CallHash(b.Tool, b.Args)
}

// step keeps every check that the draft had: one that was refused is written anew.
func (m *mender) step(step plan.Step, refused []string) json.RawMessage {
	// A fault in no field is a cycle, which any reference may be part of.
	wrong := func(field string) bool {
		return slices.ContainsFunc(refused, func(f string) bool { return f == "" || f == field || strings.HasPrefix(f, field+".") })
	}
	if m.taken[step.ID] || reserved(step.ID) {
		step.ID = fmt.Sprintf("%s_%d", step.ID, len(m.taken)+1)
	}
	if step.ForEach == "" || wrong("for_each") || wrong("max_items") {
		step.ForEach, step.MaxItems = "", 0
	}
	if wrong("poll") {
		step.Poll = nil
	}
	step.Needs = slices.DeleteFunc(slices.Clone(step.Needs), func(id string) bool { return wrong("needs") && !m.taken[id] })
	tool, result := m.b.Tools[step.Tool], m.result(step)
	linking := len(m.claims) > 0 && (m.unsupported || wrong("supports"))
	if linking || wrong("supports") {
		step.Supports = nil
	}
	line, _ := encode(step) // It was read from JSON.
	var keys []member
	for _, key := range members(line) {
		schema := object(member{"const", key.value})
		switch {
		case !wrong(key.key):
		case key.key == "args":
			schema = m.arguments(readShape(tool.Input), members(key.value), func(name string) bool {
				return slices.Contains(refused, "args") || wrong("args."+name)
			})
		case key.key == "expect":
			schema = tests(source{"result", result})
		case (key.key == "when" || key.key == "require") && len(m.sources) > 0:
			schema = tests(m.sources...)
		}
		keys = append(keys, member{key.key, schema})
	}
	if linking {
		if step.Expect == "" && !tool.Writes() {
			keys = append(keys, member{"expect", tests(source{"result", result})})
		}
		ids := object(member{"enum", stringArray(m.claims)})
		keys = append(keys, member{"supports", object(member{"type", quote("array")}, member{"items", ids}, member{"maxItems", count(m.claims)})})
	}
	if step.ForEach != "" {
		result = shape{}
	}
	m.sources, m.taken[step.ID] = append(m.sources, source{step.ID, result}), true
	return exactly(keys)
}

// reserved reports whether lint refuses an id for what it is.
func reserved(id string) bool {
	findings := plan.Lint(&plan.Plan{Steps: []plan.Step{{ID: id}}}, plan.Context{})
	return slices.ContainsFunc(findings, func(f plan.Finding) bool { return f.Field == "id" })
}

func (m *mender) result(step plan.Step) shape {
	if (step.Tool == plan.ToolLLM || step.Tool == plan.ToolAgent) && lookup(members(step.Args), "schema") == nil {
		return shape{kind: "object", closed: true, fields: []field{{name: "text", shape: shape{kind: "string"}}}}
	}
	return readShape(m.b.Tools[step.Tool].Output)
}

// arguments keeps those that were not refused, and adds those that are missing.
func (m *mender) arguments(input shape, given []member, wrong func(name string) bool) json.RawMessage {
	var keys []member
	for _, arg := range given {
		i := slices.IndexFunc(input.fields, func(f field) bool { return f.name == arg.key })
		switch {
		case !wrong(arg.key):
			keys = append(keys, member{arg.key, object(member{"const", arg.value})})
		case i >= 0:
			keys = append(keys, member{arg.key, m.value(input.fields[i].shape)})
		case !input.closed:
			keys = append(keys, member{arg.key, m.value(shape{})})
		}
	}
	for _, f := range input.fields {
		if f.required && lookup(given, f.name) == nil {
			keys = append(keys, member{f.name, m.value(f.shape)})
		}
	}
	return exactly(keys)
}

// value describes an argument whose references are all sound.
func (m *mender) value(s shape) json.RawMessage {
	switch {
	case s.free():
		return anyOf(m.text(), json.RawMessage(`{"type":["number","boolean"]}`))
	case s.kind == "string":
		return m.text()
	case s.options != nil || len(m.sources) == 0:
		return s.schema(m.value)
	}
	return anyOf(s.schema(m.value), pattern(m.reference()))
}

func (m *mender) text() json.RawMessage {
	if len(m.sources) == 0 {
		return pattern("(" + plainText + ")+")
	}
	return pattern("(" + plainText + "|" + m.reference() + ")+")
}

func (m *mender) reference() string {
	var all []string
	for _, s := range m.sources {
		for _, p := range s.paths() {
			all = append(all, p.pattern)
		}
	}
	return "[$][{](" + strings.Join(all, "|") + ")[}]"
}

// A path is the pattern of a place in a result, with the type of what is there.
type path struct{ pattern, kind string }

func (s source) paths() []path {
	var all []path
	var walk func(at string, s shape, depth int)
	walk = func(at string, s shape, depth int) {
		if s.free() || s.kind == "object" && len(s.fields) == 0 {
			at += anyPath
		}
		all = append(all, path{at, s.kind})
		for _, f := range s.fields {
			if depth > 0 && len(all) < maxPaths && word.MatchString(f.name) {
				walk(at+"[.]"+f.name, f.shape, depth-1)
			}
		}
		if s.items != nil && depth > 0 {
			walk(at+`\[[0-9]\]`, *s.items, depth-1)
		}
	}
	walk(s.id, s.result, 2)
	return all
}

// tests describes a test of one field of these results, against a value of its type.
func tests(sources ...source) json.RawMessage {
	var all []string
	for _, s := range sources {
		for _, p := range s.paths() {
			switch p.kind {
			case "boolean":
				all = append(all, p.pattern+"( == (true|false))?")
			case "integer", "number":
				all = append(all, p.pattern+comparison+aNumber)
			case "string":
				all = append(all, p.pattern+" (==|!=) "+aString)
			case "array", "object":
				all = append(all, "size[(]"+p.pattern+"[)] > 0")
			default:
				all = append(all, p.pattern+comparison+"("+aNumber+"|"+aString+"|true|false|null)")
			}
		}
	}
	return pattern("(" + strings.Join(all, "|") + ")")
}

func pattern(body string) json.RawMessage {
	return object(member{"type", quote("string")}, member{"pattern", quote("^" + body + "$")})
}

func constant(v any) json.RawMessage {
	data, _ := encode(v) // It was read from JSON.
	return object(member{"const", data})
}

// exactly describes an object with all of these keys, in this order, and no other.
func exactly(keys []member) json.RawMessage {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.key
	}
	return object(member{"type", quote("object")}, member{"properties", object(keys...)},
		member{"required", stringArray(names)}, member{"additionalProperties", json.RawMessage("false")})
}

func count[T any](list []T) json.RawMessage { return fmt.Append(nil, len(list)) }
