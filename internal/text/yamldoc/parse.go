package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Parse reads one YAML or JSON document, in any encoding that Text takes. An
// empty document is a Null. Plain scalars follow YAML 1.2, so no, on and dates
// are strings. The error is Errors.
func Parse(data []byte) (*Node, error) { return ParseLarge(data, MaxBytes) }

// ParseLarge is Parse with another limit in place of MaxBytes.
func ParseLarge(data []byte, limit int) (*Node, error) {
	if len(data) > limit {
		return nil, errorAt(0, "the document is %d bytes, above the limit of %d MB", len(data), limit>>20)
	}
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	if json.Valid(text) {
		return parseJSON(text)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	root := &Node{Line: 1}
	b := builder{limit: limit, room: limit, spaces: findNoBreaks(text), bangs: findBangs(text), open: map[*yaml.Node]bool{}}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(text, err)
		}
		next := b.build(&document, 0)
		switch {
		case b.faults != nil:
			return nil, b.faults
		case next.Kind == Null:
		case root.Kind != Null:
			return nil, errorAt(document.Line, "a second document starts here: keep one in each file")
		default:
			root = next
		}
	}
}

var (
	unquotedTemplate = regexp.MustCompile(`[{\[,]\s*([\w"'-]+:\s+)?[^"'{\[,]*\$\{`)
	secondColon      = regexp.MustCompile(`:\s+[^"'{\[\s].*:(\s|$)`)
	textAfterQuote   = regexp.MustCompile(`:\s+("[^"]*"|'[^']*')\s*[^\s#,}\]]`)
)

func syntaxError(text []byte, err error) Errors {
	message, line := err.Error(), 0
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		message, line = load.Message, load.Mark.Line
		if load.ContextMark.Line > 0 && (strings.Contains(message, "end of stream") || strings.Contains(message, "expected ':'")) {
			line = load.ContextMark.Line
		}
	}
	if strings.Contains(message, "depth") {
		return tooDeep(line)
	}
	if rest, ok := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{")); ok && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`)) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
			return errorAt(lineAt(text, max(int(syntax.Offset)-1, 0)), "not valid JSON: %v", syntax)
		}
	}
	var source []byte
	number := 0
	for each := range bytes.Lines(text) {
		if number++; number == line {
			source = each[:min(len(each), 2000)]
		}
	}
	for at := range findNoBreaks(text) {
		if at.line == line {
			return errorAt(line, noBreakSpace)
		}
	}
	switch {
	case bytes.HasPrefix(source, []byte("```")) || bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		message = "the text is wrapped in a Markdown fence: remove the lines that start with ```"
	case keyThenNoBreak.Match(text):
		message += fmt.Sprintf("; on line %d, %s", lineAt(text, keyThenNoBreak.FindIndex(text)[0]), noBreakSpace)
	case unquotedTemplate.Match(source):
		message += `: inside {…} or […], put quotes around a value that holds ${…}, as in {id: "${order.id}"}`
	case bytes.HasPrefix(bytes.TrimLeft(source, " "), []byte("\t")):
		message += ": indent with spaces, not tabs"
	case secondColon.Match(source):
		message += `: put quotes around a value that holds ": "`
	case textAfterQuote.Match(source):
		message += ": a value that starts with a quote must be quoted as a whole"
	}
	return errorAt(min(line, number), "not valid YAML: %s", message)
}

func tooDeep(line int) Errors {
	return errorAt(line, "values nest deeper than the limit of %d levels", MaxDepth)
}

type position struct{ line, column int }

// findBangs lists each "! " in the text. YAML drops one that starts a value
// without a trace, which would turn a condition into its opposite.
func findBangs(text []byte) map[position]bool {
	bangs := map[position]bool{}
	at := position{1, 1}
	for i, r := range string(text) {
		if r == '!' && i+1 < len(text) && (text[i+1] == ' ' || text[i+1] == '\t') {
			bangs[at] = true
		}
		if at.column++; r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			at = position{at.line + 1, 1}
		}
	}
	return bangs
}

const noBreakSpace = "a no-break space (U+00A0) follows the key's colon: replace it with an ordinary space"

var keyThenNoBreak = regexp.MustCompile(`(?m)^([ -]*)[\w.-]+:\x{a0}`)

// findNoBreaks lists the keys that YAML reads as the start of a text, since the
// space after them is not one that it knows.
func findNoBreaks(text []byte) map[position]bool {
	found := map[position]bool{}
	if !bytes.Contains(text, []byte(":\u00a0")) {
		return found
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if match := keyThenNoBreak.FindSubmatch(line); match != nil {
			found[position{number, len(match[1]) + 1}] = true
		}
	}
	return found
}

