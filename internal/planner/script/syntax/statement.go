package syntax

import (
	"slices"
	"strings"

	"github.com/planward/planward/plan"
)

const (
	MaxBytes = 1 << 20
	maxDepth = 60
)

type parser struct {
	scanner
	depth int
}

// Parse returns a script's statements, or its first fault.
func Parse(source string) (block []*Stmt, findings plan.Findings) {
	if len(source) > MaxBytes {
		return nil, plan.Findings{{Line: 1, Message: "the script is larger than the limit of 1 MB: let a tool read large values"}}
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case plan.Finding:
			block, findings = nil, plan.Findings{fault}
		default:
			panic(fault)
		}
	}()
	p := &parser{scanner: scanner{source: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(source, "\uFFFD")), line: 1}}
	p.startLine()
	block = p.lines(p.indent)
	if p.token.kind != endToken {
		p.fail("this line is indented less than the first line of the script")
	}
	return block, nil
}

// nest counts one more level of the tree, and returns the function that leaves it.
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxDepth {
		p.fail("the script nests deeper than the limit of %d levels: name the parts on lines of their own", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) lines(indent int) (block []*Stmt) {
	for p.token.kind != endToken && p.indent >= indent {
		if p.indent > indent {
			p.fail("this line's indentation matches no block above it")
		}
		comment := strings.TrimSpace(strings.Join(p.comment, "\n"))
		var line []*Stmt
		switch {
		case p.is("if"):
			line = append(line, p.ifStatement(indent))
		case p.is("for"):
			line = append(line, p.forStatement(indent))
		default:
			line = p.simpleLine()
		}
		if len(line) > 0 {
			line[0].Comment = comment
		}
		block = append(block, line...)
	}
	return block
}

// body reads what follows the head of an if or a for.
func (p *parser) body(indent int) []*Stmt {
	defer p.nest()()
	if p.is("=") {
		p.fail("compare with ==, not =")
	}
	p.expect(":")
	if p.token.kind != newlineToken {
		return p.simpleLine()
	}
	if p.startLine(); p.indent <= indent {
		p.fail("a line that ends with a colon needs an indented line below it")
	}
	return p.lines(p.indent)
}

func (p *parser) ifStatement(indent int) *Stmt {
	defer p.nest()()
	s := &Stmt{Kind: If, Line: p.token.line}
	p.next()
	s.X = p.expression()
	s.Body = p.body(indent)
	switch {
	case p.indent != indent:
	case p.is("elif"):
		s.Else = []*Stmt{p.ifStatement(indent)}
	case p.take("else"):
		s.Else = p.body(indent)
	}
	return s
}

func (p *parser) forStatement(indent int) *Stmt {
	s := &Stmt{Kind: For, Line: p.token.line}
	p.next()
	s.Target = p.target()
	p.expect("in")
	s.X = p.expressions()
	s.Body = p.body(indent)
	if p.indent == indent && p.is("else") {
		p.fail("a for takes no else: filter the list first, and test it with if")
	}
	return s
}

// refused holds what to write in place of each statement that a script cannot have.
var refused = map[string]string{
	"while":    `while is not allowed: use for over a list, or repeat a read with poll(get_job(id=1), until=lambda r: r.done, every="10s", timeout="5m")`,
	"def":      "def is not allowed: the tools already exist, so write the calls at the top level",
	"async":    "async is not allowed: write the calls at the top level",
	"class":    "class is not allowed: use a dict",
	"try":      "try is not allowed: just make the call, since a failure stops the script and is reported",
	"with":     "with is not allowed: only the tools can reach files and services",
	"raise":    `raise is not allowed: write decline("why"), or assert what must be true`,
	"del":      "del is not allowed: build a new list or dict",
	"global":   "global is not allowed: every variable is global already",
	"nonlocal": "nonlocal is not allowed: every variable is global already",
	"elif":     "this elif has no if above it at the same indentation",
	"else":     "this else has no if above it at the same indentation",
}

func (p *parser) simpleLine() (line []*Stmt) {
	for more := true; more && p.token.kind != newlineToken; more = p.take(";") {
		if s := p.simple(); s != nil {
			line = append(line, s)
		}
	}
	if p.token.kind != newlineToken {
		p.unexpected("the end of the line")
	}
	p.startLine()
	return line
}

func (p *parser) simple() *Stmt {
	s := &Stmt{Line: p.token.line}
	switch {
	case p.token.kind == nameToken && refused[p.token.text] != "":
		p.fail("%s", refused[p.token.text])
	case p.take("pass"):
		return nil
	case p.is("import", "from"):
		// An import does nothing. A use of what it names is refused where it stands.
		for p.token.kind == nameToken || p.is(".", ",", "*") {
			p.next()
		}
		return nil
	case p.take("break"):
		s.Kind = Break
	case p.take("continue"):
		s.Kind = Continue
	case p.take("return"):
		if s.Kind = Return; p.token.kind != newlineToken {
			s.X = p.expressions()
		}
	case p.take("assert"):
		if s.Kind, s.X = Assert, p.expression(); p.take(",") {
			s.Message = p.expression()
		}
	default:
		return p.assignment(s)
	}
	return s
}

func (p *parser) assignment(s *Stmt) *Stmt {
	if s.X = p.expressions(); s.X.Kind == Name && p.take(":") {
		p.expression() // A type annotation has no effect.
		if !p.is("=") {
			p.unexpected(`"="`)
		}
	}
	if !p.is("=", "+=", "-=", "*=", "/=", "//=", "%=", "**=") {
		if s.X.Kind == String {
			return nil
		}
		return s
	}
	s.Kind, s.Target, s.Op = Assign, s.X, strings.TrimSuffix(p.token.text, "=")
	if !assignable(s.Target) || s.Op != "" && s.Target.Kind != Name {
		p.fail("only a variable can be set: build a new list or dict, or call a tool to change a record")
	}
	p.next()
	if s.X = p.expressions(); p.is("=") {
		p.fail("set one variable on each line")
	}
	return s
}

func assignable(x *Expr) bool {
	return x.Kind == Name || x.Kind == List && len(x.Args) > 0 && !slices.ContainsFunc(x.Args, func(part *Expr) bool { return !assignable(part) })
}

// target reads the variables of a for.
func (p *parser) target() *Expr {
	x := p.commaList(p.postfix)
	if !assignable(x) {
		p.fail("for needs a variable, as in for x in xs")
	}
	return x
}
