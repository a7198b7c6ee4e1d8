package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// An editor changes one step's arguments or, with no Step, a whole plan as YAML.
type editor struct {
	// Ticks are the calls that the reader had ticked to leave out. They go along to the new version.
	Ticks                  []string
	Run, Execution, Digest string
	Version                int
	Step                   *plan.Step
	Spec                   plan.Tool
	Fields                 []field
	YAML                   string
	Faults, Warnings       plan.Findings
	Changes                []change
	// Problem says why the edit was not saved, or would not be.
	Problem *problem

	subject
	// steps holds Step, and payload is the plan to send.
	steps   []plan.Step
	payload json.RawMessage
}

func (s *server) openEditor(r *http.Request) (*editor, error) {
	run, v, err := s.versionAsked(r)
	if err != nil {
		return nil, err
	}
	whole := v.Version.Plan
	v.Version.Plan = v.Editable
	e := &editor{Run: run.ID, Execution: run.First, Digest: v.Version.Digest, Version: v.Version.Number, Ticks: r.Form[exceptField], subject: v}
	if r.Method == http.MethodPost {
		e.Execution, e.Digest = r.PostForm.Get("execution"), r.PostForm.Get("digest")
	}
	if _, err := gateShown(run, strconv.Itoa(e.Version), e.Digest); err != nil {
		e.Problem = new(unsent(err, "This version can no longer be edited"))
	}
	id := r.URL.Query().Get("step")
	if id == "" {
		text, err := v.Version.Plan.YAML()
		e.YAML = string(text)
		return e, err
	}
	if e.steps, e.Step = findStep(v.Version.Plan.Steps, id); e.Step == nil || e.Step.Tool == "" {
		return nil, &problem{status: http.StatusNotFound, Title: "There is no such step", Text: "This version has no call with that id.", Run: run.ID}
	}
	if _, filled := findStep(whole.Steps, id); e.Step.StoredArgs != nil {
		*e.Step = *filled
	}
	e.Spec = v.owner.setup.Tools[e.Step.Tool]
	e.Fields = fieldsFor(*e.Step, e.Spec)
	if v.Changes == nil {
		return e, nil
	}
	if at := slices.IndexFunc(v.Changes.Calls, func(c changeset.Call) bool { return c.ID == id }); at >= 0 {
		sent, _ := fieldsOf(v.Changes.Calls[at].Args)
		for i, f := range e.Fields {
			if !sameJSON(sent[f.Name], f.original) {
				e.Fields[i].Now = value(sent[f.Name], lines)
			}
		}
	}
	return e, nil
}

func (s *server) showEditor(w http.ResponseWriter, r *http.Request) error {
	e, err := s.openEditor(r)
	if err != nil {
		return err
	}
	s.renderEditor(w, r, http.StatusOK, e)
	return nil
}

func (s *server) renderEditor(w http.ResponseWriter, r *http.Request, status int, e *editor) {
	s.render(w, r, status, "edit", frame{Title: fmt.Sprintf("Edit version %d of %s", e.Version, e.Run), Body: e})
}

// edit lints what was typed. If asked to save, it sends the edit even if lint found problems, because the run's
// own check is the one that counts.
func (s *server) edit(w http.ResponseWriter, r *http.Request) error {
	e, err := s.openEditor(r)
	if err != nil {
		return err
	}
	if err := e.take(r); err != nil {
		return err
	}
	e.check(r.Context(), s.Load)
	if !r.PostForm.Has("save") {
		s.renderEditor(w, r, http.StatusOK, e)
		return nil
	}
	err = s.send(r, func(ctx context.Context, run *runState) error {
		gate, err := gateShown(run, strconv.Itoa(e.Version), e.Digest)
		switch {
		case err != nil:
			return err
		case len(e.Faults)+len(e.Changes) == 0:
			return refuse("Nothing was changed.")
		}
		edit := workflows.Edit{Version: gate.Version, By: visitorOf(r).Name, Plan: e.payload}
		_, err = s.update(ctx, run, workflows.SignalEdit, edit.Signed(visitorOf(r).signer, gate.Challenge), "")
		return err
	})
	if err != nil {
		// The faults are listed already.
		if e.Problem = new(unsent(err, "Your edit was not saved")); len(e.Faults) > 0 && strings.Contains(e.Problem.Text, e.Faults[0].Message) {
			e.Problem.Text = "Fix the problems listed here, and save again."
		}
		s.renderEditor(w, r, e.Problem.status, e)
		return nil
	}
	back := strings.TrimPrefix(s.runPath(e.Run), s.base)
	if len(e.Ticks) > 0 {
		back += "?" + url.Values{"execution": {e.Execution}, "version": {strconv.Itoa(e.Version + 1)}, exceptField: e.Ticks}.Encode()
	}
	s.say(w, r, back, "Your edit is saved as a new version, which waits for approval.")
	return nil
}

func (e *editor) take(r *http.Request) (err error) {
	if e.Step == nil {
		e.YAML = typed(r, "plan")
		e.payload, err = json.Marshal(e.YAML)
		return err
	}
	if e.Step.Args, err = withArguments(*e.Step, e.Fields, r); err != nil {
		return err
	}
	// A step that has ended stays as it is by being left out. Listed, one that failed would be tried again.
	b, edited := newStepBuilder(e.subject, nil), *e.Proposal.Version.Plan
	edited.Steps = slices.DeleteFunc(slices.Clone(e.steps), func(step plan.Step) bool { return !b.toCome(step.ID) && step.ID != e.Step.ID })
	e.payload, err = json.Marshal(edited)
	return err
}

// check lints the payload as the run will read it.
func (e *editor) check(ctx context.Context, load proposal.Loader) {
	text := []byte(e.YAML)
	if e.Step != nil {
		text = e.payload
	}
	edited, source, err := plan.Parse(text, e.owner.setup.Tools)
	if err != nil {
		if !errors.As(err, &e.Faults) {
			e.Faults = plan.Findings{{Message: err.Error()}}
		}
		return
	}
	findings, changed := lint(ctx, e.subject, edited, load)
	if e.Step == nil {
		findings = source.Locate(findings)
	}
	e.Faults, e.Warnings, e.Changes = findings.Errors(), findings.Warnings(), firstN(changed, maxChanges)
	for i, f := range e.Fields {
		e.Fields[i].Faulty = slices.ContainsFunc(e.Faults, func(fault plan.Finding) bool {
			rest, about := strings.CutPrefix(fault.Field, "args."+f.Name)
			// A rule refuses the call as a whole, and names the arguments that it reads.
			ruled := fault.Field == "args" && strings.Contains(fault.Message, "args."+f.Name)
			return fault.Step == e.Step.ID && (ruled || about && (rest == "" || rest[0] == '.' || rest[0] == '['))
		})
	}
}
