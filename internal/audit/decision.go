package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
)

// A decision is a person's approve message, with the change set that it is about.
type decision struct {
	*message
	// shown is nil if it cannot be read.
	shown *changeset.Set
}

// personsApproval finds the message behind the record of an approval, or says why there is none.
func (w *walker) personsApproval(v *version, r wire.Record) (*decision, string) {
	fault := "it never waited at a gate"
	for _, box := range w.visibleInboxes() {
		g := box.last(v.number, w.event.At)
		if g == nil || g.Digest != v.digest || g.Run != w.self {
			continue
		}
		d := &decision{shown: w.changesOf(g)}
		if d.message, fault = g.approval(r, d.shown, w.event.At); d.message != nil {
			return d, ""
		}
	}
	return nil, fault
}

// changesOf returns the whole change set of a gate, or nil if that cannot be read.
func (w *walker) changesOf(g *gate) *changeset.Set {
	data, err := w.load(w.here(), g.Changes)
	if err != nil {
		return nil
	}
	set, err := changeset.Decode(data)
	if err != nil {
		w.miss(w.here(), "payload", "the change set of version %d cannot be read: %s", g.Version, excerpt(err.Error()))
		return nil
	}
	return &set
}

func (g *gate) approval(r wire.Record, shown *changeset.Set, before time.Time) (*message, string) {
	fault := "no well-formed approve signal or update named it while it waited"
	// While an edit is being checked, a run takes no other message.
	edited := false
	for _, msg := range g.messages {
		switch {
		case msg.event.At.After(before):
		case msg.name == signalEdit:
			edited = true
		case msg.name == signalReject && !edited && (msg.Feedback == "" || g.revisable):
			return nil, "a rejection came first"
		case msg.name != signalApprove || shown != nil && !hasCalls(shown, slices.Concat(msg.Except, msg.Include)):
		case msg.By != r.By:
			fault = "the approval that came is by another name"
		case !slices.Equal(msg.Except, r.Except):
			fault = "the approval that came leaves out other calls"
		default:
			return msg, ""
		}
	}
	return nil, fault
}

// hasCalls reports whether each of the names is that of some call of a change set.
func hasCalls(set *changeset.Set, names []string) bool {
	unmet := setOf(names)
	for _, call := range slices.Concat(set.Calls, set.Others) {
		for _, name := range namesOf(call.ID) {
			delete(unmet, name)
		}
	}
	return len(unmet) == 0
}

// namesOf returns what a person may call a call: its id, its loop's, or its item's.
func namesOf(id string) []string {
	loop, _, _ := strings.Cut(id, "[")
	item, _, _ := strings.Cut(id, ".")
	return []string{id, loop, item}
}
