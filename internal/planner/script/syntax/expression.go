package syntax

import (
	"slices"
	"strings"
)

// maxChain bounds a run of operators, fields or calls, each of which deepens the tree.
const maxChain = 200

var (
	keywords = strings.Fields(`and as assert async await break class continue def del elif else except finally
		for from global if import in is lambda nonlocal not or pass raise return try while with yield`)
	constants = map[string]string{"True": "true", "False": "false", "None": "null"}
)

// IsKeyword reports whether Python reserves a name.
func IsKeyword(name string) bool { return constants[name] != "" || slices.Contains(keywords, name) }

func (p *parser) node(kind ExprKind, text string, args ...*Expr) *Expr {
	x := &Expr{Kind: kind, Line: p.token.line, Text: text, Args: args}
	if len(args) > 0 {
		x.Line = args[0].Line
	}
	return x
}

func (p *parser) link(links *int) {
	if *links++; *links > maxChain {
		p.fail("this expression has more than %d parts in a row: name some on lines of their own", maxChain)
	}
}

// expressions reads one expression, or several as a tuple.
func (p *parser) expressions() *Expr { return p.commaList(p.expression) }

func (p *parser) commaList(element func() *Expr) *Expr {
	x := element()
	if !p.is(",") {
		return x
	}
	x = p.node(List, "", x)
	for p.take(",") && p.token.kind != newlineToken && !p.is("=", "in", ":") {
		x.Args = append(x.Args, element())
	}
	return x
}

func (p *parser) expression() *Expr {
	defer p.nest()()
	if p.take("lambda") {
		parameter := p.name()
		p.expect(":")
		return p.node(Lambda, parameter, p.expression())
	}
	x := p.or()
	if !p.take("if") {
		return x
	}
	condition := p.or()
	p.expect("else")
	return p.node(Choice, "", condition, x, p.expression())
}

func (p *parser) binary(operand func() *Expr, operators ...string) *Expr {
	x := operand()
	for links := 0; p.is(operators...); p.link(&links) {
		operator := p.token.text
		p.next()
		x = p.node(Binary, operator, x, operand())
	}
	return x
}

func (p *parser) or() *Expr      { return p.binary(p.and, "or") }
func (p *parser) and() *Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() *Expr     { return p.binary(p.product, "+", "-") }
func (p *parser) product() *Expr { return p.binary(p.signed, "*", "/", "//", "%") }

func (p *parser) not() *Expr {
	if !p.take("not") {
		return p.comparison()
	}
	defer p.nest()()
	return p.node(Unary, "not", p.not())
}

func (p *parser) comparison() *Expr {
	x := p.node(Compare, "", p.sum())
	for links := 0; p.is("==", "!=", "<", "<=", ">", ">=", "in", "not", "is"); p.link(&links) {
		operator := p.token.text
		switch p.next(); {
		case operator == "not":
			p.expect("in")
			operator = "not in"
		case operator == "is" && p.take("not"):
			operator = "is not"
		}
		x.Keywords, x.Args = append(x.Keywords, operator), append(x.Args, p.sum())
	}
	if len(x.Args) == 1 {
		return x.Args[0]
	}
	return x
}

func (p *parser) signed() *Expr {
	if p.is("-", "+") {
		defer p.nest()()
		operator := p.token.text
		p.next()
		return p.node(Unary, operator, p.signed())
	}
	x := p.postfix()
	if !p.take("**") {
		return x
	}
	defer p.nest()()
	return p.node(Binary, "**", x, p.signed())
}

// name also takes a keyword, since a tool's arguments and fields may be named "from" or "class".
func (p *parser) name() string {
	if p.token.kind != nameToken {
		p.unexpected("a name")
	}
	defer p.next()
	return p.token.text
}

func (p *parser) open() {
	p.brackets++
	p.next()
}

func (p *parser) close(bracket string) {
	if !p.is(bracket) {
		p.unexpected(`"` + bracket + `"`)
	}
	p.brackets--
	p.next()
}

func (p *parser) postfix() *Expr {
	x := p.atom()
	for links := 0; ; p.link(&links) {
		switch {
		case p.take("."):
			x = p.node(Field, p.name(), x)
		case p.is("("):
			x = p.call(x)
		case p.is("["):
			x = p.subscript(x)
		default:
			return x
		}
	}
}

