package script

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/plan"
)

// A loop is a for statement or a comprehension. One that makes calls becomes a
// for_each step, and any other an expression.
type loop struct {
	calls bool
	// base is the condition under which the loop itself is reached.
	base *guard
	// sets holds the variables from before the loop that its body sets or adds to.
	sets map[string]bool
	// gives holds what one round adds to each variable, or to the answer.
	gives map[string][]contribution
	// appends lists the variables whose one contribution is an element, and not a list of them.
	appends []string
	// gathered holds, for each variable, the list of what all the rounds give. lost holds
	// the variables whose last value cannot be told from that.
	gathered map[string]value
	lost     map[string]bool
}

// A contribution is a value that is added to a variable, if its guard holds.
type contribution struct {
	value value
	guard *guard
	// spread marks a list of such values. sets marks one that replaces the variable's value.
	spread, sets bool
}

func (c *compiler) contribute(given contribution, name string) {
	if given.guard = c.guard; c.loop == nil {
		c.answers = append(c.answers, given)
		return
	}
	if name == answerName && !given.spread {
		given.value = asText(given.value)
	}
	c.loop.gives[name] = append(c.loop.gives[name], given)
}

// exportFromLoop records a variable's new value, if the variable outlives the current loop.
func (c *compiler) exportFromLoop(name string, v value) {
	if c.loop != nil && c.loop.sets[name] {
		c.contribute(contribution{value: v, sets: true}, name)
	}
}

// gather returns the list of the contributions whose guards hold.
func gather(all []contribution, base *guard) (joined value) {
	for i, given := range all {
		v := given.value
		if !given.spread {
			v = listValue([]value{v})
		}
		k := listOf(v.kind.element())
		if v = choice(given.guard.since(base), v, listValue(nil)); i > 0 {
			k = either(joined.kind, k)
			v = infix(joined, "+", v, sumLevel, k)
		}
		joined = value{cel: v.cel, level: v.level, kind: k}
	}
	return joined
}

