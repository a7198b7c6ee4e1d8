package script

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

func (c *compiler) expr(x *syntax.Expr) value { return c.named(x, "") }

// named compiles an expression. If it is a call, its step takes the name.
func (c *compiler) named(x *syntax.Expr, name string) value {
	return c.folder.fold(c.bounded(c.translate(x, name)))
}

func (c *compiler) bounded(v value) value {
	if c.written += len(v.cel); len(v.cel) > maxValueBytes || c.written > maxWrittenBytes {
		refuse("this expression grows too large: split the work into simpler lines")
	}
	return v
}

func (c *compiler) translate(x *syntax.Expr, name string) value {
	switch x.Kind {
	case syntax.Name:
		return c.read(x.Text)
	case syntax.Constant:
		return constant([]byte(x.Text))
	case syntax.String:
		return str(x.Text)
	case syntax.Template:
		return interpolate(c.all(x.Args))
	case syntax.Format:
		if x.Text == "" {
			return interpolate([]value{c.expr(x.Args[0])})
		}
		return formatted(c.expr(x.Args[0]), x.Text)
	case syntax.List:
		return listValue(c.all(x.Args))
	case syntax.Set:
		return distinct(listValue(c.all(x.Args)))
	case syntax.Dict:
		return dictValue(c.all(x.Args))
	case syntax.Field:
		return c.lookUp(x.Args[0], func() value { return str(x.Text) })
	case syntax.Index:
		return c.lookUp(x.Args[0], func() value { return c.expr(x.Args[1]) })
	case syntax.Slice:
		return c.slice(x)
	case syntax.Call:
		return c.call(x, name)
	case syntax.Unary:
		if x.Text == "not" {
			return not(c.condition(x.Args[0]))
		}
		if x.Text == "-" {
			return c.negate(c.expr(x.Args[0]))
		}
		return c.expr(x.Args[0])
	case syntax.Binary:
		if x.Text == "and" || x.Text == "or" {
			return c.logical(x, c.expr)
		}
		return c.arithmetic(x.Text, c.expr(x.Args[0]), c.expr(x.Args[1]))
	case syntax.Compare:
		return c.chain(c.expr(x.Args[0]), x.Keywords, x.Args[1:])
	case syntax.Choice:
		condition := c.skipSafe(c.condition(x.Args[0]), "condition")
		var a, b value
		c.withGuard(condition, func() { a = c.expr(x.Args[1]) })
		c.withGuard(not(condition), func() { b = c.expr(x.Args[2]) })
		return choice(condition, a, b)
	case syntax.Comprehension:
		return c.comprehension(x, name)
	}
	refuse("a lambda can only be the key of sorted, min, max or group_by")
	return none
}

func (c *compiler) all(xs []*syntax.Expr) []value {
	values := make([]value, len(xs))
	for i, x := range xs {
		values[i] = c.expr(x)
	}
	return values
}

// condition compiles an expression of which only the truth matters.
func (c *compiler) condition(x *syntax.Expr) value {
	if x.Kind == syntax.Binary && (x.Text == "and" || x.Text == "or") {
		return c.logical(x, c.condition)
	}
	return c.folder.fold(truthy(c.expr(x)))
}

// logical compiles "and" or "or". A call on the right is made only if Python would reach it.
func (c *compiler) logical(x *syntax.Expr, operand func(*syntax.Expr) value) value {
	a, b := operand(x.Args[0]), none
	reached := truthy(a)
	if x.Text == "or" {
		reached = not(reached)
	}
	if c.makesCall(x.Args[1]) {
		c.withGuard(reached, func() { b = operand(x.Args[1]) })
	} else {
		b = operand(x.Args[1])
	}
	switch both := a.kind.name == boolean && b.kind.name == boolean; {
	case both && x.Text == "and":
		return and(a, b)
	case both:
		return or(a, b)
	case x.Text == "and":
		return choice(truthy(a), b, a)
	}
	return choice(truthy(a), a, b)
}

