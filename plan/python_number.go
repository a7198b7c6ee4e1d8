package plan

import (
	"math/big"
	"regexp"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

var decimalText = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$`)

// fraction returns a number, or a boolean as 0 or 1. It returns nil for anything else.
func fraction(v ref.Val) *big.Rat {
	switch {
	case v == types.True:
		return big.NewRat(1, 1)
	case v == types.False:
		return new(big.Rat)
	case isNumber(v):
		return exact(v)
	}
	return nil
}

func toFloat(v ref.Val) ref.Val {
	n := fraction(v)
	if text, ok := v.(types.String); ok {
		digits := strings.TrimSpace(string(text))
		if len(digits) > maxDigits || !decimalText.MatchString(digits) {
			return types.NewErr("%q is not a number", excerpt(digits))
		}
		n, _ = new(big.Rat).SetString(digits)
	}
	if n == nil {
		return nil
	}
	return fromFraction(n)
}

// toInt serves what CEL's own int does not: a boolean.
func toInt(v ref.Val) ref.Val {
	if types.IsBool(v) {
		return toFloat(v)
	}
	return nil
}

func abs(v ref.Val) ref.Val {
	if n := fraction(v); n != nil {
		return fromFraction(n.Abs(n))
	}
	return nil
}

func floor(n *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(n.Num(), n.Denom())) }

// power raises n to a whole exponent. n must not be zero if the exponent is negative.
func power(n *big.Rat, exponent int) *big.Rat {
	if exponent < 0 {
		return power(new(big.Rat).Inv(n), -exponent)
	}
	e := big.NewInt(int64(exponent))
	return new(big.Rat).SetFrac(new(big.Int).Exp(n.Num(), e, nil), new(big.Int).Exp(n.Denom(), e, nil))
}

// roundTo keeps so many decimal places. A half goes to the even digit.
func roundTo(n *big.Rat, places int) *big.Rat {
	scale := power(big.NewRat(10, 1), places)
	raised := new(big.Rat).Mul(n, scale)
	raised.Add(raised, big.NewRat(1, 2))
	whole := floor(raised)
	if raised.IsInt() && whole.Num().Bit(0) == 1 {
		whole.Sub(whole, big.NewRat(1, 1))
	}
	return whole.Quo(whole, scale)
}

func round(_ *evaluator, args []ref.Val) ref.Val {
	n := fraction(args[0])
	places, ok := integers(append(args, types.IntZero)[1])
	if n == nil || !ok || len(args) > 2 || max(places[0], -places[0]) > maxDigits {
		return nil
	}
	return fromFraction(roundTo(n, places[0]))
}

// divide rounds the quotient down, so the remainder has the divisor's sign.
func divide(remainder bool) pythonFunction {
	return func(_ *evaluator, args []ref.Val) ref.Val {
		a, b := fraction(args[0]), fraction(args[len(args)-1])
		switch {
		case len(args) != 2 || a == nil || b == nil:
			return nil
		case b.Sign() == 0:
			return types.NewErr("division by zero")
		}
		quotient := floor(new(big.Rat).Quo(a, b))
		if remainder {
			return fromFraction(a.Sub(a, quotient.Mul(quotient, b)))
		}
		return fromFraction(quotient)
	}
}

func pow(_ *evaluator, args []ref.Val) ref.Val {
	base := fraction(args[0])
	exponent, whole := integers(args[len(args)-1])
	switch {
	case len(args) != 2 || base == nil:
		return nil
	case !whole:
		return types.NewErr("an exponent must be a whole number")
	case base.Sign() == 0 && exponent[0] < 0:
		return types.NewErr("division by zero")
	case max(exponent[0], -exponent[0]) > 30*maxDigits/(base.Num().BitLen()+base.Denom().BitLen()):
		return types.NewErr("a number is too large for arithmetic")
	}
	return fromFraction(power(base, exponent[0]))
}
