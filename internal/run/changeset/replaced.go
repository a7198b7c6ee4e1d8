package changeset

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"github.com/tidwall/gjson"
)

const maxWarnings = 10

// Replaced is a value that a person took out of a call, by an edit or an exception. A text that still states it is wrong.
type Replaced struct {
	// Call is empty for a tool's count or sum, which only the answer is checked for.
	Call     string `json:"call,omitempty"`
	Tool     string `json:"tool"`
	Argument string `json:"argument"`
	Value    string `json:"value"`
	// Now is the value that took its place, if any did.
	Now string `json:"now,omitempty"`
	// Item is set if only the calls for that item of a loop, and those outside loops, are checked.
	Item string `json:"item,omitempty"`
}

func itemMark(c Call) string {
	switch ids := idsOf(c.Item); {
	case ids != nil:
		return plan.CallHash("", ids)
	case c.Item != nil:
		return plan.CallHash("", c.Item)
	}
	return ""
}

// valuesOf returns the numbers and the short texts of some arguments, each with its argument's name.
func valuesOf(args json.RawMessage) (values [][2]string) {
	const minText, maxText = 4, 100
	eachScalar(gjson.ParseBytes(args), "", func(name string, value gjson.Result) {
		if n := amount(value); n != nil {
			values = append(values, [2]string{name, string(decimal(n))})
		} else if len(value.Str) >= minText && len(value.Str) <= maxText {
			values = append(values, [2]string{name, value.Str})
		}
	})
	return values
}

// replacedIn returns the values of a call that its new arguments lack. Of a call
// that is gone only the numbers count, as its texts may well be true of other calls.
func replacedIn(before Call, args json.RawMessage) (replaced []Replaced) {
	kept := valuesOf(args)
	for _, old := range valuesOf(before.Args) {
		if slices.Contains(kept, old) || args == nil && !plainNumber.MatchString(old[1]) {
			continue
		}
		r := Replaced{Call: before.ID, Tool: before.Tool, Argument: old[0], Value: old[1], Item: itemMark(before)}
		if i := slices.IndexFunc(kept, func(now [2]string) bool { return now[0] == old[0] }); i >= 0 {
			r.Now = kept[i][1]
		}
		replaced = append(replaced, r)
	}
	return replaced
}

// noteExceptions adds the values of the calls that are left out, and the counts and sums
// that people's changes have made wrong. It drops the values that a call has again.
func (s *Set) noteExceptions(previous Set, tools plan.Catalog) {
	added := s.Replaced[len(previous.Replaced):]
	for _, c := range s.Others {
		if c.State == Excepted {
			s.Replaced = append(s.Replaced, replacedIn(c, nil)...)
		}
	}
	for _, t := range previous.Tools {
		if slices.ContainsFunc(added, func(r Replaced) bool { return r.Tool == t.Tool }) || s.States[Excepted] > previous.States[Excepted] {
			s.Replaced = append(s.Replaced, figures(t)...)
		}
	}
	if len(s.Replaced) == 0 {
		return
	}
	current := map[Replaced]bool{}
	calls := slices.DeleteFunc(slices.Concat(s.Calls, s.Others), func(c Call) bool { return c.Key == "" })
	for _, c := range calls {
		for _, v := range valuesOf(c.Args) {
			current[Replaced{Tool: c.Tool, Argument: v[0], Value: v[1], Item: itemMark(c)}] = true
		}
	}
	for _, t := range totals(calls, tools) {
		for _, figure := range figures(t) {
			current[figure] = true
		}
	}
	s.Replaced = slices.DeleteFunc(s.Replaced, func(r Replaced) bool {
		r.Call, r.Now = "", ""
		// Each value is kept once.
		drop := current[r]
		current[r] = true
		return drop
	})
}

// figures returns the count and the sums that an answer may give of a tool's calls.
func figures(t Total) (all []Replaced) {
	if t.Count < 2 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.Numbers)) {
		all = append(all, Replaced{Tool: t.Tool, Argument: "the sum of " + name, Value: string(t.Numbers[name].Sum)})
	}
	return append(all, Replaced{Tool: t.Tool, Argument: "the count", Value: strconv.Itoa(t.Count)})
}

