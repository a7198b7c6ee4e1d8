package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// Two steps of a reference's path are not field names.
const (
	// atIndex is a literal index into a list.
	atIndex = "\x00index"
	// atEach is whatever a macro's variable ranges over.
	atEach = "\x00each"
)

// A reference is a name that an expression reads, and the fields below it.
type reference struct {
	name string
	path []string
	// required is how much of the path must exist: the rest is optional, or tested for.
	required int
}

func (r reference) extend(field string, optional bool) *reference {
	if !optional && r.required == len(r.path) {
		r.required++
	}
	r.path = append(slices.Clip(r.path), field)
	return &r
}

// prefix writes the name and the first n steps of the path, for a message.
func (r reference) prefix(n int) string {
	text := r.name
	for _, field := range r.path[:n] {
		if field == atIndex || field == atEach {
			text += "[…]"
		} else {
			text += "." + field
		}
	}
	return excerpt(text)
}

// A walker collects the references of an expression.
type walker struct {
	refs []reference
	// tested holds the fields whose presence the expression asks about.
	tested []reference
	// locals are the variables of the enclosing macros.
	locals []local
	// unknown is a function that does not exist.
	unknown string
	// badLiteral says which literal is no duration or timestamp.
	badLiteral error
}

type local struct {
	name string
	// target is what the variable stands for, if that is a reference.
	target *reference
}

func (w *walker) visit(e ast.Expr) {
	if r := w.path(e); r != nil {
		w.refs = append(w.refs, *r)
	}
}

// path returns the reference that e is, for its caller to extend or record. If
// e is anything else, it records the references inside and returns nil.
func (w *walker) path(e ast.Expr) *reference {
	switch e.Kind() {
	case ast.IdentKind:
		for _, l := range slices.Backward(w.locals) {
			if l.name == e.AsIdent() {
				return l.target
			}
		}
		return &reference{name: e.AsIdent()}
	case ast.SelectKind:
		s := e.AsSelect()
		if r := w.path(s.Operand()); r != nil && s.IsTestOnly() {
			w.test(r, s.FieldName())
		} else if r != nil {
			return r.extend(s.FieldName(), false)
		}
	case ast.CallKind:
		return w.call(e.AsCall())
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			w.visit(item)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			w.visit(entry.AsMapEntry().Key())
			w.visit(entry.AsMapEntry().Value())
		}
	case ast.StructKind:
		w.unknown = e.AsStruct().TypeName() + "{…}"
	case ast.ComprehensionKind:
		c := e.AsComprehension()
		var each *reference
		if r := w.path(c.IterRange()); r != nil {
			w.refs = append(w.refs, *r)
			if !c.HasIterVar2() {
				each = r.extend(atEach, false)
			}
		}
		w.visit(c.AccuInit())
		outer := len(w.locals)
		w.locals = append(w.locals, local{name: c.AccuVar()}, local{c.IterVar(), each}, local{name: c.IterVar2()})
		w.visit(c.LoopCondition())
		w.visit(c.LoopStep())
		w.locals = w.locals[:outer+1]
		w.visit(c.Result())
		w.locals = w.locals[:outer]
	}
	return nil
}

func (w *walker) test(r *reference, field string) {
	r = r.extend(field, true)
	w.refs, w.tested = append(w.refs, *r), append(w.tested, *r)
}

func (w *walker) call(c ast.CallExpr) *reference {
	name, args := callParts(c)
	switch name {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if args[1].Kind() != ast.LiteralKind {
			break
		}
		field := atIndex
		if text, ok := args[1].AsLiteral().(types.String); ok {
			field = string(text)
		}
		if r := w.path(args[0]); r != nil {
			return r.extend(field, name != operators.Index)
		}
		return nil
	case operators.In:
		if text, ok := args[0].AsLiteral().(types.String); ok {
			if r := w.path(args[1]); r != nil {
				w.refs, w.tested = append(w.refs, *r), append(w.tested, *r.extend(string(text), true))
			}
			return nil
		}
	case "duration", "timestamp":
		if len(args) == 1 && args[0].Kind() == ast.LiteralKind && types.IsError(new(evaluator).apply(name, []ref.Val{args[0].AsLiteral()})) {
			like := map[string]string{"duration": `"90s", "1h30m" or "30d"`, "timestamp": `"2026-01-31T09:00:00Z"`}[name]
			w.badLiteral = fmt.Errorf("%s is not a %s: write one like %s", excerpt(sourceOf(args[0])), name, like)
		}
	}
	if _, ok := celLanguage().functions[name]; !ok {
		w.unknown = name
	}
	for _, arg := range args {
		w.visit(arg)
	}
	return nil
}

// finish returns the references, with each field that is tested for made optional.
func (w *walker) finish() []reference {
	for _, test := range w.tested {
		for i, r := range w.refs {
			if r.name == test.name && hasPrefix(r.path, test.path) {
				w.refs[i].required = min(r.required, len(test.path)-1)
			}
		}
	}
	return w.refs
}

// callParts returns a call's function and operands. The target of x.f() is the
// first operand, unless it is a namespace, as in math.abs().
func callParts(c ast.CallExpr) (string, []ast.Expr) {
	if !c.IsMemberFunction() {
		return c.FunctionName(), c.Args()
	}
	if c.Target().Kind() == ast.IdentKind {
		qualified := c.Target().AsIdent() + "." + c.FunctionName()
		if _, ok := celLanguage().functions[qualified]; ok {
			return qualified, c.Args()
		}
	}
	return c.FunctionName(), append([]ast.Expr{c.Target()}, c.Args()...)
}

// isAccumulator reports whether a macro, not a person, named the variable.
func isAccumulator(name string) bool { return strings.HasPrefix(name, "@") }

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}
