package script

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
)

// call compiles a call of a tool, a built-in function or a method.
func (c *compiler) call(x *syntax.Expr, name string) value {
	callee := x.Args[0]
	switch {
	case c.toolOf(x) != "":
		return c.callTool(x, name, nil)
	case c.moduleOf(callee) != "":
		return c.callModule(c.moduleOf(callee), x)
	case callee.Kind == syntax.Field:
		return c.callMethod(c.expr(callee.Args[0]), callee.Text, x)
	case callee.Kind != syntax.Name:
		refuse("only a tool or a built-in function can be called")
	case slices.Contains(directives, callee.Text):
		refuse("%s(…) gives no value: put it on a line of its own", callee.Text)
	case callee.Text == "poll" || callee.Text == "repeat":
		return c.callWrapped(x, name)
	case calendar[callee.Text].cel != "":
		return c.callCalendar(callee.Text, x)
	case modules[callee.Text] != "":
		c.read(callee.Text)
	}
	return c.callBuiltin(callee.Text, x)
}

// positional compiles the arguments of a function that takes none by name.
func (c *compiler) positional(call *syntax.Expr, name string, least, most int) []value {
	if i := slices.IndexFunc(call.Keywords, func(k string) bool { return k != "" }); i >= 0 {
		refuse("%s takes no argument named %s", name, call.Keywords[i])
	}
	if n := len(call.Args) - 1; n < least || n > most {
		refuse("%s cannot take %d arguments here", name, n)
	}
	return c.all(call.Args[1:])
}

// takeKeyword returns the call without one of its named arguments, and that argument or nil.
func takeKeyword(call *syntax.Expr, keyword string) (rest, argument *syntax.Expr) {
	i := slices.Index(call.Keywords, keyword)
	if i < 0 {
		return call, nil
	}
	copied := *call
	copied.Args, copied.Keywords = slices.Delete(slices.Clone(call.Args), i+1, i+2), slices.Delete(slices.Clone(call.Keywords), i, i+1)
	return &copied, call.Args[i+1]
}

var builtins = strings.Fields("len sum min max sorted any all next list set tuple str int float bool round abs range enumerate zip reversed format group_by")

func (c *compiler) callBuiltin(name string, call *syntax.Expr) value {
	one := func() value { return c.positional(call, name, 1, 1)[0] }
	numbers := kind{name: number}
	switch name {
	case "len":
		v := one()
		if v.kind.isRecord() {
			refuseRecord(v)
		}
		return function("size", numbers, v.ordered())
	case "str":
		return interpolate([]value{one()})
	case "bool":
		return truthy(one())
	case "int":
		v := one()
		if v.kind.name == text {
			v = v.method("strip", v.kind)
		}
		return function(name, numbers, v)
	case "float", "abs":
		return function(name, numbers, one())
	case "round":
		return function(name, numbers, c.positional(call, name, 1, 2)...)
	case "range":
		return function(name, listOf(numbers), c.positional(call, name, 1, 3)...)
	case "format":
		args := c.positional(call, name, 2, 2)
		if !args[1].isText() {
			refuse(`write the format out, as in format(amount, ".2f")`)
		}
		return formatted(args[0], args[1].text())
	case "list", "tuple":
		if len(call.Args) == 1 {
			return listValue(nil)
		}
		return sequence(one())
	case "set":
		return distinct(sequence(one()))
	case "reversed":
		v := sequence(one())
		return v.method("reverse", listOf(v.kind.element()))
	case "enumerate":
		rest, start := takeKeyword(call, "start")
		args := c.positional(rest, name, 1, 2)
		if args[0] = sequence(args[0]); start != nil {
			args = append(args, c.expr(start))
		}
		return function(name, listOf(kind{name: list, tuple: []kind{numbers, args[0].kind.element()}}), args...)
	case "zip":
		args, row := c.positional(call, name, 2, 9), kind{name: list}
		for i := range args {
			args[i] = sequence(args[i])
			row.tuple = append(row.tuple, args[i].kind.element())
		}
		return function(name, listOf(row), args...)
	case "sum":
		args := c.positional(call, name, 1, 2)
		return add(append(args, integer(0))[1], sum(sequence(args[0])))
	case "sorted":
		if len(call.Args) < 2 || call.Keywords[0] != "" {
			refuse("sorted needs a list")
		}
		return c.sorted(c.expr(call.Args[1]), call, 2)
	case "group_by":
		return c.groupBy(call)
	case "min", "max":
		return c.extreme(name, call)
	case "any", "all", "next":
		return c.search(name, call)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(c.functions)), builtins, slices.Sorted(maps.Keys(calendar)), directives)
	refuse("there is no tool or function %s%s", name, didYouMean(name, known, ": call only the tools that are listed"))
	return none
}

func sum(v value) value {
	if each := v.kind.element(); each.isRecord() {
		refuse("sum takes numbers, and these are objects: write sum(x.field for x in …), with one of %s", listed(each.fields()))
	}
	return v.ordered().method("sum", kind{name: number})
}

