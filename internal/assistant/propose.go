package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
)

const (
	// proposalWait is long enough for most planners.
	proposalWait = 30 * time.Second
	// maxOpen keeps an assistant in a loop from burying the approver, and from paying for plans without end.
	maxOpen = 20
)

type goalArguments struct {
	Goal string   `json:"goal"`
	Wait *float64 `json:"wait_seconds"`
}

func (s *server) proposeGoal(ctx context.Context, in goalArguments) (any, error) {
	if strings.TrimSpace(in.Goal) == "" {
		return nil, errors.New("goal is missing: say what is to be achieved")
	}
	return s.propose(ctx, in.Wait, func() (string, error) { return s.host.ProposeGoal(ctx, in.Goal) })
}

type planArguments struct {
	Plan json.RawMessage            `json:"plan"`
	Vars map[string]json.RawMessage `json:"vars"`
	Wait *float64                   `json:"wait_seconds"`
}

func (s *server) proposePlan(ctx context.Context, in planArguments) (any, error) {
	text := string(in.Plan)
	written := len(in.Plan) > 0 && json.Unmarshal(in.Plan, &text) == nil
	if strings.TrimSpace(text) == "" || text == "null" {
		return nil, errors.New("plan is missing: plan_format says how to write one")
	}
	// If the plan came as a JSON object and not as text, line numbers mean nothing to the assistant.
	locate := func(findings plan.Findings) plan.Findings {
		for i := range findings {
			if !written {
				findings[i].Line = 0
			}
		}
		return findings
	}
	var warnings plan.Findings
	r, err := s.propose(ctx, in.Wait, func() (id string, err error) {
		id, warnings, err = s.host.ProposePlan(ctx, []byte(text), in.Vars)
		return id, err
	})
	if findings, ok := errors.AsType[plan.Findings](err); ok {
		return nil, fmt.Errorf("no run was started: correct these findings, and send the whole plan again\n%w", locate(findings))
	}
	r.Warnings = locate(warnings)
	return r, err
}

// propose starts a run, if there is room for one, and follows it.
func (s *server) propose(ctx context.Context, seconds *float64, start func() (string, error)) (report, error) {
	wait, err := waitOf(seconds, proposalWait)
	if err != nil {
		return report{}, err
	}
	id, err := s.admit(ctx, start)
	if err != nil {
		return report{}, err
	}
	r, err := s.follow(ctx, id, wait)
	switch {
	case err != nil:
		return r, fmt.Errorf("the run %s was started, so follow it with get_run and do not propose it again: %w", id, err)
	case r.Run.Status == runs.Failed && r.Run.Version == 0:
		return r, errors.New("the worker refused the run, and no step ran: " + r.Run.Reason)
	}
	return r, nil
}

func (s *server) admit(ctx context.Context, start func() (string, error)) (string, error) {
	s.proposing.Lock()
	defer s.proposing.Unlock()
	if len(s.proposed) >= maxOpen {
		s.proposed = slices.DeleteFunc(s.proposed, func(id string) bool {
			status, err := s.host.Status(ctx, id)
			return err == nil && status.Status.Ended()
		})
	}
	if len(s.proposed) >= maxOpen {
		return "", fmt.Errorf("%d runs that you proposed have not ended, which is the limit: ask a person to decide on some first", maxOpen)
	}
	id, err := start()
	if err == nil {
		s.proposed = append(s.proposed, id)
	}
	return id, err
}
