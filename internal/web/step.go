package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const (
	// A result over maxResultBytes, and the calls of a for_each step past
	// maxMembers, are on the step's own page.
	maxResultBytes = 4 << 10
	maxMembers     = 20
)

// A stepView is a step, one step of a for_each body, or one call of such a step.
type stepView struct {
	plan.Step
	In     *planView
	Anchor string
	// Status is empty for a step of an earlier version that had not run by then.
	Status      plan.Status
	Error       string
	Attempts    int
	Child       string
	Write       bool
	Spec        plan.Tool
	Change      string
	ToCome      bool
	Arguments   []argument
	Result      []argument
	Claims      []string
	Body        []*stepView
	Members     []*stepView
	Done, Calls int
	// Whole is true if the step's own page has more than is shown here.
	Whole bool
}

// A stepBuilder joins a version's steps with what became of them.
type stepBuilder struct {
	subject
	in       *planView
	tools    plan.Catalog
	statuses map[string]workflows.StepStatus
	members  map[string][]workflows.StepStatus
	// valued holds the steps whose calls are all in the gate's change set with known values.
	valued  map[string]bool
	changed map[string]string
}

func newStepBuilder(v subject, in *planView) *stepBuilder {
	b := &stepBuilder{
		subject: v, in: in, tools: v.owner.setup.Tools, statuses: map[string]workflows.StepStatus{},
		members: map[string][]workflows.StepStatus{}, valued: map[string]bool{}, changed: map[string]string{},
	}
	for _, step := range v.Status.Steps {
		switch {
		case !v.current:
		case step.Parent != "":
			b.members[step.Parent] = append(b.members[step.Parent], step)
		default:
			b.statuses[step.ID] = step
		}
	}
	if !v.current {
		b.addPastWrites()
	}
	if v.Changes != nil {
		later := map[string]bool{}
		for _, call := range slices.Concat(v.Changes.Calls, v.Changes.Others) {
			step := stepOf(call.ID)
			later[step] = later[step] || call.State == changeset.Later
			b.valued[step] = !later[step]
		}
	}
	return b
}

// addPastWrites gives an earlier version's steps what became of the writes that were sent under it, or before it.
func (b *stepBuilder) addPastWrites() {
	statuses := map[wire.WriteState]plan.Status{wire.WriteDone: plan.Done, wire.WriteFailed: plan.Failed, wire.WriteUnknown: plan.Unknown, wire.WriteSent: plan.Running}
	last := b.Version.Number
	for _, v := range b.owner.Versions {
		if v.Again == last {
			last = v.Number
		}
	}
	ran := view.FrozenSteps(b.Version)
	for _, w := range b.owner.story.Writes {
		group := groupOf(w.Step)
		if w.Run != "" || w.Version > last || w.Version < cmp.Or(b.Version.Again, b.Version.Number) && !ran[group] {
			continue
		}
		step := workflows.StepStatus{ID: w.Step, Tool: w.Tool, Effect: plan.Write, Status: statuses[w.State], Args: w.Args}
		if group != w.Step {
			b.members[group], step = append(b.members[group], step), workflows.StepStatus{Status: step.Status}
		}
		b.statuses[group] = step
	}
}

func (b *stepBuilder) anchor(id string) string { return fmt.Sprintf("v%d-%s", b.Version.Number, id) }

func (b *stepBuilder) toCome(id string) bool {
	status := b.statuses[id].Status
	return status == "" || status == plan.Pending || status == plan.Running || status == plan.Unknown
}

func (b *stepBuilder) writes(step plan.Step) bool { return view.Writes(step, b.Version.WriteTools) }

// resolved returns a top-level step's arguments with their values, or nil if the run has none yet.
func (b *stepBuilder) resolved(step plan.Step) json.RawMessage {
	// Until a step is prepared, its status repeats the plan's template.
	if now := b.statuses[step.ID]; step.ForEach == "" && now.Status != plan.Pending && !bytes.Equal(now.Args, step.Args) {
		return now.Args
	}
	return nil
}

