package plan

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// baseWork is the work, in values touched, that one evaluation may do beside an
// allowance for the size of its inputs.
const baseWork = 3_000_000

var errTooCostly = errors.New("it takes too much work: filter earlier, or let a tool do it")

// typeNames are the names that mean a type, as in type(x) == string, unless a
// step has taken them.
var typeNames = map[string]ref.Val{
	"bool": types.BoolType, "int": types.IntType, "uint": types.UintType, "double": types.DoubleType,
	"string": types.StringType, "bytes": types.BytesType, "list": types.ListType, "map": types.MapType,
	"null_type": types.NullType,
}

// An evaluator walks a parsed expression, using CEL's own values and functions.
// CEL's interpreter is not used because it charges for a call only after making
// it, visits maps in random order, and cannot say which fields do exist.
type evaluator struct {
	globals map[string]ref.Val
	locals  []binding
	// work is what may still be spent. Below zero, everything is an error.
	work int
	// shared, if set, keeps the values that do not rest on `args` for the next call that a rule is tried on.
	// A sum over `calls` is then worked out once, and not once for each call.
	shared    map[ast.Expr]ref.Val
	argsReads int
}

type binding struct {
	name  string
	value ref.Val
}

func (e *evaluator) spend(work int) bool {
	e.work -= work
	return e.work >= 0
}

func (e *evaluator) eval(x ast.Expr) ref.Val {
	if e.shared == nil || len(e.locals) > 0 {
		return e.evalAnew(x)
	}
	if value := e.shared[x]; value != nil {
		return value
	}
	before := e.argsReads
	value := e.evalAnew(x)
	if e.argsReads == before && e.work >= 0 {
		e.shared[x] = value
	}
	return value
}

func (e *evaluator) evalAnew(x ast.Expr) ref.Val {
	if !e.spend(1) {
		return types.WrapErr(errTooCostly)
	}
	switch x.Kind() {
	case ast.LiteralKind:
		return x.AsLiteral()
	case ast.IdentKind:
		return e.name(x.AsIdent())
	case ast.SelectKind:
		s := x.AsSelect()
		value := e.member(s.Operand(), types.String(s.FieldName()), s.IsTestOnly())
		if optional, ok := value.(*types.Optional); ok && s.IsTestOnly() {
			return types.Bool(optional.HasValue())
		}
		return value
	case ast.CallKind:
		return e.call(x.AsCall())
	case ast.ListKind:
		return e.list(x.AsList())
	case ast.MapKind:
		return e.object(x.AsMap())
	case ast.ComprehensionKind:
		return e.fold(x.AsComprehension())
	}
	return types.NewErr("this kind of expression is not supported")
}

func (e *evaluator) name(name string) ref.Val {
	for _, local := range slices.Backward(e.locals) {
		if local.name == name {
			return local.value
		}
	}
	if name == nameArgs {
		e.argsReads++
	}
	if value := e.globals[name]; value != nil {
		return value
	}
	if value := typeNames[name]; value != nil {
		return value
	}
	return types.NewErr("%s has no value here", excerpt(name))
}

// member reads a field or an element. If optional, or if the operand is an
// optional, one that is absent gives optional.none() and not an error.
func (e *evaluator) member(operand ast.Expr, key ref.Val, optional bool) ref.Val {
	from := e.eval(operand)
	if types.IsError(from) {
		return from
	}
	if types.IsError(key) {
		return key
	}
	if wrapped, ok := from.(*types.Optional); ok {
		if !wrapped.HasValue() {
			return from
		}
		from, optional = wrapped.GetValue(), true
	}
	var value ref.Val
	switch from := from.(type) {
	case traits.Mapper:
		if isKey(key) {
			e.weigh(key)
			value, _ = from.Find(key)
		}
	case traits.Lister:
		if i, ok := position(key, length(from)); ok {
			value = from.Get(types.Int(i))
		}
	case types.String:
		e.weigh(from)
		if i, ok := position(key, utf8.RuneCountInString(string(from))); ok {
			value = types.String([]rune(from)[i])
		}
	}
	switch {
	case value == nil && optional:
		return types.OptionalNone
	case value == nil:
		return e.absent(sourceOf(operand), from, key)
	case optional:
		return types.OptionalOf(value)
	}
	return value
}

// position reads an index into so many elements. A negative one counts from the end.
func position(key ref.Val, size int) (int, bool) {
	i, ok := asInt(key).(types.Int)
	if i < 0 {
		i += types.Int(size)
	}
	return int(i), ok && i >= 0 && int(i) < size
}

func isKey(value ref.Val) bool {
	switch value.(type) {
	case types.String, types.Int, types.Uint, types.Bool:
		return true
	}
	return false
}

