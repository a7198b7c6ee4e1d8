package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const (
	// maxHeld bounds the bytes of results kept between measuring and showing.
	maxHeld = 4 << 20
	// brokenWeight is the share of a broken step, against 1 for any other.
	brokenWeight = 8
)

// results are the outcomes chosen to be shown, measured but not yet shortened.
type results struct {
	outcomes []Outcome
	// names holds what a script calls a step's result, where that is not its id, and functions what it calls each tool.
	names, functions map[string]string
	shown            []shownResult
}

type shownResult struct {
	index int
	demand
	// line is nil if it was too much to hold.
	line *resultLine
}

// A resultLine is one outcome, written as the assignment that it made:
//
//	order = {"item":"kettle"}  # get_order(order_id="1042") is done
type resultLine struct {
	name, function            string
	status                    plan.Status
	result, args, item, cause json.RawMessage
}

// write gives the line with its values in at most room bytes, or whole if room is negative.
func (l resultLine) write(room int) string {
	values := []json.RawMessage{l.result, l.args, l.item, l.cause}
	if room >= 0 {
		values = shortenAll(values, room, 0)
	}
	line := l.name
	if l.result != nil {
		line += " = " + string(values[0])
	}
	if line += "  # "; l.item != nil {
		line += "for the item " + string(values[2]) + ", "
	}
	if l.function != "" {
		line += callText(l.function, values[1], len(values[1])) + " "
	}
	if line += "is " + string(l.status); l.cause != nil {
		line += ": " + string(values[3])
	}
	return line
}

// fit writes the line in at most room bytes.
func (l resultLine) fit(room int) string {
	whole := l.write(-1)
	values := len(l.result) + len(l.args) + len(l.item) + len(l.cause)
	for over := len(whole) - room; over > 0 && values > 0; over = len(whole) - room {
		values -= max(over, values/16)
		whole = l.write(max(0, values))
	}
	return clip.To(whole, room)
}

func failedOrUnknown(o Outcome) bool { return o.Status.Broken() || o.Status == plan.Unknown }

// byItem gives each item of a loop an outcome of its own, beside the item that it belongs to.
func byItem(outcomes []Outcome) (all []Outcome, err error) {
	fixed := func(v json.RawMessage) func() (json.RawMessage, error) {
		return func() (json.RawMessage, error) { return v, nil }
	}
	for _, o := range outcomes {
		if o.Items == nil || o.Result == nil {
			all = append(all, o)
			continue
		}
		items, err := o.Items()
		results, resultErr := o.Result()
		if err = cmp.Or(err, resultErr); err != nil {
			return nil, fmt.Errorf("load the results of step %s: %w", o.ID, err)
		}
		each := rawjson.Elements(compact(items))
		all = append(all, Outcome{ID: o.ID, Status: o.Status, Error: o.Error})
		for i, result := range rawjson.Elements(compact(results)) {
			if i < len(each) && string(result) != "null" {
				all = append(all, Outcome{ID: fmt.Sprintf("%s[%d]", o.ID, i), Status: plan.Done, Result: fixed(result), item: each[i]})
			}
		}
	}
	return all, nil
}

// scriptNames maps ids to the variables that hold their results. A step whose id is now
// the name of something else is marked as earlier.
func scriptNames(b Briefing) map[string]string {
	started := map[string]script.Started{}
	for _, o := range b.Outcomes {
		started[o.ID] = script.Started{Status: o.Status}
	}
	names, variables := map[string]string{}, script.Variables(b.Script.Names, started)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if step := variables[name].Step; step != "" && variables[step].Step != step {
			names[step] = name
		}
	}
	for name, holds := range variables {
		if holds.Step != name && names[name] == "" {
			names[name] = "an earlier " + name
		}
	}
	return names
}

