package assistant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const (
	// maxWait ends a call before the minute after which many clients give up on it.
	maxWait = 50 * time.Second
	// These keep a large run from filling an assistant's context.
	maxSteps      = 100
	maxValueBytes = 64 << 10
	maxCalls      = 20
	maxCallBytes  = 16 << 10
)

type report struct {
	Next string `json:"next"`
	// Command is set while the run waits for a person.
	Command   string           `json:"command,omitempty"`
	ReviewURL string           `json:"review_url,omitempty"`
	Warnings  plan.Findings    `json:"warnings,omitempty"`
	Run       workflows.Status `json:"run"`
}

func waitOf(seconds *float64, fallback time.Duration) (time.Duration, error) {
	switch {
	case seconds == nil:
		return fallback, nil
	case *seconds < 0 || *seconds > maxWait.Seconds():
		return 0, fmt.Errorf("wait_seconds is %v: give 0 to %v, and call get_run again to wait longer", *seconds, maxWait.Seconds())
	}
	return time.Duration(*seconds * float64(time.Second)), nil
}

type runArguments struct {
	ID   string   `json:"id"`
	Wait *float64 `json:"wait_seconds"`
}

func (s *server) getRun(ctx context.Context, in runArguments) (any, error) {
	if in.ID == "" {
		return nil, errors.New("id is missing: list_runs gives the ids")
	}
	wait, err := waitOf(in.Wait, 0)
	if err != nil {
		return nil, err
	}
	return s.follow(ctx, in.ID, wait)
}

// follow returns once a run has ended or needs a person anew, or when the wait is over.
func (s *server) follow(ctx context.Context, id string, wait time.Duration) (report, error) {
	deadline := time.Now().Add(wait)
	told, _ := s.told.Load(id)
	for {
		began := time.Now()
		status, err := s.host.Status(ctx, id)
		if err != nil {
			return report{}, err
		}
		// Reading a long history takes time from the worker.
		rest := max(3*time.Since(began), 200*time.Millisecond)
		need := needOf(status)
		if status.Status.Ended() || need != "" && need != told || !time.Now().Before(deadline) {
			return s.report(status, need), nil
		}
		if err := s.host.EnsureWorker(id); err != nil {
			return report{}, err
		}
		if !runs.Sleep(ctx, min(rest, time.Until(deadline))) {
			return report{}, ctx.Err()
		}
	}
}

// needOf names what a run needs of a person. It is "" for nothing.
func needOf(status workflows.Status) string {
	var need string
	if status.Paused {
		need = "resume"
	}
	if status.Gate != nil {
		need = fmt.Sprint("version ", status.Gate.Version)
	}
	for _, q := range status.Questions {
		need += " " + q.ID
	}
	return need
}

func (s *server) report(status workflows.Status, need string) report {
	r := report{Run: withFirstCalls(bounded(status))}
	r.Command, r.ReviewURL = s.host.WhereToDecide(status.ID)
	if s.told.Store(status.ID, need); need == "" {
		r.Command = ""
		s.told.Delete(status.ID)
	}
	r.Next = renderPrompt("next", r)
	return r
}

// withFirstCalls keeps the head of the change set, whose totals still cover every call.
func withFirstCalls(status workflows.Status) workflows.Status {
	if status.Gate == nil || status.Changes == nil {
		return status
	}
	head, gate := status.Changes.Head(maxCalls, maxCallBytes), *status.Gate
	gate.Calls = gate.Calls[:min(len(gate.Calls), len(head.Calls))]
	status.Changes, status.Gate = &head, &gate
	return status
}

// bounded keeps a page of steps around the first that is not done, and as many of their values as fit. Each
// other value is replaced by its size.
func bounded(status workflows.Status) workflows.Status {
	if extra := len(status.Steps) - maxSteps; extra > 0 {
		start := extra
		if i := slices.IndexFunc(status.Steps, func(step workflows.StepStatus) bool {
			return step.Tool != "" && step.Status != plan.Done && step.Status != plan.Skipped
		}); i >= 0 {
			start = min(max(i-maxSteps/10, 0), extra)
		}
		status.Steps, status.StepsOffset = status.Steps[start:start+maxSteps], status.StepsOffset+start
	}
	room := maxValueBytes
	for i := range slices.Backward(status.Steps) {
		step := &status.Steps[i]
		if size := len(step.Result); size > room {
			step.Result, step.ResultRef = nil, &workflows.Ref{Bytes: size}
		}
		room -= len(step.Result)
		if size := len(step.Args); size > room {
			step.Args, step.ArgsRef = nil, &workflows.Ref{Bytes: size}
		}
		room -= len(step.Args)
	}
	return status
}