func (c *compiler) forLoop(s *syntax.Stmt) {
	source := asList(c.expr(s.X))
	changed := assigned(s.Body)
	if s.X.Kind == syntax.Name && slices.Contains(changed, s.X.Text) {
		refuse("the loop changes the list that it goes over: collect the changes in another list")
	}
	before := c.variables
	l := c.compileLoop(s.Target, source, s.Body, changed, "")
	c.line = s.Line
	for _, name := range slices.Concat(changed, variablesOf(s.Target)) {
		if (!l.sets[name] || l.lost[name] || slices.Contains(variablesOf(s.Target), name)) && !before[name].faulty {
			delete(l.gathered, name)
			before[name] = variable{refusal: name + " belongs to one round of the loop above: to keep its values, append them to a list"}
			if c.loop != nil {
				c.loop.lost[name] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.gathered)) {
		c.applyGathered(name, l.gathered[name], l.gives[name][0].sets)
	}
}

// applyGathered gives a variable what all the rounds of a loop added to it or set it to.
func (c *compiler) applyGathered(name string, all value, sets bool) {
	old, each := c.variables[name], all.kind.element()
	switch of := cmp.Or(old.kind.name, each.name); {
	case name == answerName:
		c.contribute(contribution{value: all, spread: true}, name)
	case old.faulty:
	case sets && old.carried:
		c.contribute(contribution{value: all, spread: true, sets: true}, name)
	case sets:
		last := all.method("last", kind{}).method("orValue", either(old.kind, each), c.read(name))
		// It becomes no step, since it may have no value, and never be read.
		if c.variables[name] = (variable{value: last}); c.loop == nil {
			c.recordName(name, last)
		}
		c.exportFromLoop(name, last)
	case of == list:
		c.update(name, "+", flatten(all), false)
	case of == text:
		c.update(name, "+", all.method("join", aText), false)
	default:
		c.update(name, "+", sum(all), false)
	}
}

// A selection is the list that a filter and a map make of source.
type selection struct {
	source, local, condition, element value
	// name is what the script calls the local.
	name string
}

// macro writes source.macro(x, body), with a name for x that hides nothing in body.
func (s selection) macro(source value, macro string, body value, k kind) value {
	name := Identifier(s.name)
	for n := 2; plan.Reserved(name) || slices.Contains(celNames, name) || regexp.MustCompile(`(^|[^.\w])`+name+`\b`).MatchString(body.cel); n++ {
		name = Identifier(s.name) + strconv.Itoa(n)
	}
	return atom(fmt.Sprintf("%s.%s(%s, %s)", source.at(atomLevel), macro, name, strings.ReplaceAll(body.cel, s.local.cel, name)), k)
}

func (s selection) value() value {
	v := s.source
	if !s.condition.is(yes) {
		v = s.macro(v, "filter", s.condition, listOf(v.kind.element()))
	}
	if !s.element.is(s.local) {
		v = s.macro(v, "map", s.element, listOf(s.element.kind))
	}
	return value{cel: v.cel, level: v.level, kind: listOf(s.element.kind), from: &s}
}

// flatten joins a list of lists.
func flatten(lists value) value {
	if s := lists.from; s != nil && s.element.written && len(s.element.items) == 1 {
		single := *s
		single.element = s.element.items[0]
		return single.value()
	}
	return lists.method("flatten", listOf(lists.kind.element().element()))
}

func (c *compiler) newLocal(k kind) value {
	c.locals++
	return atom(localMark+strconv.Itoa(c.locals)+localMark, k)
}

// enter starts a loop's body, with its variables set from element. The function that it returns ends the body.
func (c *compiler) enter(target *syntax.Expr, element value, changed []string, calls bool) (l *loop, leave func()) {
	outer, variables, guard := c.loop, c.variables, c.guard
	l = &loop{calls: calls, base: guard, sets: map[string]bool{}, gives: map[string][]contribution{}, gathered: map[string]value{}, lost: map[string]bool{}}
	c.loop, c.variables = l, maps.Clone(variables)
	for _, name := range changed {
		if v, ok := variables[name]; ok && (v.readable() || v.carried) {
			l.sets[name], v.carried = true, true
			v.refusal = name + " is carried from one item to the next, so it cannot be read in the loop: work it out before the loop, as with sum(…) or enumerate(…)"
			c.variables[name] = v
		}
	}
	leave = func() { c.loop, c.variables, c.guard = outer, variables, guard }
	if !c.catchRefusal(func() {
		c.unpack(target, element, func(name string, v value) { c.variables[name] = variable{value: v} })
	}) {
		leave()
		panic(refusal{})
	}
	return l, leave
}

// compileLoop compiles a loop whose body may change some variables. name is for its step.
func (c *compiler) compileLoop(target *syntax.Expr, source value, body []*syntax.Stmt, changed []string, name string) (l *loop) {
	variable := variablesOf(target)[0]
	if c.needsSteps(body) {
		l = c.stepLoop(target, source, body, changed, cmp.Or(name, "each_"+variable))
	} else {
		s := selection{source: source, local: c.newLocal(source.kind.element()), name: variable}
		var leave func()
		l, leave = c.enter(target, s.local, changed, false)
		c.block(body)
		leave()
		for name, all := range l.gives {
			l.gathered[name] = s.gathered(all, l.base)
		}
	}
	for name, all := range l.gives {
		l.lost[name] = l.lost[name] || slices.ContainsFunc(all, func(given contribution) bool { return given.sets != all[0].sets })
	}
	return l
}

func (s selection) gathered(all []contribution, base *guard) value {
	if len(all) > 1 {
		s.condition, s.element = yes, gather(all, base)
		return flatten(s.value())
	}
	if s.condition, s.element = all[0].guard.since(base), all[0].value; all[0].spread {
		return flatten(s.value())
	}
	return s.value()
}

// needsSteps reports whether statements do anything that an expression cannot.
func (c *compiler) needsSteps(block []*syntax.Stmt) (found bool) {
	syntax.Walk(block, func(s *syntax.Stmt) { found = found || s.Kind == syntax.Assert || c.makesCall(s.X) })
	return found
}

func (c *compiler) makesCall(x *syntax.Expr) (found bool) {
	x.Walk(func(x *syntax.Expr) {
		found = found || x.Kind == syntax.Call && (c.toolOf(x) != "" || x.Args[0].Kind == syntax.Name && x.Args[0].Text == "gap")
	})
	return found
}

// stepLoop compiles a loop that makes calls.
func (c *compiler) stepLoop(target *syntax.Expr, source value, body []*syntax.Stmt, changed []string, name string) *loop {
	if c.loop != nil {
		refuse("a call cannot be in a loop within a loop: make one list first, as in pairs = [(a, b) for a in xs for b in a.parts], and then write for a, b in pairs")
	}
	// A body that is one if becomes a filter, so that the items that it leaves out count towards no limit.
	for len(body) == 1 && body[0].Kind == syntax.If && body[0].Else == nil && !c.makesCall(body[0].X) {
		source = c.filter(target, source, body[0].X, changed)
		body = body[0].Body
	}
	source = c.skipSafe(inOrder(source), "items")
	step := plan.Step{Title: c.comment, ForEach: source.source(), MaxItems: max(1, c.MaxItems)}
	if source.written {
		step.MaxItems = max(1, len(source.items))
	}
	line, outerSteps, outerChecks := c.line, c.steps, c.checks
	l, leave := c.enter(target, reference("item", source.kind.element()), changed, true)
	c.steps, c.checks, c.comment = nil, checks{}, ""
	c.block(body)
	c.keepContributions(l)
	leave()
	step.Steps, c.steps, c.line = c.steps, outerSteps, line
	if c.checks = outerChecks; c.writes(step) {
		c.checks = checks{}
	}
	if len(step.Steps) > 0 {
		c.addLoop(step, name, l)
	}
	return l
}

func (c *compiler) filter(target *syntax.Expr, source value, condition *syntax.Expr, changed []string) value {
	local := c.newLocal(source.kind.element())
	_, leave := c.enter(target, local, changed, false)
	defer leave()
	return selection{source, local, c.condition(condition), local, variablesOf(target)[0]}.value()
}

// keepContributions makes each contribution the result of a step of the body, which is
// skipped unless its guard holds. The loop's result then holds them all.
func (c *compiler) keepContributions(l *loop) {
	for _, name := range slices.Sorted(maps.Keys(l.gives)) {
		for i := range l.gives[name] {
			given := &l.gives[name][i]
			if v := given.value; v.written && v.kind.name == list && len(v.items) == 1 && len(l.gives[name]) == 1 && !given.spread {
				l.appends = append(l.appends, name)
				given.value = v.items[0]
			}
			id := given.value.step()
			if id == "" || c.guards[id] != given.guard || !slices.ContainsFunc(c.steps, func(s plan.Step) bool { return s.ID == id }) {
				c.guard = given.guard
				c.catchRefusal(func() {
					given.value = c.valueStep(given.value, strings.TrimSpace(strings.ReplaceAll(name, answerName, "line"))+"_part")
				})
			}
		}
	}
}

// addLoop adds a for_each step, and gathers from its result what the rounds give.
func (c *compiler) addLoop(step plan.Step, name string, l *loop) {
	first, body := step.Steps[0], step.Steps
	if when := inOrder(c.when()); !when.is(yes) {
		step.When = when.source()
	}
	// A body of one call needs no steps of its own.
	single := len(body) == 1 && first.Tool != "" && (first.When == "" || step.When == "" && len(l.gives) == 0)
	if single {
		first.Title, first.When = cmp.Or(first.Title, step.Title), cmp.Or(first.When, step.When)
		first.ForEach, first.MaxItems = step.ForEach, step.MaxItems
		step, c.line = first, c.program.lines[first.ID]
		if len(l.gives) == 0 {
			name = first.ID
		}
		delete(c.guards, first.ID)
	}
	id, renamed := c.reuseLoop(step)
	if id == "" {
		if step.ID = name; !single || name != first.ID || c.reuse.holds(name) {
			step.ID = c.newID(name)
		}
		id = step.ID
		c.append(step)
	}
	for name, all := range l.gives {
		row := selection{source: reference(id, kind{name: list}), local: c.newLocal(kind{}), name: "row"}
		all = slices.Clone(all)
		for i := range all {
			given := &all[i]
			inner, always := given.value.ordered().step(), given.guard == l.base
			cell := member(row.local, cmp.Or(renamed[inner], inner), given.value.kind)
			if given.guard = nil; single {
				cell.cel = row.local.cel
			} else if !always {
				given.guard = &guard{condition: function("has", yes.kind, cell)}
			}
			if given.value.unordered() {
				cell.cel += unorderedMark
			}
			if given.value = cell; slices.Contains(l.appends, name) {
				given.value = listValue([]value{cell})
			}
		}
		l.gathered[name] = row.gathered(all, nil)
	}
}

// comprehension compiles as the loop that appends its elements to a list.
func (c *compiler) comprehension(x *syntax.Expr, name string) value {
	// The spaces keep this name from any that the script has, and are dropped from a step's id.
	hidden := "element" + strings.Repeat(" ", c.comprehensions+1)
	c.comprehensions++
	defer func() { c.comprehensions-- }()
	add := &syntax.Expr{Kind: syntax.Field, Text: "append", Args: []*syntax.Expr{{Kind: syntax.Name, Text: hidden}}}
	body := []*syntax.Stmt{{Line: c.line, X: &syntax.Expr{Kind: syntax.Call, Args: []*syntax.Expr{add, x.Args[0]}, Keywords: []string{""}}}}
	for i, clause := range slices.Backward(x.Clauses) {
		for _, condition := range slices.Backward(clause.Conditions) {
			body = []*syntax.Stmt{{Kind: syntax.If, Line: c.line, X: condition, Body: body}}
		}
		if i > 0 {
			body = []*syntax.Stmt{{Kind: syntax.For, Line: c.line, Target: clause.Target, X: clause.Source, Body: body}}
		}
	}
	source := sequence(c.expr(x.Clauses[0].Source))
	c.variables[hidden] = variable{value: listValue(nil), owned: true}
	defer delete(c.variables, hidden)
	all, ok := c.compileLoop(x.Clauses[0].Target, source, body, []string{hidden}, name).gathered[hidden]
	if !ok {
		panic(refusal{})
	}
	if all = flatten(all); x.Text == "{" {
		return distinct(all)
	}
	return all
}
