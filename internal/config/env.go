package config

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// An expansion is one value that came from the environment.
type expansion struct {
	key         []string
	name, value string
}

// Editors' MCP files write ${env:NAME}.
var variable = regexp.MustCompile(`^\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// setting returns the tool key, such as "fixed", that a key is at or below.
func setting(key []string) string {
	switch {
	case len(key) > 2 && key[0] == "tools":
		return key[2]
	case len(key) > 4 && (key[0] == "mcp" || key[0] == "openapi") && key[2] == "tools", len(key) > 4 && key[0] == "sql" && key[2] == "writes":
		return key[4]
	}
	return ""
}

// holdsExpressions reports whether ${…} at or below a key is CEL, and not an environment variable.
func holdsExpressions(key []string) bool {
	switch setting(key) {
	case "reconcile", "undo", "summary":
		return true
	case "once":
		return key[len(key)-1] == "key"
	}
	return slices.Equal(key, []string{"rules"})
}

// expand reads the environment into the strings of a parsed tree, where no value can add structure.
func (l *loader) expand(file string, n *yamldoc.Node, key []string) {
	if n == nil || holdsExpressions(key) {
		return
	}
	for i, item := range n.Items {
		part := index(i)
		if n.Kind == yamldoc.Map {
			part = n.Keys[i]
		}
		// An alias may share its node with a place where ${…} means something else.
		own := *item
		own.Items = slices.Clone(item.Items)
		n.Items[i] = &own
		l.expand(file, &own, below(key, part))
	}
	if n.Kind != yamldoc.String || !strings.Contains(n.Text, "${") {
		return
	}
	whole := variable.FindString(n.Text) == n.Text
	text, problems := l.substitute(n.Text, key)
	if len(problems) > 0 {
		l.cannotRead(Fault{file, n.Line, joinKey(key), strings.Join(problems, "; ")})
		return
	}
	n.Text = text
	// Where the key has a type, quotes do not matter, as YAML needs them inside braces.
	untyped := slices.Contains([]string{"fixed", "input", "output"}, setting(key)) || slices.Contains(key, "extra_body")
	if whole && (!untyped || !n.Quoted) {
		n.Kind = kindOf(text)
	}
}

func kindOf(text string) yamldoc.Kind {
	switch {
	case text == "true" || text == "false":
		return yamldoc.Bool
	case text != "" && strings.Trim(text, "0123456789.-") == "" && json.Valid([]byte(text)):
		return yamldoc.Number
	}
	return yamldoc.String
}

func (l *loader) substitute(text string, key []string) (result string, problems []string) {
	var out strings.Builder
	for {
		at := strings.Index(text, "${")
		if at < 0 {
			return out.String() + text, problems
		}
		if at > 0 && text[at-1] == '$' {
			out.WriteString(text[:at] + "{")
			text = text[at+2:]
			continue
		}
		match := variable.FindStringSubmatch(text[at:])
		if match == nil && strings.HasPrefix(text[at:], "${input:") {
			return "", append(problems, "${input:…} is an editor's prompt for a value, which planward does not support: write ${env:NAME} instead, and set that variable")
		}
		if match == nil {
			return "", append(problems, "${ must start an environment variable, as in ${NAME} or ${NAME:-default}: write $${ for a literal ${")
		}
		name, fallback := match[1], match[2]
		value, set := os.LookupEnv(name)
		switch {
		case value != "":
			l.expansions = append(l.expansions, expansion{key, name, value})
			if escaped := forQuery(out.String()+text[:at], value); escaped != value {
				// A secret must be known in the form in which it is sent, too.
				value = escaped
				l.expansions = append(l.expansions, expansion{key, name, value})
			}
		case fallback != "":
			value = strings.TrimPrefix(fallback, ":-")
		case !set && (name != keyVariable || len(key) == 0 || key[len(key)-1] != "api_key"):
			problems = append(problems, fmt.Sprintf("the environment variable %s is not set: set it, or give a default, as in ${%[1]s:-value}", name))
		}
		out.WriteString(text[:at] + value)
		text = text[at+len(match[0]):]
	}
}

var (
	// queryValue matches a URL that has got as far as a value in its query.
	queryValue     = regexp.MustCompile(`^https?://[^\s#?]*\?[^\s#]*=[^\s#&]*$`)
	percentEncoded = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// forQuery escapes a value that lands in a URL's query, where a server would read
// + as a space and & as the value's end. One that is encoded already stays as it is.
func forQuery(before, value string) string {
	if !queryValue.MatchString(before) {
		return value
	}
	if _, err := url.QueryUnescape(value); err == nil && percentEncoded.MatchString(value) {
		return value
	}
	return url.QueryEscape(value)
}
