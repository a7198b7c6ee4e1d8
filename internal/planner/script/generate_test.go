package script_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// grammar holds the ways to write a value of each type. <type> stands for another value, and
// <type:v> for one in which v is one more order. <<type>> stands for one that makes no call.
var grammar = map[string][]string{
	"int": {
		"0", "1", "3", "-2", "10", "|",
		"<order>.qty", `<order>["qty"]`, "check_stock(item=<order>.item).in_stock", "len(<orders>)", "len(<str>)", "len(<strs>)",
		"(<int> + <int>)", "(<int> - <int>)", "(<int> * <int>)", "(<int> // 2)", "(<int> // -3)", "(<int> % 3)", "(<int> % -4)", "(<int> ** 2)", "-<int>",
		"abs(<int>)", "min(<int>, <int>)", "max(<ints>, default=<int>)", "sum(<ints>)", "sum(<<bool:v>> for v in <orders>)", "sum(l.qty for v in <orders> for l in v.lines)",
		"round(<float>)", "int(<float>)", "int(<order>.id)", "(<int> if <bool> else <int>)", `<str>.count("e")`, `<str>.find("t")`, `<order>.get("qty", 9)`,
		`<order>.get("none", 9)`, "(<int> or <int>)", "(<int> and <int>)", "<ints>.count(3)", "round(<int>, -1)",
	},
	"float": {
		"0.5", "2.5", "100.0", "|",
		"<order>.price", "(<float> * <int>)", "(<float> / 2)", "(<float> + <float>)", "(<float> - <int>)", "round(<float> * 4) / 4", "float(<int>)",
		"sum(v.price for v in <orders>)", "max(<float>, <float>)", "(<float> if <bool> else <float>)", "(<float> % 4)",
	},
	"str": {
		`"kettle"`, `'Gift'`, `""`, `"$"`, `"${x}"`, `'a "b"\n'`, `r"\d"`, `"""x,y"""`, `"-5"`, "|",
		"<order>.item", "<order>.id", `(<order>.note or <str>)`, "(<str> + <str>)", "<str>.lower()", "<str>.upper()", "<str>.title()", "<str>.capitalize()",
		"<str>.strip()", `<str>.rstrip("et")`, `<str>.replace("t", "TT")`, `<str>.replace("e", "", 1)`, "<str>[1:]", "<str>[:-2]", "<str>[-3:2]", `(<str> + "x")[-1]`, "<str>[::-1]",
		`", ".join(<strs>)`, "str(<int>)", "str(<bool>)", "str(<strs>)", "str(<order>.note)", "<str>.zfill(6)", `<str>.removeprefix("k")`, "(<str> * 2)",
		`<str>.split(",")[-1]`, `<str>.rsplit("t", 1)[0]`, "(<str> if <bool> else <str>)", `"{} and {x:>4}".format(<bool>, x=<int>)`, `format(abs(<float>), ",.1f")`,
		`format(<int>, "+04d")`, `format(<str>, "*^9")`, `format(abs(<float>), ".0%")`, `max(<strs> + ["b"], key=len)`,
	},
	"bool": {
		"True", "False", "|",
		"<order>.late", "check_stock(item=<order>.item).recalled", "(<int> < <int>)", "(<int> == <int>)", "(<float> >= <int>)", "(<str> != <str>)", "(<str> < <str>)",
		"(<int> < <int> <= <int>)", "(<str> in <str>)", "(<str> in <strs>)", "(<int> not in <ints>)", `("qty" in <order>)`, "(<order>.note is None)", "(<order>.note is not None)",
		"(not <any>)", "(<bool> and <bool>)", "(<bool> or <bool>)", "bool(<any>)", "any(<bool:v> for v in <orders>)", "all(<<any:v>> for v in <orders> if <<bool:v>>)", "any(<ints>)",
		`<str>.startswith("k")`, `<str>.endswith(("e", "er"))`, "<str>.isdigit()", "(<order>.late == True)", "(<order>.qty == True)", "(<order>.late != 0)", "(<strs> == <strs>)",
	},
	"order": {
		`get_order(order_id="1042")`, `get_order("1077")`, `get_order(order_id="7")`, "list_orders().orders[2]", "|",
		"list_orders().orders[-1]", "get_order(order_id=<order>.id)", "(<order> if <bool> else <order>)", "max(list_orders().orders, key=lambda v: <<int:v>>)",
		"min(list_orders().orders, key=lambda v: (v.qty, -v.price))", "next((v for v in <orders> if <<bool:v>>), <order>)",
	},
	"orders": {
		"list_orders().orders", `list_orders()["orders"]`, "|",
		"[v for v in <orders> if <bool:v>]", "sorted(<orders>, key=lambda v: <<int:v>>)", "sorted(<orders>, key=lambda v: <<str:v>>, reverse=True)", "<orders>[1:]",
		"list(reversed(<orders>))", "[get_order(order_id=v.id) for v in <orders>]", "[<order>, <order>]",
	},
	"ints": {
		"[]", "[3, 1, 3]", "|",
		"[<int>, <int>]", "[<int:v> for v in <orders>]", "[<int:v> for v in <orders> if <bool:v>]", "sorted(<ints>)", "(<ints> + <ints>)", "list(range(<int> % 4))", "sorted(set(<ints>))",
		"[a * b for a, b in zip(<ints>, <ints>)]", "[i + n for i, n in enumerate(<ints>, 1)]", "list(range(5, 0, -2))",
	},
	"strs": {
		`["b", "a"]`, "[]", "|",
		"<order>.tags", "<str>.split()", `<str>.split(",")`, `<str>.split(",", 1)`, "<str>.splitlines()", "[<str:v> for v in <orders>]", "[t for v in <orders> for t in v.tags if t != <<str>>]",
		"sorted(<strs>, reverse=True)", "sorted(<strs>, key=str.lower)", "[<str>, <str>]", "sorted(<order>.keys())", `list({"z": 1, "a": <int>})`,
	},
}

