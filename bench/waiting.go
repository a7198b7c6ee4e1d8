package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
)

// A backlog is a server and a worker of their own, with runs that wait at their gates.
type backlog struct {
	*server
	worker *process
	// runs has the oldest first.
	runs []runs.Execution
	// The milliseconds until an approval was taken, and until its run had completed.
	taken, ended report.Sample
}

const backlogQueue = "waiting"

// waiting measures what runs cost while they wait. It keeps a small backlog and
// a large one side by side, and approves in each in turn.
func waiting(ctx context.Context, l *lab, row *report.Row) error {
	few, err := l.newBacklog(ctx, l.size.fewWaiting)
	if err != nil {
		return err
	}
	log.Printf("starting %d runs", l.size.manyWaiting)
	many, err := l.newBacklog(ctx, l.size.manyWaiting)
	if err != nil {
		return err
	}
	if err := many.settle(ctx); err != nil {
		return err
	}
	if done := l.tools.Done(); done > 0 {
		return fmt.Errorf("%d steps ran before any approval", done)
	}
	rounds := l.roundsOr(l.size.approvals)
	for round := range rounds {
		for _, b := range inTurn(round, few, many) {
			// Runs of every age are approved, whether or not a cache still holds them.
			if err := b.approveOne(ctx, l, round*len(b.runs)/rounds); err != nil {
				return err
			}
		}
	}
	table := row.Table("Waiting", "Approval taken, ms", "Run completed, ms", "Worker's peak, MB", "Server's peak, MB")
	var workerPeak float64
	for _, b := range []*backlog{few, many} {
		if workerPeak, err = b.worker.peakMB(); err != nil {
			return err
		}
		serverPeak, err := b.process.peakMB()
		if err != nil {
			return err
		}
		table.Add(len(b.runs), b.taken, b.ended, workerPeak, serverPeak)
	}
	row.Check(fmt.Sprintf("worker's peak memory with %d waiting, MB", len(many.runs)), report.Under(500), workerPeak)
	against := fmt.Sprintf(" with %d waiting ÷ with %d", len(many.runs), len(few.runs))
	row.Check("time of an approval"+against, report.AtMost(1.5), many.taken.Over(few.taken)...)
	row.Check("time from an approval to the run's end"+against, report.Target{}, many.ended.Over(few.ended)...)
	return nil
}

func (l *lab) newBacklog(ctx context.Context, n int) (b *backlog, err error) {
	b = &backlog{runs: make([]runs.Execution, n)}
	if b.server, err = l.embedded(ctx); err != nil {
		return nil, err
	}
	// The gate comes before the read, so that what is timed is an approval and no refresh.
	config := append([]byte("approval: {when: first}\n"), tools.Config(l.toolsURL)...)
	if b.worker, err = l.planwardWorker(ctx, b.server, backlogQueue, config); err != nil {
		return nil, err
	}
	const atOnce = 16
	return b, each(ctx, n, atOnce, func(ctx context.Context, i int) (err error) {
		b.runs[i], err = b.startWaiting(ctx, l)
		return err
	})
}

// startWaiting starts a run of a read and a write, and returns once its gate is open.
func (b *backlog) startWaiting(ctx context.Context, l *lab) (runs.Execution, error) {
	job := l.expect(work.Chain(2, work.Read, work.Put))
	run, err := b.Start(ctx, runs.Start{ID: job.Run, Queue: backlogQueue, Input: workflows.Input{Plan: work.JSON(job.Plan())}})
	if err != nil {
		return run, err
	}
	return run, b.awaitGate(ctx, run, 100*time.Millisecond)
}

// awaitGate asks only the server. A query would bring the run into the worker's cache.
func (s *server) awaitGate(ctx context.Context, run runs.Execution, interval time.Duration) error {
	return until(ctx, interval, func() (bool, error) {
		now, err := s.Find(ctx, run.ID)
		if err == nil && !now.Open {
			err = fmt.Errorf("%s ended %s before its gate", run.ID, now.Phase)
		}
		return now.Phase == workflows.AwaitingApproval, err
	})
}

// settle gives the server up to half a minute to index the runs that were started.
func (b *backlog) settle(ctx context.Context) error {
	const interval, quiet = 500 * time.Millisecond, 0.1
	deadline, before := time.Now().Add(30*time.Second), -1.0
	return until(ctx, interval, func() (bool, error) {
		used := b.process.cpu() - before
		before += used
		return used < quiet*interval.Seconds() || time.Now().After(deadline), nil
	})
}

// approveOne approves a run and starts another, so that as many are waiting as before.
func (b *backlog) approveOne(ctx context.Context, l *lab, i int) error {
	run, began := b.runs[i], time.Now()
	if err := b.approve(ctx, run.ID, 1); err != nil {
		return err
	}
	b.taken = append(b.taken, time.Since(began).Seconds()*1000)
	if err := b.completed(ctx, run); err != nil {
		return err
	}
	b.ended = append(b.ended, time.Since(began).Seconds()*1000)
	if err := l.verify(run.ID); err != nil {
		return err
	}
	next, err := b.startWaiting(ctx, l)
	b.runs = append(slices.Delete(b.runs, i, i+1), next)
	return err
}
