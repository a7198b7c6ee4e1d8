package view

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/text/rawjson"
)

const repeatWarning = "REPEAT: may send a write that this run has already sent"

type remark struct{ color, text string }

// remarks returns what an approver must know of a call beside its values.
func remarks(c changeset.Call) (all []remark) {
	if e := c.Earlier; e != nil {
		text := "REPEAT: it " + Text(e.Describe())
		if e.Args != nil {
			text += ". That write had " + fields(e.Args)
		}
		all = append(all, remark{danger, text})
	}
	if needs := c.DescribeNeeds(); needs != "" {
		all = append(all, remark{yellow, Text(needs)})
	}
	if c.Repeat {
		all = append(all, remark{danger, repeatWarning})
	}
	for _, difference := range differences(c.Was, c.Args) {
		all = append(all, remark{yellow, "CHANGED " + difference})
	}
	for _, id := range c.IDs {
		all = append(all, remark{plain, Text(strings.Join(id.Path, ".") + " will be the id that " + id.Call + " returns")})
	}
	if c.Unsure {
		all = append(all, remark{plain, "might not be sent, depending on the results of steps that have not run yet"})
	}
	return all
}

// differences gives the old and the new value of each argument that has changed.
func differences(was, now json.RawMessage) (all []string) {
	if was == nil {
		return nil
	}
	values := map[string][2]string{}
	for side, args := range []json.RawMessage{was, now} {
		for _, argument := range rawjson.Members(args) {
			pair := values[argument.Key]
			pair[side] = value(argument.Value)
			values[argument.Key] = pair
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if pair := values[name]; pair[0] != pair[1] {
			all = append(all, fieldName(name)+": "+cmp.Or(pair[0], "(none)")+" → "+cmp.Or(pair[1], "(none)"))
		}
	}
	return all
}

// sources says where a call's values came from, as in "amount, id from step orders; note from the model".
func sources(c changeset.Call) string {
	var origins []string
	arguments := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(c.From)) {
		from := slices.Clone(c.From[name])
		for i, source := range from {
			// A source with a space or a dot is a phrase or a var, not a step id.
			if !strings.ContainsAny(source, " .") {
				from[i] = "step " + source
			}
		}
		origin := Text(strings.Join(from, " and "))
		if arguments[origin] == nil {
			origins = append(origins, origin)
		}
		arguments[origin] = append(arguments[origin], fieldName(name))
	}
	for i, origin := range origins {
		origins[i] = strings.Join(arguments[origin], ", ") + " from " + origin
	}
	return strings.Join(origins, "; ")
}
