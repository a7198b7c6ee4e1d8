package audit

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
)

// This file states a second time which calls an exception holds for. It must not use the workflow's code for that.

// exceptions are the calls that people have left out, and not taken in again. They are never
// changed in place, so a child can share its parent's.
type exceptions struct {
	// calls holds the signs of each, and signs those of all.
	calls [][]string
	signs map[string]bool
}

func (e exceptions) hold(c changeset.Call) bool {
	return len(e.signs) > 0 && slices.ContainsFunc(append(signsOf(c), placesOf(c)...), func(sign string) bool { return e.signs[sign] })
}

// after returns the exceptions as a decision leaves them.
func (e exceptions) after(d *decision) exceptions {
	if len(d.Except)+len(d.Include) == 0 {
		return e
	}
	except, include := setOf(d.Except), setOf(d.Include)
	var leftOut []changeset.Call
	var lifted, approved []string
	for _, c := range slices.Concat(d.shown.Calls, d.shown.Others) {
		switch names := namesOf(c.ID); {
		case anyIn(except, names):
			leftOut = append(leftOut, c)
		case anyIn(include, names):
			lifted = append(append(lifted, signsOf(c)...), placesOf(c)...)
		case c.State != changeset.Excepted && c.State != changeset.Refused:
			approved = append(approved, signsOf(c)...)
		}
	}
	isLifted, isShared := setOf(lifted), setOf(approved)
	calls := slices.DeleteFunc(slices.Clone(e.calls), func(signs []string) bool { return anyIn(isLifted, signs) })
	for _, c := range leftOut {
		// What it shares with a call that stays does not tell it from that call.
		own := slices.DeleteFunc(signsOf(c), func(sign string) bool { return isShared[sign] })
		if len(own) == 0 || itemNumber.FindString(c.ID) == anyItem {
			own = placesOf(c)[:1]
		}
		calls = append(calls, own)
	}
	return exceptions{calls, setOf(slices.Concat(calls...))}
}

func anyIn(set map[string]bool, list []string) bool {
	return slices.ContainsFunc(list, func(element string) bool { return set[element] })
}

// signsOf returns what a call is known by when it has moved in its list, or some of its values have changed.
func signsOf(c changeset.Call) (signs []string) {
	add := func(kind string, value json.RawMessage) {
		if value != nil {
			signs = append(signs, c.Tool+" "+plan.CallHash(kind, value))
		}
	}
	add("args", c.Args)
	add("ids of args", idsIn(c.Args))
	add("item", c.Item)
	add("ids of item", idsIn(c.Item))
	if c.Item == nil {
		signs = append(signs, c.Tool+" step "+c.ID)
	}
	return signs
}

// anyItem stands for the number of an item in a loop whose list is not known yet.
const anyItem = "[?]"

var itemNumber = regexp.MustCompile(`\[(\d+|\?)\]`)

// placesOf returns the signs of a call's own place, and of that place in any item of its loop.
func placesOf(c changeset.Call) []string {
	return []string{c.Tool + " at " + c.ID, c.Tool + " at " + itemNumber.ReplaceAllString(c.ID, anyItem)}
}

// idsIn returns the fields of an object that are ids, or nil if it has none.
func idsIn(object json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // Any other value has no fields.
	if maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return !namesID(name) }); len(fields) == 0 {
		return nil
	}
	ids, _ := json.Marshal(fields) // They were read from JSON.
	return ids
}
