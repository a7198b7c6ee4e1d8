package eval

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/clip"
)

const (
	taskGrade     = "grade"
	gradeAttempts = 4
	gradeSchema   = `{"type":"object","properties":{"reason":{"type":"string","maxLength":300},"pass":{"type":"boolean"}},"required":["reason","pass"],"additionalProperties":false}`
	// usualWindow is assumed of a grader whose window is unknown.
	usualWindow = 32_000
)

//go:embed rubric.tmpl
var rubricText string

var rubricPrompt = template.Must(template.New("rubric").Parse(rubricText))

// grader returns the model that the config routes grading to. It is the same for
// all routes, so that they are held to one standard.
func (e *Evaluation) grader() model.Endpoint {
	return e.Config.Models[e.Config.Routing.Pick(e.Config.Models, taskGrade, 0, nil).Model]
}

// grade asks the grader whether work meets a case's rubric. To get no verdict is
// an error, since it says nothing of the planner.
func (e *Evaluation) grade(ctx context.Context, run string, c suite.Case, work string) (*tally.Grade, error) {
	endpoint, redactor := e.grader(), secret.NewRedactor(e.Config.Secrets())
	// Marshal escapes "<", so the work cannot close the tag around it.
	quoted, _ := json.Marshal(clip.To(work, cmp.Or(endpoint.ContextWindow, usualWindow)*3/2))
	var prompt strings.Builder
	if err := rubricPrompt.Execute(&prompt, map[string]string{"Goal": c.Goal, "Rubric": c.Expect.Rubric, "Work": string(quoted)}); err != nil {
		return nil, err
	}
	client := model.NewClient(endpoint)
	request := model.Request{Run: run, Task: taskGrade, Prompt: wire.Prompt{
		Messages: []wire.Message{{Role: "user", Content: prompt.String()}}, Schema: json.RawMessage(gradeSchema),
	}}
	for attempt := 1; ; attempt++ {
		reply, err := client.Complete(ctx, request)
		if err == nil {
			var verdict struct {
				Reason string
				Pass   *bool
			}
			if data, _ := model.ExtractJSON(reply.Message.Content); json.Unmarshal(data, &verdict) == nil && verdict.Pass != nil {
				return &tally.Grade{GradedBy: endpoint.Name, Passed: *verdict.Pass, Reason: clip.To(redactor.Text(verdict.Reason), 600)}, nil
			}
			err = fmt.Errorf("the reply from %s holds no verdict: route the task grade to a stronger model", endpoint.Name)
		}
		var wait time.Duration
		failure, failed := errors.AsType[*model.Error](err)
		if failed && failure.Outcome == wire.ModelDown {
			wait = min(max(time.Duration(attempt)*time.Second, failure.RetryAfter), time.Minute)
		}
		if attempt == gradeAttempts || failed && failure.Outcome == wire.ModelBlocked {
			return nil, fmt.Errorf("grade the rubric: %s", redactor.Text(err.Error()))
		}
		if !runs.Sleep(ctx, wait) {
			return nil, ctx.Err()
		}
	}
}