// names are few, so that they are set again and again. Some are reserved in a plan, or are CEL's own.
var names = []string{"a", "b", "order", "item", "result", "run", "args", "size", "math", "x_2"}

// A generator writes one script, in which Python finds no error but a failed call or assertion.
type generator struct {
	*rand.Rand
	lines []string
	// scope maps the variables that can be read to their types.
	scope map[string]string
	// frozen holds those that a loop's body must leave alone.
	frozen map[string]bool
	// round is the variable that differs in each round of the loop in hand.
	round string
	// pure counts the reasons why no call may be written now.
	pure, serial int
}

func generate(seed uint64) string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), scope: map[string]string{}, frozen: map[string]bool{}}
	g.lines = []string{"all_orders = list_orders().orders"}
	g.block("", 2+g.IntN(5), 2)
	g.say("", "answer(%s)", g.fString())
	return strings.Join(g.lines, "\n") + "\n"
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

func (g *generator) say(indent, format string, args ...any) {
	g.lines = append(g.lines, indent+fmt.Sprintf(format, args...))
}

func (g *generator) fresh(prefix string) string {
	g.serial++
	return fmt.Sprint(prefix, g.serial)
}

var (
	types       = slices.Sorted(maps.Keys(grammar))
	placeholder = regexp.MustCompile(`<(<?)(\w+)(:v)?>>?`)
	toolCall    = regexp.MustCompile(`get_order|check_stock`)
	ownVariable = regexp.MustCompile(`\bv\b`)
)