// chooseResults takes as many outcomes as room can say something of: the broken
// ones, then those that are mentioned, then those nearest to the first failure,
// or else to the end.
func chooseResults(b Briefing, functions map[string]string, mentioned map[string]bool, room int) (results, error) {
	outcomes, err := byItem(b.Outcomes)
	if err != nil {
		return results{}, err
	}
	for _, o := range b.Ahead {
		o.ID, o.Status = "a later "+o.ID, "read early, and will be read again"
		outcomes = append(outcomes, o)
	}
	r := results{outcomes: outcomes, names: scriptNames(b), functions: functions}
	centre := slices.IndexFunc(outcomes, failedOrUnknown)
	if centre < 0 {
		centre = len(outcomes)
	}
	order, distance := make([]int, len(outcomes)), make([]int, len(outcomes))
	for i, o := range outcomes {
		order[i], distance[i] = i, max(i-centre, centre-i)
		if failedOrUnknown(o) {
			distance[i] -= 4 * len(order)
		} else if mentioned[o.ID] {
			distance[i] -= 2 * len(order)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(distance[i], distance[j]) })

	room -= len(notShown(len(order)))
	held := 0
	for n, i := range order {
		if room <= minItemBytes && (n > 0 || room <= len(elided)) {
			break
		}
		line, err := r.load(i)
		if err != nil {
			return results{}, err
		}
		size := len(line.write(-1))
		shown, least := shownResult{index: i, demand: demand{size, 1}}, minItemBytes
		if failedOrUnknown(outcomes[i]) {
			shown.weight, least = brokenWeight, brokenWeight*minItemBytes
		}
		if held+size <= maxHeld {
			shown.line, held = line, held+size
		}
		r.shown, room = append(r.shown, shown), room-min(size, least)-1
	}
	slices.SortFunc(r.shown, func(a, b shownResult) int { return cmp.Compare(a.index, b.index) })
	return r, nil
}

// load returns one outcome, whole.
func (r results) load(i int) (*resultLine, error) {
	o := r.outcomes[i]
	id, _, _ := strings.Cut(o.ID, "[")
	line := &resultLine{name: cmp.Or(r.names[id], id) + o.ID[len(id):], function: cmp.Or(r.functions[o.Tool], o.Tool), status: o.Status, cause: escapeMarkup(optional(o.Error))}
	line.item = escapeMarkup(o.item)
	for into, load := range map[*json.RawMessage]func() (json.RawMessage, error){&line.args: o.Args, &line.result: o.Result} {
		if load == nil {
			continue
		}
		value, err := load()
		if err != nil {
			return nil, fmt.Errorf("load the outcome of step %s: %w", o.ID, err)
		}
		if len(value) > 0 {
			*into = safeJSON(value)
		}
	}
	return line, nil
}

func (r results) hidden() int { return len(r.outcomes) - len(r.shown) }

// overhead is the room for line breaks and the count of what is left out.
func (r results) overhead() int {
	if r.hidden() > 0 {
		return len(r.shown) + len(notShown(r.hidden()))
	}
	return len(r.shown)
}

func (r results) size() int {
	size := r.overhead()
	for _, shown := range r.shown {
		size += shown.need
	}
	return size
}

// fit writes the outcomes, one a line, in at most room bytes, or else "…".
func (r results) fit(room int) (string, error) {
	// Each gets enough to be told apart before the broken ones get their more.
	room -= r.overhead()
	least := min(minItemBytes, room/max(1, len(r.shown)))
	if room < 0 || len(r.shown) > 0 && least < len(elided) {
		return "…", nil
	}
	demands := make([]demand, len(r.shown))
	for i, shown := range r.shown {
		given := min(shown.need, least)
		demands[i], room = demand{shown.need - given, shown.weight}, room-given
	}
	var lines []string
	for i, extra := range share(room, demands) {
		line := r.shown[i].line
		if line == nil {
			var err error
			if line, err = r.load(r.shown[i].index); err != nil {
				return "", err
			}
		}
		lines = append(lines, line.fit(min(r.shown[i].need, least)+extra))
	}
	if r.hidden() > 0 {
		lines = append(lines, notShown(r.hidden()))
	}
	return strings.Join(lines, "\n"), nil
}
