package workflows

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/planward/planward/internal/run/gaps"
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/schedule"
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

// A reporter tells others where the run stands.
type reporter struct{ *execution }

func (r reporter) phase() Phase {
	switch {
	case r.Ended != "":
		return r.Ended
	case r.Shared.Waiting() != nil:
		return AwaitingApproval
	case len(r.Shared.Questions) > 0:
		return AwaitingAnswer
	case len(r.Versions) == 0, r.PlannerTask != nil && r.PlannerTask.Task != wire.TaskReview:
		return Planning
	}
	return Running
}

// paused reports whether only a pause keeps the run from writing. At a gate or a question
// it waits for a person in any case, and that person's decision or answer ends the pause.
func (r reporter) paused() bool {
	phase := r.phase()
	return r.Pauses.on() && r.Stop == nil && (phase == Planning || phase == Running)
}

// idle reports whether only a person can move the run on.
func (r reporter) idle() bool {
	return (r.Shared.Waiting() != nil || len(r.Shared.Questions) > 0) && !r.working() && r.mail.sending == 0 &&
		(r.Shared.Editing == nil || r.editMustWait()) && r.timersIdle() && r.Shared.allIdle(r.Children)
}

// status reports on the run. A nil page follows the steps that are under way.
func (r reporter) status(page *Page) *Status {
	v := r.current()
	s := &Status{
		ID: r.id, Goal: r.Goal, Status: r.phase(), Version: v.Number, Digest: v.Digest, Replans: r.Used.Replans,
		Requester: r.Parties.Requester, Questions: r.questions(maxQuestions),
		Claims: r.claims(), Answer: r.Answer.Answer, AnswerRef: refTo(r.Answer.Whole),
		Gaps: []string{}, Ignored: append([]Ignored{}, r.Shared.Ignored...), Notes: slices.Concat(r.Setup.Notes, r.repeatNotes()),
		Usage: r.Used.Usage, TimeUsed: r.Used.Time, Limits: r.Setup.Limits, Model: r.Setup.Model, Idle: r.idle(),
		Preset: r.Setup.Preset.Name, Changed: r.changed(), OwnWords: r.ownWords(), Paused: r.paused(),
		WritesInFlight: r.Shared.Ledger.Count(wire.WriteSent),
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
		s.Reason, s.Gaps = clip.To(r.Stop.Reason, schedule.MaxErrorBytes), append(s.Gaps, r.Gaps...)
	}
	if g := r.Shared.Waiting(); g != nil {
		s.Gate, s.Version, s.Digest = r.gateStatus(g), g.Version, g.Digest
		if s.Changes = g.ChangeSet(); g.Shown != nil {
			s.ChangesRef = refTo(g.Shown.Stored)
		}
	}
	units := r.steps.All()
	limit := pageSteps
	if page != nil {
		s.StepsOffset = min(max(0, page.Offset), len(units))
		if page.Limit > 0 {
			limit = min(page.Limit, maxPageSteps)
		}
	} else {
		s.StepsOffset = window(units, limit)
	}
	s.StepsTotal, s.Steps = len(units), r.stepStatuses(units[s.StepsOffset:min(len(units), s.StepsOffset+limit)], pageBytes)
	return s
}

func (r reporter) questions(most int) []Question {
	shown := []Question{}
	for _, q := range r.Shared.Questions[:min(len(r.Shared.Questions), most)] {
		q.Needs = r.standing(q)
		shown = append(shown, q.Question)
	}
	return shown
}

// standing counts, of the answers so far, those that agree with the latest.
func (s *state) standing(q openQuestion) []Need {
	return s.quorum(q.Requires).Standing(slices.DeleteFunc(slices.Clone(q.Votes), func(v quorum.Vote) bool { return !quorum.Agree(v, q.Votes[len(q.Votes)-1]) }))
}

// clearance says what let a call go that has started.
func (r reporter) clearance(t *schedule.Task) *Approval {
	if t.Allowed != "" {
		return &Approval{Kind: wire.ByRule, Rule: clip.To(t.Allowed, maxTitleBytes)}
	}
	approval := r.version(t.ApprovedAt).Approval
	if approval == nil {
		return nil
	}
	return &Approval{Kind: approval.Kind, By: approval.By, At: approval.At, People: approval.People, From: approval.From}
}

