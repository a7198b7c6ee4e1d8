package main

import (
	"context"
	"fmt"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// loop measures a bulk job with its change set and its check across runs, beside the release, which has neither.
func loop(ctx context.Context, l *lab, row *report.Row) error {
	s, err := l.embedded(ctx)
	if err != nil {
		return err
	}
	job := work.Independent(l.size.loopWrites, work.Put)
	var all []*trials
	for _, e := range []engine{l.approvedLoop(s, "planward", l.workerProgram()), l.approvedLoop(s, "the release", "release"), l.bare(s)} {
		side, err := e.side(ctx, s)
		if isSkip(err) {
			row.Note("%s was skipped: %v.", e.name, err)
			continue
		} else if err != nil {
			return err
		}
		all = append(all, &trials{side: side, job: job})
	}
	onTemporal := len(all)
	peers, err := l.graphPeers(ctx, row, stateGraph)
	if err != nil {
		return err
	}
	for _, peer := range peers {
		all = append(all, &trials{side: peer, job: job})
	}
	if err := l.interleave(ctx, l.roundsOr(l.size.loopRounds), all...); err != nil {
		return err
	}
	times := stepTable(row)
	var names []string
	for _, t := range all {
		names = append(names, t.name)
		t.addTo(times, t.name)
	}
	for _, t := range all[1:] {
		var target report.Target
		if t.name == "the release" {
			target = report.AtMost(1)
		}
		row.Check(fmt.Sprintf("%d writes: time ÷ that of %s", len(job.Steps), t.name), target, all[0].time.Over(t.time)...)
	}
	_, err = s.eventTable(ctx, row, names[:onTemporal], all[:onTemporal]...)
	return err
}

// approvedLoop applies each job as one loop, which a person approves as soon as its gate is open.
func (l *lab) approvedLoop(s *server, name, program string) engine {
	queue := l.unique("loop")
	return engine{
		name: name, program: program,
		worker: func(ctx context.Context) (*process, error) {
			return l.workerOf(ctx, program, s, queue, tools.Config(l.toolsURL))
		},
		begin: func(ctx context.Context, job work.Job) (func(context.Context) error, error) {
			run, err := s.Start(ctx, runs.Start{ID: job.Run, Queue: queue, Input: workflows.Input{Plan: work.JSON(loopPlan(job))}})
			return func(ctx context.Context) error {
				if err := s.awaitGate(ctx, run, 10*time.Millisecond); err != nil {
					return err
				}
				if err := s.approve(ctx, run.ID, 1); err != nil {
					return err
				}
				return s.completed(ctx, run)
			}, err
		},
	}
}

func loopPlan(job work.Job) plan.Plan {
	ids := make([]string, len(job.Steps))
	for i, s := range job.Steps {
		ids[i] = s.ID
	}
	return plan.Plan{
		Goal: "Benchmark " + job.Run, Vars: map[string]plan.Var{"steps": {Default: work.JSON(ids)}},
		Steps: []plan.Step{{
			ID: "puts", ForEach: "vars.steps", MaxItems: len(ids), Independent: true, Tool: work.Put, Expect: "result.done",
			Args: work.JSON(work.Args{Run: job.Run, Step: "${item}", After: []string{}}),
		}},
	}
}