func (p *parser) call(callee *Expr) *Expr {
	x := p.node(Call, "", callee)
	for p.open(); !p.is(")"); {
		var keyword string
		switch after := strings.TrimLeft(p.rest(), " \t"); {
		case p.is("*"):
			p.fail("* is not allowed in a call: give each argument by name")
		case p.take("**"):
			keyword = "**"
		case p.token.kind == nameToken && strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "=="):
			keyword = p.name()
			p.next()
		case slices.ContainsFunc(x.Keywords, func(k string) bool { return k != "" }):
			p.fail("an argument without a name follows one with a name: name them all")
		}
		x.Keywords, x.Args = append(x.Keywords, keyword), append(x.Args, p.comprehension(p.expression(), "("))
		if !p.take(",") {
			break
		}
	}
	p.close(")")
	return x
}

func (p *parser) subscript(of *Expr) *Expr {
	x := p.node(Slice, "", of, nil, nil, nil)
	p.open()
	for i := 1; i < len(x.Args); i++ {
		if !p.is(":", "]") {
			x.Args[i] = p.expression()
		}
		if i == 1 && x.Args[i] != nil && !p.is(":") {
			x.Kind, x.Args = Index, x.Args[:2]
		} else if i == 1 {
			p.expect(":")
		} else if i == 3 || !p.take(":") {
			break
		}
	}
	p.close("]")
	return x
}

// comprehension returns element itself unless a for follows it.
func (p *parser) comprehension(element *Expr, bracket string) *Expr {
	if !p.is("for") {
		return element
	}
	x := p.node(Comprehension, bracket, element)
	for links := 0; p.take("for"); p.link(&links) {
		clause := Clause{Target: p.target()}
		p.expect("in")
		for clause.Source = p.or(); p.take("if"); p.link(&links) {
			clause.Conditions = append(clause.Conditions, p.or())
		}
		x.Clauses = append(x.Clauses, clause)
	}
	return x
}

func (p *parser) atom() *Expr {
	switch t := p.token; {
	case t.kind == quoteToken:
		return p.strings()
	case t.kind == numberToken:
		return p.number()
	case t.kind == nameToken && constants[t.text] != "":
		defer p.next()
		return p.node(Constant, constants[t.text])
	case t.kind == nameToken && !IsKeyword(t.text):
		defer p.next()
		return p.node(Name, t.text)
	case p.is("("):
		return p.display("(", ")")
	case p.is("["):
		return p.display("[", "]")
	case p.is("{"):
		return p.display("{", "}")
	case p.is("."):
		p.fail("... is not allowed: write the value out, or read it with a tool")
	}
	p.unexpected("a value")
	return nil
}

func (p *parser) number() *Expr {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(p.token.text, "_", "")), "e")
	whole, decimals, hasPoint := strings.Cut(mantissa, ".")
	text := strings.TrimLeft(whole, "0")
	switch {
	case text == "":
		text = "0"
	case text != whole && !hasPoint && exponent == "":
		p.fail("a number cannot start with 0: put quotes around %.40s if it is an id or a date", p.token.text)
	}
	if decimals != "" {
		text += "." + decimals
	}
	if exponent != "" {
		text += "e" + exponent
	}
	defer p.next()
	return p.node(Constant, text)
}

// display reads what stands in brackets: a list, a tuple, a set, a dict, a
// comprehension, or one expression in parentheses.
func (p *parser) display(opening, closing string) *Expr {
	x := p.node(List, "")
	if opening == "{" {
		x.Kind = Dict
	}
	for p.open(); !p.is(closing); {
		if p.is("*", "**") {
			p.fail("%s is not allowed here: join lists with +, and write a dict's keys out", p.token.text)
		}
		element := p.expression()
		first := len(x.Args) == 0
		if x.Kind == Dict && first && !p.is(":") {
			x.Kind = Set
		}
		if x.Args = append(x.Args, element); x.Kind == Dict {
			p.expect(":")
			x.Args = append(x.Args, p.expression())
		}
		switch {
		case first && p.is("for") && x.Kind == Dict:
			p.fail("a dict comprehension is not allowed: look a value up with next(x for x in xs if x.id == wanted)")
		case first && (p.is("for") || opening == "(" && !p.is(",")):
			x = p.comprehension(element, opening)
		case p.take(","):
			continue
		}
		break
	}
	p.close(closing)
	return x
}
