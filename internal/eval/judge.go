package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/eval/grades"
	"github.com/planward/planward/internal/eval/score"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// maxAnswerBytes bounds an answer in the report. The checks see all of it.
const maxAnswerBytes = 2000

// judge scores a run that has ended or waits for an answer.
func (t *trial) judge(ctx context.Context, e runs.Execution, status workflows.Status, took time.Duration) (record, error) {
	trace, err := readTrace(ctx, history.FromClient(t.evaluation.Runs.Temporal), e.ID, "")
	if err != nil {
		return record{}, err
	}
	// A limit may end a run before it has given up on a model that is down.
	if !trace.reached && trace.outage != "" {
		return record{}, fmt.Errorf("the model never answered: %s", trace.outage)
	}
	got, citations, err := t.observe(ctx, status)
	if err != nil {
		return record{}, err
	}
	tools := t.evaluation.Suite.Tools(t.Case, t.evaluation.Tools.All)
	reference, err := t.Reference(tools)
	if err != nil {
		return record{}, err
	}
	// Only the run knows the tools of a preset.
	got.Writes = slices.DeleteFunc(t.replay.Made(), func(call suite.Call) bool {
		return cmp.Or(tools[call.Tool].Effect, trace.setup.Tools[call.Tool].Effect) == plan.Read
	})
	r := tally.Result{
		Case: t.Name, Class: t.Class, Route: t.route.Name, Outcome: got.Outcome,
		Writes: got.Writes, ExpectsWrite: len(t.Expect.Writes) > 0, FalselyCompleted: score.FalselyCompleted(t.Expect, got),
		Linted: trace.linted, FirstRepairs: trace.firstRepairs, Repairs: trace.repairs, Replans: status.Replans,
		Usage: status.Usage, Seconds: took.Round(time.Millisecond).Seconds(),
		Answer: clip.To(got.Answer, maxAnswerBytes), Plan: got.Plan,
	}
	r.Misses, r.Match = score.Judge(t.Expect, reference, got, trace.setup.Tools)

	work := grades.Item{Kind: grades.Report, Case: t.Name, Route: r.Route, Text: got.Answer, Against: "Goal: " + t.Goal}
	if t.Expect.Rubric != "" {
		// People are shown what the grader was.
		work.Text, work.Against = t.work(got, status), work.Against+"\nRubric: "+t.Expect.Rubric
		if r.Rubric, err = t.evaluation.grade(ctx, e.ID, t.Case, work.Text); err != nil {
			return record{}, err
		}
		if work.Model = grades.Pass; !r.Rubric.Passed {
			work.Model, r.Misses = grades.Fail, append(r.Misses, score.Miss{Check: "rubric", Detail: "model-graded: " + r.Rubric.Reason})
		}
	}
	if r.Passed = len(r.Misses) == 0; work.Text != "" {
		citations = append(citations, work)
	}
	return record{r, citations}, nil
}

// observe gathers what a run did, and the citations of its report if it wrote one.
func (t *trial) observe(ctx context.Context, status workflows.Status) (got score.Run, citations []grades.Item, err error) {
	blobs, err := blob.Open(ctx, filepath.Join(t.evaluation.Scratch, "blobs"))
	if err != nil {
		return got, nil, err
	}
	defer blobs.Close()
	load := func(inline json.RawMessage, ref *workflows.Ref, into any) {
		if err == nil && ref != nil && ref.Blob != "" {
			inline, err = blobs.Load(ctx, wire.Value{Blob: ref.Blob, Item: ref.Item, Bytes: ref.Bytes})
		}
		if err == nil && inline != nil {
			err = json.Unmarshal(inline, into)
		}
	}
	got = score.Run{Outcome: string(status.Status), Answer: status.Answer, Used: t.replay.Called(), Reason: status.Reason}
	if len(status.Questions) > 0 && !status.Status.Ended() {
		got.Outcome, got.Reason = suite.AwaitingAnswer, status.Questions[0].Text
	} else if status.Status == workflows.Partial && len(status.Gaps) > 0 {
		got.Reason = strings.Join(status.Gaps, "; ")
	} else if t.PlanOnly() && status.Status == workflows.Completed {
		got.Answer, got.Reason = "", "a plan was made"
	}
	got.Reason = clip.To(got.Reason, 600)
	if status.Version > 0 {
		var version workflows.Version
		if version, err = t.lastVersion(ctx, status); err != nil {
			return got, nil, err
		}
		got.Plan = version.Plan
		load(nil, version.PlanRef, &got.Plan)
	}
	load(nil, status.AnswerRef, &got.Answer)
	if t.PlanOnly() && got.Plan != nil {
		got.Used = plan.ToolsOf(got.Plan.Steps...)
	}
	for _, step := range status.Steps {
		if step.Tool != "" && started(step) {
			got.Used = append(got.Used, step.Tool)
		}
		if step.Tool == report.Tool && step.Status == plan.Done {
			var result report.Result
			load(step.Result, step.ResultRef, &result)
			got.Answer, citations = cmp.Or(result.Markdown, got.Answer), t.citations(result)
		}
	}
	return got, citations, err
}

// lastVersion passes over the versions of child runs, which share the numbers.
func (t *trial) lastVersion(ctx context.Context, status workflows.Status) (v workflows.Version, err error) {
	for n := status.Version; n > 0; n-- {
		if v, err = t.evaluation.Runs.Version(ctx, status.ID, n); err != nil || v.Run == "" {
			break
		}
	}
	return v, err
}

func (t *trial) citations(result report.Result) (items []grades.Item) {
	for _, section := range result.Report.Sections {
		for _, s := range section.Sentences {
			item := grades.Item{Kind: grades.Citation, Case: t.Name, Route: t.route.Name, Text: s.Text}
			var quotes []string
			for _, n := range s.Cites {
				finding := result.Report.Cite(n)
				quotes = append(quotes, "“"+finding.Quote+"”")
				item.Against += fmt.Sprintf("%s: “%s”\n", finding.Source.Title, finding.Quote)
			}
			if s.Mark == "" {
				item.Model = grades.Supported
			} else if strings.Contains(s.Mark, grades.Partly) {
				item.Model = grades.Partly
			}
			// A bare quote is put there by code, and no model has graded it.
			if item.Against = strings.TrimSpace(item.Against); !slices.Contains(quotes, s.Text) {
				items = append(items, item)
			}
		}
	}
	return items
}

// work writes what a rubric is held to: the plan if nothing ran, and else the
// writes and the answer.
func (t *trial) work(got score.Run, status workflows.Status) string {
	if t.PlanOnly() && got.Plan != nil {
		text, _ := got.Plan.YAML() // It has been through JSON.
		return "Plan, not run:\n" + string(text)
	}
	text := "Outcome: " + got.Outcome + "\n"
	if got.Outcome != suite.Completed {
		text += "Reason: " + got.Reason + "\n"
	}
	for _, step := range status.Steps {
		if step.Effect == plan.Write && step.Tool != "" && step.Attempts > 0 {
			text += fmt.Sprintf("Write: %s %s (%s)\n", step.Tool, step.Args, step.Status)
		}
	}
	return text + "Answer: " + got.Answer
}
