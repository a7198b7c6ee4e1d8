package plan

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// textsOf returns the arguments as text, if they all are.
func textsOf(args ...ref.Val) ([]string, bool) {
	var texts []string
	for _, arg := range args {
		text, ok := arg.(types.String)
		if !ok {
			return nil, false
		}
		texts = append(texts, string(text))
	}
	return texts, true
}

func textList(texts []string) ref.Val { return types.NewStringList(jsonAdapter{}, texts) }

// onText makes a function that takes one text, and nothing else.
func onText(f func(string) ref.Val) pythonFunction {
	return unary(func(v ref.Val) ref.Val {
		if text, ok := v.(types.String); ok {
			return f(string(text))
		}
		return nil
	})
}

func mapText(f func(string) string) pythonFunction {
	return onText(func(text string) ref.Val { return types.String(f(text)) })
}

func onTwoTexts(f func(a, b string) ref.Val) pythonFunction {
	return func(_ *evaluator, args []ref.Val) ref.Val {
		if texts, ok := textsOf(args...); ok && len(texts) == 2 {
			return f(texts[0], texts[1])
		}
		return nil
	}
}

func isSubstring(part, text string) ref.Val    { return types.Bool(strings.Contains(text, part)) }
func removePrefix(text, prefix string) ref.Val { return types.String(strings.TrimPrefix(text, prefix)) }
func removeSuffix(text, suffix string) ref.Val { return types.String(strings.TrimSuffix(text, suffix)) }

func lower(text string) string { return cases.Lower(language.Und).String(text) }
func upper(text string) string { return cases.Upper(language.Und).String(text) }

func capitalize(text string) string {
	_, width := utf8.DecodeRuneInString(text)
	return cases.Title(language.Und).String(text[:width]) + lower(text[width:])
}

var casedRun = regexp.MustCompile(`[\p{Lu}\p{Ll}\p{Lt}]+`)

func title(text string) string { return casedRun.ReplaceAllStringFunc(text, capitalize) }

// isSpace is Python's idea of white space, which includes the separator characters.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func strip(left, right bool) pythonFunction {
	return func(_ *evaluator, args []ref.Val) ref.Val {
		texts, ok := textsOf(args...)
		if !ok || len(texts) > 2 {
			return nil
		}
		text, drop := texts[0], isSpace
		if len(texts) == 2 {
			set := map[rune]bool{}
			for _, r := range texts[1] {
				set[r] = true
			}
			drop = func(r rune) bool { return set[r] }
		}
		if left {
			text = strings.TrimLeftFunc(text, drop)
		}
		if right {
			text = strings.TrimRightFunc(text, drop)
		}
		return types.String(text)
	}
}

func find(text, part string) ref.Val {
	before, _, found := strings.Cut(text, part)
	if !found {
		return types.IntNegOne
	}
	return types.Int(utf8.RuneCountInString(before))
}

// words is Python's split with no separator.
func words(text string) ref.Val { return textList(strings.FieldsFunc(text, isSpace)) }

// rsplit cuts text at the last so many places where a separator is.
func rsplit(e *evaluator, args []ref.Val) ref.Val {
	if len(args) != 3 {
		return nil
	}
	texts, ok := textsOf(args[:2]...)
	cuts, whole := integers(args[2])
	if !ok || !whole || texts[1] == "" {
		return nil
	}
	var parts []string
	rest := texts[0]
	for len(parts) != cuts[0] && e.spend(1) {
		at := strings.LastIndex(rest, texts[1])
		if at < 0 {
			break
		}
		parts, rest = append(parts, rest[at+len(texts[1]):]), rest[:at]
	}
	parts = append(parts, rest)
	slices.Reverse(parts)
	return textList(parts)
}

var lineBreak = regexp.MustCompile(`\r\n|[\n\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}]`)

func splitlines(text string) ref.Val {
	lines := lineBreak.Split(text, -1)
	if last := len(lines) - 1; lines[last] == "" {
		lines = lines[:last]
	}
	return textList(lines)
}

func isdigit(text string) ref.Val {
	return types.Bool(text != "" && strings.TrimFunc(text, unicode.IsDigit) == "")
}

// maxWidth bounds the padding of formatted text.
const maxWidth = 9999

func zfill(_ *evaluator, args []ref.Val) ref.Val {
	text, ok := args[0].(types.String)
	width, whole := integers(args[len(args)-1])
	if !ok || !whole || len(args) != 2 || width[0] > maxWidth {
		return nil
	}
	sign := 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		sign = 1
	}
	return text[:sign] + types.String(strings.Repeat("0", max(0, width[0]-length(text)))) + text[sign:]
}

// pythonText is Python's str.
func pythonText(v ref.Val) ref.Val {
	if _, ok := v.(types.String); ok {
		return v
	}
	var out strings.Builder
	if err := writeRepr(&out, v); err != nil {
		return types.WrapErr(err)
	}
	return types.String(out.String())
}

