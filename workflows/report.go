package workflows

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// The bounds of a Status.
const (
	pageSteps     = 200
	maxPageSteps  = 500
	pageBytes     = 256 << 10
	maxQuestions  = 20
	maxEvidence   = 20
	maxTitleBytes = 300
)

func (r *run) phase() Phase {
	switch {
	case r.Ended != "":
		return r.Ended
	case r.openGate() != nil:
		return AwaitingApproval
	case len(r.Desk.Questions) > 0:
		return AwaitingAnswer
	case len(r.Versions) == 0, r.Turn != nil && r.Turn.Task != wire.TaskReview:
		return Planning
	}
	return Running
}

// paused reports whether only a pause keeps the run from writing. At a gate or a question
// it waits for a person in any case, and that person's word ends the pause.
func (r *run) paused() bool {
	phase := r.phase()
	return r.Pauses.on() && r.Stop == nil && (phase == Planning || phase == Running)
}

// openGate returns the gate that has waited longest for a person's word.
func (r *run) openGate() *gate {
	return r.Desk.gate(func(g gate) bool { return !g.Decided })
}

// status reports on the run. A nil page follows the steps that are under way.
func (r *run) status(page *Page) *Status {
	v := r.current()
	s := &Status{
		ID: r.id, Goal: r.Goal, Status: r.phase(), Version: v.Number, Digest: v.Digest, Replans: r.Used.Replans,
		Questions: append([]Question{}, r.Desk.Questions[:min(len(r.Desk.Questions), maxQuestions)]...),
		Claims:    r.claims(), Answer: r.Answer.Answer, AnswerRef: refTo(r.Answer.Whole),
		Gaps: []string{}, Ignored: append([]Ignored{}, r.Desk.Ignored...), Notes: r.Setup.Notes,
		Usage: r.Used.Usage, TimeUsed: r.Used.Time, Limits: r.Setup.Limits, Model: r.Setup.Model, Idle: r.idle(),
		Preset: r.Setup.Preset.Name, Changed: r.changed(), OwnWords: r.ownWords(), Paused: r.paused(),
	}
	for _, entry := range r.Desk.Ledger {
		if entry.State == wire.WriteSent {
			s.WritesInFlight++
		}
	}
	if r.After != nil {
		s.After = r.After.ID
	}
	if r.Ended == Partial {
		s.Exhausted = r.Exhausted
	}
	s.Usage.CostUSD = math.Round(s.Usage.CostUSD*1e9) / 1e9
	if v.Number != 0 {
		s.Estimate = &v.Estimate
	}
	if r.Ended != "" {
		s.Reason, s.Gaps = clip.To(r.Stop.Reason, maxErrorBytes), append(s.Gaps, r.Gaps...)
	}
	if g := r.openGate(); g != nil {
		shown := g.Gate
		shown.EarlierWrites = r.latestWrites()
		s.Gate, s.Version, s.Digest = &shown, g.Version, g.Digest
	}
	units := r.sched.all()
	limit := pageSteps
	if page != nil {
		s.StepsOffset = min(max(0, page.Offset), len(units))
		if page.Limit > 0 {
			limit = min(page.Limit, maxPageSteps)
		}
	} else {
		s.StepsOffset = r.window(units, limit)
	}
	s.StepsTotal, s.Steps = len(units), r.stepStatuses(units[s.StepsOffset:min(len(units), s.StepsOffset+limit)], pageBytes)
	return s
}

// window returns where to start so many units that they show the first that is not over.
func (r *run) window(units []*unit, size int) int {
	first := slices.IndexFunc(units, func(u *unit) bool { return !r.Tasks[u.id].over() && len(u.members) == 0 })
	return max(0, min(first-size/4, len(units)-size))
}

// stepStatuses shows the units' values while they fit in room bytes.
func (r *run) stepStatuses(units []*unit, room int) []StepStatus {
	fit := func(v wire.Value) (json.RawMessage, *Ref) {
		if v.JSON == nil || len(v.JSON) > room {
			return nil, refTo(v)
		}
		room -= len(v.JSON)
		return v.JSON, nil
	}
	steps := make([]StepStatus, len(units))
	for i, u := range units {
		s := &steps[i]
		*s = StepStatus{ID: u.id, Title: clip.To(u.step.Title, maxTitleBytes), Tool: u.step.Tool, Kind: u.step.Kind(), Effect: plan.Read}
		s.Status, s.Error = r.standing(u)
		if u.node.Write {
			s.Effect = plan.Write
		}
		if u.group != nil {
			s.Parent = u.group.id
		}
		args := wire.StoredArgs(u.step)
		args.JSON = u.step.Args
		if t := r.Tasks[u.id]; t != nil {
			s.Attempts, s.Child = t.Attempts, t.ChildID
			s.Result, s.ResultRef = fit(t.Result)
			if t.Child != nil {
				s.Child = t.Child.ID
			}
			if !t.Args.IsZero() {
				args = t.Args
			}
		}
		s.Args, s.ArgsRef = fit(args)
	}
	return steps
}

func refTo(v wire.Value) *Ref {
	if v.IsZero() {
		return nil
	}
	return &Ref{Blob: v.Blob, Item: v.Item, Bytes: max(v.Bytes, len(v.JSON))}
}

// claims returns the current claims, each with the done steps that support it.
func (r *run) claims() []ClaimStatus {
	claims := []ClaimStatus{}
	place := map[string]int{}
	for i, claim := range r.current().Plan.Claims {
		claims, place[claim.ID] = append(claims, ClaimStatus{ID: claim.ID, Text: claim.Text, Evidence: []Evidence{}}), i
	}
	for _, u := range r.sched.top {
		t := r.Tasks[u.id]
		if len(u.step.Supports) == 0 || t == nil || t.Status != plan.Done || u.isGroup() && !r.anyMemberDone(u) {
			continue
		}
		for _, id := range u.step.Supports {
			if i, ok := place[id]; ok && len(claims[i].Evidence) < maxEvidence {
				claims[i].Evidence = append(claims[i].Evidence, Evidence{Step: u.id, At: t.At})
			}
		}
	}
	return claims
}

// anyMemberDone is false for a for_each step that made no call, and so shows nothing.
func (r *run) anyMemberDone(group *unit) bool {
	return slices.ContainsFunc(group.members, func(u *unit) bool { return r.Tasks[u.id].Status == plan.Done })
}

// allVersions lists this run's versions with those that its desk holds, by number.
func (r *run) allVersions() []*Version {
	all := slices.Concat(r.Desk.Others, r.Versions)
	slices.SortStableFunc(all, func(a, b *Version) int { return a.Number - b.Number })
	return all
}

func (r *run) queryPlan(which *struct {
	Version int `json:"version"`
},
) (*Version, error) {
	number := r.current().Number
	if g := r.openGate(); g != nil {
		number = g.Version
	}
	if which != nil && which.Version != 0 {
		number = which.Version
	}
	for _, v := range r.allVersions() {
		if v.Number == number {
			return v, nil
		}
	}
	return nil, fmt.Errorf("this run holds no version %d", number)
}
