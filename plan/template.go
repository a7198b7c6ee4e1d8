package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A template is a string cut into literal text and ${expressions}.
type template []part

// A part is an expression, or else text.
type part struct {
	text string
	expr *expression
}

// parseTemplate fails only on a "${" that is never closed. An expression that
// does not parse carries its own error.
func parseTemplate(source string) (template, error) {
	var parts template
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			parts = append(parts, part{text: text.String()})
			text.Reset()
		}
	}
	for {
		before, after, found := strings.Cut(source, "${")
		if !found {
			text.WriteString(source)
			flush()
			return parts, nil
		}
		text.WriteString(before)
		if strings.HasSuffix(before, "$") {
			text.WriteByte('{')
			source = after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			return nil, fmt.Errorf("`${%s` is never closed: add the } or the missing quote, or write $${ for a literal ${", excerpt(after))
		}
		flush()
		parts = append(parts, part{expr: compile(after[:end])})
		source = after[end+1:]
	}
}

// closingBrace finds the "}" that ends an expression, past CEL's own braces and strings.
func closingBrace(code string) int {
	depth := 0
	for i := 0; i < len(code); i++ {
		switch code[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		case '"', '\'':
			raw := i > 0 && (code[i-1] == 'r' || code[i-1] == 'R')
			quote := code[i : i+1]
			if triple := strings.Repeat(quote, 3); strings.HasPrefix(code[i:], triple) {
				quote = triple
			}
			for i += len(quote); i < len(code) && !strings.HasPrefix(code[i:], quote); i++ {
				if code[i] == '\\' && !raw {
					i++
				}
			}
			i += len(quote) - 1
		}
	}
	return -1
}

// whole returns the expression that is the entire template, or nil.
func (t template) whole() *expression {
	if len(t) == 1 {
		return t[0].expr
	}
	return nil
}

func (t template) expressions() []*expression {
	var found []*expression
	for _, p := range t {
		if p.expr != nil {
			found = append(found, p.expr)
		}
	}
	return found
}

// Literal escapes every "${" in the strings of a JSON value, so that Expand gives the value back.
func Literal(value json.RawMessage) json.RawMessage {
	decoded, err := decodeJSON(value)
	if err != nil {
		return value
	}
	return appendJSON(nil, escape(decoded))
}

func escape(decoded any) any {
	return mapStrings(decoded, nil, func(_ []string, text string) any { return strings.ReplaceAll(text, "${", "$${") })
}

// Template returns Args as Expand must be given them: with the verbatim ones escaped.
func (s Step) Template() json.RawMessage {
	if len(s.Verbatim) == 0 {
		return s.Args
	}
	args, err := decodeArgs(s.Args)
	if err != nil {
		return s.Args
	}
	for _, name := range sortedKeys(args) {
		if slices.Contains(s.Verbatim, name) {
			args[name] = escape(args[name])
		}
	}
	return appendJSON(nil, args)
}

// mapStrings returns a copy of decoded JSON in which each string is replaced, in
// the order of its keys. The path is valid only during the call.
func mapStrings(value any, path []string, replace func(path []string, text string) any) any {
	switch value := value.(type) {
	case string:
		return replace(path, value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapStrings(item, append(path, strconv.Itoa(i)), replace)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range sortedKeys(value) {
			fields[key] = mapStrings(value[key], append(path, key), replace)
		}
		return fields
	}
	return value
}

// expressionsIn lists the expressions in a JSON value's strings, as far as they can be read.
func expressionsIn(data json.RawMessage) []*expression {
	var found []*expression
	value, _ := decodeJSON(data)
	mapStrings(value, nil, func(_ []string, text string) any {
		t, _ := parseTemplate(text)
		found = append(found, t.expressions()...)
		return nil
	})
	return found
}

// fieldPath names a place below root, as in args.items[0].id.
func fieldPath(root string, path []string) string {
	for _, field := range path {
		if _, err := strconv.ParseUint(field, 10, 32); err == nil {
			root += "[" + field + "]"
		} else if root == "" {
			root = field
		} else {
			root += "." + field
		}
	}
	return root
}
