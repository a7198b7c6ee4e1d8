package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// The limits on a plan's size, whatever a run's own limits are.
const (
	maxPlanBytes = 1536 << 10
	maxPlanSteps = 20_000
	// MaxArgsDepth is how deeply the arguments that a step writes out may nest.
	MaxArgsDepth = 32
)

// Parse reads a plan from YAML or JSON, strictly. tools may be nil; with it, an unquoted 1042 or 007
// given for a string argument keeps its digits. The error is Findings.
func Parse(data []byte, tools Catalog) (*Plan, *Source, error) {
	root, err := yamldoc.Parse(data)
	r := reader{tools: tools, source: &Source{root: root, steps: map[string][]*yamldoc.Node{}}, labels: map[string]string{}}
	switch {
	case err != nil:
		r.add(err)
		return nil, nil, r.findings
	case root.Kind == yamldoc.Null:
		return nil, nil, Findings{{Message: "the plan is empty: it needs steps, each with an id and a tool"}}
	case root.Kind != yamldoc.Map:
		return nil, nil, Findings{{Line: root.Line, Message: "a plan is a map with keys such as goal and steps"}}
	}
	r.steps(root, "")
	r.vars(root.Get("vars"))
	for _, claim := range items(root.Get("claims")) {
		r.need(claim, "", "claims.", "id", "text")
	}
	for i, file := range items(root.Get("files")) {
		r.need(file, "", fmt.Sprintf("files[%d].", i), "path", "change")
	}
	var file struct {
		Plan
		// Schema lets an editor find the plan's JSON Schema.
		Schema string `json:"$schema"`
	}
	r.add(yamldoc.Decode(root, &file))
	p := file.normal()
	for name, value := range r.defaults {
		p.Vars[name] = Var{Description: p.Vars[name].Description, Default: value}
	}
	if r.findings = append(r.findings, p.checkSize()...); r.findings != nil {
		slices.SortStableFunc(r.findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
		return nil, nil, r.findings[:min(len(r.findings), maxFindings)]
	}
	return p, r.source, nil
}

func (p *Plan) checkSize() Findings {
	if n := countSteps(p.Steps); n > maxPlanSteps {
		return Findings{{Field: "steps", Message: fmt.Sprintf("the plan has %d steps, above the limit of %d: use for_each, or split it", n, maxPlanSteps)}}
	}
	// This is the encoding in which a plan travels.
	if data, _ := json.Marshal(p); len(data) > maxPlanBytes {
		return Findings{{Message: fmt.Sprintf("the plan is %d bytes as JSON, above the limit of 1.5 MB: let a tool read large values, or split it", len(data))}}
	}
	return nil
}

// CountedSteps returns how many steps count towards max_steps: all, those of bodies too, but
// for the computed ones.
func (p *Plan) CountedSteps() (n int) {
	for _, step := range p.Steps {
		for _, s := range append([]Step{step}, step.Steps...) {
			if !s.Computed() {
				n++
			}
		}
	}
	return n
}

func countSteps(steps []Step) int {
	n := len(steps)
	for _, step := range steps {
		n += countSteps(step.Steps)
	}
	return n
}

// A reader rewrites a document's shorthands into the form that decodes as a Plan.
type reader struct {
	tools  Catalog
	source *Source
	// labels maps the path of each step to its name in findings.
	labels   map[string]string
	defaults map[string]json.RawMessage
	findings Findings
}

func (r *reader) fault(line int, step, field, format string, args ...any) {
	r.findings = append(r.findings, Finding{Step: step, Field: field, Line: line, Message: fmt.Sprintf(format, args...)})
}

var stepPath = regexp.MustCompile(`^steps\[\d+\](\.steps\[\d+\])*`)

// add turns the errors of package yamldoc into findings.
func (r *reader) add(err error) {
	faults, _ := errors.AsType[yamldoc.Errors](err)
	for _, fault := range faults {
		path := stepPath.FindString(fault.Path)
		r.fault(fault.Line, r.labels[path], strings.TrimPrefix(fault.Path[len(path):], "."), "%s", fault.Message)
	}
}

func (r *reader) need(n *yamldoc.Node, step, prefix string, keys ...string) {
	if n == nil || n.Kind != yamldoc.Map && n.Kind != yamldoc.Null {
		return
	}
	for _, key := range keys {
		if value := n.Get(key); value == nil || value.Kind == yamldoc.Null {
			r.fault(n.Line, step, prefix+key, "is required")
		}
	}
}

func items(n *yamldoc.Node) []*yamldoc.Node {
	if n == nil || n.Kind != yamldoc.List {
		return nil
	}
	return n.Items
}

func (r *reader) steps(parent *yamldoc.Node, prefix string) {
	for i, step := range items(parent.Get("steps")) {
		path, label := prefix+"steps["+strconv.Itoa(i)+"]", stepLabel("", i)
		if id := step.Get("id"); id != nil && id.Kind != yamldoc.Null {
			label = stepLabel(id.Text, i)
		}
		r.labels[path] = label
		r.source.steps[label] = append(r.source.steps[label], step)
		r.need(step, label, "", "id")
		if poll := step.Get("poll"); poll != nil && poll.Kind == yamldoc.Map {
			r.need(poll, label, "poll.", "every", "for")
		}
		for _, key := range []string{"needs", "supports", "verbatim"} {
			if n := step.Get(key); n != nil && n.Kind == yamldoc.String {
				one := *n
				*n = yamldoc.Node{Kind: yamldoc.List, Line: n.Line}
				if one.Text != "" {
					n.Items = []*yamldoc.Node{&one}
				}
			}
		}
		if n := step.Get("value"); n != nil && n.Kind != yamldoc.String {
			// A value written out is its own expression, as JSON is CEL.
			*n = yamldoc.Node{Kind: yamldoc.String, Line: n.Line, Text: string(n.JSON())}
		}
		for _, key := range []string{"when", "require", "expect"} {
			if n := step.Get(key); n != nil && n.Kind == yamldoc.Bool {
				n.Text = strings.ToLower(n.Text)
			}
		}
		if n := step.Get("for_each"); n != nil && n.Kind == yamldoc.List {
			// A list written out is its own expression, as JSON is CEL.
			*n = yamldoc.Node{Kind: yamldoc.String, Line: n.Line, Text: string(n.JSON())}
			if strings.Contains(n.Text, "${") {
				r.fault(n.Line, label, "for_each", `a list here holds plain values: to use results, write one expression in quotes, such as "[a.id, b.id]"`)
			}
		}
		r.args(step, label)
		r.steps(step, path+".")
	}
}

// stepLabel names a step in findings, by its place if it has no id.
func stepLabel(id string, index int) string { return cmp.Or(id, "#"+strconv.Itoa(index+1)) }

func (r *reader) args(step *yamldoc.Node, label string) {
	args := step.Get("args")
	if args == nil {
		return
	}
	if text := strings.TrimSpace(args.Text); args.Kind == yamldoc.String && (text == "" || json.Valid([]byte(text))) {
		inner, err := yamldoc.Parse([]byte(text))
		if err != nil {
			r.fault(args.Line, label, "args", "%v", err)
			return
		}
		setLine(inner, args.Line)
		*args = *inner
	}
	switch {
	case args.Kind == yamldoc.Null:
	case args.Kind == yamldoc.String:
		r.fault(args.Line, label, "args", `must be an object, or a string of valid JSON such as {"id": "${order.id}"}, with quotes around every ${…}`)
	case args.Kind != yamldoc.Map:
		r.fault(args.Line, label, "args", "must be an object of argument names and values")
	case depth(args) > MaxArgsDepth:
		r.fault(args.Line, label, "args", "nest deeper than the limit of %d levels", MaxArgsDepth)
	case step.Get("tool") != nil:
		keepSpelling(args, ShapeOf(r.tools[step.Get("tool").Text].Input))
	}
}

func setLine(n *yamldoc.Node, line int) {
	n.Line = line
	for i := range n.KeyLines {
		n.KeyLines[i] = line
	}
	for _, item := range n.Items {
		setLine(item, line)
	}
}

func depth(n *yamldoc.Node) int {
	if n.Kind != yamldoc.List && n.Kind != yamldoc.Map {
		return 0
	}
	deepest := 0
	for _, item := range n.Items {
		deepest = max(deepest, depth(item))
	}
	return deepest + 1
}

// keepSpelling makes a string of each number that stands where only a string may.
func keepSpelling(n *yamldoc.Node, s *Shape) {
	if s == nil {
		return
	}
	if n.Kind == yamldoc.Number && s.may("string") && !s.may("number") {
		n.Kind = yamldoc.String
	}
	for i, item := range n.Items {
		if n.Kind == yamldoc.List {
			keepSpelling(item, s.items)
		} else {
			field, _ := s.Field(n.Keys[i])
			keepSpelling(item, field)
		}
	}
}

var (
	varKeys     = []string{"default", "description", "required"}
	leadingZero = regexp.MustCompile(`^0[0-9]+$`)
)

// vars leaves each var as a map with only its description. Defaults are kept
// apart, since null is a default like any other.
func (r *reader) vars(vars *yamldoc.Node) {
	if vars == nil || vars.Kind != yamldoc.Map {
		return
	}
	r.defaults = map[string]json.RawMessage{}
	for i, name := range vars.Keys {
		n := vars.Items[i]
		value := n
		vars.Items[i] = &yamldoc.Node{Kind: yamldoc.Map, Line: n.Line}
		if n.Kind == yamldoc.Null || n.Kind == yamldoc.Map && (len(n.Keys) == 0 || slices.ContainsFunc(n.Keys, isVarKey)) {
			var declared struct {
				Default     yamldoc.Node `json:"default"`
				Description string       `json:"description"`
				Required    *bool        `json:"required"`
			}
			faults, _ := errors.AsType[yamldoc.Errors](yamldoc.Decode(n, &declared))
			for _, fault := range faults {
				r.fault(fault.Line, "", "vars."+name+"."+fault.Path, "%s", fault.Message)
			}
			value = n.Get("default")
			if faults == nil && declared.Required != nil && *declared.Required == (value != nil) {
				r.fault(n.Line, "", "vars."+name, "a var either has a default or is required")
			}
			vars.Items[i].Keys, vars.Items[i].KeyLines = []string{"description"}, []int{n.Line}
			vars.Items[i].Items = []*yamldoc.Node{{Kind: yamldoc.String, Text: declared.Description}}
		}
		if value != nil {
			if value.Kind == yamldoc.Number && leadingZero.MatchString(value.Text) {
				value.Kind = yamldoc.String
			}
			r.defaults[name] = value.JSON()
		}
	}
}

// isVarKey also takes a misspelt key, which would otherwise turn a declaration
// into a default.
func isVarKey(key string) bool {
	near := yamldoc.Nearest(key, varKeys)
	return near != "" && key[0] == near[0] && max(len(key)-len(near), len(near)-len(key)) <= 1
}
