package plan

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/planward/planward/internal/text/rawjson"
)

// dataFunctions read and reshape what tools return. Each is tried before CEL's
// function of the same name, and gives nil for arguments that it does not take.
var dataFunctions = map[string]func(e *evaluator, args []ref.Val) ref.Val{
	"json.decode": jsonDecode, "json.encode": unary(jsonEncode),
	"base64.decode": onText(base64Decode), "base64.encode": unary(base64Encode),
	groupPairs: unary(group),

	"timestamp": onMoment(0, toTimestamp), "date": onMoment(0, toDate), "month": onMoment(0, toMonth),
	"addDays": onMoment(1, addDays), "addMonths": onMoment(1, addMonths), "startOf": onMoment(1, startOf),
	"daysBetween": onMoment(1, daysBetween), "strftime": onMoment(1, formatMoment),
}

func jsonDecode(e *evaluator, args []ref.Val) ref.Val {
	const maxDepth, bytesPerValue = 64, 8
	text, ok := args[0].(types.String)
	switch {
	case !ok || len(args) != 1:
		return nil
	case !e.spend(len(text) / bytesPerValue):
		return types.WrapErr(errTooCostly)
	case strings.TrimSpace(string(text)) == "":
		return types.NewErr("empty text is not JSON")
	case rawjson.Depth([]byte(text)) > maxDepth:
		return types.NewErr("the JSON nests more than %d levels deep", maxDepth)
	}
	value, err := decodeJSON([]byte(text))
	if err != nil {
		return types.NewErr("%q is %v", excerpt(string(text)), err)
	}
	return jsonAdapter{}.NativeToValue(value)
}

func jsonEncode(v ref.Val) ref.Val {
	text, err := appendValue(nil, v)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

// plainBase64 takes out what differs between services: the alphabet and line breaks.
var plainBase64 = strings.NewReplacer("-", "+", "_", "/", "\n", "", "\r", "")

func base64Decode(text string) ref.Val {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(plainBase64.Replace(text), "="))
	if err != nil {
		return types.NewErr("%q is not base64", excerpt(text))
	}
	return types.Bytes(data)
}

func base64Encode(v ref.Val) ref.Val {
	switch v := v.(type) {
	case types.Bytes:
		return types.String(base64.StdEncoding.EncodeToString(v))
	case types.String:
		return types.String(base64.StdEncoding.EncodeToString([]byte(v)))
	}
	return nil
}

const groupPairs = "@groupPairs"

// groupByMacro turns list.groupBy(x, key) into @groupPairs(list.map(x, [key, x])).
var groupByMacro = cel.ReceiverMacro("groupBy", 2, func(f cel.MacroExprFactory, list ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	if args[0].Kind() != ast.IdentKind {
		return nil, f.NewError(args[0].ID(), "write the variable first, as in list.groupBy(x, x.customer)")
	}
	name := args[0].AsIdent()
	step := f.NewCall(operators.Add, f.NewAccuIdent(), f.NewList(f.NewList(args[1], f.NewIdent(name))))
	return f.NewCall(groupPairs, f.NewComprehension(list, name, f.AccuIdentName(), f.NewList(), f.NewLiteral(types.True), step, f.NewAccuIdent())), nil
})

// group gives a list and not an object, so that a key may be any value and the groups keep their order.
func group(pairs ref.Val) ref.Val {
	var keys []ref.Val
	var members [][]ref.Val
	places := map[string]int{}
	for _, element := range elements(pairs.(traits.Lister)) {
		pair := elements(element.(traits.Lister))
		key, err := appendValue(nil, pair[0])
		if err != nil {
			return types.WrapErr(err)
		}
		place, seen := places[string(key)]
		if !seen {
			place, places[string(key)] = len(keys), len(keys)
			keys, members = append(keys, pair[0]), append(members, nil)
		}
		members[place] = append(members[place], pair[1])
	}
	groups := make([]ref.Val, len(keys))
	for i, key := range keys {
		groups[i] = types.NewRefValMap(jsonAdapter{}, map[ref.Val]ref.Val{types.String("key"): key, types.String("items"): listOf(members[i]...)})
	}
	return listOf(groups...)
}

var formatClause = regexp.MustCompile(`%(?:\.([0-9]+))?(.)`)

// exactFormat returns the arguments of CEL's format with the numbers for %f already written.
// CEL would round the nearest binary fraction, which makes 2.675 into 2.67 where round gives 2.68.
func exactFormat(format types.String, list traits.Lister) []ref.Val {
	const usualPlaces, mostPlaces = 6, 100
	values, next := elements(list), 0
	rewritten := formatClause.ReplaceAllStringFunc(string(format), func(clause string) string {
		m := formatClause.FindStringSubmatch(clause)
		if m[2] == "%" || next >= len(values) {
			return clause
		}
		value := &values[next]
		next++
		if whole, isBig := (*value).(bigNumber); isBig && (clause == "%d" || clause == "%s") {
			*value = types.String(whole)
			return "%s"
		}
		places := usualPlaces
		if m[1] != "" {
			places, _ = strconv.Atoi(m[1])
		}
		if m[2] != "f" || !isNumber(*value) || places > mostPlaces {
			return clause
		}
		n := exact(*value)
		if n == nil {
			return clause
		}
		*value = types.String(roundTo(n, places).FloatString(places))
		return "%s"
	})
	return []ref.Val{types.String(rewritten), listOf(values...)}
}
