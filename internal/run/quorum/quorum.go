// Package quorum decides whose word counts at a gate or a question that needs
// certain approvers, and when there are enough of them. It is pure.
package quorum

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// Parties are those who shaped a run, and so cannot meet its needs.
type Parties struct {
	Requester wire.Person   `json:"requester,omitzero"`
	Editors   []wire.Person `json:"editors,omitempty"`
}

// WithEditor returns the parties with one more.
func (p Parties) WithEditor(editor wire.Person) Parties {
	if !slices.Contains(p.Editors, editor) {
		p.Editors = append(slices.Clone(p.Editors), editor)
	}
	return p
}

// unproven names a party who could be any of the approvers, or is empty.
func (p Parties) unproven() string {
	switch {
	case !p.Requester.Proven:
		return "the requester"
	case slices.ContainsFunc(p.Editors, func(e wire.Person) bool { return !e.Proven }):
		return "an editor"
	}
	return ""
}

func (p Parties) include(person wire.Person) bool {
	return person.Is(p.Requester) || slices.ContainsFunc(p.Editors, person.Is)
}

// A Vote is one person's decision or answer, with what is needed to check it again.
type Vote struct {
	wire.Person
	At        time.Time       `json:"at"`
	Statement proof.Statement `json:"statement"`
	Proof     string          `json:"proof,omitempty"`
}

// Voters returns who cast some votes.
func Voters(votes []Vote) (people []wire.Person) {
	for _, v := range votes {
		people = append(people, v.Person)
	}
	return people
}

// Names lists the voters' names in one text.
func Names(votes []Vote) string {
	var names []string
	for _, v := range votes {
		names = append(names, v.Name)
	}
	return strings.Join(names, " and ")
}

// A Quorum is the needs of one gate or question, in its run. With no needs, any one vote meets it.
type Quorum struct {
	Needs []plan.Requirement
	Parties
	wire.Directory
}

func (q Quorum) belongs(person wire.Person, group string) bool {
	return person.Proven && (group == "" || slices.ContainsFunc(q.Groups[group], func(name string) bool { return strings.EqualFold(name, person.Name) }))
}

// Admit says why a person's word does not count here. signed is true if they sent a proof.
func (q Quorum) Admit(person wire.Person, signed bool) error {
	var wanted []string
	for _, need := range q.Needs {
		wanted = append(wanted, need.Describe())
	}
	needs := "this decision needs " + strings.Join(wanted, " and ")
	switch {
	case len(q.Needs) == 0:
		return nil
	case !person.Proven && signed:
		return fmt.Errorf("%s, and your token is not one that the worker's config knows: check PLANWARD_TOKEN, or add its key to web.keys", needs)
	case !person.Proven:
		return fmt.Errorf("%s, and your name is not proven (a name given with --by, or in the by field, is only a label): set PLANWARD_TOKEN to your token, or sign in to the review page", needs)
	case person.Is(q.Requester):
		return fmt.Errorf("%s is the requester of this run, and the requester cannot approve or reject it: %s who did not ask for it. To withdraw the run, cancel it", person.Name, needs)
	case q.include(person):
		return fmt.Errorf("%s edited this plan, and an editor cannot approve or reject it: %s who did not", person.Name, needs)
	case !slices.ContainsFunc(q.Needs, func(need plan.Requirement) bool { return q.belongs(person, need.Group) }):
		return fmt.Errorf("%s, and %s is not in that group", needs, person.Name)
	}
	return nil
}

// Add returns the votes with one more, which takes the place of any other that its voter has cast.
func Add(votes []Vote, vote Vote) ([]Vote, error) {
	if slices.ContainsFunc(votes, func(v Vote) bool { return v.Is(vote.Person) && Agree(v, vote) && sameChoice(v, vote) }) {
		return nil, errors.New(vote.Name + " has already been counted, and each person counts only once: the run is waiting for somebody else")
	}
	return append(slices.DeleteFunc(slices.Clone(votes), func(v Vote) bool { return v.Is(vote.Person) }), vote), nil
}

// Agree reports whether two votes are for the same thing. Approvals agree whichever calls they leave out.
func Agree(a, b Vote) bool {
	x, y := a.Statement, b.Statement
	return x.Kind == y.Kind && strings.EqualFold(strings.TrimSpace(x.Text), strings.TrimSpace(y.Text)) && x.Data == y.Data
}