func writeRepr(out *strings.Builder, v ref.Val) (err error) {
	each := func(open, end string, items []ref.Val, after func(ref.Val)) {
		out.WriteString(open)
		for i := 0; i < len(items) && err == nil; i++ {
			if i > 0 {
				out.WriteString(", ")
			}
			if err = writeRepr(out, items[i]); err == nil {
				after(items[i])
			}
		}
		out.WriteString(end)
	}
	switch v := v.(type) {
	case types.Null:
		out.WriteString("None")
	case types.Bool:
		out.WriteString(capitalize(strconv.FormatBool(bool(v))))
	case types.String:
		writeQuoted(out, string(v))
	case traits.Lister:
		each("[", "]", elements(v), func(ref.Val) {})
	case traits.Mapper:
		each("{", "}", mapKeys(v), func(key ref.Val) {
			out.WriteString(": ")
			err = writeRepr(out, v.Get(key))
		})
	default:
		var data []byte
		data, err = appendValue(nil, v)
		out.WriteString(strings.Trim(string(data), `"`))
	}
	return err
}

func writeQuoted(out *strings.Builder, text string) {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out.WriteRune(quote)
	for _, r := range text {
		switch {
		case r == quote || r == '\\':
			out.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r < 0x100 && r != '\n' && r != '\r' && r != '\t':
			fmt.Fprintf(out, `\x%02x`, r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	out.WriteRune(quote)
}

// formatSpec is the part of Python's format mini-language that has one meaning for
// every JSON number: fill and alignment, sign, zeros, width, commas, precision, type.
var formatSpec = regexp.MustCompile(`^(?:(.?)([<>^]))?(\+?)(0?)([0-9]{0,4})(,?)(?:\.([0-9]{1,2}))?([dfs%]?)$`)

// CheckFormat reports whether formatted takes this specification.
func CheckFormat(spec string) error {
	m := formatSpec.FindStringSubmatch(spec)
	if m == nil || m[4] != "" && m[6] != "" || m[7] != "" && m[8] == "d" {
		return fmt.Errorf("the format %q is not supported: use one such as .2f, ,.2f, .0%%, 03d or >10", excerpt(spec))
	}
	return nil
}

// formatted is Python's format(value, spec).
func formatted(_ *evaluator, args []ref.Val) ref.Val {
	spec, ok := args[len(args)-1].(types.String)
	if !ok || len(args) != 2 {
		return nil
	}
	if err := CheckFormat(string(spec)); err != nil {
		return types.WrapErr(err)
	}
	m := formatSpec.FindStringSubmatch(string(spec))
	fill, align, plus, zeros, commas, precision, kind := m[1], m[2], m[3], m[4], m[6], m[7], m[8]
	width, _ := strconv.Atoi(m[5])
	places, _ := strconv.Atoi(precision)
	var sign, body string
	text, isText := args[0].(types.String)
	switch n := fraction(args[0]); {
	case isText && (kind == "" || kind == "s") && plus+commas == "":
		if body = string(text); precision != "" {
			body = string([]rune(body)[:min(places, length(text))])
		}
		if align == "" {
			align = "<"
		}
	case n != nil && (kind == "f" || kind == "%" || kind == "d" && n.IsInt() || kind == "" && precision == ""):
		if sign = plus; n.Sign() < 0 {
			sign = "-"
		}
		if precision == "" {
			places = 6
		}
		body = digitsOf(n.Abs(n), kind, places, commas != "")
	default:
		return types.NewErr("%s cannot be written with the format %q", describe(args[0]), string(spec))
	}
	if fill == "" {
		fill = (zeros + " ")[:1]
	}
	room := max(0, width-len(sign)-utf8.RuneCountInString(body))
	switch {
	case align == "<":
		return types.String(sign + body + strings.Repeat(fill, room))
	case align == "^":
		return types.String(strings.Repeat(fill, room/2) + sign + body + strings.Repeat(fill, room-room/2))
	case align == "" && zeros != "":
		return types.String(sign + strings.Repeat(fill, room) + body)
	}
	return types.String(strings.Repeat(fill, room) + sign + body)
}

// digitsOf writes a number that is not negative.
func digitsOf(n *big.Rat, kind string, places int, commas bool) string {
	suffix := ""
	switch kind {
	case "%":
		n, suffix = n.Mul(n, big.NewRat(100, 1)), "%"
	case "", "d":
		places, _ = n.FloatPrec()
	}
	whole, decimals, hasPoint := strings.Cut(roundTo(n, places).FloatString(places), ".")
	if commas {
		digits, _ := new(big.Int).SetString(whole, 10)
		whole = humanize.BigComma(digits)
	}
	if hasPoint {
		whole += "." + decimals
	}
	return whole + suffix
}
