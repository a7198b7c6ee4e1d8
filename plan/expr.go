package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/ext"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxExpressionBytes = 16 << 10
	maxExpressionDepth = 100
	// Long expressions have a small cache of their own, which bounds the bytes held.
	shortExpressionBytes = 128
)

// A dialect is CEL as plans use it: its parser, and its functions by name.
type dialect struct {
	env *cel.Env
	// functions holds nil for one that the evaluator or the operand implements.
	functions map[string]*functions.Overload
}

var celLanguage = sync.OnceValue(func() dialect {
	env := must(cel.NewEnv(
		cel.OptionalTypes(), cel.ParserRecursionLimit(maxExpressionDepth),
		ext.Strings(), ext.Lists(), ext.Math(), ext.Bindings(), ext.TwoVarComprehensions(), cel.Macros(groupByMacro),
	))
	known := map[string]*functions.Overload{"sum": nil}
	for name := range pythonFunctions {
		known[name] = nil
	}
	for name := range dataFunctions {
		known[name] = nil
	}
	for name, declared := range env.Functions() {
		known[name] = nil
		for _, binding := range must(declared.Bindings()) {
			if binding.Operator == name {
				known[name] = binding
			}
		}
	}
	return dialect{env, known}
})

// must is for calls that depend on nothing but this package's own constants.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An expression is parsed CEL. It is shared between goroutines and never changed.
type expression struct {
	source string
	root   ast.Expr
	refs   []reference
	// plain is set when the expression is nothing but a reference.
	plain *reference
	err   error
}

var (
	shortExpressions = must(lru.New[string, *expression](32 << 10))
	longExpressions  = must(lru.New[string, *expression](256))
)

func compile(source string) *expression {
	source = strings.TrimSpace(source)
	if len(source) > maxExpressionBytes {
		return &expression{source: source, err: fmt.Errorf("the expression is %d bytes, above the limit of %d", len(source), maxExpressionBytes)}
	}
	cache := shortExpressions
	if len(source) > shortExpressionBytes {
		cache = longExpressions
	}
	x, ok := cache.Get(source)
	if !ok {
		// The clone lets go of the template that the source was cut from.
		x = parseExpression(strings.Clone(source))
		cache.Add(x.source, x)
	}
	return x
}

func parseExpression(source string) *expression {
	x := &expression{source: source}
	if source == "" {
		x.err = errors.New("the expression is empty")
		return x
	}
	parsed, issues := celLanguage().env.Parse(source)
	if issues.Err() != nil {
		x.err = fmt.Errorf("cannot read `%s`: %s", excerpt(source), syntaxHint(source, issues.Errors()[0]))
		return x
	}
	x.root = parsed.NativeRep().Expr()
	var w walker
	if x.plain = w.path(x.root); x.plain != nil {
		w.refs = append(w.refs, *x.plain)
	}
	x.refs, x.err = w.finish(), w.badLiteral
	if w.unknown != "" {
		x.err = fmt.Errorf("`%s` calls the unknown function %s%s", excerpt(source), w.unknown, functionHint(w.unknown))
	}
	return x
}

// kind returns the JSON type that the expression has whatever its inputs, or "".
func (x *expression) kind() string {
	switch root := x.root; root.Kind() {
	case ast.LiteralKind:
		return jsonType(root.AsLiteral())
	case ast.ListKind:
		return "array"
	case ast.MapKind:
		return "object"
	case ast.ComprehensionKind:
		if c := root.AsComprehension(); isAccumulator(c.AccuVar()) && c.AccuInit().Kind() == ast.ListKind {
			return "array"
		}
	case ast.CallKind:
		switch root.AsCall().FunctionName() {
		case operators.Multiply, operators.Divide, operators.Modulo, operators.Negate, "size", "sum", "int", "double":
			return "number"
		case "string", "join", "trim", "lowerAscii", "upperAscii", "replace", "format", "substring":
			return "string"
		case operators.Add, operators.Subtract:
			return "sum"
		case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater,
			operators.GreaterEquals, operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.In:
			return "boolean"
		}
	}
	return ""
}

var (
	quotedText  = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	syntaxHints = []struct {
		pattern *regexp.Regexp
		hint    string
	}{
		{regexp.MustCompile(`\$\{`), "${…} belongs only around a whole expression in args or answer; write the names bare here"},
		{regexp.MustCompile(`===|!==`), "compare with == or !="},
		{regexp.MustCompile(`=>`), "write a function's variable first, as in list.filter(x, x.ok)"},
		{regexp.MustCompile(`[^=!<>]=[^=]`), "compare with ==, not ="},
		{regexp.MustCompile(`(?i)\s(and|or|is)\s|(^|\s)not\s`), "write &&, ||, ! and == in place of and, or, not and is"},
		{regexp.MustCompile(`\sif\s`), "write a choice as condition ? a : b"},
		{regexp.MustCompile(`\?\.|\?\?`), "read a field that may be absent as a.?b.orValue(default)"},
		{regexp.MustCompile(`\[\*?\]`), "take a field of every element with list.map(x, x.field)"},
		{regexp.MustCompile(`[A-Za-z_\]]\.[0-9]`), "index a list as list[0]"},
		{regexp.MustCompile(`\w\s+(contains|startsWith|endsWith|matches)\s`), `call it as a function, as in text.contains("a")`},
		{regexp.MustCompile(`\.\w+ +\w`), `read a field whose name holds spaces as step["field name"]`},
	}
)

// syntaxHint names the habit from another language that the source shows, or
// else repeats the parser's complaint.
func syntaxHint(source string, fault *cel.Error) string {
	code := quotedText.ReplaceAllString(source, `""`)
	for _, known := range syntaxHints {
		if known.pattern.MatchString(code) {
			return known.hint
		}
	}
	message, _, _ := strings.Cut(strings.TrimPrefix(fault.Message, "Syntax error: "), " expecting {")
	if strings.Contains(message, "<EOF>") {
		return "it ends too soon: look for a missing value, bracket or quote"
	}
	if column := fault.Location.Column(); column >= 0 {
		return fmt.Sprintf("%s (column %d)", excerpt(message), column+1)
	}
	return excerpt(message)
}

func functionHint(name string) string {
	usual := map[string]string{
		"len": "size", "length": "size", "count": "size", "includes": "contains", "toString": "string",
		"toLowerCase": "lower", "toUpperCase": "upper", "floor": "math.floor", "ceil": "math.ceil",
		"now": "run.started_at", "any": "list.exists(x, condition)", "some": "list.exists(x, condition)", "every": "list.all(x, condition)",
		"exists": "has(step.field) or list.exists(x, condition)", "map": "list.map(x, value)", "filter": "list.filter(x, condition)",
		"isEmpty": "size(x) == 0", "today": "date(run.started_at)", "groupBy": "list.groupBy(x, key)",
		"parse": "json.decode(text)", "stringify": "json.encode(value)", "addYears": "addMonths",
	}
	if instead, ok := usual[name]; ok {
		return ": use " + instead
	}
	names := slices.DeleteFunc(sortedKeys(celLanguage().functions), func(name string) bool {
		return strings.ContainsAny(name, "@_")
	})
	return didYouMean(name, names)
}
