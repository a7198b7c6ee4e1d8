package audit

import (
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// A decision is a person's approve message, with the change set that it is about.
type decision struct {
	*message
	// shown is nil if it cannot be read.
	shown    *changeset.Set
	approval *Approval
}

// personsApproval finds the messages behind the record of an approval, or says why there are none.
func (w *walker) personsApproval(v *version, r wire.Record) (*decision, string) {
	fault := "it never waited at a gate"
	for _, box := range w.visibleInboxes() {
		g := box.last(v.number, w.event.At)
		if g == nil || g.Digest != v.digest || g.Run != w.self {
			continue
		}
		var votes *tally
		shown := w.changesOf(g)
		if votes, fault = w.approvers(g, r, shown); votes != nil {
			return &decision{votes.merged(), shown, votes.approval(r, w.parties)}, ""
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

func (w *walker) approvers(g *gate, r wire.Record, shown *changeset.Set) (*tally, string) {
	fault, votes := "no well-formed approve signal or update named it while it waited", newTally(r)
	var challenge string
	if slices.ContainsFunc(g.messages, func(msg *message) bool { return msg.Proof != "" }) {
		whole, _ := w.load(w.here(), g.Changes) // changesOf has reported it if it is missing.
		challenge = proof.Challenge(w.id, w.projectedIn, g.Version, g.Digest, changeset.Digest(whole))
	}
	// While an edit is being checked, a run takes no other message.
	edited := false
	for _, msg := range g.messages {
		sender, groups, genuine := w.sender(msg, challenge)
		switch {
		case msg.event.At.After(w.event.At):
		case !genuine:
			fault = "the proof that came is not for this gate"
		case msg.name == signalEdit:
			edited = true
		case msg.name == signalReject && !edited && (msg.Feedback == "" || g.revisable) && w.mayReject(sender, groups, shown):
			return nil, "a rejection came first"
		case msg.name != signalApprove || shown != nil && !hasCalls(shown, slices.Concat(msg.Except, msg.Include)):
		case !votes.add(msg, sender, groups):
			fault = "the approval that came is by another name"
		case !votes.complete():
			fault = "not all of those whom it names approved it"
		case !maps.Equal(setOf(votes.merged().Except), setOf(r.Except)):
			fault = "the approval that came leaves out other calls"
		default:
			return votes, ""
		}
	}
	return nil, fault
}

// mayReject reports whether a person surely could have approved a change set.
func (w *walker) mayReject(person wire.Person, groups map[string][]string, shown *changeset.Set) bool {
	var needs []plan.Requirement
	if shown != nil {
		for _, c := range shown.Calls {
			needs = append(needs, c.Needs...)
		}
	}
	weight := w.weigh([]wire.Person{person}, groups)
	return needs == nil || slices.ContainsFunc(needs, func(need plan.Requirement) bool { return weight[need.Group] > 0 })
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
