package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/planward/planward/plan"
)

type tokenKind int

const (
	endToken tokenKind = iota
	newlineToken
	nameToken
	numberToken
	// A quoteToken opens a string, and holds its prefix. The parser reads the rest.
	quoteToken
	markToken
)

type token struct {
	kind tokenKind
	text string
	line int
}

// A scanner gives one token at a time. It holds the next one, and has read no further.
type scanner struct {
	source string
	at     int
	line   int
	// brackets counts those that are open. Inside them a line break is white space.
	brackets int
	token    token
	// indent is the width of the white space before the current logical line,
	// and comment holds the comment lines just above it.
	indent  int
	comment []string
}

// fail stops the parse. Parse recovers the finding.
func (s *scanner) fail(format string, args ...any) {
	panic(plan.Finding{Line: s.token.line, Message: fmt.Sprintf(format, args...)})
}

func (s *scanner) rest() string { return s.source[s.at:] }

func (s *scanner) skipComment() string {
	text, _, _ := strings.Cut(s.rest(), "\n")
	s.at += len(text)
	return strings.TrimSpace(strings.TrimLeft(text, "#"))
}

// startLine moves to the first token of the next line that has one.
func (s *scanner) startLine() {
	for s.comment = nil; ; s.at, s.line = s.at+1, s.line+1 {
		for s.indent = 0; strings.HasPrefix(s.rest(), " ") || strings.HasPrefix(s.rest(), "\t"); s.at++ {
			if s.indent++; s.source[s.at] == '\t' {
				s.indent = (s.indent + 7) / 8 * 8
			}
		}
		if strings.HasPrefix(s.rest(), "#") {
			s.comment = append(s.comment, s.skipComment())
		} else if strings.HasPrefix(s.rest(), "\n") {
			s.comment = nil
		}
		if !strings.HasPrefix(s.rest(), "\n") {
			break
		}
	}
	if s.rest() == "" {
		s.token, s.indent = token{kind: endToken, line: s.line}, 0
		return
	}
	s.next()
}

var (
	stringStart = regexp.MustCompile(`^(?i:rf|fr|rb|br|[rfub])?["']`)
	number      = regexp.MustCompile(`^([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?`)
	mark        = regexp.MustCompile(`^(\*\*=?|//=?|[-+*/%=!<>:]=|->|&&|\|\||<<|>>|[-+*/%=<>()\[\]{},.:;!&|^~@])`)
)

func isNamePart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (s *scanner) skipSpace() {
	for {
		switch rest := s.rest(); {
		case strings.HasPrefix(rest, " "), strings.HasPrefix(rest, "\t"):
			s.at++
		case strings.HasPrefix(rest, "#"):
			s.skipComment()
		case strings.HasPrefix(rest, "\\\n"):
			s.at, s.line = s.at+2, s.line+1
		case strings.HasPrefix(rest, "\n") && s.brackets > 0:
			s.at, s.line = s.at+1, s.line+1
		default:
			return
		}
	}
}

func (s *scanner) next() {
	s.skipSpace()
	rest := s.rest()
	first, _ := utf8.DecodeRuneInString(rest)
	s.token = token{line: s.line}
	switch {
	case rest == "" || first == '\n':
		s.token.kind = newlineToken
	case stringStart.MatchString(rest):
		s.token.kind, s.token.text = quoteToken, rest[:strings.IndexAny(rest, `"'`)]
	case number.MatchString(rest):
		s.token.kind, s.token.text = numberToken, number.FindString(rest)
	case isNamePart(first):
		s.token.kind, s.token.text = nameToken, rest[:len(rest)-len(strings.TrimLeftFunc(rest, isNamePart))]
	case mark.MatchString(rest):
		s.token.kind, s.token.text = markToken, mark.FindString(rest)
	case strings.ContainsRune("“”‘’", first):
		s.fail(`%c is a typographic quote: write " or '`, first)
	case unicode.IsSpace(first):
		s.fail("this line has the character %U where a space belongs: type a plain space", first)
	default:
		s.fail("the character %s cannot stand here", strconv.QuoteRune(first))
	}
	s.at += len(s.token.text)
}

// is reports whether the next token is one of these words or marks.
func (s *scanner) is(texts ...string) bool {
	return s.token.kind != quoteToken && slices.Contains(texts, s.token.text)
}

// take moves past the next token if it is this word or mark.
func (s *scanner) take(text string) bool {
	found := s.is(text)
	if found {
		s.next()
	}
	return found
}

func (s *scanner) expect(text string) {
	if !s.take(text) {
		s.unexpected(strconv.Quote(text))
	}
}

// operatorHints holds what to write in place of the marks of other languages, and of Python's own that a script lacks.
var operatorHints = map[string]string{
	"&&": "write and in place of &&", "||": "write or in place of ||", "!": "write not in place of !",
	"&": "write and in place of &", "|": "write or in place of |",
	":=": "set the variable on a line of its own, with =",
}

func (s *scanner) unexpected(wanted string) {
	switch hint := operatorHints[s.token.text]; {
	case hint != "":
		s.fail("%s", hint)
	case s.token.kind == newlineToken && s.brackets > 0:
		s.fail("the script ends before a bracket is closed")
	case s.token.kind == newlineToken || s.token.kind == endToken:
		s.fail("this line ends where %s should follow", wanted)
	case s.token.kind == quoteToken:
		s.fail("this is not valid Python: a string stands where %s should", wanted)
	}
	s.fail("this is not valid Python: %.40q stands where %s should", s.token.text, wanted)
}
