package secret

import (
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxLayers bounds the escapes that one character is read through. JSON four
	// levels deep puts 15 backslashes before a quotation mark.
	maxLayers = 24
	// maxNesting bounds how deeply the inside of an escape may be escaped in turn,
	// as the # and the ; of &#43; are in %26%2343%3B.
	maxNesting = 3
	// maxEntityBytes is the length of HTML's longest name for a character.
	maxEntityBytes = 32
)

// A reading is a character that some text may stand for, and where that text ends.
// One below 256 may mean a byte of UTF-8 as well as a code point.
type reading struct {
	char rune
	end  int
}

func literal(text string, at int) reading { return reading{rune(text[at]), at + 1} }

func beginsEscape(c rune) bool { return c == '%' || c == '\\' || c == '&' || c == '=' }

// unescape takes a character as the start of an escape, and reads the rest of that
// from the text. The result may start another: %255Cn is %5Cn, then \n, then a newline.
func unescape(text string, r reading, nesting int) (reading, bool) {
	if r.end >= len(text) || nesting > maxNesting {
		return r, false
	}
	rest := cursor{text, r.end, nesting + 1}
	var char rune
	var ok bool
	switch r.char {
	case '%':
		if text[r.end] == 'u' {
			rest.at++
			char, ok = rest.utf16()
			break
		}
		char, ok = rest.number(16, 2)
	case '=':
		char, ok = rest.number(16, 2)
	case '\\':
		char, ok = rest.backslashed()
	case '&':
		char, ok = rest.entity()
	}
	return reading{char, rest.at}, ok && 0 <= char && char <= utf8.MaxRune
}

// A cursor reads the inside of an escape.
type cursor struct {
	text        string
	at, nesting int
}

// next returns the next character with all its escapes undone, or -1 at the end.
func (c *cursor) next() rune {
	if c.at >= len(c.text) {
		return -1
	}
	r := literal(c.text, c.at)
	for layer := 0; layer < maxLayers && beginsEscape(r.char); layer++ {
		inner, ok := unescape(c.text, r, c.nesting)
		if !ok {
			break
		}
		r = inner
	}
	c.at = r.end
	return r.char
}

func digit(c rune) rune {
	switch {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return c | 0x20 - 'a' + 10
	}
	return 16
}

func alphanumeric(c rune) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// number reads exactly so many digits.
func (c *cursor) number(base rune, digits int) (n rune, ok bool) {
	for range digits {
		d := digit(c.next())
		if d >= base {
			return 0, false
		}
		n = n*base + d
	}
	return n, true
}

// numberUntil reads digits, and the character that closes them.
func (c *cursor) numberUntil(base, closing rune) (n rune, ok bool) {
	const maxDigits = 7
	for digits := 0; digits <= maxDigits; digits++ {
		char := c.next()
		if digit(char) >= base {
			return n, digits > 0 && char == closing
		}
		n = n*base + digit(char)
	}
	return 0, false
}

// skip moves past the next character if it is one of these.
func (c *cursor) skip(chars string) bool {
	ahead := *c
	if !strings.ContainsRune(chars, ahead.next()) {
		return false
	}
	*c = ahead
	return true
}

// utf16 reads four hex digits, and the escape after them if the two are a surrogate pair.
func (c *cursor) utf16() (rune, bool) {
	char, ok := c.number(16, 4)
	if ahead := *c; ok && 0xD800 <= char && char < 0xDC00 {
		if pair := utf16.DecodeRune(char, ahead.next()); pair != utf8.RuneError {
			*c, char = ahead, pair
		}
	}
	return char, ok
}

// backslashed reads what follows a backslash in JSON, in the strings of most
// languages, in a shell, in a regular expression or in Markdown.
func (c *cursor) backslashed() (rune, bool) {
	const letters, controls = "abfnrtv", "\a\b\f\n\r\t\v"
	char := rune(c.text[c.at])
	if digit(char) < 8 {
		return c.number(8, 3)
	}
	c.at++
	switch i := strings.IndexRune(letters, char); {
	case i >= 0:
		return rune(controls[i]), true
	case char == 'x':
		return c.number(16, 2)
	case char == 'U':
		return c.number(16, 8)
	case char == 'u' && c.skip("{"):
		return c.numberUntil(16, '}')
	case char == 'u':
		return c.utf16()
	}
	return char, !alphanumeric(char)
}

// entity reads what follows the ampersand of an HTML or XML character reference.
func (c *cursor) entity() (rune, bool) {
	var name [maxEntityBytes]byte
	for n := range name {
		switch char := c.next(); {
		case n == 0 && char == '#' && c.skip("xX"):
			return c.numberUntil(16, ';')
		case n == 0 && char == '#':
			return c.numberUntil(10, ';')
		case char == ';':
			plain := html.UnescapeString("&" + string(name[:n]) + ";")
			char, size := utf8.DecodeRuneInString(plain)
			return char, size == len(plain)
		case !alphanumeric(char):
			return 0, false
		default:
			name[n] = byte(char)
		}
	}
	return 0, false
}