func integer(n int) value { return constant([]byte(strconv.Itoa(n))) }

// interpolate joins the parts of an f-string.
func interpolate(parts []value) value {
	var flat []value
	for _, part := range parts {
		switch {
		case part.parts != nil:
			flat = append(flat, part.parts...)
		case part.kind.name == number:
			flat = append(flat, part) // A template writes a number as Python does.
		default:
			flat = append(flat, asText(part))
		}
	}
	if len(flat) > maxParts {
		refuse("this expression grows too large: split the work into simpler lines")
	}
	joined := asText(flat[0])
	if len(flat) > 1 {
		operands := make([]string, len(flat))
		for i, part := range flat {
			operands[i] = asText(part).at(productLevel)
		}
		joined = value{cel: strings.Join(operands, " + "), level: sumLevel, kind: aText}
	}
	joined.parts = flat
	return joined
}

func formatted(v value, spec string) value {
	if err := plan.CheckFormat(spec); err != nil {
		refuse("%v", err)
	}
	return function("formatted", aText, v, str(spec))
}

func dictValue(keysAndValues []value) value {
	v := atom("", kind{name: object})
	v.written = true
	known := map[string]json.RawMessage{}
	var entries []string
	for pair := range slices.Chunk(keysAndValues, 2) {
		key, item := pair[0], pair[1]
		entries = append(entries, key.cel+": "+item.cel)
		if key.kind.name != text && key.kind.name != "" {
			refuse("a dict's keys must be strings, as they are in JSON")
		}
		if v.written = v.written && key.isText() && !slices.Contains(v.keys, key.text()); v.written {
			v.keys, v.items = append(v.keys, key.text()), append(v.items, item)
			if item.json != nil {
				known[key.text()] = item.json
			}
		}
	}
	if v.cel = "{" + strings.Join(entries, ", ") + "}"; len(known) == len(entries) {
		v.json = rawjson.MustEncode(known)
	}
	return v
}

var plainField = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func member(of value, field string, k kind) value {
	if plainField.MatchString(field) && !slices.Contains([]string{"true", "false", "null", "in"}, field) {
		return atom(of.at(atomLevel)+"."+field, k)
	}
	return atom(of.at(atomLevel)+"["+strconv.Quote(field)+"]", k)
}

// lookUp compiles x.field or x[key]. vars.name declares an input of the plan.
func (c *compiler) lookUp(x *syntax.Expr, key func() value) value {
	if _, set := c.variables["vars"]; set || x.Kind != syntax.Name || x.Text != "vars" {
		return c.index(c.expr(x), key())
	}
	name := key()
	if !name.isText() {
		refuse("write an input's name out, as in vars.order")
	}
	if c.program.Plan.Vars == nil {
		c.program.Plan.Vars = map[string]plan.Var{}
	}
	c.program.Plan.Vars[name.text()] = plan.Var{}
	return member(reference("vars", kind{}), name.text(), kind{})
}

func (c *compiler) index(of, key value) value {
	if key.isText() {
		if i := slices.Index(of.keys, key.text()); i >= 0 && of.written {
			return of.items[i]
		}
		return member(of, key.text(), fieldKind(of, key.text()))
	}
	k := of.kind.element()
	i, err := strconv.Atoi(string(key.json))
	switch {
	case of.kind.name == object && key.kind.name == number:
		refuseRecord(of)
	case of.kind.name == object:
		k = kind{}
	case err == nil && of.written && i >= 0 && i < len(of.items):
		return of.items[i]
	case err == nil && i >= 0 && i < len(of.kind.tuple):
		k = of.kind.tuple[i]
	}
	return atom(of.at(atomLevel)+"["+key.cel+"]", k)
}

// describe names a value in a message, as the script would if it can.
func describe(v value) string {
	if name := v.source(); len(name) < 40 && !strings.ContainsAny(name, "(\""+localMark) && !strings.HasPrefix(name, "item") {
		return name
	}
	return "this value"
}

