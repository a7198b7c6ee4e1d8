package sqltool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A statement is SQL whose placeholders are $1, $2 and so on, with their values as JSON.
type statement struct {
	sql    string
	values []json.RawMessage
}

// A lexer splits SQL just far enough to find its placeholders and its end. Neither driver gives a statement's names.
type lexer struct {
	token *regexp.Regexp
	// dollarQuotes is true if $tag$ opens a string.
	dollarQuotes bool
	// backticks is true if a name is to be put in them. SQLite takes a "name" that it does not know for a string, and so would pass a misspelt column.
	backticks bool
}

// newLexer takes a pattern for the database's own kinds of quoting.
func newLexer(quoted string, postgres bool) lexer {
	const usual = `'[^']*'|"(?:[^"]|"")*"|--[^\n]*|/\*.*?\*/|::|:[A-Za-z_]\w*|\$[0-9]+|\?[0-9]*|[\pL\w][\pL\w$]*|\s+|.`
	return lexer{regexp.MustCompile(`(?s)^(?:` + quoted + `|` + usual + `)`), postgres, !postgres}
}

// tokens are one statement, with a space for each comment and with no closing semicolon.
type tokens []string

var (
	dollarQuote = regexp.MustCompile(`^\$([A-Za-z_]\w*)?\$`)
	named       = regexp.MustCompile(`^:[A-Za-z_]`)
	numbered    = regexp.MustCompile(`^[$?][0-9]+$`)
)

func (l lexer) parse(sql string) (all tokens, err error) {
	if strings.ContainsRune(sql, 0) {
		return nil, errors.New("the SQL holds a NUL character: remove it")
	}
	for ended := false; sql != ""; {
		token := l.token.FindString(sql)
		if tag := dollarQuote.FindString(sql); l.dollarQuotes && tag != "" {
			if body, _, closed := strings.Cut(sql[len(tag):], tag); closed {
				token = tag + body + tag
			}
		}
		switch sql = sql[len(token):]; {
		case token == ";":
			ended = true
		case strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || strings.TrimSpace(token) == "":
			if len(all) > 0 {
				all = append(all, " ")
			}
		case ended:
			return nil, errors.New("the SQL holds more than one statement: give one at a time")
		case l.backticks && len(token) > 1 && token[0] == '"':
			all = append(all, "`"+strings.NewReplacer(`""`, `"`, "`", "``").Replace(token[1:len(token)-1])+"`")
		default:
			all = append(all, token)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("the SQL is empty: give one statement")
	}
	return all, nil
}

func (t tokens) startsWith(words ...string) bool {
	return slices.Contains(words, strings.ToUpper(t[0]))
}

// byName returns the SQL with a number for each :name, and the names in that order.
func (t tokens) byName() (sql string, names []string) {
	t = slices.Clone(t)
	for i, token := range t {
		if !named.MatchString(token) {
			continue
		}
		if !slices.Contains(names, token[1:]) {
			names = append(names, token[1:])
		}
		t[i] = " $" + strconv.Itoa(slices.Index(names, token[1:])+1)
	}
	return strings.Join(t, ""), names
}

// byPlace returns the SQL with a number for each ?, and how many values it takes.
// Beside numbered placeholders, ? is left to be PostgreSQL's operator.
func (t tokens) byPlace() (sql string, count int) {
	t = slices.Clone(t)
	hasNumbers := slices.ContainsFunc(t, numbered.MatchString)
	for i, token := range t {
		if numbered.MatchString(token) {
			n, _ := strconv.Atoi(token[1:])
			t[i], count = " $"+token[1:], max(count, n)
		} else if token == "?" && !hasNumbers {
			count++
			t[i] = " $" + strconv.Itoa(count) + " "
		}
	}
	return strings.Join(t, ""), count
}

// bind takes a list of values, an object of them, or nothing.
func (t tokens) bind(params json.RawMessage) (s statement, err error) {
	var fields map[string]json.RawMessage
	if isList := json.Unmarshal(params, &s.values) == nil; isList && len(s.values) > 0 {
		var count int
		if s.sql, count = t.byPlace(); count != len(s.values) {
			return s, fmt.Errorf("params has %d values, and the SQL takes %d positional values: for :name, give params as an object", len(s.values), count)
		}
		return s, nil
	} else if !isList && len(params) > 0 && json.Unmarshal(params, &fields) != nil {
		return s, errors.New(`params must be an object, such as {"id": 7} for :id, or a list`)
	}
	sql, names := t.byName()
	return bindNames(sql, names, fields)
}

func bindNames(sql string, names []string, fields map[string]json.RawMessage) (statement, error) {
	s := statement{sql: sql}
	for _, name := range names {
		if fields[name] == nil {
			return s, fmt.Errorf("there is no value for :%s: give one, or null", name)
		}
		s.values = append(s.values, fields[name])
	}
	// A value that goes nowhere is most likely a filter that was left out.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(names, name) {
			return s, fmt.Errorf("the SQL has no :%s for the value of that name: use it, or leave it out", name)
		}
	}
	return s, nil
}

// textOf returns a JSON string's text, and any other JSON as it is written.
func textOf(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // It fails for what is no string.
	return text
}
