package plan

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// maxValueBytes bounds what an expression or a template may give. It leaves room
// around the largest reply of a tool, 32 MB.
const maxValueBytes = 40 << 20

var errTooLarge = fmt.Errorf("the value is larger than the limit of %d MB", maxValueBytes>>20)

// jsonAdapter presents decoded JSON to CEL, converting each part when it is read.
type jsonAdapter struct{}

func (a jsonAdapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case json.Number:
		return parseNumber(string(value))
	case []any:
		return types.NewDynamicList(a, value)
	case map[string]any:
		return types.NewStringInterfaceMap(a, value)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// appendValue writes a CEL value as canonical JSON.
func appendValue(out []byte, value ref.Val) ([]byte, error) {
	var err error
	switch value := value.(type) {
	case types.Null:
		out = append(out, "null"...)
	case types.Bool:
		out = strconv.AppendBool(out, bool(value))
	case types.Int, types.Uint, bigNumber:
		out = fmt.Append(out, value.Value())
	case types.Double:
		if math.IsInf(float64(value), 0) || math.IsNaN(float64(value)) {
			return nil, fmt.Errorf("the value %v is not a number that JSON can hold", value)
		}
		out = append(out, canonicalNumber(strconv.FormatFloat(float64(value), 'e', -1, 64))...)
	case types.String:
		out = appendString(out, string(value))
	case types.Bytes:
		out = appendString(out, base64.StdEncoding.EncodeToString(value))
	case types.Timestamp:
		out = appendString(out, value.UTC().Format(time.RFC3339Nano))
	case types.Duration:
		out = appendString(out, value.String())
	case *types.Optional:
		if !value.HasValue() {
			return append(out, "null"...), nil
		}
		return appendValue(out, value.GetValue())
	case traits.Lister:
		out = append(out, '[')
		for i := range length(value) {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = appendValue(out, value.Get(types.Int(i))); err != nil {
				return nil, err
			}
		}
		out = append(out, ']')
	case traits.Mapper:
		out = append(out, '{')
		for i, key := range mapKeys(value) {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = appendValue(append(appendString(out, keyText(key)), ':'), value.Get(key)); err != nil {
				return nil, err
			}
		}
		out = append(out, '}')
	default:
		return nil, fmt.Errorf("%s cannot be written as JSON", describe(value))
	}
	if len(out) > maxValueBytes {
		return nil, errTooLarge
	}
	return out, nil
}

func length(value traits.Sizer) int {
	size, _ := value.Size().(types.Int)
	return int(size)
}

// mapKeys returns a map's keys in order, so that every evaluation agrees.
func mapKeys(m traits.Mapper) []ref.Val {
	keys := make([]ref.Val, 0, length(m))
	for it := m.Iterator(); it.HasNext() == types.True; {
		keys = append(keys, it.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		return cmp.Or(strings.Compare(keyText(a), keyText(b)), strings.Compare(a.Type().TypeName(), b.Type().TypeName()))
	})
	return keys
}

func keyText(key ref.Val) string {
	if text, ok := key.(types.String); ok {
		return string(text)
	}
	return fmt.Sprint(key.Value())
}

// jsonType names a value's type as JSON Schema does, where it has a name there.
func jsonType(value ref.Val) string {
	switch value.(type) {
	case types.Null:
		return "null"
	case types.Bool:
		return "boolean"
	case types.Int, types.Uint, types.Double, bigNumber:
		return "number"
	case types.Timestamp:
		return "timestamp"
	case types.Duration:
		return "duration"
	case *types.Optional:
		return "optional"
	case traits.Lister:
		return "array"
	case traits.Mapper:
		return "object"
	}
	return value.Type().TypeName()
}

func describe(value ref.Val) string { return typeWords(jsonType(value)) }

// typeWords puts JSON Schema's names for types into a sentence.
func typeWords(names ...string) string {
	words := make([]string, len(names))
	for i, name := range names {
		switch name {
		case "null", "bytes":
			words[i] = name
		case "array":
			words[i] = "a list"
		case "object", "integer", "optional":
			words[i] = "an " + name
		default:
			words[i] = "a " + name
		}
	}
	return strings.Join(words, " or ")
}
