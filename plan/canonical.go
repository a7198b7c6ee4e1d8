package plan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Canonical rewrites JSON with sorted keys, no spaces, no HTML escaping and one spelling for each
// number (40, 40.0 and 4e1 are all 40; integers of any size stay exact). Empty input is {}.
func Canonical(data json.RawMessage) (json.RawMessage, error) {
	value, err := decodeJSON(data)
	if err != nil {
		return nil, err
	}
	return appendJSON(nil, value), nil
}

// CallHash identifies a call by its tool and canonical arguments: 32 hex digits of SHA-256.
func CallHash(tool string, args json.RawMessage) string {
	if canonical, err := Canonical(args); err == nil {
		args = canonical
	}
	sum := sha256.Sum256(append(appendString(nil, tool), args...))
	return hex.EncodeToString(sum[:16])
}

// Digest is "sha256:" and the hex hash of the plan's canonical JSON.
func (p *Plan) Digest() string {
	data, err := json.Marshal(p.normal())
	if err == nil {
		data, err = Canonical(data)
	}
	if err != nil {
		// Only a plan built in Go can hold broken JSON. It still gets a digest of its own.
		data = fmt.Appendf(nil, "%v", *p)
	}
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// normal returns a copy of p with one spelling for "no steps" and "no arguments".
func (p *Plan) normal() *Plan {
	copied := *p
	copied.Steps = append([]Step{}, normalSteps(p.Steps)...)
	return &copied
}

func normalSteps(steps []Step) []Step {
	var normal []Step
	for _, step := range steps {
		if noArgs(step.Args) {
			step.Args = nil
		}
		step.Steps = normalSteps(step.Steps)
		normal = append(normal, step)
	}
	return normal
}

func noArgs(args json.RawMessage) bool {
	rest := bytes.Trim(args, "{} \t\r\n")
	return len(rest) == 0 || string(rest) == "null"
}

// decodeJSON keeps numbers as json.Number. Empty input is an empty object.
func decodeJSON(data []byte) (any, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return map[string]any{}, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not valid JSON: text follows the value")
	}
	return value, nil
}

// decodeArgs is decodeJSON for a call's arguments, which must be an object.
func decodeArgs(data []byte) (map[string]any, error) {
	value, err := decodeJSON(data)
	if err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case nil:
		return map[string]any{}, nil
	case map[string]any:
		return value, nil
	}
	return nil, errors.New("must be an object of argument names and values")
}

// appendJSON writes what decodeJSON gave in canonical form. A json.RawMessage
// inside it must be canonical already.
func appendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(out, value)
	case string:
		return appendString(out, value)
	case json.Number:
		return append(out, canonicalNumber(string(value))...)
	case json.RawMessage:
		return append(out, value...)
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		for i, key := range sortedKeys(value) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(appendString(out, key), ':'), value[key])
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

// appendString is spelled out here because hashes in histories depend on it: it
// must not change with the standard library's choice of escapes.
func appendString(out []byte, text string) []byte {
	out = append(slices.Grow(out, len(text)+2), '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}

// canonicalNumber works on the digits alone, so it never rounds. A number that
// would need a long run of zeros is written as digits and an exponent.
func canonicalNumber(text string) string {
	const mostZeros = 40
	mantissa, power, scientific := strings.Cut(strings.ToLower(text), "e")
	var exponent int64
	if scientific {
		var err error
		if exponent, err = strconv.ParseInt(power, 10, 48); err != nil {
			return text
		}
	}
	sign := ""
	if mantissa[0] == '-' {
		sign, mantissa = "-", mantissa[1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += int64(len(padded) - len(digits) - len(fraction))
	switch point := int64(len(digits)) + exponent; {
	case digits == "":
		return "0"
	case exponent > mostZeros || point < -mostZeros:
		return sign + digits + "e" + strconv.FormatInt(exponent, 10)
	case exponent >= 0:
		return sign + digits + strings.Repeat("0", int(exponent))
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", int(-point)) + digits
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