func (g *generator) value(typ string, depth int) string {
	if typ == "any" {
		typ = pick(g, types...)
	}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(g.scope)) {
		if g.scope[name] == typ {
			known = append(known, name)
		}
	}
	if len(known) > 0 && g.IntN(depth+2) < 2 && (typ == "order" || g.IntN(4) > 0) {
		return pick(g, known...)
	}
	rules := grammar[typ]
	if bar := slices.Index(rules, "|"); depth <= 0 {
		rules = rules[:bar]
	} else {
		rules = rules[bar+1:]
	}
	rule := pick(g, rules...)
	// A call cannot be in a loop within a loop.
	nested := g.round != "" && strings.Contains(rule, " for ")
	if toolCall.MatchString(rule) && (g.pure > 0 || nested) {
		return g.value(typ, depth)
	}
	if g.pure > 0 {
		rule = strings.NewReplacer("list_orders().orders", "all_orders", `list_orders()["orders"]`, "all_orders").Replace(rule)
	}
	return g.fill(rule, depth-1, nested)
}

func (g *generator) fill(rule string, depth int, pure bool) string {
	v := g.fresh("v")
	rule = ownVariable.ReplaceAllString(strings.ReplaceAll(rule, ":v>", ":V>"), v)
	return placeholder.ReplaceAllStringFunc(strings.ReplaceAll(rule, ":V>", ":v>"), func(text string) string {
		m := placeholder.FindStringSubmatch(text)
		if m[1] != "" || pure {
			g.pure++
			defer func() { g.pure-- }()
		}
		if m[3] != "" {
			round := g.round
			g.scope[v], g.round = "order", v
			defer func() { delete(g.scope, v); g.round = round }()
		}
		return g.value(m[2], depth)
	})
}

// fString names only variables, since Python before 3.12 takes no quotes in one.
func (g *generator) fString() string {
	text := pick(g, "Hi ", "", "$", "{{x}} ", "${{")
	for _, name := range slices.Sorted(maps.Keys(g.scope)) {
		forms := map[string][]string{
			"int": {"{%s}", "${%s:,}", "{%s + 1:3d}"}, "str": {"{%s}", "[{%s:<8}]", "{%s!s}"}, "bool": {"{%s}"}, "float": {"${abs(%s):.2f}"},
			"order": {"{%s.id}", "{%s.note}", "{%s.late}", "{%s.tags}"}, "ints": {"{%s}"}, "strs": {"{%s}"}, "orders": {"{len(%s)}"},
		}
		if g.IntN(2) == 0 {
			text += fmt.Sprintf(pick(g, forms[g.scope[name]]...), name) + pick(g, " ", "", "$")
		}
	}
	return `f"` + text + `"`
}

// write has a site that no other write has, so that the ledger refuses none.
func (g *generator) write() string {
	site := `"` + g.fresh("s") + `"`
	if g.round != "" {
		site = "[" + site + ", " + g.round + "]"
	}
	switch g.IntN(5) {
	case 0:
		return fmt.Sprintf("refund(site=%s, order_id=%s.id, amount=%s)", site, g.value("order", 1), g.value("float", 2))
	case 1:
		return fmt.Sprintf("send(site=%s, text=%s)", site, pick(g, g.fString(), g.value("str", 3)))
	case 2:
		return fmt.Sprintf("restock(%s, %s.item)", site, g.value("order", 1))
	case 3:
		return fmt.Sprintf(`record(site=%s, value={"a": %s, "b c": [%s, None]})`, site, g.value("any", 2), g.value("any", 1))
	}
	return fmt.Sprintf("record(site=%s, value=%s)", site, g.value("any", 3))
}

func (g *generator) assign(indent, typ, value string) {
	name := pick(g, names...)
	if old := g.scope[name]; g.frozen[name] || indent != "" && old != "" && old != typ {
		name = g.fresh("t")
	}
	g.say(indent, "%s = %s", name, value)
	g.scope[name] = typ
}