func (e *evaluator) absent(name string, from, key ref.Val) ref.Val {
	if !isKey(key) {
		return types.NewErr("%s cannot be indexed by %s", name, describe(key))
	}
	field := excerpt(keyText(key))
	switch from := from.(type) {
	case traits.Mapper:
		e.spend(20 * length(from))
		return types.NewErr("%s has no field %q%s", name, field, suggestField(field, from))
	case traits.Lister:
		if isNumber(key) {
			return types.NewErr("%s has no element %s: its size is %d", name, field, length(from))
		}
	}
	return types.NewErr("%s", noFields(name, field, jsonType(from)))
}

// suggestField ends a message about an unknown field with those that the object has.
func suggestField(field string, object traits.Mapper) string {
	var fields []string
	for _, key := range mapKeys(object) {
		fields = append(fields, keyText(key))
	}
	return suggest(field, "fields", fields)
}

// noFields explains a field read from something that is not an object.
func noFields(name, field string, kinds ...string) string {
	message := fmt.Sprintf("%s is %s and has no field %q", name, typeWords(kinds...), field)
	switch {
	case slices.Contains([]string{"length", "size", "count"}, field):
		return message + ": use size(" + name + ")"
	case slices.Contains(kinds, "array"):
		return fmt.Sprintf("%s: use %s[0].%s or %s.map(x, x.%s)", message, name, field, name, field)
	}
	return message
}

// sourceOf names an operand in a message.
func sourceOf(x ast.Expr) string {
	switch x.Kind() {
	case ast.IdentKind:
		return x.AsIdent()
	case ast.SelectKind:
		return sourceOf(x.AsSelect().Operand()) + "." + x.AsSelect().FieldName()
	case ast.LiteralKind:
		return excerpt(types.Format(x.AsLiteral()))
	case ast.CallKind:
		if c := x.AsCall(); c.FunctionName() == operators.Index {
			return sourceOf(c.Args()[0]) + "[" + sourceOf(c.Args()[1]) + "]"
		}
	}
	return "(…)"
}

// element evaluates one part of a list or map literal. It gives nil for an
// optional part that is absent.
func (e *evaluator) element(x ast.Expr, optional bool) ref.Val {
	value := e.eval(x)
	if wrapped, ok := value.(*types.Optional); ok && optional {
		if !wrapped.HasValue() {
			return nil
		}
		return wrapped.GetValue()
	}
	return value
}

func (e *evaluator) list(literal ast.ListExpr) ref.Val {
	items := make([]ref.Val, 0, literal.Size())
	for i, x := range literal.Elements() {
		if item := e.element(x, literal.IsOptional(int32(i))); types.IsError(item) {
			return item
		} else if item != nil {
			items = append(items, item)
		}
	}
	return listOf(items...)
}

func (e *evaluator) object(literal ast.MapExpr) ref.Val {
	e.spend(8)
	entries := make(map[ref.Val]ref.Val, literal.Size())
	for _, entry := range literal.Entries() {
		pair := entry.AsMapEntry()
		key, value := e.eval(pair.Key()), e.element(pair.Value(), pair.IsOptional())
		switch {
		case types.IsError(key):
			return key
		case types.IsError(value):
			return value
		case !isKey(key):
			return types.NewErr("%s cannot be a key", describe(key))
		case value != nil:
			e.weigh(key)
			entries[key] = value
		}
	}
	return types.NewRefValMap(jsonAdapter{}, entries)
}

// fold runs a macro such as map, filter or all.
func (e *evaluator) fold(c ast.ComprehensionExpr) ref.Val {
	over := e.eval(c.IterRange())
	var keys []ref.Val
	switch over := over.(type) {
	case *types.Err:
		return over
	case traits.Mapper:
		e.spend(4 * length(over))
		keys = mapKeys(over)
	case traits.Lister:
	default:
		return types.NewErr("%s is %s, not a list or an object", sourceOf(c.IterRange()), describe(over))
	}
	total := e.eval(c.AccuInit())
	if isAccumulator(c.AccuVar()) {
		// These grow in place, which keeps a macro linear.
		switch c.AccuInit().Kind() {
		case ast.ListKind:
			total = types.NewMutableList(jsonAdapter{})
		case ast.MapKind:
			total = types.NewMutableMap(jsonAdapter{}, map[ref.Val]ref.Val{})
		}
	}
	base := len(e.locals)
	defer func() { e.locals = e.locals[:base] }()
	for i := range length(over.(traits.Sizer)) {
		var key ref.Val = types.Int(i)
		if keys != nil {
			key = keys[i]
		}
		value := over.(traits.Indexer).Get(key)
		if keys == nil && !c.HasIterVar2() {
			key = value
		}
		e.locals = append(e.locals[:base], binding{c.AccuVar(), total}, binding{c.IterVar(), key}, binding{c.IterVar2(), value})
		if e.eval(c.LoopCondition()) != types.True {
			break
		}
		total = e.eval(c.LoopStep())
	}
	switch grown := total.(type) {
	case traits.MutableLister:
		total = grown.ToImmutableList()
	case traits.MutableMapper:
		total = grown.ToImmutableMap()
	}
	e.locals = append(e.locals[:base], binding{c.AccuVar(), total})
	return e.eval(c.Result())
}
