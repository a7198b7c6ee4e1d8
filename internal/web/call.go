package web

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"html/template"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/workflows"
	"github.com/tidwall/gjson"
)

var stateLabels = map[changeset.State]string{
	changeset.Later: "Values known later", changeset.Approved: "Approved earlier", changeset.Excepted: "Left out", changeset.Refused: "Will be refused",
	changeset.Allowed: "Allowed by a rule",
}

// A callView is one call of a change set, with nothing cut.
type callView struct {
	changeset.Call
	Anchor, Label string
	Arguments     []argument
	// For is the loop item that the call is for. EarlierArguments are the arguments of the write that it would
	// repeat.
	For, EarlierArguments []argument
	Cells                 []cell
	// Reverses is the write that it undoes, if it is an undo's.
	Reverses *writeRow
	Tick     *tick
}

func newCallView(call changeset.Call, anchor string, run *runState) callView {
	shown := callView{Call: call, Anchor: anchor, Label: stateLabels[call.State], Arguments: callArguments(call)}
	sent := map[template.HTML]bool{}
	for _, a := range shown.Arguments {
		sent[a.Value] = true
	}
	// The item is there for what the arguments do not say, such as the customer behind an id.
	if shown.For = slices.DeleteFunc(data(call.Item), func(a argument) bool { return sent[a.Value] }); len(shown.For) == 0 {
		shown.For = nil
	}
	if key := run.Undoes[call.ID]; key != "" {
		if i := slices.IndexFunc(run.story.Writes, func(w *workflows.Event) bool { return w.Key == key }); i >= 0 {
			shown.Reverses = new(run.rowOf(run.story.Writes[i]))
		}
	}
	if call.Earlier != nil {
		shown.EarlierArguments = data(call.Earlier.Args)
	}
	return shown
}

// callArguments lists a call's values, each with where it came from and what it was at the last gate.
func callArguments(call changeset.Call) (list []argument) {
	now, _ := fieldsOf(call.Args)
	was, changed := fieldsOf(call.Was)
	names := map[string]json.RawMessage{}
	maps.Copy(names, was)
	maps.Copy(names, now)
	for _, name := range sortedKeys(names) {
		a := argument{Name: name, Value: value(now[name], lines), number: gjson.ParseBytes(now[name]).Type == gjson.Number}
		if from := call.From[name]; len(from) > 0 {
			a.From = text(strings.Join(from, ", "))
		}
		for _, id := range call.IDs {
			if id.Path[0] == name {
				a.IDsOf = append(a.IDsOf, id.Call)
			}
		}
		if a.Later = call.State == changeset.Later && expression.Match(now[name]); a.Later || len(a.IDsOf) > 0 {
			a.Value = value(now[name], withExpressions)
		}
		if changed && !sameJSON(was[name], now[name]) {
			a.Changed, a.Was = true, value(was[name], lines)
		}
		list = append(list, a)
	}
	return list
}

// The names under which a form sends the ids of the calls to leave out, and to take in again.
const (
	exceptField  = "except"
	includeField = "include"
)

// A tick is a call's checkbox.
type tick struct {
	Field, ID, Label string
	Checked          bool
}

// ticksIn returns the field under which each id was ticked.
func ticksIn(form url.Values) map[string]string {
	ticked := map[string]string{}
	for _, field := range []string{exceptField, includeField} {
		for _, id := range form[field] {
			ticked[id] = field
		}
	}
	return ticked
}

// tickFor returns nil for a call that is left out only because it depends on another call that is left out.
func tickFor(call changeset.Call, ticked map[string]string) *tick {
	box := tick{Field: exceptField, ID: call.ID, Label: "Leave out"}
	if call.State == changeset.Excepted {
		if call.Reason != "" {
			return nil
		}
		box.Field, box.Label = includeField, "Include again"
	}
	box.Checked = ticked[call.ID] == box.Field
	return &box
}

// stepOf returns the step that makes a call: "mail" for "mail[0]", and "restart" for "roll[0].restart".
func stepOf(id string) string {
	if _, inner, inBody := strings.Cut(id, "]."); inBody {
		return inner
	}
	return groupOf(id)
}