func distinct(v value) value { return v.ordered().method("distinct", listOf(v.kind.element())) }

// keysOf applies the key of sorted, min or max to each element.
func (c *compiler) keysOf(items value, key *syntax.Expr) value {
	target := &syntax.Expr{Kind: syntax.Name, Text: "x"}
	body := &syntax.Expr{Kind: syntax.Call, Args: []*syntax.Expr{key, target}, Keywords: []string{""}}
	if key.Kind == syntax.Lambda {
		target.Text, body = key.Text, key.Args[0]
	} else if key.Kind == syntax.Field && key.Args[0].Kind == syntax.Name && key.Args[0].Text == "str" {
		body = &syntax.Expr{Kind: syntax.Call, Args: []*syntax.Expr{{Kind: syntax.Field, Text: key.Text, Args: []*syntax.Expr{target}}}}
	} else if key.Kind != syntax.Name {
		refuse("write the key as a lambda, as in key=lambda x: x.price")
	}
	if c.makesCall(body) {
		refuse("a key cannot call a tool: make the calls first, in a list")
	}
	local := c.newLocal(items.kind.element())
	_, leave := c.enter(target, local, nil, false)
	defer leave()
	return selection{items, local, yes, c.expr(body), target.Text}.value()
}

// byKey returns the arguments with which the plan's sorted, min and max take a list.
func (c *compiler) byKey(items value, key *syntax.Expr) []value {
	if key != nil {
		items = sequence(items)
		return []value{items, c.keysOf(items, key)}
	}
	if items.kind.name != "" {
		items = sequence(items)
	}
	if each := items.kind.element(); each.isRecord() {
		refuse("objects have no order of their own: give a key, as in key=lambda x: x.%s", each.fields()[0])
	}
	return []value{items.ordered()}
}

// sorted takes its options from a call that has so many other parts.
func (c *compiler) sorted(items value, call *syntax.Expr, parts int) value {
	call, key := takeKeyword(call, "key")
	call, reverse := takeKeyword(call, "reverse")
	if len(call.Args) != parts {
		refuse("a list is sorted with only key=… and reverse=…")
	}
	args := c.byKey(items, key)
	if reverse != nil {
		args = append(args, c.condition(reverse))
	}
	return function("sorted", listOf(args[0].kind.element()), args...)
}

func (c *compiler) extreme(name string, call *syntax.Expr) value {
	call, key := takeKeyword(call, "key")
	call, fallback := takeKeyword(call, "default")
	args := c.positional(call, name, 1, 99)
	if len(args) > 1 {
		args[0] = listValue(slices.Clone(args))
	}
	args = c.byKey(args[0], key)
	v := function(name, args[0].kind.element(), args...)
	if fallback != nil {
		return choice(truthy(args[0].ordered()), v, c.expr(fallback))
	}
	return v
}

// search compiles any, all and next, which stop at the first element that settles them.
func (c *compiler) search(name string, call *syntax.Expr) value {
	if len(call.Args) > 1 && call.Args[1].Text == "(" {
		call.Args[1].Args[0].Walk(c.refuseWriteIn(name))
		for _, clause := range call.Args[1].Clauses {
			for _, condition := range clause.Conditions {
				condition.Walk(c.refuseWriteIn(name))
			}
		}
	}
	if name == "next" {
		args := c.positional(call, name, 1, 2)
		if call.Args[1].Kind != syntax.Comprehension {
			refuse("next takes its items as in next(x for x in xs if x.ok): for a list, write xs[0]")
		}
		if len(args) == 1 {
			return c.index(args[0], integer(0))
		}
		return args[0].method("first", kind{}).method("orValue", either(args[0].kind.element(), args[1].kind), args[1])
	}
	items := sequence(c.positional(call, name, 1, 1)[0])
	s := items.from
	if s == nil {
		local := c.newLocal(items.kind.element())
		s = &selection{items, local, yes, local, "x"}
	}
	if name == "any" {
		return s.macro(s.source, "exists", and(s.condition, truthy(s.element)), yes.kind).ordered()
	}
	return s.macro(s.source, "all", choice(s.condition, truthy(s.element), yes), yes.kind).ordered()
}

func (c *compiler) refuseWriteIn(name string) func(*syntax.Expr) {
	return func(x *syntax.Expr) {
		if tool := c.toolOf(x); tool != "" && c.Tools[tool].Writes() {
			refuse("a write cannot be inside %s(…), which stops early: make the writes in a for loop", name)
		}
	}
}

// A textMethod is a method of Python's that a plan has too.
type textMethod struct {
	// cel is its name in a plan, where that differs.
	cel         string
	least, most int
	gives       kind
}

