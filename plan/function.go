package plan

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// call evaluates the operators that may leave an operand out, and hands the rest to apply.
func (e *evaluator) call(c ast.CallExpr) ref.Val {
	name, operands := callParts(c)
	switch name {
	case operators.LogicalAnd, operators.LogicalOr:
		// Either side may settle it, even if the other is an error.
		settles := types.Bool(name == operators.LogicalOr)
		var outcome ref.Val = !settles
		for _, operand := range operands {
			if value := e.condition(operand); value == settles {
				return settles
			} else if !types.IsError(outcome) {
				outcome = value
			}
		}
		return outcome
	case operators.Conditional:
		switch value := e.condition(operands[0]); value {
		case types.True:
			return e.eval(operands[1])
		case types.False:
			return e.eval(operands[2])
		default:
			return value
		}
	case operators.NotStrictlyFalse:
		return types.Bool(e.eval(operands[0]) != types.False)
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return e.member(operands[0], e.eval(operands[1]), name != operators.Index)
	case "or", "orValue":
		if len(operands) == 2 {
			return e.fallback(name, operands[0], operands[1])
		}
	}
	args := make([]ref.Val, len(operands))
	for i, operand := range operands {
		if args[i] = e.eval(operand); types.IsError(args[i]) {
			return args[i]
		}
	}
	if err := e.chargeCall(name, args); err != nil {
		return types.WrapErr(err)
	}
	value := e.apply(name, args)
	if text, ok := value.(types.String); ok {
		e.spend(len(text) / 16)
	}
	return value
}

func (e *evaluator) condition(x ast.Expr) ref.Val {
	value := e.eval(x)
	if types.IsBool(value) || types.IsError(value) {
		return value
	}
	return types.NewErr("%s is %s, not true or false", sourceOf(x), describe(value))
}

func (e *evaluator) fallback(name string, first, second ast.Expr) ref.Val {
	switch value := e.eval(first).(type) {
	case *types.Err:
		return value
	case *types.Optional:
		if !value.HasValue() {
			return e.eval(second)
		}
		if name == "or" {
			return value
		}
		return value.GetValue()
	}
	return types.NewErr("%s needs an optional, as in step.?field.orValue(0)", name)
}

func (e *evaluator) apply(name string, args []ref.Val) ref.Val {
	if value := e.applyOwn(name, args); value != nil {
		return value
	}
	if value := dispatch(name, args); value != nil {
		return value
	}
	if python := pythonFunctions[name]; python != nil && len(args) > 0 {
		if value := python(e, args); value != nil {
			return value
		}
	}
	for _, respell := range []func(ref.Val) ref.Val{asInt, asDouble} {
		respelled := slices.Clone(args)
		for i, arg := range args {
			respelled[i] = respell(arg)
		}
		if value := dispatch(name, respelled); value != nil {
			return value
		}
	}
	return mismatch(name, args)
}

// applyOwn gives nil for a call that CEL's own function serves.
func (e *evaluator) applyOwn(name string, args []ref.Val) ref.Val {
	if len(args) == 0 {
		return nil
	}
	if f := dataFunctions[name]; f != nil {
		return f(e, args)
	}
	first, last := args[0], args[len(args)-1]
	numbers := isNumber(first) && isNumber(last)
	_, firstBig := first.(bigNumber)
	_, lastBig := last.(bigNumber)
	list, isList := first.(traits.Lister)
	switch name {
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo:
		if numbers {
			return arithmetic(name, first, last)
		}
		if _, grows := first.(traits.MutableLister); isList && !grows && name == operators.Add {
			if more, ok := last.(traits.Lister); ok {
				return listOf(append(elements(list), elements(more)...)...)
			}
		}
	case operators.Negate:
		if numbers {
			return arithmetic(operators.Subtract, types.IntZero, first)
		}
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		if numbers && (firstBig || lastBig) && first != last || firstBig && lastBig && name != operators.Equals && name != operators.NotEquals {
			order, ok := compare(first, last)
			if !ok {
				return types.NewErr("a number is too large to compare")
			}
			// CEL cannot compare a bigNumber, but a < b is the same as order < 0.
			return e.apply(name, []ref.Val{types.Int(order), types.IntZero})
		}
		if name == operators.Equals || name == operators.NotEquals {
			return types.Bool((types.Equal(first, last) == types.True) == (name == operators.Equals))
		}
	case "int":
		if firstBig {
			return first
		}
	case "string":
		if numbers {
			if text, err := appendValue(nil, first); err == nil {
				return types.String(text)
			}
		}
	case "duration":
		if text, ok := first.(types.String); ok && len(args) == 1 {
			return dispatch(name, []ref.Val{types.String(daysAsHours(string(text)))})
		}
	case "format":
		format, isText := first.(types.String)
		if values, ok := last.(traits.Lister); ok && isText && len(args) == 2 {
			return dispatch(name, exactFormat(format, values))
		}
	case "sum":
		if isList && len(args) == 1 {
			return sum(list)
		}
	case "distinct":
		if isList && len(args) == 1 {
			return distinct(list)
		}
	case "sort", "@sortByAssociatedKeys":
		// CEL sorts only keys of one type.
		if keys, ok := last.(traits.Lister); ok {
			items := elements(keys)
			if slices.ContainsFunc(items, func(v ref.Val) bool { return v.Type() == types.DoubleType }) {
				for i, item := range items {
					items[i] = asDouble(item)
				}
				return dispatch("@sortByAssociatedKeys", []ref.Val{first, listOf(items...)})
			}
		}
	}
	return nil
}

