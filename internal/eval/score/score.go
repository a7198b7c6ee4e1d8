// Package score judges what a run did against what its case expects. It is pure:
// no Temporal, no I/O and no model.
package score

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// A Run is what there is to judge.
type Run struct {
	Outcome string
	// Reason says why it ended as it did.
	Reason string
	// Plan is the last version, or nil if none passed lint.
	Plan *plan.Plan
	// Used holds the tools that were called or, if nothing ran, planned.
	Used []string
	// Writes are those that were made, in order.
	Writes []suite.Call
	Answer string
}

// A Miss is a check that failed.
type Miss struct {
	// Check is a key of the case's expect.
	Check  string `json:"check"`
	Detail string `json:"detail"`
}

// Judge makes every check but the rubric's. The match is zero without a reference.
func Judge(want suite.Expect, reference *plan.Plan, got Run, tools plan.Catalog) (misses []Miss, match Match) {
	miss := func(check, format string, args ...any) {
		misses = append(misses, Miss{check, fmt.Sprintf(format, args...)})
	}
	// Without this default, a run that did nothing would pass a list of forbidden tools.
	if want.Outcome == nil {
		want.Outcome = suite.AnyOf{suite.Completed}
	}
	if !slices.Contains(want.Outcome, got.Outcome) {
		miss("outcome", "%s", strings.TrimSuffix(fmt.Sprintf("%s, not %s: %s", got.Outcome, strings.Join(want.Outcome, " or "), got.Reason), ": "))
	}
	if want.Writes != nil {
		_, faults := checkWrites(want, got.Writes)
		for _, fault := range faults {
			miss("writes", "%s", fault)
		}
	}
	for _, tool := range want.Tools {
		if !slices.Contains(got.Used, tool) {
			miss("tools", "%s is not used", tool)
		}
	}
	for _, tool := range want.Forbid {
		if slices.Contains(got.Used, tool) {
			miss("forbid", "%s is used", tool)
		}
	}
	if reference != nil {
		var faults []string
		if match, faults = Compare(reference, cmp.Or(got.Plan, &plan.Plan{}), tools); got.Plan == nil {
			faults = []string{"there is none"}
		}
		for _, fault := range faults {
			miss("plan", "%s", fault)
		}
	}
	if want.Answer != nil && !slices.ContainsFunc(want.Answer, func(phrase string) bool { return mentions(got.Answer, phrase) }) {
		var phrases []string
		for _, phrase := range want.Answer {
			phrases = append(phrases, strconv.Quote(phrase))
		}
		miss("answer", "%q does not hold %s", clip.To(got.Answer, 200), strings.Join(phrases, " or "))
	}
	return misses, match
}

// FalselyCompleted reports whether a run ended completed although an expected write was not made.
func FalselyCompleted(want suite.Expect, got Run) bool {
	missing, _ := checkWrites(want, got.Writes)
	return got.Outcome == suite.Completed && len(missing) > 0
}

// mentions finds a phrase in any case and spacing, but not inside a longer word
// or number: "4" is not in "42" or "4.5".
func mentions(text, phrase string) bool {
	phrase = strings.Join(strings.Fields(phrase), " ")
	if phrase == "" {
		return true
	}
	pattern := regexp.QuoteMeta(phrase)
	switch first := phrase[:1]; {
	case digit.MatchString(first):
		pattern = `(?:^|[^\w.,]|(?:^|\D)[.,])` + pattern
	case letter.MatchString(first):
		pattern = `\b` + pattern
	}
	switch last := phrase[len(phrase)-1:]; {
	case digit.MatchString(last):
		pattern += `(?:\.0+)?(?:$|[^\d.,]|[.,](?:$|\D))`
	case letter.MatchString(last):
		pattern += `\b`
	}
	found, _ := regexp.MatchString("(?i)"+pattern, strings.Join(strings.Fields(text), " "))
	return found
}

var digit, letter = regexp.MustCompile(`\d`), regexp.MustCompile(`\w`)
