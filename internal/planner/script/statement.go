package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
)

// block compiles statements, and returns the condition under which a continue or
// a return has left them. What follows such a statement is guarded against it.
func (c *compiler) block(statements []*syntax.Stmt) (left value) {
	outer := c.guard
	defer func() { c.guard = outer }()
	left = no
	for i, s := range statements {
		if c.line = s.Line; s.Comment != "" {
			c.comment = strings.Join(strings.Fields(s.Comment), " ")
		}
		leaves := no
		if !c.catchRefusal(func() { leaves = c.statement(s, i+1 < len(statements)) }) {
			for _, name := range assigned([]*syntax.Stmt{s}) {
				c.variables[name] = variable{faulty: true}
			}
		}
		if left = or(left, leaves); leaves.is(yes) {
			return yes
		}
	}
	return left
}

func (c *compiler) statement(s *syntax.Stmt, followed bool) (leaves value) {
	switch s.Kind {
	case syntax.Assign:
		c.assign(s)
	case syntax.If:
		return c.branch(s, followed)
	case syntax.For:
		if c.isSearch(s) {
			c.firstMatch(s)
		} else {
			c.forLoop(s)
		}
	case syntax.Break:
		refuse("break is not allowed: pick the items before the loop, as in first = next((x for x in xs if x.ok), None)")
	case syntax.Assert:
		c.assert(s)
	case syntax.Continue:
		if c.loop == nil {
			refuse("continue belongs in a for loop")
		}
		return yes
	case syntax.Return:
		if s.X != nil {
			c.contribute(contribution{value: c.expr(s.X)}, answerName)
		}
		return c.exit("return")
	default:
		return c.evaluate(s.X)
	}
	return no
}

// branch compiles an if. Each variable that it sets becomes a choice between its two values.
func (c *compiler) branch(s *syntax.Stmt, followed bool) (leaves value) {
	condition := c.skipSafe(c.condition(s.X), "condition")
	outer, before := c.guard, c.variables
	var guards [2]*guard
	var variables [2]map[string]variable
	var left [2]value
	for i, body := range [][]*syntax.Stmt{s.Body, s.Else} {
		guards[i] = &guard{outer, []value{condition, not(condition)}[i]}
		c.guard, c.variables = guards[i], maps.Clone(before)
		left[i] = c.block(body)
		variables[i] = c.variables
	}
	c.guard, c.line = outer, s.Line
	for i := range 2 {
		if other := 1 - i; left[i].is(yes) && left[other].is(no) {
			c.guard, c.variables = guards[other], variables[other]
			return guards[i].condition
		}
	}
	c.variables = c.merge(condition, variables[0], variables[1])
	if leaves = choice(condition, left[0], left[1]); followed && !leaves.is(no) && !leaves.is(yes) {
		c.guard = &guard{outer, c.skipSafe(not(leaves), "goes_on")}
	}
	return leaves
}

func (c *compiler) merge(condition value, then, otherwise map[string]variable) map[string]variable {
	merged := maps.Clone(otherwise)
	maps.Copy(merged, then)
	for name, known := range merged {
		a, inThen := then[name]
		b, inOtherwise := otherwise[name]
		unset := func() value { return function("fail", known.kind, str(name+" has no value in this case")) }
		switch {
		case !a.readable():
			merged[name] = a
		case !b.readable():
			merged[name] = b
		case !inThen:
			merged[name] = variable{value: choice(condition, unset(), b.value)}
		case !inOtherwise:
			merged[name] = variable{value: choice(condition, a.value, unset())}
		case a.is(b.value):
			merged[name] = variable{value: a.value, owned: a.owned && b.owned}
		default:
			merged[name] = variable{value: c.bounded(choice(condition, a.value, b.value)), owned: a.owned && b.owned}
		}
	}
	return merged
}

func (c *compiler) assign(s *syntax.Stmt) {
	name, x, operator := s.Target.Text, s.X, s.Op
	addsToItself := x.Kind == syntax.Binary && x.Args[0].Kind == syntax.Name && x.Args[0].Text == name
	if operator == "" && addsToItself && c.variables[name].carried {
		x, operator = x.Args[1], x.Text
	}
	if operator != "" {
		c.update(name, operator, c.expr(x), s.Op != "")
		return
	}
	v := c.named(x, name)
	if v.kind.name == list || v.kind.name == object || v.kind.name == "" {
		c.share(x)
	}
	c.unpack(s.Target, v, func(name string, v value) {
		c.exportFromLoop(name, c.set(name, v, makesList(x)))
	})
}

// makesList reports whether an expression gives a list that nothing else holds.
func makesList(x *syntax.Expr) bool {
	copies := x.Kind == syntax.Call && x.Args[0].Kind == syntax.Name && (x.Args[0].Text == "list" || x.Args[0].Text == "sorted")
	return copies || x.Kind == syntax.List || x.Kind == syntax.Comprehension || x.Kind == syntax.Slice || x.Kind == syntax.Binary && x.Text == "+"
}