func sameChoice(a, b Vote) bool {
	return slices.Equal(a.Statement.Except, b.Statement.Except) && slices.Equal(a.Statement.Include, b.Statement.Include)
}

// Choice returns the calls that approvals leave out and take back in between them. A call is sent only if all of them approved it.
func Choice(votes []Vote) (except, include []string) {
	for i, v := range votes {
		for _, id := range v.Statement.Except {
			if i == 0 || !slices.Contains(except, id) {
				except = append(except, id)
			}
		}
		if i == 0 {
			include = slices.Clone(v.Statement.Include)
		}
		include = slices.DeleteFunc(include, func(id string) bool { return !slices.Contains(v.Statement.Include, id) })
	}
	return except, include
}

// Counted returns the votes that count. A voter may have left the group since.
func (q Quorum) Counted(votes []Vote) []Vote {
	return slices.DeleteFunc(slices.Clone(votes), func(v Vote) bool { return q.Admit(v.Person, true) != nil })
}

// Met reports whether the votes are enough.
func (q Quorum) Met(votes []Vote) bool {
	return len(votes) > 0 && !slices.ContainsFunc(q.Standing(votes), func(s Standing) bool { return len(s.Approved) < s.Count })
}

// A Standing says how far one need has been met. Its JSON is a public format.
type Standing struct {
	// Group is empty if anybody with a proven name may approve.
	Group string `json:"group,omitempty"`
	// Count is how many must approve. It is one more than the rule says if the name that Unproven tells of is not proven.
	Count    int    `json:"count"`
	Unproven string `json:"unproven,omitempty"`
	Why      string `json:"why"`
	// Approved are those who count so far, and Waiting the others who could.
	Approved []string `json:"approved"`
	Waiting  []string `json:"waiting"`
	// Impossible is true if too few people could approve.
	Impossible bool `json:"impossible,omitempty"`
}

// Standing returns how far some votes meet each need.
func (q Quorum) Standing(votes []Vote) (all []Standing) {
	for _, need := range q.Needs {
		s := Standing{Group: need.Group, Count: need.Count, Unproven: q.unproven(), Why: need.Why, Approved: []string{}, Waiting: []string{}}
		if s.Unproven != "" {
			s.Count++
		}
		var seen []wire.Person
		isNew := func(person wire.Person) bool {
			counts := q.belongs(person, need.Group) && !q.include(person) && !slices.ContainsFunc(seen, person.Is)
			seen = append(seen, person)
			return counts
		}
		for _, v := range votes {
			if isNew(v.Person) {
				s.Approved = append(s.Approved, v.Name)
			}
		}
		members := q.Groups[need.Group]
		if need.Group == "" {
			members = q.Keyed
		}
		for _, name := range members {
			person := wire.Person{Name: name, Proven: q.Proxy || slices.ContainsFunc(q.Keyed, func(keyed string) bool { return strings.EqualFold(keyed, name) })}
			if isNew(person) {
				s.Waiting = append(s.Waiting, name)
			}
		}
		s.Impossible = len(s.Approved)+len(s.Waiting) < s.Count && (need.Group != "" || !q.Proxy)
		all = append(all, s)
	}
	return all
}

// Describe says in sentences who is waited for and why, and who has approved.
func (s Standing) Describe() string {
	text := fmt.Sprintf("It needs %s: %s.", plan.Need{Group: s.Group, Count: s.Count}.Describe(), strings.TrimSuffix(s.Why, "."))
	if s.Unproven != "" {
		text += fmt.Sprintf(" That is one more than the rule requires, because the name of %s is not proven.", s.Unproven)
	}
	if len(s.Approved) > 0 {
		text += " Approved so far by " + strings.Join(s.Approved, ", ") + "."
	}
	switch {
	case len(s.Approved) >= s.Count:
		text += " That is enough."
	case s.Impossible:
		text += fmt.Sprintf(" There are not enough eligible approvers: %s could still approve. The requester, anyone who edited the plan, and names with no key do not count."+
			" Add people to the worker's config, or cancel the run.", cmp.Or(only(s.Waiting), "nobody"))
	case len(s.Waiting) > 0:
		text += " It waits for " + strings.Join(s.Waiting, " or ") + "."
	}
	return text
}

func only(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "only " + strings.Join(names, " and ")
}
