package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// FunctionNames maps each tool to the name by which a script calls it. That is its
// own, unless it holds marks or is a word that a script needs for something else.
func FunctionNames(tools plan.Catalog) map[string]string {
	names, taken := make(map[string]string, len(tools)), map[string]bool{}
	free := func(name string) bool {
		return !taken[name] && !syntax.IsKeyword(name) && !slices.Contains(directives, name)
	}
	all := slices.Sorted(maps.Keys(tools))
	for _, tool := range all {
		if Identifier(tool) == tool && free(tool) {
			names[tool], taken[tool] = tool, true
		}
	}
	for _, tool := range all {
		for name := Identifier(tool); names[tool] == ""; name += "_" {
			if free(name) {
				names[tool], taken[name] = name, true
			}
		}
	}
	return names
}

// toolOf returns the tool that x calls, or "".
func (c *compiler) toolOf(x *syntax.Expr) string {
	if x.Kind != syntax.Call {
		return ""
	}
	callee, name := x.Args[0], ""
	for ; callee.Kind == syntax.Field; callee = callee.Args[0] {
		name = "." + callee.Text + name
	}
	switch _, exact := c.Tools[callee.Text+name]; {
	case callee.Kind != syntax.Name:
	case name == "":
		return c.functions[callee.Text]
	case exact:
		return callee.Text + name
	}
	return ""
}

// callTool adds the step for a call. adjust, which may be nil, completes it first.
func (c *compiler) callTool(x *syntax.Expr, name string, adjust func(*plan.Step, kind)) value {
	if c.inline() {
		refuse("a tool cannot be called here: call it on a line of its own, and use its result")
	}
	tool := c.toolOf(x)
	step := plan.Step{Tool: tool}
	fields := map[string]any{}
	names, values := c.arguments(tool, x)
	for i, v := range values {
		if v.json != nil && bytes.Contains(v.json, []byte("${")) {
			fields[names[i]], step.Verbatim = v.json, append(step.Verbatim, names[i])
		} else {
			fields[names[i]] = c.skipSafe(inOrder(v), names[i]).argument()
		}
	}
	if len(fields) > 0 {
		step.Args = rawjson.MustEncode(fields)
	}
	gives := kindOf(c.Tools.OutputShape(step), false)
	if adjust != nil {
		adjust(&step, gives)
	}
	writes := c.Tools[tool].Writes()
	if writes {
		step.Require = c.requirement()
	}
	var id string
	if c.loop == nil {
		id = c.reuse.sameCall(step, writes)
	}
	if id != "" {
		c.comment, gives.exists = "", true
		c.reused(id)
	} else {
		before := len(c.steps)
		if id = c.add(step, cmp.Or(name, tool)); writes && len(c.steps) > before {
			c.reuse.addedWrite(c.guard.since(nil))
		}
	}
	if !writes && c.Tools[tool].Routine == nil && !c.Tools[tool].NoCache {
		c.checks.reads = append(c.checks.reads, id)
	}
	return reference(id, gives)
}

// arguments compiles those of a call, in the order in which Python would, and names each.
func (c *compiler) arguments(tool string, x *syntax.Expr) (names []string, values []value) {
	input := kindOf(plan.ShapeOf(c.Tools[tool].Input), false)
	declared, shown := input.fields(), func() string {
		if len(input.fields()) == 0 {
			return tool + " lists no arguments"
		}
		return "the arguments of " + tool + " are " + listed(input.fields())
	}
	give := func(name string, v value) {
		if i := slices.IndexFunc(declared, func(field string) bool { return Identifier(field) == name }); i >= 0 && !slices.Contains(declared, name) {
			name = declared[i]
		}
		shape, allowed := input.schema.Field(name)
		switch wanted := kindOf(shape, false).name; {
		case !allowed:
			refuse("there is no argument %s: %s", name, shown())
		case slices.Contains(names, name):
			refuse("the argument %s is given twice", name)
		case v.kind.isRecord() && wanted != "" && wanted != object:
			refuse("%s must be %s, and %s is an object: name one of its fields, which are %s", name, pythonNames[wanted], describe(v), listed(v.kind.fields()))
		}
		names, values = append(names, name), append(values, v)
	}
	for i, argument := range x.Args[1:] {
		switch v, keyword := c.expr(argument), x.Keywords[i]; {
		case keyword == "**" && (!v.written || v.kind.name != object):
			refuse("** takes only a dict that is written out: give each argument by name")
		case keyword == "**":
			for j, key := range v.keys {
				give(key, v.items[j])
			}
		case keyword != "":
			give(keyword, v)
		case i >= len(declared):
			refuse("give each argument by name, as in %s(name=…): %s", x.Args[0].Text, shown())
		default:
			give(declared[i], v)
		}
	}
	return names, values
}

// callWrapped compiles repeat(call), which allows a write that equals an earlier one,
// or poll(call, until=…, every=…, timeout=…), which repeats a read.
func (c *compiler) callWrapped(x *syntax.Expr, name string) value {
	rest, until := takeKeyword(x, "until")
	rest, every := takeKeyword(rest, "every")
	rest, timeout := takeKeyword(rest, "timeout")
	wraps := len(rest.Args) == 2 && c.toolOf(rest.Args[1]) != ""
	if x.Args[0].Text == "repeat" {
		if !wraps || len(x.Args) != 2 {
			refuse("repeat takes one call of a tool, as in repeat(send(text=…))")
		}
		return c.callTool(x.Args[1], name, func(step *plan.Step, _ kind) { step.Repeat = true })
	}
	poll := &plan.Poll{}
	if !wraps || until == nil || until.Kind != syntax.Lambda || c.makesCall(until) || every == nil || timeout == nil ||
		json.Unmarshal(c.expr(every).json, &poll.Every) != nil || json.Unmarshal(c.expr(timeout).json, &poll.For) != nil {
		refuse(`write poll as in poll(get_job(id=1), until=lambda r: r.done, every="10s", timeout="5m")`)
	}
	return c.callTool(rest.Args[1], name, func(step *plan.Step, gives kind) {
		_, leave := c.enter(&syntax.Expr{Kind: syntax.Name, Text: until.Text}, reference("result", gives), nil, false)
		defer leave()
		condition := c.condition(until.Args[0])
		if !c.isSkipSafe(condition) {
			refuse("until can use only the result, and variables that no if has set")
		}
		step.Poll, step.Expect = poll, condition.source()
	})
}
