package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/text/yamldoc"
)

// A Fault is one thing that is wrong with a config.
type Fault struct {
	File string
	// Line is 0 if no line is to blame.
	Line int
	// Key leads to the value, as in "tools.refund.http". It may be empty.
	Key string
	// Message gives the cause and the fix.
	Message string
}

func (f Fault) String() string {
	place := f.File
	if f.Line > 0 && place == "" {
		place = fmt.Sprintf("line %d", f.Line)
	} else if f.Line > 0 {
		place += fmt.Sprintf(":%d", f.Line)
	}
	return strings.Join(slices.DeleteFunc([]string{place, f.Key, f.Message}, func(s string) bool { return s == "" }), ": ")
}

// Error holds every fault of a config, and prints one a line.
type Error struct{ Faults []Fault }

func (e *Error) Error() string {
	lines := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}

// Fault returns a fault at a key, or at the nearest key above it that the file has.
func (c *Config) Fault(key []string, format string, args ...any) Fault {
	return Fault{c.Path, lineOf(c.root, key), joinKey(key), fmt.Sprintf(format, args...)}
}

// Errors returns the faults as an *Error, in the file's order and without secrets, or nil for none.
func (c *Config) Errors(faults []Fault) error {
	if len(faults) == 0 {
		return nil
	}
	redactor := secret.NewRedactor(c.secrets)
	faults = slices.Clone(faults)
	for i := range faults {
		faults[i].Message = redactor.Text(faults[i].Message)
	}
	slices.SortStableFunc(faults, func(a, b Fault) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Key, b.Key))
	})
	return &Error{slices.Compact(faults)}
}

func lineOf(n *yamldoc.Node, key []string) (line int) {
	for _, part := range key {
		if n == nil {
			break
		}
		if i := slices.Index(n.Keys, part); i >= 0 {
			line, n = n.KeyLines[i], n.Items[i]
		} else if i, err := strconv.Atoi(strings.Trim(part, "[]")); err == nil && n.Kind == yamldoc.List && 0 <= i && i < len(n.Items) {
			line, n = n.Items[i].Line, n.Items[i]
		} else {
			break
		}
	}
	return line
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

func joinKey(key []string) string { return strings.ReplaceAll(strings.Join(key, "."), ".[", "[") }

// below returns a new key, more parts deep.
func below(key []string, parts ...string) []string { return slices.Concat(key, parts) }
