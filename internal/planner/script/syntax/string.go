package syntax

import (
	"strconv"
	"strings"
)

// strings reads string literals that stand side by side, as one.
func (p *parser) strings() *Expr {
	x := p.node(Template, "")
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			x.Args = append(x.Args, p.node(String, text.String()))
			text.Reset()
		}
	}
	for p.token.kind == quoteToken {
		p.literal(&text, func() {
			flush()
			x.Args = append(x.Args, p.placeholder())
		})
		p.next()
	}
	if len(x.Args) == 0 {
		x.Kind, x.Text = String, text.String()
		return x
	}
	flush()
	return x
}

// literal reads one string into text. It calls placeholder after each "{" of an f-string.
func (p *parser) literal(text *strings.Builder, placeholder func()) {
	opening := p.token
	prefix, quote := strings.ToLower(opening.text), p.rest()[:1]
	if strings.Contains(prefix, "b") {
		p.fail("bytes are not allowed: write a string")
	}
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(p.rest(), triple) {
		quote = triple
	}
	raw, formatted := strings.Contains(prefix, "r"), strings.Contains(prefix, "f")
	for p.at += len(quote); !strings.HasPrefix(p.rest(), quote); {
		switch rest := p.rest(); {
		case rest == "" || rest[0] == '\n' && len(quote) == 1:
			p.token = opening
			p.fail("a string is never closed: add the %s, or use three quotes for text of several lines", quote)
		case rest[0] == '\\' && len(rest) > 1:
			p.escape(text, raw)
		case formatted && (strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}")):
			text.WriteByte(rest[0])
			p.at += 2
		case formatted && rest[0] == '}':
			p.fail("an f-string has a } with no {: write }} for the character")
		case formatted && rest[0] == '{':
			p.at++
			placeholder()
		default:
			if rest[0] == '\n' {
				p.line++
			}
			text.WriteByte(rest[0])
			p.at++
		}
	}
	p.at += len(quote)
}

func (p *parser) escape(text *strings.Builder, raw bool) {
	rest := p.rest()
	width := 2
	switch c := rest[1]; {
	case c == '\n':
		if p.line++; raw {
			text.WriteString(rest[:2])
		}
	case raw && strings.IndexByte(`\"'`, c) >= 0:
		text.WriteString(rest[:2])
	case !raw && (c == '"' || c == '\''):
		text.WriteByte(c)
	case !raw && c >= '0' && c <= '7':
		digits := rest[1:min(4, len(rest))]
		digits = digits[:len(digits)-len(strings.TrimLeft(digits, "01234567"))]
		code, _ := strconv.ParseInt(digits, 8, 32)
		text.WriteRune(rune(code))
		width = 1 + len(digits)
	case !raw && strings.IndexByte(`\abfnrtvxuUN`, c) >= 0:
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			p.fail(`the escape \%c is not valid here: write the character itself, or \\ for a backslash`, c)
		}
		text.WriteRune(r)
		width = len(rest) - len(tail)
	default:
		text.WriteByte('\\')
		width = 1
	}
	p.at += width
}

// placeholder reads from just after an f-string's "{" to just after its "}".
func (p *parser) placeholder() *Expr {
	p.open()
	x := p.node(Format, "", p.comprehension(p.expressions(), "("))
	if p.is("!") && strings.HasPrefix(p.rest(), "s") {
		p.next()
		p.next()
		x.Args[0] = p.node(Format, "", x.Args[0])
	}
	switch {
	case p.is("!", "="):
		p.fail("an f-string takes only {value} or {value:format}")
	case p.is(":"):
		spec, _, closed := strings.Cut(p.rest(), "}")
		if !closed || strings.ContainsAny(spec, "{\n") {
			p.fail("write an f-string's format out, as in {amount:.2f}")
		}
		x.Text, p.at = spec, p.at+len(spec)+1
	case !p.is("}"):
		p.unexpected(`"}"`)
	}
	p.brackets--
	return x
}
