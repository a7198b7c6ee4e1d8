// Package yamldoc reads the YAML and JSON files that people write into a small
// tree that remembers lines and spellings, and decodes that tree strictly.
// It is pure: no I/O.
package yamldoc

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

const (
	// MaxBytes bounds a document, also once its aliases are expanded.
	MaxBytes = 8 << 20
	// MaxDepth bounds the nesting of lists and maps.
	MaxDepth = 64
)

type Kind int

const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// A Node is one value of a document.
type Node struct {
	Kind Kind
	Line int
	// Text is a string's value, or another scalar's spelling in the source.
	Text string
	// Quoted is true for a string that was not written plain.
	Quoted bool
	// Keys and KeyLines describe the entries of a Map, in order.
	Keys     []string
	KeyLines []int
	// Items holds the elements of a List or the values of a Map.
	Items []*Node
}

// Get returns the value of a map's key. It returns nil if n is nil, is not a
// map or has no such key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	if i := slices.Index(n.Keys, key); i >= 0 {
		return n.Items[i]
	}
	return nil
}

// JSON returns the node as compact JSON, with its keys in order and its numbers exact.
func (n *Node) JSON() json.RawMessage {
	switch n.Kind {
	case Bool:
		return json.RawMessage(strings.ToLower(n.Text))
	case Number:
		return json.RawMessage(jsonNumber(n.Text))
	case String:
		return rawjson.MustEncode(n.Text)
	case List:
		elements := make([]json.RawMessage, len(n.Items))
		for i, item := range n.Items {
			elements[i] = item.JSON()
		}
		return rawjson.Array(elements...)
	case Map:
		members := make([]rawjson.Member, len(n.Items))
		for i, item := range n.Items {
			members[i] = rawjson.Pair(n.Keys[i], item.JSON())
		}
		return rawjson.Object(members...)
	}
	return json.RawMessage("null")
}

// jsonNumber respells a YAML number, such as +007, .5 or 0x1f, as JSON.
func jsonNumber(text string) string {
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		if n, ok := new(big.Int).SetString(text, 0); ok {
			return n.String()
		}
	}
	sign, exponent := "", ""
	if strings.HasPrefix(text, "-") {
		sign = "-"
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		text, exponent = text[:i], text[i:]
	}
	text = strings.TrimSuffix(strings.TrimLeft(text, "+-0"), ".")
	if text == "" || text[0] == '.' {
		text = "0" + text
	}
	return sign + text + exponent
}

// An Error is one fault in a document.
type Error struct {
	Line int
	// Path leads to the value, as in "steps[2].poll.every". It may be empty.
	Path    string
	Message string
}

func (e Error) Error() string {
	text := e.Message
	if e.Path != "" {
		text = e.Path + ": " + text
	}
	if e.Line > 0 {
		text = fmt.Sprintf("line %d: %s", e.Line, text)
	}
	return text
}

// Errors is the type of every error of this package. It prints one fault a line.
type Errors []Error

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, fault := range e {
		lines[i] = fault.Error()
	}
	return strings.Join(lines, "\n")
}

func errorAt(line int, format string, args ...any) Errors {
	return Errors{{Line: line, Message: fmt.Sprintf(format, args...)}}
}