// A builder turns the library's tree into ours, expanding aliases and merge keys.
type builder struct {
	limit   int
	room    int
	bangs   map[position]bool
	spaces  map[position]bool
	open    map[*yaml.Node]bool
	faults  Errors
	stopped bool
}

func (b *builder) stop(faults Errors) *Node {
	if !b.stopped {
		b.faults, b.stopped = faults, true
	}
	return &Node{}
}

func (b *builder) fault(line int, format string, args ...any) {
	if len(b.faults) < maxFaults && !b.stopped {
		b.faults = append(b.faults, errorAt(line, format, args...)...)
	}
}

func (b *builder) build(y *yaml.Node, depth int) *Node {
	// A value that an alias repeats is charged more than its text, as it costs a node.
	if b.room -= len(y.Value) + 16*min(len(b.open), 1); b.room < 0 || b.stopped {
		return b.stop(errorAt(y.Line, "aliases expand to more than the limit of %d MB", b.limit>>20))
	}
	n := &Node{Line: y.Line}
	tagged := y.Style&yaml.TaggedStyle != 0
	if tagged && !slices.Contains(coreTags, y.Tag) || y.Kind == yaml.ScalarNode && y.Value != "" && b.bangs[position{y.Line, y.Column}] {
		b.fault(y.Line, `YAML reads a leading "!" as a tag: put quotes around the whole value`)
		return n
	}
	switch y.Kind {
	case yaml.DocumentNode:
		if len(y.Content) > 0 {
			return b.build(y.Content[0], depth)
		}
	case yaml.AliasNode:
		if b.open[y.Alias] {
			return b.stop(errorAt(y.Line, "the alias *%s contains itself", y.Value))
		}
		b.open[y.Alias] = true
		defer delete(b.open, y.Alias)
		return b.build(y.Alias, depth)
	case yaml.ScalarNode:
		if b.spaces[position{y.Line, y.Column}] {
			b.fault(y.Line, noBreakSpace)
		}
		n.Kind, n.Text = String, y.Value
		if n.Quoted = y.Style&^yaml.TaggedStyle != 0 || tagged && y.Tag == "!!str"; !n.Quoted {
			n.Kind = plainKind(y.Value)
		}
	case yaml.SequenceNode, yaml.MappingNode:
		if depth >= MaxDepth {
			return b.stop(tooDeep(y.Line))
		}
		if y.Kind == yaml.MappingNode {
			b.entries(n, y, depth+1)
			break
		}
		n.Kind = List
		for _, item := range y.Content {
			n.Items = append(n.Items, b.build(item, depth+1))
		}
	}
	return n
}

func (b *builder) entries(n *Node, y *yaml.Node, depth int) {
	n.Kind = Map
	seen := map[string]int{}
	add := func(key string, line int, value *Node) {
		seen[key] = line
		n.Keys, n.KeyLines, n.Items = append(n.Keys, key), append(n.KeyLines, line), append(n.Items, value)
	}
	var merged []*Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := b.build(y.Content[i], depth), b.build(y.Content[i+1], depth)
		first, repeated := seen[key.Text]
		switch isMerge := key.Text == "<<" && !key.Quoted; {
		case key.Kind == List || key.Kind == Map:
			b.fault(key.Line, "a key must be text: put quotes around a value that starts with {{")
		case isMerge && value.Kind == List:
			merged = append(merged, value.Items...)
		case isMerge:
			merged = append(merged, value)
		case repeated:
			b.fault(key.Line, repeatedKey, excerpt(key.Text), first)
		default:
			add(key.Text, key.Line, value)
		}
	}
	for _, from := range merged {
		if from.Kind != Map {
			b.fault(from.Line, "<< merges a map or a list of maps, not %s", from.describe())
		}
		for i, key := range from.Keys {
			if _, ok := seen[key]; !ok {
				add(key, from.KeyLines[i], from.Items[i])
			}
		}
	}
}

const repeatedKey = "the key %q is already set on line %d: keep one"

var (
	coreTags   = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}
	coreNumber = regexp.MustCompile(`^([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|0o[0-7]{1,256}|0x[0-9a-fA-F]{1,256})$`)
)

// plainKind types an unquoted scalar. JSON has no .inf or .nan, so they are strings.
func plainKind(text string) Kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	}
	if text[0] <= '9' && coreNumber.MatchString(text) {
		return Number
	}
	return String
}