// share notes that the lists which x may hold now have another holder.
func (c *compiler) share(x *syntax.Expr) {
	switch {
	case x.Kind == syntax.Name:
		if v, ok := c.variables[x.Text]; ok {
			v.owned = false
			c.variables[x.Text] = v
		}
	case x.Kind == syntax.Binary && x.Text == "+" && x.Args[0].Kind == syntax.Name:
		c.share(x.Args[1])
	default:
		for _, part := range x.Args {
			if part != nil {
				c.share(part)
			}
		}
	}
}

// set gives a variable a value, which becomes a step unless it is a constant or has a name already.
func (c *compiler) set(name string, v value, owned bool) value {
	if !c.inline() && !v.closed() && v.step() == "" && len(v.names()) > 0 && v.source() != "item" {
		v = c.valueStep(v, name)
	}
	c.variables[name] = variable{value: v, owned: owned}
	if c.loop == nil {
		c.recordName(name, v)
	}
	return v
}

// unpack gives each variable of a target, such as "i, x", its part of v.
func (c *compiler) unpack(target *syntax.Expr, v value, bind func(name string, v value)) {
	if target.Kind == syntax.Name {
		bind(target.Text, v)
		return
	}
	n := len(target.Args)
	switch {
	case v.kind.tuple != nil && len(v.kind.tuple) != n:
		refuse("there are %d values here for %d variables", len(v.kind.tuple), n)
	case v.kind.tuple == nil:
		v = asList(v)
		fits := infix(function("size", kind{}, v), "==", integer(n), compareLevel, yes.kind)
		v = choice(fits, v, function("fail", v.kind, str(fmt.Sprintf("there are not %d values to unpack", n))))
	}
	for i, part := range target.Args {
		c.unpack(part, c.index(v, integer(i)), bind)
	}
}

// update compiles name += v and its like. inPlace is true if a list would be changed, not copied.
func (c *compiler) update(name, operator string, v value, inPlace bool) {
	old := c.variables[name]
	if inPlace && v.kind.name == list && !old.owned && (old.readable() || old.carried) && old.cel != "" {
		refuse("%s may be shared with another variable, so it cannot be changed in place: write %s = %s + […]", name, name, name)
	}
	switch {
	case old.carried && operator == "+":
		c.contribute(contribution{value: v}, name)
	case old.carried && operator == "-":
		c.contribute(contribution{value: c.negate(v)}, name)
	default:
		updated := c.set(name, c.folder.fold(c.bounded(c.arithmetic(operator, c.read(name), v))), old.owned)
		c.exportFromLoop(name, updated)
	}
}

// changeList compiles xs.append(x), xs.extend(ys), xs.sort() or xs.reverse().
func (c *compiler) changeList(name, method string, call *syntax.Expr) {
	if method == "append" || method == "extend" {
		v := c.positional(call, method, 1, 1)[0]
		if c.share(call.Args[1]); method == "append" {
			v = listValue([]value{v})
		} else {
			v = asList(v)
		}
		if _, set := c.variables[name]; !set {
			c.read(name)
		}
		c.update(name, "+", v, true)
		return
	}
	v := c.read(name)
	if !c.variables[name].owned || c.loop != nil {
		refuse("%s cannot be changed in place here: write %s = sorted(%s, …)", name, name, name)
	}
	if method == "reverse" {
		c.set(name, asList(v).method("reverse", listOf(v.kind.element())), true)
	} else {
		c.set(name, c.sorted(v, call, 1), true)
	}
}

var listChanges = []string{"append", "extend", "sort", "reverse"}

// changedList returns the variable and the method of an expression such as xs.append(x).
func changedList(x *syntax.Expr) (name, method string, ok bool) {
	if x.Kind != syntax.Call || x.Args[0].Kind != syntax.Field || x.Args[0].Args[0].Kind != syntax.Name {
		return "", "", false
	}
	return x.Args[0].Args[0].Text, x.Args[0].Text, slices.Contains(listChanges, x.Args[0].Text)
}

// assigned lists the variables that statements set or change.
func assigned(block []*syntax.Stmt) (names []string) {
	syntax.Walk(block, func(s *syntax.Stmt) {
		names = append(names, variablesOf(s.Target)...)
		if s.Kind == syntax.Evaluate {
			if name, _, ok := changedList(s.X); ok {
				names = append(names, name)
			}
		}
	})
	return names
}

func variablesOf(target *syntax.Expr) (names []string) {
	target.Walk(func(x *syntax.Expr) {
		if x.Kind == syntax.Name {
			names = append(names, x.Text)
		}
	})
	return names
}
