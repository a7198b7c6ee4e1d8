package view

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/visible"
)

// ChangesCSV returns a row for each call, with a column for each argument. The
// calls that are not up for approval come last, and only they have a state.
func ChangesCSV(set *changeset.Set) string {
	calls, seen := slices.Concat(set.Calls, set.Others), map[string]bool{}
	for _, c := range calls {
		for _, argument := range rawjson.Members(c.Args) {
			seen[argument.Key] = true
		}
	}
	names, header := slices.Sorted(maps.Keys(seen)), []string{"id", "tool", "state", "summary"}
	for _, name := range names {
		header = append(header, inert("args."+name))
	}
	rows := [][]string{append(header, "item", "from", "notes")}
	for _, c := range calls {
		row, args := []string{inert(c.ID), inert(c.Tool), inert(string(c.State)), inert(c.Summary)}, rawjson.Members(c.Args)
		for _, name := range names {
			row = append(row, csvValue(rawjson.Lookup(args, name)))
		}
		var notes []string
		if c.Reason != "" {
			notes = append(notes, c.Reason)
		}
		for _, r := range remarks(c) {
			notes = append(notes, r.text)
		}
		rows = append(rows, append(row, csvValue(c.Item), inert(sources(c)), inert(strings.Join(notes, "; "))))
	}
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll(rows) // A Builder takes every write.
	return out.String()
}

// csvValue leaves a number as it is, so that a negative one can still be added up.
func csvValue(raw json.RawMessage) string {
	if isNumber(raw) {
		return value(raw)
	}
	return inert(plainText(raw))
}

// inert returns text on one line, which a spreadsheet cannot take for a formula.
func inert(text string) string { return visible.Cell(Text(text)) }
