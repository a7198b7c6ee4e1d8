package script

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
)

// A calendarFunction is one of a plan's. It takes so many arguments, and then perhaps a zone.
type calendarFunction struct {
	cel  string
	args int
}

var calendar = map[string]calendarFunction{
	"now": {"timestamp", 0}, "today": {"date", 0}, "date": {"date", 1}, "month": {"month", 1}, "timestamp": {"timestamp", 1},
	"add_days": {"addDays", 2}, "add_months": {"addMonths", 2}, "start_of": {"startOf", 2},
	"days_between": {"daysBetween", 2}, "strftime": {"strftime", 2},
}

// callCalendar gives text or a number, never a timestamp, which would turn into text when a step stored it.
func (c *compiler) callCalendar(name string, call *syntax.Expr) value {
	f := calendar[name]
	rest, zone := takeKeyword(call, "zone")
	if name == "date" && len(rest.Args) == 4 {
		refuse(`write the date out, as in "2026-01-31"`)
	}
	var args []value
	if zone != nil {
		args = append(c.positional(rest, name, f.args, f.args), c.expr(zone))
	} else {
		args = c.positional(rest, name, f.args, f.args+1)
	}
	started := member(reference("run", kind{}), "started_at", kind{})
	switch name {
	case "now":
		// Without the fraction of a second, it sorts as text among other times in UTC.
		return function("strftime", aText, started, str("%Y-%m-%dT%H:%M:%SZ"))
	case "today":
		return function(f.cel, aText, slices.Insert(args, 0, started)...)
	case "timestamp":
		return function("int", kind{name: number}, function(f.cel, kind{}, args...))
	case "days_between":
		return function(f.cel, kind{name: number}, args...)
	case "add_days", "add_months", "start_of":
		return function("string", aText, function(f.cel, kind{}, args...))
	}
	return function(f.cel, aText, args...)
}

// groupBy compiles group_by(items, key=…) into pairs of a key and its items.
func (c *compiler) groupBy(call *syntax.Expr) value {
	rest, key := takeKeyword(call, "key")
	if key == nil && len(rest.Args) == 3 {
		key = rest.Args[2]
	} else if key == nil || len(rest.Args) != 2 {
		refuse("write group_by as in: for customer, own in group_by(orders, key=lambda o: o.customer)")
	}
	items := sequence(c.expr(rest.Args[1]))
	keys := c.keysOf(items, key).from
	pair := kind{name: list, tuple: []kind{keys.element.kind, listOf(items.kind.element())}}
	groups := keys.macro(items, "groupBy", keys.element, kind{})
	return atom(groups.cel+".map(g, [g.key, g.items])", listOf(pair))
}

// moduleOf returns "json" or "base64" if callee is a function of that module, and otherwise "".
func (c *compiler) moduleOf(callee *syntax.Expr) string {
	if callee.Kind != syntax.Field || callee.Args[0].Kind != syntax.Name {
		return ""
	}
	name := callee.Args[0].Text
	if _, hidden := c.variables[name]; hidden || name != "json" && name != "base64" {
		return ""
	}
	return name
}

// callModule compiles a function of json or base64. A script has no bytes, so these take and give text.
func (c *compiler) callModule(module string, call *syntax.Expr) value {
	name := module + "." + call.Args[0].Text
	one := func() value { return c.positional(call, name, 1, 1)[0] }
	switch name {
	case "json.loads":
		return function("json.decode", kind{}, one())
	case "json.dumps":
		return function("json.encode", aText, inOrder(one()))
	case "base64.b64decode", "base64.urlsafe_b64decode":
		return function("string", aText, function("base64.decode", kind{}, one()))
	case "base64.b64encode", "base64.urlsafe_b64encode":
		if len(call.Args) == 2 && call.Args[1].Kind == syntax.Call {
			if inner := call.Args[1]; inner.Args[0].Kind == syntax.Field && inner.Args[0].Text == "encode" {
				c.checkUTF8(inner)
				one = func() value { return c.expr(inner.Args[0].Args[0]) }
			}
		}
		v := function("base64.encode", aText, one())
		if strings.Contains(name, "urlsafe") {
			v = v.method("replace", aText, str("+"), str("-")).method("replace", aText, str("/"), str("_"))
		}
		return v
	}
	refuse("%s is not available: %s", name, modules[module])
	return none
}

// checkUTF8 refuses a call of encode or decode that names another encoding.
func (c *compiler) checkUTF8(call *syntax.Expr) {
	for _, encoding := range c.positional(call, call.Args[0].Text, 0, 1) {
		if !slices.Contains([]string{"utf-8", "utf8", "ascii"}, strings.ToLower(encoding.text())) {
			refuse("text can only be UTF-8: write %s()", call.Args[0].Text)
		}
	}
}