func (r reporter) gateStatus(g *gate.Gate) *Gate {
	const maxEarlier, maxArgsBytes = 20, 2 << 10
	shown := &Gate{Version: g.Version, Digest: g.Digest, First: g.First, Why: g.Why, Run: g.Run, Expires: g.Expires, NewSettings: g.NewSettings, Changes: g.Changes}
	shown.CallsOnly, shown.Failures = r.Setup.ByValue(), g.Failures
	shown.Needs, shown.Challenge = r.quorum(g.Needs).Standing(g.Votes), g.Challenge
	shown.LeftOut, _ = quorum.Choice(g.Votes)
	for _, call := range g.ChangeSet().Calls {
		shown.Calls = append(shown.Calls, WriteStatus{Step: call.ID, Tool: call.Tool, Args: call.Args})
	}
	writes, undone := r.Shared.Ledger.All(), map[string]bool{}
	for _, entry := range slices.Backward(writes[max(0, len(writes)-maxEarlier):]) {
		w := WriteStatus{Step: entry.Step, Tool: entry.Tool, State: string(entry.State)}
		if undone[entry.Undoes] = entry.State == wire.WriteDone; undone[entry.Key] {
			w.State = "undone"
		}
		if len(entry.Args.JSON) <= maxArgsBytes {
			w.Args = entry.Args.JSON
		}
		shown.EarlierWrites = append(shown.EarlierWrites, w)
	}
	slices.Reverse(shown.EarlierWrites)
	shown.MoreEarlierWrites = len(writes) - len(shown.EarlierWrites)
	for _, tally := range r.Archived.Tallies {
		shown.MoreEarlierWrites += tally.Count
	}
	return shown
}

// window returns where to start so many units that they show the first that is not over.
func window(units []*schedule.Unit, size int) int {
	first := slices.IndexFunc(units, func(u *schedule.Unit) bool { return !u.Task().Over() && len(u.Members) == 0 })
	return max(0, min(first-size/4, len(units)-size))
}

// stepStatuses shows the units' values while they fit in room bytes.
func (r reporter) stepStatuses(units []*schedule.Unit, room int) []StepStatus {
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
		*s = StepStatus{ID: u.ID, Title: clip.To(u.Step.Title, maxTitleBytes), Tool: u.Step.Tool, Kind: u.Step.Kind(), Effect: plan.Read}
		if s.Status, s.Error = u.Status(r.Ended != ""); u.AwaitsFirstWrite() && r.current().Approval == nil {
			s.Status, s.Error = plan.Pending, ""
		}
		if u.Node.Write {
			s.Effect = plan.Write
		}
		if u.Loop != nil {
			s.Parent = u.Loop.ID
		}
		args := wire.StoredArgs(u.Step)
		args.JSON = u.Step.Args
		if t := u.Task(); t != nil {
			s.Attempts, s.Child = t.Attempts, t.ChildID
			s.Result, s.ResultRef = fit(t.Result)
			if t.Attempts > 0 {
				s.Approval = r.clearance(t)
			}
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
func (r reporter) claims() []ClaimStatus {
	claims, evidence := []ClaimStatus{}, gaps.Evidence(r.steps)
	for _, claim := range r.current().Plan.Claims {
		status, steps := ClaimStatus{ID: claim.ID, Text: claim.Text, Evidence: []Evidence{}}, evidence[claim.ID]
		for _, u := range steps[:min(len(steps), maxEvidence)] {
			status.Evidence = append(status.Evidence, Evidence{Step: u.ID, At: u.Task().At})
		}
		claims = append(claims, status)
	}
	return claims
}

func (r reporter) findGaps() []string {
	run := gaps.Run{
		Plan: r.current().Plan, Steps: r.steps, Progress: r.Progress, Declined: r.Stop.Phase == Declined, PlanClosed: r.PlanClosed,
		Failures: r.Lint.Failures, Objection: r.Objection, RequiredClaims: r.RequiredClaims, Causes: r.Gaps, Others: slices.Concat(r.Vanished, r.Lint.Gaps, r.Irreversible),
	}
	// An undo has already named the earlier writes that are in doubt, as irreversible.
	if !r.IsUndo {
		run.Writes = r.Shared.Ledger.All()
	}
	return gaps.Find(run)
}

func (r reporter) queryPlan(which *struct {
	Version int `json:"version"`
},
) (*Version, error) {
	number := r.current().Number
	if g := r.Shared.Waiting(); g != nil {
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
