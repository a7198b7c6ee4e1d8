package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// Temporal keeps a cron line only in a compiled form, so the memo keeps the text.
const (
	memoCron     = "cron"
	memoTimezone = "timezone"
	memoBy       = "approved_by"
)

// CatchUp is how long after its time a scheduled run may still start.
const CatchUp = time.Minute

// A Schedule starts a saved plan on a cron line.
type Schedule struct {
	ID       string    `json:"id"`
	Goal     string    `json:"goal"`
	Cron     string    `json:"cron"`
	Timezone string    `json:"timezone"`
	By       string    `json:"approved_by"`
	Paused   bool      `json:"paused"`
	Next     time.Time `json:"next_run,omitzero"`
	// HeldBy is the run that waits for a person, and so keeps the next from starting. Skipped counts
	// the times that were ever skipped as a run was still going. Only FindHoldUp fills these in.
	HeldBy  *Execution `json:"held_by,omitempty"`
	Skipped int        `json:"skipped,omitempty"`
}

// CreateSchedule starts input on a queue whenever s is due, unless the last of
// its runs is still going. It fails with ErrInUse if the id is taken.
func (c *Client) CreateSchedule(ctx context.Context, s Schedule, queue string, input workflows.Input) error {
	if err := checkSize(input); err != nil {
		return err
	}
	_, err := c.Temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:      s.ID,
		Spec:    client.ScheduleSpec{CronExpressions: []string{s.Cron}, TimeZoneName: s.Timezone},
		Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_SKIP,
		// By default a server that was down makes up a year of missed times.
		CatchupWindow: CatchUp,
		Action: &client.ScheduleWorkflowAction{
			ID: s.ID, Workflow: workflows.WorkflowType, TaskQueue: queue, Args: []any{input},
			Memo: map[string]any{workflows.MemoGoal: clip.To(s.Goal, 300)},
		},
		Memo: map[string]any{workflows.MemoGoal: clip.To(s.Goal, 300), memoCron: s.Cron, memoTimezone: s.Timezone, memoBy: s.By},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return ErrInUse
	}
	if invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok {
		return &Refusal{fmt.Sprintf("%s: --cron takes five fields, such as \"0 9 * * MON-FRI\", or @hourly, @daily or \"@every 10m\"", invalid.Message)}
	}
	if err != nil {
		return fmt.Errorf("create schedule: %w", err)
	}
	c.awaitSchedule(ctx, s.ID, true)
	return nil
}

// CheckCron refuses a line that Temporal would read otherwise than cron does.
func CheckCron(line string) error {
	line, _, _ = strings.Cut(line, "#")
	fields := slices.DeleteFunc(strings.Fields(line), func(field string) bool { return strings.Contains(field, "TZ=") })
	if len(fields) == 7 {
		fields = fields[1:] // The first of seven is the second.
	}
	restricts := func(field string) bool { return field[0] != '*' && field != "?" }
	if len(fields) >= 5 && restricts(fields[2]) && restricts(fields[4]) {
		return &Refusal{"--cron restricts both the day of the month and the weekday. Cron would run when either matches, and Temporal only when both do: " +
			"make one of them *, or make a schedule for each"}
	}
	return nil
}

// NextTime returns when a schedule is next due, or the zero time if it never is.
func (c *Client) NextTime(ctx context.Context, id string) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// A server may work the times out a moment after it has made the schedule.
	for deadline := time.Now().Add(3 * time.Second); ; {
		last := time.Now().After(deadline)
		described, err := c.Temporal.ScheduleClient().GetHandle(ctx, id).Describe(ctx)
		if err != nil {
			return time.Time{}, fmt.Errorf("describe schedule: %w", err)
		}
		if times := described.Info.NextActionTimes; len(times) > 0 {
			return times[0], nil
		}
		if last || !Sleep(ctx, 200*time.Millisecond) {
			return time.Time{}, ctx.Err()
		}
	}
}

// Schedules lists the schedules that start planward runs, by id.
func (c *Client) Schedules(ctx context.Context) ([]Schedule, error) {
	entries, err := c.Temporal.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list schedules: %w", err)
	}
	found := []Schedule{}
	for entries.HasNext() {
		entry, err := entries.Next()
		if err != nil {
			return nil, fmt.Errorf("list schedules: %w", err)
		}
		s := Schedule{
			ID: entry.ID, Paused: entry.Paused, Goal: memoText(entry.Memo, workflows.MemoGoal),
			Cron: memoText(entry.Memo, memoCron), Timezone: memoText(entry.Memo, memoTimezone), By: memoText(entry.Memo, memoBy),
		}
		if i := slices.IndexFunc(entry.NextActionTimes, time.Now().Before); i >= 0 {
			s.Next = entry.NextActionTimes[i]
		}
		if entry.WorkflowType.Name == workflows.WorkflowType || s.Cron != "" && s.By != "" {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b Schedule) int { return strings.Compare(a.ID, b.ID) })
	return found, nil
}

// FindHoldUp looks for a run of a schedule that goes on only when a person acts.
func (c *Client) FindHoldUp(ctx context.Context, s *Schedule) error {
	described, err := c.Temporal.ScheduleClient().GetHandle(ctx, s.ID).Describe(ctx)
	if isNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("describe schedule: %w", err)
	}
	s.Skipped = described.Info.NumActionsSkippedOverlap
	for _, running := range described.Info.RunningWorkflows {
		e, err := c.Execution(ctx, running.WorkflowID, "")
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if e.Open && (e.Paused || e.Phase == workflows.AwaitingApproval || e.Phase == workflows.AwaitingAnswer) {
			s.HeldBy = &e
		}
	}
	return nil
}

// DeleteSchedule removes one of planward's schedules. Its runs are left alone.
func (c *Client) DeleteSchedule(ctx context.Context, id string) error {
	listed, err := c.scheduled(ctx, id)
	if err != nil {
		return err
	}
	if !listed {
		return ErrNotFound
	}
	if err := c.Temporal.ScheduleClient().GetHandle(ctx, id).Delete(ctx); err != nil {
		return fmt.Errorf("delete schedule: %w", err)
	}
	c.awaitSchedule(ctx, id, false)
	return nil
}

func (c *Client) scheduled(ctx context.Context, id string) (bool, error) {
	all, err := c.Schedules(ctx)
	return slices.ContainsFunc(all, func(s Schedule) bool { return s.ID == id }), err
}

func (c *Client) awaitSchedule(ctx context.Context, id string, want bool) {
	eventually(ctx, func(ctx context.Context) bool {
		listed, err := c.scheduled(ctx, id)
		return err != nil || listed == want
	})
}
