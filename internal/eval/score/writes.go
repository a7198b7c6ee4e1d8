package score

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/internal/eval/suite"
)

// checkWrites returns the expected writes that were not made, and the faults of
// those that were.
func checkWrites(want suite.Expect, made []suite.Call) (missing []suite.Call, faults []string) {
	partners := pairWrites(want.Writes, made)
	for i, call := range want.Writes {
		if !slices.Contains(partners, i) {
			missing, faults = append(missing, call), append(faults, showCall(call)+" was not made")
		}
	}
	for j, call := range made {
		if partners[j] < 0 {
			faults = append(faults, showCall(call)+" was made, and is not expected")
		}
	}
	if len(faults) == 0 && want.Ordered {
		for i, call := range made {
			if !callFits(want.Writes[i], call) {
				return nil, []string{fmt.Sprintf("write %d was %s, not %s", i+1, showCall(call), showCall(want.Writes[i]))}
			}
		}
	}
	return missing, faults
}

// pairWrites gives each write that was made the index of the expected write that
// it stands for, or -1. It finds a maximum matching, since taking the first that
// fits would let a loose pattern use up the only partner of a strict one.
func pairWrites(want, made []suite.Call) []int {
	partners := slices.Repeat([]int{-1}, len(made))
	var place func(i int, tried []bool) bool
	place = func(i int, tried []bool) bool {
		for j := range made {
			if tried[j] || !callFits(want[i], made[j]) {
				continue
			}
			if tried[j] = true; partners[j] < 0 || place(partners[j], tried) {
				partners[j] = i
				return true
			}
		}
		return false
	}
	for i := range want {
		place(i, make([]bool, len(made)))
	}
	return partners
}

func callFits(want, got suite.Call) bool {
	return want.Tool == got.Tool && (want.Args == nil || maps.EqualFunc(arguments(want), arguments(got), fits))
}

func arguments(call suite.Call) map[string]any {
	args := map[string]any{}
	for name, value := range call.Args {
		args[name] = decode(value)
	}
	return args
}

// fits reports whether a value that was sent fits what the case expects of it.
func fits(want, got any) bool {
	if list, ok := choices(want); ok {
		return slices.ContainsFunc(list, func(one any) bool { return fits(one, got) })
	}
	switch want := want.(type) {
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(want, list, fits)
	case map[string]any:
		if text, ok := got.(string); ok && len(want) == 1 && want["contains"] != nil {
			return contains(text, want["contains"])
		}
		fields, ok := got.(map[string]any)
		return ok && maps.EqualFunc(want, fields, fits)
	case json.Number:
		// A file seldom quotes an id.
		return got == want || got == want.String()
	}
	return want == wildcard || want == got
}

// contains reports whether text mentions a phrase, all of a list, or one of a choice.
func contains(text string, want any) bool {
	if list, ok := choices(want); ok {
		return slices.ContainsFunc(list, func(one any) bool { return contains(text, one) })
	}
	if list, ok := want.([]any); ok {
		return !slices.ContainsFunc(list, func(one any) bool { return !contains(text, one) })
	}
	return mentions(text, fmt.Sprint(want))
}

func showCall(call suite.Call) string {
	if call.Args == nil {
		return call.Tool
	}
	return call.Tool + " " + show(arguments(call))
}
