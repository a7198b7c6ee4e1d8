package changeset

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/tidwall/gjson"
)

// maxNumbers bounds the arguments that are summed for one tool, since a tool's own data may name them.
const maxNumbers = 40

var (
	// decimalText is an amount as many payment services take it. A text of digits alone is more often a code.
	decimalText = regexp.MustCompile(`^-?\d+\.\d+$`)
	// plainNumber leaves out the numbers whose exponents would make a sum of millions of digits.
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)
)

// eachScalar visits the numbers and texts of a call's arguments, but for its ids.
func eachScalar(value gjson.Result, name string, visit func(name string, value gjson.Result)) {
	switch {
	case value.IsObject():
		for key, field := range value.ForEach {
			if !isID(key.Str) {
				eachScalar(field, strings.TrimPrefix(name+"."+key.Str, "."), visit)
			}
		}
	case value.IsArray():
		for _, element := range value.ForEach {
			eachScalar(element, name+"[]", visit)
		}
	case value.Type == gjson.Number || value.Type == gjson.String:
		visit(name, value)
	}
}

// amount returns the value as a number, or nil.
func amount(value gjson.Result) *big.Rat {
	text := value.Raw
	if decimalText.MatchString(value.Str) {
		text = value.Str
	}
	if !plainNumber.MatchString(text) {
		return nil
	}
	n, _ := new(big.Rat).SetString(text)
	return n
}

func decimal(n *big.Rat) json.Number {
	places, _ := n.FloatPrec()
	return json.Number(n.FloatString(places))
}

// Describe gives the count, the sums and the largest values in words.
func (t Total) Describe() string {
	parts := []string{fmt.Sprintf("%d calls", t.Count)}
	if t.Count == 1 {
		parts[0] = "1 call"
	}
	names := slices.Sorted(maps.Keys(t.Numbers)) //workflowcheck:ignore The keys are sorted.
	for _, name := range names {
		if n := t.Numbers[name]; n.Sum == n.Max && n.Sum == n.Min {
			parts = append(parts, fmt.Sprintf("%s %s", name, n.Sum))
		} else {
			parts = append(parts, fmt.Sprintf("%s %s in all, from %s to %s", name, n.Sum, n.Min, n.Max))
		}
	}
	switch {
	case t.Outbound:
		parts = append(parts, "sends its arguments to an outside service")
	case t.Tool == plan.ToolSubplan:
		parts = append(parts, "its writes need their own approval")
	case !t.Undoable:
		parts = append(parts, "cannot be undone")
	}
	return strings.Join(parts, "; ")
}

func totals(calls []Call, tools plan.Catalog) []Total {
	type sum struct {
		sum, min, max *big.Rat
		largest       string
	}
	all, sums := []Total{}, map[string]map[string]*sum{}
	for _, c := range calls {
		i := slices.IndexFunc(all, func(t Total) bool { return t.Tool == c.Tool })
		if i < 0 {
			tool := tools[c.Tool]
			i, all = len(all), append(all, Total{Tool: c.Tool, Undoable: tool.Undo != nil, Outbound: !tool.Writes()})
			sums[c.Tool] = map[string]*sum{}
		}
		all[i].Count++
		eachScalar(gjson.ParseBytes(c.Args), "", func(name string, value gjson.Result) {
			n, s := amount(value), sums[c.Tool][name]
			if n == nil || s == nil && len(sums[c.Tool]) == maxNumbers {
				return
			}
			if s == nil {
				s = &sum{new(big.Rat), n, n, c.ID}
				sums[c.Tool][name] = s
			}
			if s.sum.Add(s.sum, n); n.Cmp(s.min) < 0 {
				s.min = n
			}
			if n.Cmp(s.max) > 0 {
				s.max, s.largest = n, c.ID
			}
		})
	}
	for i, t := range all {
		for name, s := range sums[t.Tool] {
			if all[i].Numbers == nil {
				all[i].Numbers = map[string]Range{}
			}
			all[i].Numbers[name] = Range{decimal(s.sum), decimal(s.min), decimal(s.max), s.largest}
		}
	}
	return all
}