// dispatch calls CEL's function. It gives nil if that does not take such arguments.
func dispatch(name string, args []ref.Val) (value ref.Val) {
	defer func() {
		// Some functions assert the types of their arguments.
		if recover() != nil {
			value = nil
		}
	}()
	f := celLanguage().functions[name]
	switch {
	case f == nil || f.OperandTrait != 0 && !args[0].Type().HasTrait(f.OperandTrait):
		if receiver, ok := args[0].(traits.Receiver); ok {
			value = receiver.Receive(name, "", args[1:])
		}
	case len(args) == 1 && f.Unary != nil:
		value = f.Unary(args[0])
	case len(args) == 2 && f.Binary != nil:
		value = f.Binary(args[0], args[1])
	case f.Function != nil:
		value = f.Function(args...)
	}
	if err, ok := value.(*types.Err); ok && strings.HasPrefix(err.Error(), "no such overload") {
		return nil
	}
	return value
}

func mismatch(name string, args []ref.Val) ref.Val {
	kinds := make([]string, len(args))
	for i, arg := range args {
		kinds[i] = describe(arg)
	}
	hint := ""
	switch {
	case len(args) == 0:
		return types.NewErr("%s needs an argument", name)
	case name == "contains" && jsonType(args[0]) == "array":
		hint = ": write value in list"
	case slices.Contains(kinds, "a string") && slices.Contains(kinds, "a number"):
		hint = ": convert one with string(), int() or double()"
	case slices.Contains(kinds, "a string") && (slices.Contains(kinds, "a timestamp") || slices.Contains(kinds, "a duration")):
		hint = ": convert the string with timestamp() or duration()"
	}
	if symbol, ok := operators.FindReverse(name); ok && symbol != "" {
		name = symbol
	}
	return types.NewErr("%s does not take %s%s", name, strings.Join(kinds, " and "), hint)
}

func elements(list traits.Lister) []ref.Val {
	items := make([]ref.Val, length(list))
	for i := range items {
		items[i] = list.Get(types.Int(i))
	}
	return items
}

func sum(list traits.Lister) ref.Val {
	var total ref.Val = types.IntZero
	for _, item := range elements(list) {
		if types.IsBool(item) {
			item = toInt(item)
		}
		if !isNumber(item) {
			return types.NewErr("sum takes a list of numbers, and this one holds %s", describe(item))
		}
		if total = arithmetic(operators.Add, total, item); types.IsError(total) {
			break
		}
	}
	return total
}

// distinct replaces CEL's, which compares every pair.
func distinct(list traits.Lister) ref.Val {
	seen := map[string]bool{}
	var kept []ref.Val
	for _, item := range elements(list) {
		key, err := appendValue(nil, item)
		if err != nil {
			return types.WrapErr(err)
		}
		if !seen[string(key)] {
			seen[string(key)], kept = true, append(kept, item)
		}
	}
	return listOf(kept...)
}
