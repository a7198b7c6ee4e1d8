package plan

import (
	"math/big"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// A pythonFunction gives nil for arguments that it does not take.
type pythonFunction func(e *evaluator, args []ref.Val) ref.Val

// pythonFunctions are added to CEL with Python's names and meanings, so that a
// script compiles to expressions that read as it did. Where CEL has a function
// of the same name, that is tried first.
var pythonFunctions = map[string]pythonFunction{
	"truthy": unary(func(v ref.Val) ref.Val { return types.Bool(truthy(v)) }),
	"str":    unary(pythonText),
	"fail":   unary(func(v ref.Val) ref.Val { return types.NewErr("%s", v.Value()) }),
	"list":   unary(asList),
	"keys":   entries(func(key, _ ref.Val) ref.Val { return key }),
	"values": entries(func(_, value ref.Val) ref.Val { return value }),
	"items":  entries(func(key, value ref.Val) ref.Val { return listOf(key, value) }),
	"get":    get,

	"int": unary(toInt), "float": unary(toFloat), "abs": unary(abs), "round": round,
	"floordiv": divide(false), "mod": divide(true), "pow": pow,

	"min": extreme(-1), "max": extreme(1), "sorted": sorted,
	"range": pythonRange, "enumerate": enumerate, "zip": zip, "sliced": sliced,
	operators.In: onTwoTexts(isSubstring), operators.Multiply: repeat,

	"formatted": formatted, "count": count, "index": index, "find": onTwoTexts(find),
	"lower": mapText(lower), "upper": mapText(upper), "title": mapText(title), "capitalize": mapText(capitalize),
	"strip": strip(true, true), "lstrip": strip(true, false), "rstrip": strip(false, true),
	"removeprefix": onTwoTexts(removePrefix), "removesuffix": onTwoTexts(removeSuffix),
	"words": onText(words), "rsplit": rsplit, "splitlines": onText(splitlines), "zfill": zfill, "isdigit": onText(isdigit),
}

func unary(f func(ref.Val) ref.Val) pythonFunction {
	return func(_ *evaluator, args []ref.Val) ref.Val {
		if len(args) != 1 {
			return nil
		}
		return f(args[0])
	}
}

func listOf(items ...ref.Val) ref.Val { return types.NewRefValList(jsonAdapter{}, items) }

// integers returns the arguments as whole numbers, if they all are.
func integers(args ...ref.Val) ([]int, bool) {
	var all []int
	for _, arg := range args {
		n, ok := asInt(arg).(types.Int)
		if !ok || n > 1<<53 || n < -1<<53 {
			return nil, false
		}
		all = append(all, int(n))
	}
	return all, true
}

func truthy(v ref.Val) bool {
	switch v := v.(type) {
	case types.Null:
		return false
	case types.Bool:
		return bool(v)
	case traits.Sizer:
		return length(v) > 0
	}
	return !isNumber(v) || types.Equal(v, types.IntZero) != types.True
}

// asList refuses an object, since JSON does not keep the order of its keys.
func asList(v ref.Val) ref.Val {
	switch v := v.(type) {
	case traits.Lister:
		return v
	case types.String:
		return textList(strings.Split(string(v), ""))
	case traits.Mapper:
		return types.NewErr("this is an object, not a list: name the field that holds the list, or go over sorted(…) for its keys%s", suggestField("", v))
	}
	return nil
}

// sequence returns what Python would visit in v, with an object's keys sorted.
func sequence(v ref.Val) ([]ref.Val, bool) {
	if object, ok := v.(traits.Mapper); ok {
		return mapKeys(object), true
	}
	list, ok := asList(v).(traits.Lister)
	if !ok {
		return nil, false
	}
	return elements(list), true
}

func entries(pick func(key, value ref.Val) ref.Val) pythonFunction {
	return unary(func(v ref.Val) ref.Val {
		object, ok := v.(traits.Mapper)
		if !ok {
			return nil
		}
		picked := mapKeys(object)
		for i, key := range picked {
			picked[i] = pick(key, object.Get(key))
		}
		return listOf(picked...)
	})
}

func get(_ *evaluator, args []ref.Val) ref.Val {
	object, ok := args[0].(traits.Mapper)
	if !ok || len(args) < 2 || len(args) > 3 {
		return nil
	}
	if isKey(args[1]) {
		if value, found := object.Find(args[1]); found {
			return value
		}
	}
	return append(args, types.NullValue)[2]
}

// repeat multiplies text or a list by a whole number.
func repeat(e *evaluator, args []ref.Val) ref.Val {
	if isNumber(args[0]) {
		args = []ref.Val{args[1], args[0]}
	}
	n, ok := integers(args[1])
	sized, repeats := args[0].(traits.Sizer)
	if !ok || !repeats {
		return nil
	}
	times := min(max(n[0], 0), 1<<30)
	if !e.spend(times * (1 + length(sized))) {
		return types.WrapErr(errTooCostly)
	}
	switch v := args[0].(type) {
	case types.String:
		return types.String(strings.Repeat(string(v), times))
	case traits.Lister:
		return listOf(slices.Repeat(elements(v), times)...)
	}
	return nil
}

// compare orders two numbers, texts or lists. It returns false for any other pair.
func compare(a, b ref.Val) (int, bool) {
	if isNumber(a) && isNumber(b) {
		x, y := exact(a), exact(b)
		if x == nil || y == nil {
			return 0, false
		}
		return x.Cmp(y), true
	}
	if left, ok := a.(traits.Lister); ok {
		right, ok := b.(traits.Lister)
		if !ok {
			return 0, false
		}
		for i := range min(length(left), length(right)) {
			if x, y := left.Get(types.Int(i)), right.Get(types.Int(i)); types.Equal(x, y) != types.True {
				return compare(x, y)
			}
		}
		return length(left) - length(right), true
	}
	if comparer, ok := a.(traits.Comparer); ok {
		order, ok := comparer.Compare(b).(types.Int)
		return int(order), ok
	}
	return 0, false
}

// sortByKeys sorts the first argument, by the second if that is a list of keys. Equal
// keys keep their order, also when the order is descending.
func sortByKeys(args []ref.Val, descending bool) ([]ref.Val, ref.Val) {
	items, ok := sequence(args[0])
	keys := items
	if ok && len(args) > 1 {
		keys, ok = sequence(args[1])
	}
	if !ok || len(keys) != len(items) || len(args) > 2 {
		return nil, types.NewErr("only a list can be put in order, and this is %s", describe(args[0]))
	}
	places := make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	var fault ref.Val
	slices.SortStableFunc(places, func(i, j int) int {
		order, ok := compare(keys[i], keys[j])
		if !ok {
			fault = types.NewErr("%s and %s cannot be put in order", describe(keys[i]), describe(keys[j]))
		}
		if descending {
			return -order
		}
		return order
	})
	inOrder := make([]ref.Val, len(items))
	for i, place := range places {
		inOrder[i] = items[place]
	}
	return inOrder, fault
}

// sorted takes a list, then perhaps its keys, then perhaps true for descending.
func sorted(_ *evaluator, args []ref.Val) ref.Val {
	descending, given := args[len(args)-1].(types.Bool)
	if given && len(args) > 1 {
		args = args[:len(args)-1]
	}
	items, fault := sortByKeys(args, bool(descending))
	if fault != nil {
		return fault
	}
	return listOf(items...)
}

// extreme takes a list and perhaps its keys, or several numbers.
func extreme(sign int) pythonFunction {
	return func(_ *evaluator, args []ref.Val) ref.Val {
		if isNumber(args[0]) && len(args) > 1 {
			args = []ref.Val{listOf(args...)}
		}
		items, fault := sortByKeys(args, sign > 0)
		switch {
		case fault != nil:
			return fault
		case len(items) == 0:
			return types.NewErr("an empty list has no least or greatest element")
		}
		return items[0]
	}
}

func pythonRange(e *evaluator, args []ref.Val) ref.Val {
	n, ok := integers(args...)
	if len(n) == 1 {
		n = []int{0, n[0]}
	}
	if n = append(n, 1); !ok || len(args) > 3 || n[2] == 0 {
		return nil
	}
	var items []ref.Val
	for i := n[0]; n[2] > 0 && i < n[1] || n[2] < 0 && i > n[1]; i += n[2] {
		if !e.spend(1) {
			return types.WrapErr(errTooCostly)
		}
		items = append(items, types.Int(i))
	}
	return listOf(items...)
}

func enumerate(_ *evaluator, args []ref.Val) ref.Val {
	list, isList := args[0].(traits.Lister)
	start, ok := integers(append(args, types.IntZero)[1])
	if !isList || !ok || len(args) > 2 {
		return nil
	}
	items := elements(list)
	for i, item := range items {
		items[i] = listOf(types.Int(start[0]+i), item)
	}
	return listOf(items...)
}

func zip(_ *evaluator, args []ref.Val) ref.Val {
	var rows [][]ref.Val
	for column, arg := range args {
		list, ok := arg.(traits.Lister)
		if !ok {
			return nil
		}
		if column == 0 {
			rows = make([][]ref.Val, length(list))
		}
		rows = rows[:min(len(rows), length(list))]
		for i := range rows {
			rows[i] = append(rows[i], list.Get(types.Int(i)))
		}
	}
	items := make([]ref.Val, len(rows))
	for i, row := range rows {
		items[i] = listOf(row...)
	}
	return listOf(items...)
}

// sliced is x[from:to] of a list or text. A bound may be null.
func sliced(_ *evaluator, args []ref.Val) ref.Val {
	sized, ok := args[0].(traits.Sizer)
	if !ok || len(args) != 3 {
		return nil
	}
	size := length(sized)
	bounds := []int{0, size}
	for i, arg := range args[1:] {
		n, ok := integers(arg)
		switch {
		case arg == types.NullValue:
		case !ok:
			return nil
		case n[0] < 0:
			bounds[i] = max(n[0]+size, 0)
		default:
			bounds[i] = min(n[0], size)
		}
	}
	from, to := bounds[0], max(bounds[0], bounds[1])
	switch v := args[0].(type) {
	case types.String:
		return types.String([]rune(v)[from:to])
	case traits.Lister:
		return listOf(elements(v)[from:to]...)
	}
	return nil
}

func count(_ *evaluator, args []ref.Val) ref.Val {
	if texts, ok := textsOf(args...); ok && len(texts) == 2 {
		return types.Int(strings.Count(texts[0], texts[1]))
	}
	list, ok := args[0].(traits.Lister)
	if !ok || len(args) != 2 {
		return nil
	}
	return types.Int(len(slices.DeleteFunc(elements(list), func(v ref.Val) bool { return types.Equal(v, args[1]) != types.True })))
}

func index(e *evaluator, args []ref.Val) ref.Val {
	at := onTwoTexts(find)(e, args)
	if list, ok := args[0].(traits.Lister); ok && len(args) == 2 {
		at = types.Int(slices.IndexFunc(elements(list), func(v ref.Val) bool { return types.Equal(v, args[1]) == types.True }))
	}
	if at == types.IntNegOne {
		return types.NewErr("%s is not in it", excerpt(types.Format(args[1])))
	}
	return at
}

func fromFraction(n *big.Rat) ref.Val {
	if n.IsInt() {
		return parseNumber(n.Num().String())
	}
	nearest, _ := n.Float64()
	return types.Double(nearest)
}