func (b *stepBuilder) step(step plan.Step) *stepView {
	now := b.statuses[step.ID]
	v := b.outline(step, b.toCome(step.ID))
	v.Change = b.changed[step.ID]
	now.Error = b.owner.words.Plain(now.Error)
	v.progress(now, maxResultBytes)
	b.fill(v, b.resolved(step))
	for _, inner := range step.Steps {
		shown := b.outline(inner, v.ToCome)
		b.fill(shown, nil)
		v.Body = append(v.Body, shown)
	}
	v.Calls, v.Done = len(b.members[step.ID]), countDone(b.members[step.ID])
	listed := 0
	for i, member := range b.members[step.ID] {
		troubled := member.Status.Broken() || member.Status == plan.Unknown
		if member.Status != plan.Pending && (i < maxMembers || troubled && listed < 2*maxMembers) {
			v.Members, listed = append(v.Members, memberView(member, b.in, maxResultBytes)), listed+1
		}
	}
	if v.Calls > 0 {
		v.Result, v.Whole = nil, v.Calls > listed
	}
	if v.Calls > 0 && !v.ToCome {
		// The calls that were made say more than their template.
		v.Body, v.Arguments = nil, nil
	}
	return v
}

func countDone(steps []workflows.StepStatus) (n int) {
	for _, step := range steps {
		if step.Status == plan.Done || step.Status == plan.Skipped {
			n++
		}
	}
	return n
}

func (b *stepBuilder) outline(step plan.Step, toCome bool) *stepView {
	v := &stepView{Step: step, In: b.in, Anchor: b.anchor(step.ID), Write: b.writes(step), Spec: b.tools[step.Tool], ToCome: toCome}
	for _, claim := range b.Version.Plan.Claims {
		if slices.Contains(step.Supports, claim.ID) {
			v.Claims = append(v.Claims, claim.Text)
		}
	}
	return v
}

func (b *stepBuilder) fill(v *stepView, resolved json.RawMessage) {
	v.Arguments = arguments(v.Step, b.Version.Plan.Vars, resolved)
	for i, a := range v.Arguments {
		// Only a step that is still to come has arguments that are known later.
		v.Arguments[i].Later = a.Later && v.ToCome && b.current && b.owner.Open && !b.valued[v.ID]
	}
}

func (v *stepView) progress(now workflows.StepStatus, room int) {
	v.Status, v.Error, v.Attempts, v.Child = now.Status, now.Error, now.Attempts, now.Child
	if v.Whole = now.ArgsRef != nil || now.ResultRef != nil || len(now.Result) > room; len(now.Result) <= room {
		v.Result = data(now.Result)
	}
}

func memberView(now workflows.StepStatus, in *planView, room int) *stepView {
	v := &stepView{Step: plan.Step{ID: now.ID, Title: now.Title, Tool: now.Tool}, In: in, Write: now.Effect == plan.Write, Arguments: data(now.Args)}
	v.progress(now, room)
	return v
}

type stepPage struct {
	Run   string
	Step  *stepView
	Pager pager
}

// showStep shows a step's whole arguments and result, or a page of its calls.
func (s *server) showStep(w http.ResponseWriter, r *http.Request) error {
	run, err := s.read(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	var step workflows.StepStatus
	var members []workflows.StepStatus
	for _, now := range run.Status.Steps {
		switch r.PathValue("step") {
		case now.ID:
			step = now
		case now.Parent:
			members = append(members, now)
		}
	}
	if step.ID == "" {
		return &problem{status: http.StatusNotFound, Title: "There is no such step", Text: "The run's latest version has no step with this id.", Run: run.ID}
	}
	if len(members) > 0 {
		step.Result, step.ResultRef = nil, nil
	}
	if step.Args, err = s.Load.Whole(r.Context(), step.Args, step.ArgsRef); err != nil {
		return err
	}
	if step.Result, err = s.Load.Whole(r.Context(), step.Result, step.ResultRef); err != nil {
		return err
	}
	in := &planView{Owner: run.ID}
	page := stepPage{Run: run.ID, Step: memberView(step, in, len(step.Result))}
	start, end, pages := listing{Param: "from", Anchor: "steps"}.page(len(members), queryNumber(r, "from"))
	for _, member := range members[start:end] {
		page.Step.Members = append(page.Step.Members, memberView(member, in, maxResultBytes))
	}
	page.Pager, page.Step.Whole = pages, false
	s.render(w, r, http.StatusOK, "step-page", frame{Title: cmp.Or(step.Title, step.ID), Body: page})
	return nil
}
