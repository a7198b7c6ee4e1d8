package plan

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// maxDigits bounds the numbers that arithmetic takes. Longer ones only pass through.
const maxDigits = 400

// A bigNumber is the canonical text of a number that neither an int64 nor a
// float64 can hold.
type bigNumber string

func (n bigNumber) Type() ref.Type { return types.DoubleType }
func (n bigNumber) Value() any     { return string(n) }

func (n bigNumber) Equal(other ref.Val) ref.Val { return types.Bool(other == ref.Val(n)) }

func (n bigNumber) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("%s is too large for %v", excerpt(string(n)), to)
}

func (n bigNumber) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.StringType:
		return types.String(n)
	case types.TypeType:
		return types.IntType
	case types.IntType:
		return n
	}
	nearest, _ := strconv.ParseFloat(string(n), 64)
	return types.Double(nearest).ConvertToType(to)
}

// parseNumber gives a whole number as an integer, however it is spelled.
func parseNumber(text string) ref.Val {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	text = canonicalNumber(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	if strings.Contains(text, ".") || strings.Contains(text, "e-") {
		if n, err := strconv.ParseFloat(text, 64); err == nil && n != 0 {
			return types.Double(n)
		}
	}
	return bigNumber(text)
}

func isNumber(value ref.Val) bool {
	switch value.(type) {
	case types.Int, types.Uint, types.Double, bigNumber:
		return true
	}
	return false
}

// exact returns a number as a fraction, or nil if it is out of range. A double
// counts as its shortest decimal, so that 19.99 * 3 is 59.97.
func exact(value ref.Val) *big.Rat {
	text := fmt.Sprint(value.Value())
	if _, power, _ := strings.Cut(strings.ToLower(text), "e"); len(text) > maxDigits || len(power) > 4 {
		return nil
	}
	fraction, _ := new(big.Rat).SetString(text)
	return fraction
}

// arithmetic works on numbers by value, whatever their types. JSON does not tell
// 45 from 45.0, so neither may division: 45 / 2 is 22.5.
func arithmetic(operator string, left, right ref.Val) ref.Val {
	a, b := exact(left), exact(right)
	if a == nil || b == nil {
		return types.NewErr("a number is too large for arithmetic")
	}
	switch operator {
	case operators.Add:
		a.Add(a, b)
	case operators.Subtract:
		a.Sub(a, b)
	case operators.Multiply:
		a.Mul(a, b)
	default:
		if b.Sign() == 0 {
			return types.NewErr("division by zero")
		}
		quotient := new(big.Rat).Quo(a, b)
		if operator == operators.Divide {
			a = quotient
			break
		}
		quotient.SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
		a.Sub(a, quotient.Mul(quotient, b))
	}
	return fromFraction(a)
}

// asDouble and asInt respell a number for a function that takes only one kind.
func asDouble(value ref.Val) ref.Val {
	if isNumber(value) {
		return value.ConvertToType(types.DoubleType)
	}
	return value
}

func asInt(value ref.Val) ref.Val {
	if n, ok := value.(types.Double); ok && float64(n) == math.Trunc(float64(n)) && math.Abs(float64(n)) <= 1<<53 {
		return types.Int(n)
	}
	return value
}
