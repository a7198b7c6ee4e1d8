package docindex

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
)

// A filter is a list of conditions that must all hold.
type filter []condition

// A condition holds if any value of the field stands in its relation to any of wanted.
type condition struct {
	field, operator string
	wanted          []string
}

var operators = []string{"eq", "ne", "in", "gt", "gte", "lt", "lte", "contains"}

func parseFilter(fields map[string]json.RawMessage) (filter, error) {
	var f filter
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var tests map[string]json.RawMessage
		if json.Unmarshal(fields[name], &tests) != nil || len(tests) == 0 {
			tests = map[string]json.RawMessage{"eq": fields[name]}
		}
		for _, operator := range slices.Sorted(maps.Keys(tests)) {
			c := condition{name, strings.TrimPrefix(operator, "$"), extract.Values(tests[operator])}
			if !slices.Contains(operators, c.operator) {
				return nil, fmt.Errorf("%s: %q is not an operator: use one of %s", name, operator, strings.Join(operators, ", "))
			}
			if len(c.wanted) == 0 {
				return nil, fmt.Errorf("%s has no value to compare with: give one, or leave the field out", name)
			}
			f = append(f, c)
		}
	}
	return f, nil
}

// checkNames refuses a field that no document has, which would look like a search that found nothing.
func (f filter) checkNames(ctx context.Context, db *sql.DB) error {
	if len(f) == 0 {
		return nil
	}
	names := []string{"path", "title"}
	unknown := func(c condition) bool {
		outer, _, _ := strings.Cut(c.field, ".")
		return !slices.ContainsFunc(names, func(name string) bool { return sameName(name, c.field) || sameName(name, outer) })
	}
	var name string
	err := each(ctx, db, `SELECT DISTINCT e.key FROM docs, json_each(docs.fields) e WHERE docs.fields != ''`, nil, []any{&name}, func() bool {
		names = append(names, name)
		return slices.ContainsFunc(f, unknown)
	})
	if at := slices.IndexFunc(f, unknown); err == nil && at >= 0 {
		slices.Sort(names)
		return tool.Errorf(tool.Refused, "filter: no document has the field %q: there are %s", f[at].field, tool.Excerpt(strings.Join(slices.Compact(names), ", ")))
	}
	return err
}

func sameName(a, b string) bool { return fold(strings.TrimSpace(a)) == fold(b) }

func fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

func (f filter) passes(path, title, fields string) (bool, error) {
	for _, c := range f {
		values := valuesAt(json.RawMessage(fields), c.field)
		if values == nil && sameName("path", c.field) {
			values = []string{path}
		} else if values == nil && sameName("title", c.field) {
			values = []string{title}
		}
		if err := c.checkOrder(values); err != nil {
			return false, err
		}
		if slices.ContainsFunc(values, c.accepts) == (c.operator == "ne") {
			return false, nil
		}
	}
	return true, nil
}

var isoDate = regexp.MustCompile(`^\d{4}-\d\d(-\d\d|$)`)

// checkOrder refuses a range over values such as 1,250 or 01/02/2024, whose order would be a guess.
func (c condition) checkOrder(values []string) error {
	if !slices.Contains([]string{"gt", "gte", "lt", "lte"}, c.operator) {
		return nil
	}
	for _, value := range values {
		for _, wanted := range c.wanted {
			a, b := plain(value), plain(wanted)
			alike := number.MatchString(a) && number.MatchString(b) || isoDate.MatchString(a) && isoDate.MatchString(b)
			if !alike && strings.ContainsAny(value, "0123456789") {
				return fmt.Errorf("%s is %q, which cannot be ordered against %q: a range needs plain numbers, or dates such as 2024-01-31, on both sides",
					c.field, tool.Excerpt(value), tool.Excerpt(wanted))
			}
		}
	}
	return nil
}

// valuesAt returns the values of a field. Dots lead into nested objects.
func valuesAt(object json.RawMessage, field string) (values []string) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return nil
	}
	outer, inner, nested := strings.Cut(field, ".")
	for name, value := range fields {
		if sameName(name, field) {
			values = append(values, extract.Values(value)...)
		} else if nested && sameName(name, outer) {
			values = append(values, valuesAt(value, inner)...)
		}
	}
	return values
}

func (c condition) accepts(value string) bool {
	return slices.ContainsFunc(c.wanted, func(wanted string) bool {
		order, comparable := compare(plain(value), plain(wanted))
		switch c.operator {
		case "contains":
			return strings.Contains(fold(value), fold(wanted))
		case "gt":
			return comparable && order > 0
		case "gte":
			return comparable && order >= 0
		case "lt":
			return comparable && order < 0
		case "lte":
			return comparable && order <= 0
		}
		// Equal amounts in two currencies are not equal.
		a, b := currency.FindString(value), currency.FindString(wanted)
		return comparable && order == 0 && (a == b || a == "" || b == "")
	})
}

var currency = regexp.MustCompile(`\p{Sc}`)

// number leaves out codes such as 007, which are text.
var number = regexp.MustCompile(`^[-+]?(0|[1-9]\d{0,39})(\.\d{1,40})?([eE][-+]?\d{1,3})?$`)

// compare orders two numbers exactly, and two texts whatever their case. A number and a text have no order.
func compare(a, b string) (order int, comparable bool) {
	aIsNumber, bIsNumber := number.MatchString(a), number.MatchString(b)
	if aIsNumber && bIsNumber {
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		return x.Cmp(y), true
	}
	return strings.Compare(fold(a), fold(b)), aIsNumber == bIsNumber
}