func (g *generator) block(indent string, length, depth int) {
	for range length {
		switch n := g.IntN(100); {
		case n < 28:
			typ := pick(g, types...)
			g.assign(indent, typ, g.value(typ, 2))
		case n < 50:
			g.say(indent, "%s", g.write())
		case n < 55:
			g.assign(indent, "bool", pick(g, "", g.value("bool", 1)+" and ", g.value("bool", 1)+" or ")+g.write()+".ok")
		case n < 72 && depth > 0:
			g.branch(indent, depth)
		case n < 75 && g.round == "":
			g.search(indent)
		case n < 86 && depth > 0 && g.round == "":
			g.loop(indent, depth)
		case n < 89:
			g.say(indent, "assert %s or %s", g.value("any", 2), g.value("bool", 2))
		case n < 92:
			g.say(indent, "answer(%s)", g.fString())
		case n < 93:
			g.say(indent, "gap(%s)", `"left " + `+g.value("str", 1))
		case n < 94 && g.round == "":
			g.say(indent, `get_order(order_id=%s)`, pick(g, `"0"`, `"7"`))
		case g.round != "":
			g.say(indent, "if %s: continue", g.value("bool", 2))
		default:
			g.say(indent, "if %s and %s: %s", g.value("bool", 2), g.value("bool", 1), pick(g, `decline("no")`, `unreachable("cannot")`, "exit()"))
		}
	}
}

// branch keeps in scope what was there before, and what every arm sets.
func (g *generator) branch(indent string, depth int) {
	before := g.scope
	heads := pick(g, []string{"if"}, []string{"if", "else"}, []string{"if", "elif", "else"}, []string{"if", "elif"})
	common, typ := g.fresh("c"), pick(g, types...)
	for _, head := range heads {
		if g.scope = maps.Clone(before); head != "else" {
			head += " " + g.value(pick(g, "bool", "any"), 2)
		}
		g.say(indent, "%s:", head)
		g.say(indent+"    ", "%s = %s", common, g.value(typ, 1))
		g.block(indent+"    ", g.IntN(3), depth-1)
	}
	if g.scope = before; heads[len(heads)-1] == "else" {
		g.scope[common] = typ
	}
}

func (g *generator) search(indent string) {
	found, each := g.fresh("found"), g.fresh("o")
	g.say(indent, "%s = %s", found, g.value("str", 1))
	g.say(indent, "for %s in %s:", each, g.value("orders", 2))
	g.scope[each] = "order"
	g.say(indent+"    ", "if %s:", g.fill("<bool>", 2, true))
	g.say(indent+"        ", "%s = %s.id + %s", found, each, g.fill("<str>", 1, true))
	g.say(indent+"        ", "break")
	delete(g.scope, each)
	g.scope[found] = "str"
	g.say(indent, `record(site="%s", value=%s)`, found, found)
}

func (g *generator) loop(indent string, depth int) {
	before, frozen := g.scope, g.frozen
	source, total, inner := g.value("orders", 2), g.fresh("total"), indent+"    "
	gathers := pick(g, [3]string{"int", "0", "%s += <int>"}, [3]string{"int", "7", "%s = %[1]s - <int>"}, [3]string{"strs", "[]", "%s.append(<str>)"},
		[3]string{"strs", `["x"]`, "%s += <strs> + []"}, [3]string{"str", `""`, "%s += <str>"}, [3]string{"int", "-1", "%s = <int>"})
	g.say(indent, "%s = %s", total, gathers[1])
	g.scope, g.frozen = maps.Clone(before), maps.Clone(frozen)
	for name := range before {
		g.frozen[name] = true
	}
	each := g.fresh("o")
	g.round = g.fresh("i")
	g.say(indent, "for %s, %s in enumerate(%s):", g.round, each, source)
	g.scope[each], g.scope[g.round] = "order", "int"
	if g.IntN(3) == 0 {
		g.say(inner, "if %s:", g.value("bool", 2))
		inner += "    "
	}
	g.block(inner, g.IntN(3), depth-1)
	for range 1 + g.IntN(2) {
		head := pick(g, "", "", "if "+g.value("bool", 1)+": ")
		if g.IntN(5) == 0 {
			head = "for tag in " + each + ".tags: "
		}
		g.say(inner, "%s%s", head, g.fill(fmt.Sprintf(gathers[2], total), 1, strings.HasPrefix(head, "for")))
	}
	g.scope, g.frozen, g.round = before, frozen, ""
	g.scope[total] = gathers[0]
	g.say(indent, `record(site="%s", value=%s)`, total, total)
}
