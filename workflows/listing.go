package workflows

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// An Overview is what a list shows of a run, beside its goal and status. It is small enough for a memo.
type Overview struct {
	Requester string `json:"requester,omitempty"`
	// Approvers are the people who have approved a version.
	Approvers []string `json:"approvers,omitempty"`
	// Since is when the run began to wait for a person, and Writes sums up, by tool, the calls that wait.
	Since  time.Time `json:"since,omitzero"`
	Writes []string  `json:"writes,omitempty"`
	// Needs says who must decide, if not just anybody may. Deciders are then those who could, and Barred those who cannot.
	// With OpenToAll there are too many Deciders to list.
	OpenToAll bool     `json:"open_to_all,omitempty"`
	Needs     []string `json:"needs,omitempty"`
	Deciders  []string `json:"deciders,omitempty"`
	Barred    []string `json:"barred,omitempty"`
}

// WaitsFor reports whether somebody with this name could move the run on, if it waits.
func (o Overview) WaitsFor(name string) bool {
	is := func(other string) bool { return strings.EqualFold(name, other) }
	return len(o.Needs) == 0 || !slices.ContainsFunc(o.Barred, is) && (o.OpenToAll || slices.ContainsFunc(o.Deciders, is))
}

func (p *publisher) overview(ctx workflow.Context) (o Overview) {
	const mostTools, mostNames = 4, 25
	o.Requester = p.Parties.Requester.Name
	for _, v := range p.allVersions() {
		if v.Approval == nil {
			continue
		}
		for _, person := range v.Approval.People {
			if person.Name != "" && !slices.Contains(o.Approvers, person.Name) {
				o.Approvers = append(o.Approvers, person.Name)
			}
		}
	}
	var needs []Need
	var waitsAt string
	if g := p.Shared.Waiting(); g != nil {
		totals := g.ChangeSet().Tools
		for _, total := range totals[:min(len(totals), mostTools)] {
			o.Writes = append(o.Writes, clip.To(total.Tool+": "+total.Describe(), 200))
		}
		if more := len(totals) - mostTools; more > 0 {
			o.Writes = append(o.Writes, fmt.Sprintf("and %d more tools", more))
		}
		needs, waitsAt = p.quorum(g.Needs).Standing(g.Votes), fmt.Sprint(g.Version)
	} else if questions := p.Shared.Questions; len(questions) > 0 {
		needs, waitsAt = p.standing(questions[0]), questions[0].ID
	}
	if waitsAt != p.WaitsAt {
		p.WaitsAt, p.WaitsSince = waitsAt, workflow.Now(ctx)
	}
	if waitsAt != "" {
		o.Since = p.WaitsSince
	}
	anybody := false
	for _, need := range needs {
		if o.Barred = append(o.Barred, need.Approved...); len(need.Approved) < need.Count {
			o.Needs = append(o.Needs, plan.Need{Group: need.Group, Count: need.Count - len(need.Approved)}.Describe())
			o.Deciders, anybody = append(o.Deciders, need.Waiting...), anybody || need.Group == ""
		}
	}
	for _, party := range append([]Person{p.Parties.Requester}, p.Parties.Editors...) {
		if party.Proven && needs != nil {
			o.Barred = append(o.Barred, party.Name)
		}
	}
	if o.OpenToAll = anybody || len(o.Deciders) > mostNames; o.OpenToAll {
		o.Deciders = nil
	}
	return o
}