// fieldKind refuses a field that the value is known not to have.
func fieldKind(of value, field string) kind {
	k, name := of.kind, describe(of)
	switch k.name {
	case list:
		refuse("%s is a list, so it has no field %s: pick an element, as in [0].%s, or go over it with for", name, field, field)
	case text, number, boolean, null:
		refuse("%s is %s, so it has no field %s", name, pythonNames[k.name], field)
	}
	shape, has := k.schema.Field(field)
	if has || k.exists {
		return kindOf(shape, k.exists)
	}
	hint := didYouMean(field, k.fields(), ".")
	for _, outer := range k.fields() {
		inner, _ := k.schema.Field(outer)
		if slices.Contains(kindOf(inner, false).fields(), field) {
			hint = fmt.Sprintf(": write .%s.%s.", outer, field)
		} else if slices.Contains(kindOf(inner.Items(), false).fields(), field) {
			hint = fmt.Sprintf(": each element of its list %s has one.", outer)
		}
	}
	refuse("%s has no field %s%s Its fields are %s", name, field, hint, listed(k.fields()))
	return kind{}
}

// refuseRecord refuses an object where a list was meant.
func refuseRecord(v value) {
	for _, field := range v.kind.fields() {
		if shape, _ := v.kind.schema.Field(field); slices.Contains(shape.Types(), list) {
			refuse("%s is an object, not a list: add .%s after the call that gives it", describe(v), field)
		}
	}
	if fields := v.kind.fields(); len(fields) > 0 {
		refuse("%s is an object, not a list. Its fields are %s", describe(v), listed(fields))
	}
	refuse("%s is an object, not a list", describe(v))
}

// sequence returns the list of what Python visits in v. For an object that is its keys.
func sequence(v value) value {
	switch {
	case v.kind.isRecord():
		refuseRecord(v)
	case v.kind.name == object:
		return entries(v, "keys")
	}
	return asList(v)
}

func asList(v value) value {
	switch {
	case v.kind.name == list:
		return v
	case slices.Equal(slices.Sorted(slices.Values(v.kind.schema.Types())), []string{list, null}):
		// Null fails as a list with or without list(…).
		v.kind.name = list
		return v
	case v.written:
		return entries(v, "keys")
	case v.kind.name == object:
		refuseRecord(v)
	case v.kind.name != text && v.kind.name != "":
		refuse("%s is %s, not a list", describe(v), pythonNames[v.kind.name])
	}
	return function("list", listOf(v.kind.element()), v)
}

func (c *compiler) slice(x *syntax.Expr) value {
	of, bounds := c.expr(x.Args[0]), []value{none, none, none}
	for i, bound := range x.Args[1:] {
		if bound != nil {
			bounds[i] = c.expr(bound)
		}
	}
	k := of.kind
	switch k.tuple = nil; {
	case k.name == object:
		refuseRecord(of)
	case bounds[2].is(integer(-1)) && bounds[0].is(none) && bounds[1].is(none):
		return of.method("reverse", k)
	case !bounds[2].is(none):
		refuse("a slice takes no step, except in [::-1]: filter with enumerate(…) and %%")
	}
	return function("sliced", k, of, bounds[0], bounds[1])
}

// A constantFolder works out the expressions that depend on nothing, so that the approver
// sees their values. It gives up on a script that makes this costly.
type constantFolder struct{ done, wasted int }

func (f *constantFolder) fold(v value) value {
	const mostDone, mostWasted, largest = 5000, 20, 4 << 10
	if v.json != nil || v.written || !v.closed() || f.done > mostDone || f.wasted > mostWasted {
		return v
	}
	f.done++
	data, err := plan.Scope{}.Eval(v.cel)
	if err != nil || len(data) > largest {
		f.wasted++
		return v
	}
	return constant(data)
}
