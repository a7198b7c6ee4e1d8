package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/testing/testbed/cluster"
	"github.com/planward/planward/plan"
)

const (
	fleetWorkers = 3
	// stalled is how long the tools may hear nothing before the runs are given up.
	stalled = 2 * time.Minute
)

// clusterTools are the steps of each run, in some rotation.
var clusterTools = []string{work.Read, work.Put, work.Read, work.Pay}

// A faultRun is one side's runs through the faults.
type faultRun struct {
	tally            tools.Tally
	runs, incomplete int
	firstFailure     error
	// cutOff counts the writes whose worker was killed before their reply.
	cutOff                        int
	seconds, workerCPU, serverCPU float64
	peakMB                        float64
}

// clusterFaults measures throughput on PostgreSQL while things break.
func clusterFaults(ctx context.Context, l *lab, row *report.Row) error {
	c, err := cluster.Start(ctx, cluster.Options{Dir: l.dir})
	if errors.Is(err, cluster.ErrUnavailable) {
		return skip{err}
	} else if err != nil {
		return err
	}
	l.onClose(func() { _ = c.Close() })
	s, err := l.dial(ctx, c.Address, nil, nil)
	if err != nil {
		return err
	}
	ours, bare := l.planward(s, plan.LimitSettings{}), l.bare(s)
	table := row.Table("Side", "Completed", "Seconds", "Steps a second", "Writes cut off", "Calls sent again", "Writes twice",
		"Workers' CPU, ms a step", "Server's and database's CPU, ms a step", "Worker's peak, MB")
	rates := map[string]report.Sample{}
	var incomplete, twice int
	var failures []error
	for round := range l.roundsOr(l.size.clusterRounds) {
		for _, e := range inTurn(round, ours, bare) {
			result, err := l.faultRun(ctx, c, e)
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			steps := float64(result.tally.Done)
			log.Printf("%s: %d steps in %.0f s", e.name, result.tally.Done, result.seconds)
			rates[e.name] = append(rates[e.name], steps/result.seconds)
			table.Add(e.name, fmt.Sprintf("%d of %d", result.runs-result.incomplete, result.runs), result.seconds, steps/result.seconds,
				result.cutOff, result.tally.Resent, result.tally.Twice, 1000*result.workerCPU/steps, 1000*result.serverCPU/steps, result.peakMB)
			if e.name == ours.name {
				incomplete, twice = incomplete+result.incomplete, twice+result.tally.Twice
			}
			if err := errors.Join(result.firstFailure, result.tally.Err()); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", e.name, err))
			}
		}
	}
	row.Check("runs that did not complete", report.AtMost(0), float64(incomplete))
	row.Check("writes that happened twice", report.AtMost(0), float64(twice))
	row.Check("steps a second ÷ the bare workflow's", report.AtLeast(0.8), rates[ours.name].Over(rates[bare.name])...)
	return errors.Join(failures...)
}

// faultRun starts every run, and then the workers and the clock, so that all the
// runs are open at once.
func (l *lab) faultRun(ctx context.Context, c *cluster.Cluster, e engine) (result faultRun, err error) {
	const atOnce = 16
	result.runs = l.size.clusterRuns
	ids, waits := make([]string, result.runs), make([]func(context.Context) error, result.runs)
	err = each(ctx, result.runs, atOnce, func(ctx context.Context, i int) (err error) {
		// The runs advance together, so the rotation keeps every kind of call in flight.
		turn := i % len(clusterTools)
		job := l.expect(work.Chain(len(clusterTools), slices.Concat(clusterTools[turn:], clusterTools[:turn])...))
		ids[i] = job.Run
		waits[i], err = e.begin(ctx, job)
		return err
	})
	if err != nil {
		return result, err
	}
	// This builds the worker's program before the clock starts.
	if _, err := l.program(ctx, e.program); err != nil {
		return result, err
	}

	f := faults{lab: l, cluster: c, base: l.tools.Done(), steps: result.runs * len(clusterTools)}
	cpuBefore, began := descendantsCPU(), time.Now()
	workers := make([]*process, fleetWorkers)
	for i := range workers {
		if workers[i], err = e.worker(ctx); err != nil {
			return result, err
		}
		defer workers[i].stop()
	}
	watched, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go func() { giveUp(f.watch(watched)) }()
	if result.cutOff, err = f.inject(watched, workers[0]); err != nil {
		return result, err
	}
	failures := make([]error, result.runs)
	var last atomic.Int64
	err = each(ctx, result.runs, atOnce, func(ctx context.Context, i int) error {
		failures[i] = outcome(ctx, watched, waits[i])
		if failures[i] == nil {
			last.Store(int64(time.Since(began)))
		}
		return nil
	})
	if err != nil {
		return result, err
	}

	result.seconds, result.serverCPU = max(time.Duration(last.Load()), time.Millisecond).Seconds(), descendantsCPU()-cpuBefore
	for _, w := range workers {
		result.workerCPU += w.cpu()
	}
	result.serverCPU -= result.workerCPU
	for _, w := range workers[1:] {
		peak, err := w.peakMB()
		if err != nil {
			return result, err
		}
		result.peakMB = max(result.peakMB, peak)
	}
	for i, failure := range slices.Backward(failures) {
		if failure != nil {
			result.incomplete++
			result.firstFailure = fmt.Errorf("%s did not complete: %w", ids[i], failure)
		}
	}
	result.tally = l.tools.Tally(ids...)
	return result, nil
}

// outcome waits for a run. Once the watch has given up, it only looks whether the run has ended.
func outcome(ctx, watched context.Context, wait func(context.Context) error) error {
	if watched.Err() == nil {
		return wait(watched)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return wait(ctx)
}
