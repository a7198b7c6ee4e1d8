package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/workflows"
)

// maxQuestions is how many questions are shown at once. The rest appear as those are answered.
const maxQuestions = 20

type runPage struct {
	workflows.Status
	// Execution is the run's First, which every form sends back.
	Execution, Parent, Temporal, Activity string
	Started                               time.Time
	Scripted                              bool
	// Waiting is the change set of the first plan, if that is at a gate.
	Waiting *setView
	// Plans are the version that waits, if it is a child's, and the run's own.
	Plans    []*planView
	Decision *decision
	Asks     []question
	MoreAsks int
	Result   []argument
	Report   *report.Report
	Budget   []meter
	Versions []versionRow
	Story    storyView
	// Unmade are the calls that a run which stopped short had put up for approval, and did not make.
	Unmade writeList
	// Canceling is true while a canceled run waits for its writes in flight.
	Canceling bool
	// Unfolded is true if the section with the plan starts open.
	Unfolded bool
	// Earlier is true on the read-only page of one version.
	Earlier bool
	// Unread says why a large value could not be loaded.
	Unread                                     []string
	CanCancel, CanUndo, CanResume, CanFollowUp bool
}

// A decision is the gate at which a person is asked.
type decision struct {
	*workflows.Gate
	// CanRevise is false if there is no planner to ask.
	CanRevise bool
	// Others is true if it waits for people other than the reader.
	Others bool
}

type question struct {
	workflows.Question
	Description string
	Arguments   []argument
}

type versionRow struct {
	workflows.Version
	By, Standing string
	Shown        bool
}