// warn adds a warning for each text that states a replaced value, and returns the keys of those calls.
func (s *Set) warn(calls []Call, answer json.RawMessage) (keys []string) {
	byItem, ofCalls := map[string][]Replaced{}, []Replaced(nil)
	for _, r := range s.Replaced {
		if r.Call != "" {
			byItem[r.Item], ofCalls = append(byItem[r.Item], r), append(ofCalls, r)
		}
	}
	var warnings []string
	for _, c := range calls {
		if len(ofCalls) == 0 || c.State == Excepted {
			continue
		}
		candidates := ofCalls
		if c.Item != nil {
			candidates = slices.Concat(byItem[""], byItem[itemMark(c)])
		}
		eachScalar(gjson.ParseBytes(c.Args), "", func(name string, text gjson.Result) {
			// A value that a person has put in is as they want it.
			if r := firstStated(text.Str, candidates); r != nil && (r.Call != c.ID || r.Argument != name) {
				warnings, keys = append(warnings, r.warning("the "+name+" of "+c.ID)), append(keys, c.Key)
			}
		})
	}
	if r := firstStated(gjson.ParseBytes(answer).Str, s.Replaced); r != nil {
		warnings = slices.Insert(warnings, 0, r.warning("the answer"))
	}
	s.addWarnings(warnings, "texts still mention a value that a person changed or left out")
	return keys
}

func (r Replaced) warning(place string) string {
	what := "the " + r.Argument + " of " + r.Call
	if r.Call == "" {
		what = r.Argument + " of the calls of " + r.Tool
	}
	return fmt.Sprintf("%s still says %s, but a person changed or left out %s", clip.To(place, 200), r.Value, clip.To(what, 200))
}

// Misstates reports whether a text states a value that a person has replaced, and not the one that took its place.
func (s Set) Misstates(text string) bool {
	numbers := numbersIn(text)
	return slices.ContainsFunc(s.Replaced, func(r Replaced) bool { return says(text, numbers, r.Value) && !says(text, numbers, r.Now) })
}

func says(text string, numbers map[string]bool, value string) bool {
	return numbers[value] || !plainNumber.MatchString(value) && states(text, value)
}

func firstStated(text string, replaced []Replaced) *Replaced {
	if text == "" || len(replaced) == 0 {
		return nil
	}
	numbers := numbersIn(text)
	for i, r := range replaced {
		if says(text, numbers, r.Value) {
			return &replaced[i]
		}
	}
	return nil
}

// numberInText takes in what touches a number, so that the 5 of "c5@example.com" or "INV-5" is none.
var numberInText = regexp.MustCompile(`[\pL_-]*\d(?:[\d,]*\d)?(?:\.\d+)?(?:[-@_][\pL\d]+)?`)

// numbersIn returns a text's numbers in one spelling, so that "1,250.50" is 1250.5.
func numbersIn(text string) map[string]bool {
	numbers := map[string]bool{}
	for _, word := range numberInText.FindAllString(text, -1) {
		// A comma may set off the thousands or the decimals.
		for _, spelling := range []string{strings.ReplaceAll(word, ",", ""), strings.Replace(word, ",", ".", 1)} {
			if n := amount(gjson.Result{Raw: spelling}); n != nil {
				numbers[string(decimal(n))] = true
			}
		}
	}
	return numbers
}

// states reports whether a text holds a value as a whole word.
func states(text, value string) bool {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; value != ""; {
		i := strings.Index(text[from:], value)
		if i < 0 {
			break
		}
		before, _ := utf8.DecodeLastRuneInString(text[:from+i])
		after, _ := utf8.DecodeRuneInString(text[from+i+len(value):])
		if from += i + 1; !inWord(before) && !inWord(after) {
			return true
		}
	}
	return false
}
