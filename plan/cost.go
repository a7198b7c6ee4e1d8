package plan

import (
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// bytesPerWork is how much text can be read for the price of touching one value.
const bytesPerWork = 64

// chargeCall charges for a call before it is made, and refuses one whose work or
// result would be too large.
func (e *evaluator) chargeCall(name string, args []ref.Val) error {
	if len(args) == 0 {
		return nil
	}
	text := func(i int) string {
		if i >= len(args) {
			return ""
		}
		value, _ := args[i].(types.String)
		return string(value)
	}
	size := 0
	switch name {
	case "size", "type", "dyn", "first", "last", "hasValue", "value", "optional.of":
		e.spend(len(text(0)) / bytesPerWork)
	case operators.Add, "cel.@mapInsert", "slice", "reverse":
		// These copy a container's elements without looking into them.
		for _, arg := range args {
			switch arg := arg.(type) {
			case traits.MutableLister, traits.MutableMapper:
			case types.String, types.Bytes:
				size += e.weigh(arg)
				e.spend(size / 16)
			case traits.Sizer:
				e.spend(length(arg))
			}
		}
	case operators.Equals, operators.NotEquals:
		if args[0].Type() == args[1].Type() {
			e.weigh(args[0])
		}
	case operators.In:
		e.weigh(args[0])
		if _, ok := args[1].(traits.Lister); ok {
			e.weigh(args[1])
		}
	default:
		for _, arg := range args {
			size += e.weigh(arg)
		}
	}
	switch name {
	case "replace":
		size += strings.Count(text(0), text(1)) * len(text(2))
	case "join":
		if list, ok := args[0].(traits.Lister); ok {
			size += length(list) * len(text(1))
		}
	case "split":
		e.spend(strings.Count(text(0), text(1)))
	case "indexOf", "lastIndexOf":
		e.spend(len(text(0)) * len(text(1)) / (4 * bytesPerWork))
	case "lists.range":
		if n, ok := asInt(args[0]).(types.Int); ok && n > 0 {
			e.spend(int(min(n, 1<<30)))
		}
	case "format":
		// One clause may write a number of 400 digits.
		size += 400 * strings.Count(text(0), "%")
	case "matches":
		if len(text(1)) > maxExpressionBytes {
			return fmt.Errorf("the pattern is longer than the limit of %d bytes", maxExpressionBytes)
		}
		if pattern, err := syntax.Parse(text(1), syntax.Perl); err == nil {
			if program, err := syntax.Compile(pattern.Simplify()); err == nil {
				e.spend(len(program.Inst) * (1 + len(text(0))/bytesPerWork))
			}
		}
	}
	switch {
	case e.work < 0:
		return errTooCostly
	case size > maxValueBytes:
		return errTooLarge
	}
	return nil
}

// weigh charges for reading all of a value, and returns about how many bytes it
// holds. A list can hold another many times over, so it stops when work runs out.
func (e *evaluator) weigh(value ref.Val) (size int) {
	if !e.spend(1) {
		return 0
	}
	switch value := value.(type) {
	case types.String:
		size = len(value)
	case types.Bytes:
		size = len(value)
	case bigNumber:
		size = len(value)
	case *types.Optional:
		if value.HasValue() {
			return e.weigh(value.GetValue())
		}
	case traits.Lister:
		for i, n := 0, length(value); i < n && e.work >= 0; i++ {
			size += 1 + e.weigh(value.Get(types.Int(i)))
		}
		return size
	case traits.Mapper:
		for it := value.Iterator(); it.HasNext() == types.True && e.work >= 0; {
			key := it.Next()
			size += e.weigh(key) + e.weigh(value.Get(key))
		}
		return size
	}
	e.spend(size / bytesPerWork)
	return size
}