func (s *server) showRun(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	at, err := s.locate(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	tag := strconv.Quote(stateKey(at))
	if strings.TrimPrefix(r.Header.Get("If-None-Match"), "W/") == tag {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	run, err := s.replay(ctx, at)
	if err != nil {
		return err
	}
	page, gate := s.describe(run), run.Status.Gate
	numbers, deciding := []int{run.latest()}, gate != nil && run.Parent == ""
	if gate != nil && gate.Version != run.latest() {
		numbers = []int{gate.Version, run.latest()}
	}
	for _, number := range slices.DeleteFunc(numbers, func(n int) bool { return n == 0 }) {
		v, err := s.subject(ctx, run, number)
		if err != nil {
			return err
		}
		if v.Gate != nil {
			page.Waiting = s.newSetView(v, run, r.URL.Query(), deciding)
			page.Unfolded = !v.Gate.CallsOnly || r.URL.Query().Has("from")
		}
		page.add(s.planView(v, run, r, len(page.Plans) == 0, deciding), v)
	}
	f := frame{Title: cmp.Or(run.Status.Goal, run.ID), Tag: tag, Poll: 5 * time.Second, Body: page}
	if deciding {
		page.Decision = &decision{Gate: gate, CanRevise: run.Status.Model != "" && !run.isUndo}
		page.Decision.Others = !run.Overview.WaitsFor(visitorOf(r).Name)
		page.Plans[0].Editable = true
		f.Gate = fmt.Sprint(run.First, "/", gate.Version, "/", gate.Digest)
	}
	if err := s.addQuestions(ctx, page, run); err != nil {
		return err
	}
	s.addOutcome(ctx, page, run)
	if run.Open {
		f.Poll, f.Busy = time.Second, gate == nil && len(page.Asks) == 0
	}
	w.Header().Set("ETag", tag)
	s.render(w, r, http.StatusOK, "run", f)
	return nil
}

func (s *server) showVersion(w http.ResponseWriter, r *http.Request) error {
	run, v, err := s.versionAsked(r)
	if err != nil {
		return err
	}
	page := s.describe(run)
	page.Earlier, page.Unfolded = true, true
	if v.Gate != nil {
		page.Waiting = s.newSetView(v, run, r.URL.Query(), false)
	}
	page.add(s.planView(v, run, r, true, false), v)
	s.render(w, r, http.StatusOK, "run", frame{Title: fmt.Sprintf("Version %d of %s", v.Version.Number, run.ID), Body: page})
	return nil
}

func (s *server) versionAsked(r *http.Request) (*runState, subject, error) {
	number, err := strconv.Atoi(r.PathValue("n"))
	if err != nil {
		return nil, subject{}, errNoPage
	}
	run, err := s.read(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, subject{}, err
	}
	v, err := s.subject(r.Context(), run, number)
	return run, v, err
}

func (s *server) describe(run *runState) *runPage {
	page := &runPage{
		Status: run.Status, Execution: run.First, Parent: run.Parent, Started: run.Started, Activity: view.Activity(run.Status),
		Scripted: run.Status.Model == scripted.Model, CanCancel: run.Open && run.Parent == "" && !run.Canceling,
		Canceling: run.Canceling, Story: newStoryView(run), CanResume: run.resumable(), CanFollowUp: !run.Open && run.Parent == "" && run.Status.Model != "",
	}
	page.Reason, page.Gaps = run.words.Plain(page.Reason), plainly(run.words, page.Gaps)
	if entries := run.story.Entries; len(entries) > 0 && !run.incomplete {
		page.Started = entries[0].At
	}
	if s.TemporalURL != "" {
		page.Temporal = fmt.Sprintf("%s/namespaces/%s/workflows/%s/%s/user-metadata",
			strings.TrimRight(s.TemporalURL, "/"), url.PathEscape(s.Runs.Namespace()), url.PathEscape(run.ID), url.PathEscape(run.RunID))
	}
	for _, v := range slices.Backward(run.Versions) {
		row := versionRow{Version: v, By: authorOf(v, run), Standing: capitalize(view.Approval(v.Approval))}
		if gate := run.Status.Gate; gate != nil && gate.Version == v.Number {
			row.Standing = "Waiting"
		} else if v.Run != "" && v.Run != run.ID && v.Approval == nil {
			row.Standing = "" // Only the child knows.
		}
		page.Versions = append(page.Versions, row)
	}
	return page
}

func (page *runPage) add(shown *planView, v subject) {
	if page.Plans = append(page.Plans, shown); len(page.Plans) > 1 {
		return
	}
	page.Budget = meters(v)
	for i := range page.Versions {
		page.Versions[i].Shown = page.Versions[i].Number == v.Version.Number
	}
}

func authorOf(v workflows.Version, run *runState) string {
	switch {
	case v.Author == "file" && run.isUndo && strings.HasPrefix(v.Reason, "it reverses"):
		return "the undo"
	case v.Author == "file":
		return "a saved plan"
	case v.Author == "person":
		return "a person"
	}
	return "the model"
}

// addQuestions fails rather than ask about a write without its arguments.
func (s *server) addQuestions(ctx context.Context, page *runPage, run *runState) error {
	if run.Parent != "" {
		return nil
	}
	for _, q := range firstN(run.Status.Questions, maxQuestions) {
		args, err := s.Load.Whole(ctx, q.Args, q.ArgsRef)
		if err != nil {
			return err
		}
		page.Asks = append(page.Asks, question{Question: q, Description: run.setup.Tools[q.Tool].Description, Arguments: data(args)})
	}
	page.MoreAsks = len(run.Status.Questions) - len(page.Asks)
	return nil
}

func (s *server) addOutcome(ctx context.Context, page *runPage, run *runState) {
	load := func(what string, inline json.RawMessage, ref *workflows.Ref, into any) bool {
		err := s.Load.Decode(ctx, inline, ref, into)
		if err != nil {
			page.Unread = append(page.Unread, fmt.Sprintf("%s cannot be read: %v", what, err))
		}
		return err == nil
	}
	for _, step := range run.Status.Steps {
		var result report.Result
		if step.Tool == report.Tool && (step.ResultRef != nil || len(step.Result) > 0) && load("The report", step.Result, step.ResultRef, &result) {
			// The answer is this report as Markdown.
			page.Report, page.Answer, page.AnswerRef = &result.Report, "", nil
		}
	}
	if page.AnswerRef != nil {
		load("The rest of the answer", nil, page.AnswerRef, &page.Answer)
	}
	// With no template, the answer is the last step's result.
	if strings.IndexAny(page.Answer, "[{") == 0 && json.Valid([]byte(page.Answer)) {
		page.Result, page.Answer = data(json.RawMessage(page.Answer)), ""
	}
	page.CanUndo = run.reversible()
	if page.CanResume && run.Changes != nil && !run.incomplete {
		if set, err := s.Load.Changes(ctx, run.Changes, run.ChangesRef); err != nil {
			page.Unread = append(page.Unread, fmt.Sprintf("The calls that were not made cannot be read: %v", err))
		} else {
			page.Unmade = run.unmade(set)
		}
	}
}

func plainly(words view.Wording, messages []string) (plain []string) {
	for _, message := range messages {
		plain = append(plain, words.Plain(message))
	}
	return plain
}
