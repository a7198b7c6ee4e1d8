package audit

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// This file checks who asked and who decided. It verifies each signature itself. From the
// worker it takes only what its config said: whose key that is, and who is in which group.

// parties are those who cannot meet a rule's needs: the requester, and the editors.
type parties struct {
	requester wire.Person
	editors   []wire.Person
}

// weigh counts, for each group, the people whose word meets a need. "" stands for anybody.
func (p parties) weigh(people []wire.Person, groups map[string][]string) map[string]int {
	all, weight := append([]wire.Person{p.requester}, p.editors...), map[string]int{}
	anonymous := slices.ContainsFunc(all, func(party wire.Person) bool { return !party.Proven })
	for _, person := range people {
		if !person.Proven || slices.ContainsFunc(all, person.Is) {
			continue
		}
		all = append(all, person)
		weight[""]++
		for group, names := range groups {
			if group != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, person.Name) }) {
				weight[group]++
			}
		}
	}
	for group := range weight {
		if anonymous {
			weight[group]--
		}
	}
	return weight
}

// unmet returns the first of some needs that an approval does not meet, or nil.
func (a *Approval) unmet(needs []plan.Need) *plan.Need {
	for _, need := range needs {
		if a == nil || a.weight[need.Group] < max(1, need.Count) {
			return &need
		}
	}
	return nil
}

// signer returns who made a proof of a statement, and the groups at that time. It reports false if the proof is not of that statement.
func (a *auditor) signer(signed string, statement proof.Statement) (wire.Person, map[string][]string, bool) {
	if signed == "" {
		return wire.Person{Name: statement.By}, nil, true
	}
	worker, checked := a.identified[signed]
	if _, valid := proof.Verify(signed, statement); !valid || !checked {
		return wire.Person{}, nil, false
	}
	if worker.ByProxy || !worker.Person.Proven {
		worker.Person.Name = statement.By
	}
	return worker.Person, worker.Directory.Groups, true
}

// sender is signer for a message at the gate or the question that has this challenge.
func (a *auditor) sender(msg *message, challenge string) (wire.Person, map[string][]string, bool) {
	return a.signer(msg.Proof, proof.Statement{
		Kind: msg.name, Challenge: challenge, By: msg.By, Except: msg.Except, Include: msg.Include,
		Text: msg.Feedback + msg.Answer, Data: proof.Hash(msg.Plan) + proof.Hash(msg.Result),
	})
}

// A tally matches the people that a record names to the messages that they sent.
type tally struct {
	people []wire.Person
	// messages has the latest of each of people.
	messages []*message
	groups   map[string][]string
}

func newTally(r wire.Record) *tally {
	people := r.People
	if len(people) == 0 {
		people = []wire.Person{{Name: r.By}}
	}
	return &tally{people: people, messages: make([]*message, len(people))}
}

// add reports whether the sender is one of the people.
func (t *tally) add(msg *message, sender wire.Person, groups map[string][]string) bool {
	i := slices.IndexFunc(t.people, func(p wire.Person) bool { return p == sender || p.Is(sender) })
	if i >= 0 {
		t.messages[i], t.groups = msg, groups
	}
	return i >= 0
}

func (t *tally) complete() bool { return !slices.Contains(t.messages, nil) }

// merged is one message that says what all of them do. A call is left out if any leaves it out, and taken in if all take it in.
func (t *tally) merged() *message {
	all := *t.messages[len(t.messages)-1]
	all.Except, all.Include = nil, slices.Clone(all.Include)
	for _, msg := range t.messages {
		all.Except = append(all.Except, msg.Except...)
		all.Include = slices.DeleteFunc(all.Include, func(id string) bool { return !slices.Contains(msg.Include, id) })
	}
	return &all
}

func (t *tally) approval(r wire.Record, p parties) *Approval {
	approval := t.merged().approval()
	approval.By, approval.People, approval.weight = r.By, t.people, p.weigh(t.people, t.groups)
	return approval
}

// requested checks the record of a proven requester against the proofs that came for this execution.
func (w *walker) requested(r wire.Record) {
	in := w.asked.input
	statement := proof.Statement{Kind: proof.Request, Challenge: proof.Challenge(w.id, w.here().Execution), By: in.By}
	if in.Signed.Schedule != "" {
		statement = proof.ForSchedule(in.Signed.Schedule, in.By, in.Plan, in.Vars)
	}
	for signed := range w.identified {
		if person, _, ok := w.signer(signed, statement); ok && person.Proven && slices.Contains(r.People, person) {
			if in.Resume == "" {
				w.requester = person
			}
			return
		}
	}
	w.unsupported(Directed, "requester", "the requester is recorded as proven, but this execution has no valid proof of their name")
}

// noteEditor takes the author of an edit. A name counts as proven only if a worker has seen its proof.
func (w *walker) noteEditor(r wire.Record) {
	for _, editor := range r.People {
		proven := false
		for _, worker := range w.identified {
			proven = proven || worker.Person.Is(editor)
		}
		w.editors = append(slices.Clip(w.editors), wire.Person{Name: editor.Name, Proven: proven})
	}
}
