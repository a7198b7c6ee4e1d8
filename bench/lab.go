package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/tools"
	"github.com/planward/planward/bench/internal/work"
	"golang.org/x/sync/errgroup"
)

// A lab holds the folder, tools and processes of one benchmark.
type lab struct {
	options
	*builder
	size      size
	name, dir string
	tools     *tools.Server
	toolsURL  string

	serial, resent atomic.Int64
	closers        []func()
}

func (l *lab) open() (err error) {
	// The temporary folder may be in memory, where a sync costs nothing.
	l.dir, err = os.MkdirTemp(l.cache, "run-"+l.name+"-")
	l.tools = tools.New()
	l.toolsURL = l.serve(l.tools)
	return err
}

// close keeps the logs of a benchmark that failed.
func (l *lab) close(row *report.Row) {
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
	if n := l.resent.Load(); n > 0 {
		row.Note("%d calls were sent again. That is a sign of a busy machine.", n)
	}
	if row.Failed != "" {
		row.Note("The logs are in %s.", l.dir)
	} else if err := os.RemoveAll(l.dir); err != nil {
		row.Note("Its folder was left behind: %v.", err)
	}
}

func (l *lab) onClose(closer func()) { l.closers = append(l.closers, closer) }

func (l *lab) unique(name string) string { return fmt.Sprintf("%s-%d", name, l.serial.Add(1)) }

func (l *lab) roundsOr(standard int) int { return cmp.Or(l.rounds, standard) }

func (l *lab) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	l.onClose(server.Close)
	return server.URL
}

// project returns a new folder that holds a planward.yaml.
func (l *lab) project(name string, config []byte) (string, error) {
	dir := filepath.Join(l.dir, l.unique(name))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, "planward.yaml"), config, 0o600)
}

// expect gives a job a run id of its own, and readies the tools for it.
func (l *lab) expect(job work.Job) work.Job {
	job.Run = l.unique("run")
	l.tools.Expect(job)
	return job
}

// verify asks the tools whether the runs did their work.
func (l *lab) verify(runs ...string) error {
	tally := l.tools.Tally(runs...)
	l.resent.Add(int64(tally.Resent))
	return tally.Err()
}

// A side is one way to run a job.
type side struct {
	name string
	// run returns how long the job took.
	run func(context.Context, work.Job) (time.Duration, error)
	// worker runs the steps. server is nil for a side that has none.
	worker, server *process
}

// trials are the runs of one kind of job on one side. All times are in seconds.
type trials struct {
	side
	job                        work.Job
	time, workerCPU, serverCPU report.Sample
	lastRun                    string
}

// attempt runs a job once, checks it on the tools' side, and returns its seconds.
func (l *lab) attempt(ctx context.Context, s side, job work.Job) (run string, seconds float64, err error) {
	job = l.expect(job)
	took, err := s.run(ctx, job)
	if err == nil {
		err = l.verify(job.Run)
	}
	if err != nil {
		return "", 0, fmt.Errorf("%s, %s: %w", s.name, job.Run, err)
	}
	return job.Run, took.Seconds(), nil
}

// interleave runs each of the trials once a round, after a short run to warm it up.
func (l *lab) interleave(ctx context.Context, rounds int, all ...*trials) error {
	const warmUpSteps = 20
	for _, t := range all {
		if _, _, err := l.attempt(ctx, t.side, work.Job{Steps: t.job.Steps[:min(warmUpSteps, len(t.job.Steps))]}); err != nil {
			return err
		}
	}
	for round := range rounds {
		for _, t := range inTurn(round, all...) {
			worker, server := stopwatch(t.worker), stopwatch(t.server)
			run, seconds, err := l.attempt(ctx, t.side, t.job)
			if err != nil {
				return err
			}
			t.lastRun, t.time = run, append(t.time, seconds)
			t.workerCPU, t.serverCPU = append(t.workerCPU, worker()...), append(t.serverCPU, server()...)
		}
	}
	return nil
}

// stopwatch returns a function that gives the CPU time of a process since now,
// or nothing if there is no process.
func stopwatch(p *process) func() report.Sample {
	if p == nil {
		return func() report.Sample { return nil }
	}
	before := p.cpu()
	return func() report.Sample { return report.Sample{p.cpu() - before} }
}

// inTurn reverses the order in every other round, so that no side is always first.
func inTurn[T any](round int, all ...T) []T {
	all = slices.Clone(all)
	if round%2 == 1 {
		slices.Reverse(all)
	}
	return all
}

// each calls do for 0 to n-1, so many at once, and stops at the first error.
func each(ctx context.Context, n, atOnce int, do func(context.Context, int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
