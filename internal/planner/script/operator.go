package script

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
)

// numeric lets True and False count as 1 and 0.
func numeric(v value) value {
	if v.kind.name == boolean {
		return function("int", kind{name: number}, v)
	}
	return v
}

func (c *compiler) negate(v value) value {
	return c.folder.fold(value{cel: "-" + numeric(v).at(atomLevel), level: unaryLevel, kind: kind{name: number}})
}

func (c *compiler) arithmetic(operator string, a, b value) value {
	a, b = numeric(a), numeric(b)
	for _, v := range []value{a, b} {
		if v.kind.isRecord() {
			refuse("%s is an object, so %s cannot take it: name one of its fields, which are %s", describe(v), operator, listed(v.kind.fields()))
		}
	}
	numbers := kind{name: number}
	switch operator {
	case "+":
		return add(a, b)
	case "-":
		if a.kind.name == list || a.kind.name == text {
			refuse("- takes only numbers: to leave items out of a list, write [x for x in xs if x not in others]")
		}
		return infix(a, "-", b, sumLevel, numbers)
	case "*":
		if a.kind.name != number || b.kind.name != number {
			numbers = kind{}
		}
		return infix(a, "*", b, productLevel, numbers)
	case "/":
		return infix(a, "/", b, productLevel, numbers)
	case "%":
		if a.kind.name == text {
			refuse(`%% cannot format a string here: write an f-string, as in f"{name}"`)
		}
	}
	return function(map[string]string{"%": "mod", "//": "floordiv", "**": "pow"}[operator], numbers, a, b)
}

func add(a, b value) value {
	switch x, y := a.kind.name, b.kind.name; {
	case x != y && x != "" && y != "":
		refuse("+ cannot join %s and %s: to put a value into text, write an f-string", pythonNames[x], pythonNames[y])
	case x == text && y == text:
		return interpolate([]value{a, b})
	case a.written && b.written && x == list:
		return listValue(slices.Concat(a.items, b.items))
	case a.is(listValue(nil)) && y == list, a.is(integer(0)) && y == number:
		return b
	case x == list && y == list:
		return infix(a, "+", b, sumLevel, listOf(either(a.kind.element(), b.kind.element())))
	}
	return infix(a, "+", b, sumLevel, kind{name: cmp.Or(a.kind.name, b.kind.name)})
}

// chain compiles a < b < c as a < b and b < c.
func (c *compiler) chain(left value, operators []string, rest []*syntax.Expr) value {
	right := c.expr(rest[0])
	holds := c.compare(operators[0], left, right)
	if len(rest) == 1 {
		return holds
	}
	further := yes
	c.withGuard(holds, func() { further = c.chain(right, operators[1:], rest[1:]) })
	return and(holds, further)
}

func (c *compiler) compare(operator string, a, b value) value {
	switch operator {
	case "in":
		return contains(b, a)
	case "not in":
		return not(contains(b, a))
	case "is", "is not":
		if !b.is(none) && !b.is(yes) && !b.is(no) {
			refuse("is can only test for None, True or False: compare with ==")
		}
		return infix(a, map[string]string{"is": "==", "is not": "!="}[operator], b, compareLevel, yes.kind)
	}
	if a.kind.name == number || b.kind.name == number {
		a, b = numeric(a), numeric(b)
	}
	checkComparable(a, b)
	checkComparable(b, a)
	if a.json != nil && (operator == "==" || operator == "!=") {
		a, b = b, a
	}
	// To Python, True is 1 and False is 0, and databases give the one for the other.
	twin := map[string]value{"true": integer(1), "false": integer(0), "1": yes, "0": no}[string(b.json)]
	if twin.json == nil || a.kind.name != "" || operator != "==" && operator != "!=" {
		return infix(a, operator, b, compareLevel, yes.kind)
	}
	equal := infix(a, "in", listValue([]value{b, twin}), compareLevel, yes.kind)
	if operator == "!=" {
		return not(equal)
	}
	return equal
}

// checkComparable refuses a comparison of a tool's field that could never be true.
func checkComparable(field, other value) {
	x, y := field.kind.name, other.kind.name
	choices := field.kind.schema.Choices()
	switch {
	case field.kind.schema == nil || field.kind.exists && choices != nil:
	case x != y && x != "" && y != "" && y != null:
		hint := ""
		if fields := field.kind.fields(); len(fields) > 0 {
			hint = ". Its fields are " + listed(fields)
		}
		refuse("%s is %s, so it cannot be compared with %s%s", describe(field), pythonNames[x], pythonNames[y], hint)
	case other.isText() && choices != nil && !slices.Contains(choices, string(other.json)):
		refuse("%s is never %s: it is one of %s", describe(field), other.cel, listed(choices))
	}
}

func contains(container, v value) value {
	if container.kind.isRecord() && !slices.Contains(container.kind.fields(), v.text()) {
		refuseRecord(container)
	}
	if each := container.kind.element(); container.kind.name == list && each.isRecord() && v.kind.name != "" && v.kind.name != object {
		refuse("the elements of %s are objects, so %s is never among them: test a field, as in any(x.%s == … for x in …)",
			describe(container), strings.ToLower(pythonNames[v.kind.name]), each.fields()[0])
	}
	return infix(v, "in", container.ordered(), compareLevel, yes.kind)
}