var (
	textList = listOf(aText)
	methods  = map[string]textMethod{
		"lower": {gives: aText}, "upper": {gives: aText}, "title": {gives: aText}, "capitalize": {gives: aText},
		"strip": {most: 1, gives: aText}, "lstrip": {most: 1, gives: aText}, "rstrip": {most: 1, gives: aText},
		"removeprefix": {"", 1, 1, aText}, "removesuffix": {"", 1, 1, aText}, "zfill": {"", 1, 1, aText}, "replace": {"", 2, 3, aText},
		"startswith": {"startsWith", 1, 1, yes.kind}, "endswith": {"endsWith", 1, 1, yes.kind}, "isdigit": {gives: yes.kind},
		"split": {"", 0, 2, textList}, "rsplit": {"", 2, 2, textList}, "splitlines": {gives: textList},
		"find": {"", 1, 1, kind{name: number}}, "index": {"", 1, 1, kind{name: number}}, "count": {"", 1, 1, kind{name: number}},
		"join": {"", 1, 1, aText}, "get": {least: 1, most: 2}, "keys": {}, "values": {}, "items": {},
	}
)

func (c *compiler) callMethod(of value, name string, call *syntax.Expr) value {
	m, known := methods[name]
	switch {
	case name == "format" && of.isText():
		return c.formatMethod(of.text(), call)
	case name == "decode" && (of.kind.name == text || of.kind.name == ""):
		// What base64 gives is text already.
		c.checkUTF8(call)
		return of
	case slices.Contains(listChanges, name):
		refuse("%s gives no value: put it on a line of its own, after a variable's name", name)
	case !known:
		refuse("there is no method %s%s", name, didYouMean(name, slices.Sorted(maps.Keys(methods)), ": to change a record, call a tool"))
	}
	args := c.positional(call, name, m.least, m.most)
	switch {
	case name == "get":
		return get(of, args)
	case name == "keys" || name == "values" || name == "items":
		return entries(of, name)
	case of.kind.isRecord():
		refuse("%s is an object, so it has no method %s. Its fields are %s", describe(of), name, listed(of.kind.fields()))
	case name == "join":
		return sequence(args[0]).method("join", aText, of)
	case name == "split" && len(args) == 0:
		name = "words"
	case name == "split" && len(args) == 2:
		cuts, err := strconv.Atoi(args[1].cel)
		if err != nil || cuts < 0 {
			refuse("write the number of cuts out, as in split(\",\", 1)")
		}
		args[1] = integer(cuts + 1) // CEL counts the parts.
	case m.cel != "" && args[0].written:
		anyOf := no
		for _, option := range args[0].items {
			anyOf = or(anyOf, of.method(m.cel, m.gives, option))
		}
		return anyOf
	case m.cel != "":
		name = m.cel
	}
	return of.method(name, m.gives, args...)
}

func get(of value, args []value) value {
	if of.kind.name != object && of.kind.name != "" {
		refuse("%s is %s, so it has no method get", describe(of), pythonNames[of.kind.name])
	}
	var k kind
	if shape, _ := of.kind.schema.Field(args[0].text()); args[0].isText() {
		k = either(kindOf(shape, of.kind.exists), append(args, none)[1].kind)
		if k.name == list && k.schema == nil {
			k = listOf(kindOf(shape, of.kind.exists).element())
		}
	}
	return of.method("get", k, args...)
}

// entries compiles keys(), values() or items(). Only a dict that is written out has an order.
func entries(of value, which string) value {
	if of.kind.name != object && of.kind.name != "" {
		refuse("%s is %s, so it has no method %s", describe(of), pythonNames[of.kind.name], which)
	}
	if !of.written {
		each := map[string]kind{"keys": aText, "items": {name: list, tuple: []kind{aText, {}}}}[which]
		v := of.method(which, listOf(each))
		v.cel += unorderedMark
		return v
	}
	all := make([]value, len(of.keys))
	for i, key := range of.keys {
		all[i] = map[string]value{"keys": str(key), "values": of.items[i], "items": listValue([]value{str(key), of.items[i]})}[which]
	}
	return listValue(all)
}

// formatMethod compiles "…{}…".format(x) as the f-string that it equals.
func (c *compiler) formatMethod(format string, call *syntax.Expr) value {
	args := c.all(call.Args[1:])
	parts, next := []value{str("")}, 0
	for format != "" {
		at := strings.IndexAny(format+"{", "{}")
		parts, format = append(parts, str(format[:at])), format[at:]
		if strings.HasPrefix(format, "{{") || strings.HasPrefix(format, "}}") {
			parts, format = append(parts, str(format[:1])), format[2:]
			continue
		} else if format == "" {
			break
		}
		placeholder, rest, closed := strings.Cut(format[1:], "}")
		name, spec, _ := strings.Cut(placeholder, ":")
		i, err := strconv.Atoi(name)
		if name == "" {
			i, next = next, next+1
		} else if err != nil {
			i = slices.Index(call.Keywords, name)
		}
		if !closed || format[0] == '}' || i < 0 || i >= len(args) {
			refuse(`this format cannot be read: write an f-string, as in f"{name}"`)
		}
		if parts, format = append(parts, args[i]), rest; spec != "" {
			parts[len(parts)-1] = formatted(args[i], spec)
		}
	}
	return interpolate(parts)
}
